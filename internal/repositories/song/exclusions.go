package song

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/rawjson"
)

// The kinds of id that a rule can name.
const (
	studyID = iota
	analysisID
	fileID
	sampleID
	specimenID
	donorID
	kindsOfID
)

// rules holds the excluded ids of each kind. A hit on any excludes the whole analysis.
type rules [kindsOfID]map[string]bool

func rulesOf(e config.Exclusions) (r rules) {
	for kind, ids := range [kindsOfID]config.IDs{
		studyID: e.StudyID, analysisID: e.Analysis, fileID: e.File, sampleID: e.Sample, specimenID: e.Specimen, donorID: e.Donor,
	} {
		r[kind] = map[string]bool{}
		for _, id := range ids {
			r[kind][id] = true
		}
	}
	return r
}

// places holds the dotted paths at which an object has each kind of id.
type places [kindsOfID][]string

var (
	inAnalysis = places{
		studyID: {"studyId"}, analysisID: {"analysisId"}, fileID: {"files.objectId"}, sampleID: {"samples.sampleId"},
		specimenID: {"samples.specimenId", "samples.specimen.specimenId"}, donorID: {"samples.donor.donorId", "samples.specimen.donorId"},
	}
	// The documents of v5 also hold an analysis, as Song wrote it.
	inV5Analysis = places{studyID: {"studyId"}, analysisID: {"analysisId"}}
	inV5File     = places{studyID: {"study_id"}, fileID: {"object_id"}}
	inV4Analysis = places{
		studyID: {"study_id"}, analysisID: {"analysis_id"}, fileID: {"files.object_id"},
		sampleID: {"donors.specimens.samples.sample_id"}, specimenID: {"donors.specimens.specimen_id"}, donorID: {"donors.donor_id"},
	}
	inV4File = places{
		studyID: {"study_id"}, analysisID: {"analysis.analysis_id"}, fileID: {"object_id", "file.index_file.object_id"},
		sampleID: inV4Analysis[sampleID], specimenID: inV4Analysis[specimenID], donorID: inV4Analysis[donorID],
	}
)

func (r rules) hit(object gjson.Result, at places, sameKey func(a, b string) bool) bool {
	for kind, ids := range r {
		if len(ids) > 0 && slices.ContainsFunc(at[kind], func(path string) bool {
			return rawjson.Any(object, path, sameKey, func(id gjson.Result) bool { return ids[rawjson.Text(id)] })
		}) {
			return true
		}
	}
	return false
}

// cover reports whether an analysis is excluded. It also takes an event, which names its study and analysis by the same keys.
func (r rules) cover(analysis gjson.Result) bool {
	return r.hit(analysis, inAnalysis, strings.EqualFold)
}

// coverDocument takes one of either format and mode. It tells the shape first, and
// matches keys exactly, since v4 puts members of any name beside its own.
func (r rules) coverDocument(doc indexing.Document) bool {
	body, exactly := rawjson.Parse(doc.Body), func(a, b string) bool { return a == b }
	analysis := body.Get("analysis")
	switch isFile := rawjson.Text(body.Get("object_id")) == doc.ID; {
	case isFile && analysis.Get("analysisId").Exists():
		return r.hit(body, inV5File, exactly) || r.cover(analysis)
	case isFile:
		return r.hit(body, inV4File, exactly)
	case body.Get("analysisId").Exists():
		return r.hit(body, inV5Analysis, exactly) || r.cover(analysis)
	}
	return body.Get("analysis_id").Exists() && r.hit(body, inV4Analysis, exactly)
}

// Exclusion returns the rules as they apply to stored documents, or nil if there are none.
func (s *Source) Exclusion() *indexing.Exclusion {
	var fields []string
	for kind, ids := range s.rules {
		if len(ids) == 0 {
			continue
		}
		fields = slices.Concat(fields, inV5Analysis[kind], inV5File[kind], inV4Analysis[kind], inV4File[kind])
		for _, path := range inAnalysis[kind] {
			fields = append(fields, "analysis."+path)
		}
	}
	if fields == nil {
		return nil
	}
	return &indexing.Exclusion{Covers: s.rules.coverDocument, Fields: append(fields, "object_id", "analysisId", "analysis_id", "analysis.analysisId")}
}
