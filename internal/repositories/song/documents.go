package song

import (
	"cmp"

	"github.com/tidwall/gjson"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/rawjson"
)

// A format is the documents of one version of Maestro.
type format interface {
	// keys returns where an analysis's own document holds its id and its study. A file
	// document holds the id under the same key, within "analysis".
	keys() (id, study string)
	analysisDocument(a analysis) []byte
	// fileDocuments returns what makes the document of each file of an analysis. That is nil for a file
	// that gets none. Each document repeats so many bytes of the analysis.
	fileDocuments(a analysis) (documentOf func(f file) []byte, repeated int)
}

// repositoriesOf returns the JSON that documents hold under "repositories".
func repositoriesOf(repo config.Repository, code, kind string) string {
	entry := rawjson.Open(0).
		Text("code", code).
		Text("organization", repo.Song.Organization).
		Text("name", repo.Name).
		Text("type", kind).
		Text("country", repo.Song.Country).
		Text("url", repo.BaseURL.Text)
	return "[" + string(entry.Close()) + "]"
}

// An analysis is the JSON of one, and the fields of it that documents repeat.
type analysis struct {
	whole, id, study, state, files gjson.Result
}

func parseAnalysis(object gjson.Result) analysis {
	a := analysis{whole: object}
	rawjson.Pick(object,
		rawjson.Field{Name: "analysisId", Value: &a.id},
		rawjson.Field{Name: "studyId", Value: &a.study},
		rawjson.Field{Name: "analysisState", Value: &a.state},
		rawjson.Field{Name: "files", Value: &a.files},
	)
	return a
}

// record gives an analysis its documents. Every route comes through here, so here the exclusion rules apply.
func (s *Source) record(a analysis, state indexing.State) indexing.Record {
	if state == indexing.Live && s.rules.cover(a.whole) {
		state = indexing.Withdrawn
	}
	record := indexing.Record{ID: rawjson.Text(a.id), Organization: rawjson.Text(a.study), State: state}
	if err := indexing.CheckName(record.ID); err != nil {
		record.State, record.Fault = indexing.Unusable, indexing.Faultf("the analysis's own analysisId %v", err)
		return record
	}
	switch {
	case s.fileMode && state.Removed():
		record.Documents = fileIDs(a)
	case s.fileMode && !a.files.IsArray():
		// Taken for an empty list, this would remove every file.
		record.State, record.Fault = indexing.Unusable, indexing.Faultf("analysis %q has no list of files", record.ID)
	case s.fileMode:
		record.Documents, record.Fault = s.fileDocuments(a)
	case !state.Removed():
		record.Documents = []indexing.Document{{ID: record.ID, Body: s.format.analysisDocument(a)}}
	}
	return record
}

type file struct {
	whole, id, name, size, md5, fileType, dataType, access, info gjson.Result
}

func parseFile(object gjson.Result) file {
	f := file{whole: object}
	rawjson.Pick(object,
		rawjson.Field{Name: "objectId", Value: &f.id},
		rawjson.Field{Name: "fileName", Value: &f.name},
		rawjson.Field{Name: "fileSize", Value: &f.size},
		rawjson.Field{Name: "fileMd5sum", Value: &f.md5},
		rawjson.Field{Name: "fileType", Value: &f.fileType},
		rawjson.Field{Name: "dataType", Value: &f.dataType},
		rawjson.Field{Name: "fileAccess", Value: &f.access},
		rawjson.Field{Name: "info", Value: &f.info},
	)
	return f
}

// document opens a file's document with the fields that both formats have at the top.
func (f file) document(a analysis, size int) rawjson.Object {
	return rawjson.Open(size+len(f.whole.Raw)+128).
		Text("object_id", rawjson.Text(f.id)).
		Value("study_id", a.study).
		Value("data_type", f.dataType).
		Value("file_type", f.fileType).
		Value("file_access", f.access)
}

func fileIDs(a analysis) []indexing.Document {
	var documents []indexing.Document
	for _, object := range a.files.Array() {
		if id := rawjson.Text(parseFile(object).id); indexing.CheckName(id) == nil {
			documents = append(documents, indexing.Document{ID: id})
		}
	}
	return documents
}

// maxFileDocumentBytes bounds the copies of one analysis that its file documents
// hold. A small message could otherwise grow a thousandfold.
const maxFileDocumentBytes = 256 << 20

// fileDocuments returns the documents of the files that have an id, and the fault of the first that has none.
func (s *Source) fileDocuments(a analysis) (documents []indexing.Document, fault error) {
	documentOf, repeated := s.format.fileDocuments(a)
	for i, object := range a.files.Array() {
		f := parseFile(object)
		id := rawjson.Text(f.id)
		if err := indexing.CheckName(id); err != nil {
			fault = cmp.Or(fault, indexing.Faultf("the objectId of file %d of analysis %q %v", i+1, rawjson.Text(a.id), err))
			continue
		}
		body := documentOf(f)
		if body == nil {
			continue
		}
		if (len(documents)+1)*repeated > maxFileDocumentBytes {
			return documents, indexing.Faultf("the file documents of analysis %q exceed %d MiB; the first %d are indexed",
				rawjson.Text(a.id), maxFileDocumentBytes>>20, len(documents))
		}
		documents = append(documents, indexing.Document{ID: id, Body: body})
	}
	return documents, fault
}
