package song

import (
	"github.com/tidwall/gjson"

	"indexer/internal/rawjson"
)

// v5 is the format that keeps an analysis as Song wrote it.
type v5 struct{ repositories string }

func (v5) keys() (id, study string) { return "analysisId", "studyId" }

func (v5) analysisDocument(a analysis) []byte {
	return rawjson.Open(len(a.whole.Raw)+256).
		Text("analysisId", rawjson.Text(a.id)).
		Text("studyId", rawjson.Text(a.study)).
		Text("state", rawjson.Text(a.state)).
		Raw("analysis", a.whole.Raw).
		Close()
}

func (v v5) fileDocuments(a analysis) (func(file) []byte, int) {
	shared := analysisOfFiles(a)
	return func(f file) []byte {
		// Maestro v5 puts the file type under file.data_type, and portals are built on that.
		details := rawjson.Open(len(f.whole.Raw)).Value("name", f.name).Value("data_type", f.fileType).Value("size", f.size).Value("md5sum", f.md5)
		return f.document(a, len(shared)+len(v.repositories)).
			Raw("file", string(details.Close())).
			Raw("analysis", shared).
			Raw("repositories", v.repositories).
			Close()
	}, len(shared)
}

// analysisOfFiles returns the analysis without its files and study. Its id is
// always under the exact key, since removal finds the documents by that.
func analysisOfFiles(a analysis) string {
	object := rawjson.Open(len(a.whole.Raw) - len(a.files.Raw))
	a.whole.ForEach(func(key, value gjson.Result) bool {
		switch {
		case value.Index == a.id.Index:
			object = object.Raw("analysisId", value.Raw)
		case value.Index == a.files.Index, value.Index == a.study.Index, key.Str == "analysisId":
		default:
			object = object.Member(key, value)
		}
		return true
	})
	return string(object.Close())
}
