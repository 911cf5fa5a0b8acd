package song

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"indexer/internal/rawjson"
)

// v4 is the format that Arranger portals on Maestro v4 are built on. Song's own fields are
// in snake case, samples are regrouped by donor, and "info" is lifted into the object that has it.
type v4 struct{ repositories string }

func (v4) keys() (id, study string) { return "analysis_id", "study_id" }

func (v v4) analysisDocument(a analysis) []byte {
	var files []string
	for _, object := range a.files.Array() {
		f := parseFile(object)
		files = append(files, string(lift(f.info, rawjson.Open(len(object.Raw)).
			Value("object_id", f.id).
			Value("name", f.name).
			Value("size", f.size).
			Value("file_type", f.fileType).
			Value("md5_sum", f.md5).
			Value("file_access", f.access).
			Value("data_type", f.dataType))))
	}
	core, donors := splitAnalysis(a)
	return lift(a.whole, core.Value("study_id", a.study).Raw("donors", donors).Raw("files", array(files)).Raw("repositories", v.repositories), songsOwn...)
}

func (v v4) fileDocuments(a analysis) (func(file) []byte, int) {
	core, donors := splitAnalysis(a)
	shared := string(lift(a.whole, core, songsOwn...))
	byName := map[string]file{}
	for _, object := range slices.Backward(a.files.Array()) {
		f := parseFile(object)
		byName[strings.ToLower(f.name.Str)] = f
	}
	return func(f file) []byte {
		kind := kindOf(f)
		if slices.Contains(indexKinds, kind) || kind == "xml" {
			return nil
		}
		details := f.details()
		for _, suffix := range indexSuffixes[kind] {
			if index, found := byName[strings.ToLower(f.name.Str)+suffix]; found {
				entry := index.details().Value("object_id", index.id).Text("file_type", strings.ToUpper(kindOf(index)))
				details = details.Raw("index_file", string(lift(index.info, entry)))
				break
			}
		}
		return lift(f.info, f.document(a, len(shared)+len(donors)+len(v.repositories)).
			Raw("analysis", shared).
			Raw("file", string(lift(f.info, details))).
			Raw("repositories", v.repositories).
			Raw("donors", donors))
	}, len(shared) + len(donors)
}

func (f file) details() rawjson.Object {
	return rawjson.Open(len(f.whole.Raw)).Value("name", f.name).Value("md5sum", f.md5).Value("size", f.size).Value("data_type", f.dataType)
}

var (
	// fileKind needs no dot before the kind, so that the same files get a document as in v4.
	fileKind      = regexp.MustCompile(`(bam|cram|vcf|bai|crai|tbi|idx|xml)(?:\.gz|\.zip|\.b2zip)?$`)
	indexKinds    = []string{"bai", "crai", "tbi", "idx"}
	indexSuffixes = map[string][]string{"bam": {".bai"}, "cram": {".crai"}, "vcf": {".tbi", ".idx", ".tcg"}}
)

// kindOf goes by the file's name, and not by its fileType. It returns "" for a kind that is neither paired nor left out.
func kindOf(f file) string {
	const longest = len("cram.b2zip")
	if match := fileKind.FindStringSubmatch(strings.ToLower(f.name.Str[max(0, len(f.name.Str)-longest):])); match != nil {
		return match[1]
	}
	return ""
}

// songsOwn are the fields of an analysis that get another name or place. The rest are its study's, and stay as they are.
var songsOwn = []string{"analysisId", "studyId", "analysisState", "analysisType", "updatedAt", "firstPublishedAt", "publishedAt", "files", "samples"}

// splitAnalysis opens an object with the analysis's renamed fields, and returns the JSON of its donors.
func splitAnalysis(a analysis) (core rawjson.Object, donors string) {
	var kind, name, version, updated, firstPublished, published, samples gjson.Result
	rawjson.Pick(a.whole,
		rawjson.Field{Name: "analysisType", Value: &kind},
		rawjson.Field{Name: "updatedAt", Value: &updated},
		rawjson.Field{Name: "firstPublishedAt", Value: &firstPublished},
		rawjson.Field{Name: "publishedAt", Value: &published},
		rawjson.Field{Name: "samples", Value: &samples},
	)
	rawjson.Pick(kind, rawjson.Field{Name: "name", Value: &name}, rawjson.Field{Name: "version", Value: &version})
	core = rawjson.Open(len(a.whole.Raw)).
		Text("analysis_id", rawjson.Text(a.id)).
		Value("analysis_type", name).
		Value("analysis_version", version).
		Value("analysis_state", a.state).
		Value("updated_at", updated).
		Value("first_published_at", firstPublished).
		Value("published_at", published)
	return core, donorsOf(samples)
}

// lift adds the members of another object, and closes it. No member replaces one that
// is there: removal depends on those, and the engine refuses a key that comes twice.
func lift(members gjson.Result, object rawjson.Object, except ...string) []byte {
	if !members.IsObject() {
		return object.Close()
	}
	taken := map[string]bool{}
	gjson.Parse(string(object)).ForEach(func(key, _ gjson.Result) bool { taken[key.Str] = true; return true })
	members.ForEach(func(key, value gjson.Result) bool {
		if !taken[key.Str] && !slices.ContainsFunc(except, func(name string) bool { return strings.EqualFold(name, key.Str) }) {
			object, taken[key.Str] = object.Member(key, value), true
		}
		return true
	})
	return object.Close()
}

func array(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }
