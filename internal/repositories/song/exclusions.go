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

// A place is the dotted path of an object, and the keys that may hold its id. The first that
// is there counts: from 5.3 on, Song may have only the submitter's id of a sample or a donor.
type place struct {
	path string
	keys []string
}

func at(path string, keys ...string) place { return place{path, keys} }

// places says where an object has each kind of id.
type places [kindsOfID][]place

var (
	inAnalysis = places{
		studyID: {at("", "studyId")}, analysisID: {at("", "analysisId")}, fileID: {at("files", "objectId")},
		sampleID:   {at("samples", "sampleId", "submitterSampleId")},
		specimenID: {at("samples", "specimenId"), at("samples.specimen", "specimenId", "submitterSpecimenId")},
		donorID:    {at("samples.specimen", "donorId"), at("samples.donor", "donorId", "submitterDonorId")},
	}
	// The documents of v5 also hold an analysis, as Song wrote it.
	inV5Analysis = places{studyID: {at("", "studyId")}, analysisID: {at("", "analysisId")}}
	inV5File     = places{studyID: {at("", "study_id")}, fileID: {at("", "object_id")}}
	inV4Analysis = places{
		studyID: {at("", "study_id")}, analysisID: {at("", "analysis_id")}, fileID: {at("files", "object_id")},
		sampleID:   {at("donors.specimens.samples", "sample_id", "submitter_sample_id")},
		specimenID: {at("donors.specimens", "specimen_id", "submitter_specimen_id")},
		donorID:    {at("donors", "donor_id", "submitter_donor_id")},
	}
	inV4File = places{
		studyID: {at("", "study_id")}, analysisID: {at("analysis", "analysis_id")}, fileID: {at("", "object_id"), at("file.index_file", "object_id")},
		sampleID: inV4Analysis[sampleID], specimenID: inV4Analysis[specimenID], donorID: inV4Analysis[donorID],
	}
)

func (r rules) hit(object gjson.Result, where places) bool {
	for kind, ids := range r {
		if len(ids) > 0 && slices.ContainsFunc(where[kind], func(p place) bool {
			return rawjson.Any(object, p.path, func(inner gjson.Result) bool { return ids[p.idOf(inner)] })
		}) {
			return true
		}
	}
	return false
}

func (p place) idOf(object gjson.Result) string {
	for _, key := range p.keys {
		var id gjson.Result
		if rawjson.Pick(object, rawjson.Field{Name: key, Value: &id}); rawjson.Text(id) != "" {
			return rawjson.Text(id)
		}
	}
	return ""
}

// cover reports whether an analysis is excluded. It also takes an event, which names its study and analysis by the same keys.
func (r rules) cover(analysis gjson.Result) bool { return r.hit(analysis, inAnalysis) }

// coverDocument takes one of either format and mode. It tells the shape first, since v4 puts members of any name beside its own.
func (r rules) coverDocument(doc indexing.Document) bool {
	body := rawjson.Parse(doc.Body)
	analysis := body.Get("analysis")
	switch isFile := rawjson.Text(body.Get("object_id")) == doc.ID; {
	case isFile && analysis.Get("analysisId").Exists():
		return r.hit(body, inV5File) || r.cover(analysis)
	case isFile:
		return r.hit(body, inV4File)
	case body.Get("analysisId").Exists():
		return r.hit(body, inV5Analysis) || r.cover(analysis)
	}
	return body.Get("analysis_id").Exists() && r.hit(body, inV4Analysis)
}

// Exclusion returns the rules as they apply to stored documents, or nil if there are none.
func (s *Source) Exclusion() *indexing.Exclusion {
	var fields []string
	add := func(prefix string, all ...[]place) {
		for _, p := range slices.Concat(all...) {
			for _, key := range p.keys {
				fields = append(fields, prefix+strings.TrimPrefix(p.path+"."+key, "."))
			}
		}
	}
	for kind, ids := range s.rules {
		if len(ids) > 0 {
			add("", inV5Analysis[kind], inV5File[kind], inV4Analysis[kind], inV4File[kind])
			add("analysis.", inAnalysis[kind])
		}
	}
	if fields == nil {
		return nil
	}
	return &indexing.Exclusion{Covers: s.rules.coverDocument, Fields: append(fields, "object_id", "analysisId", "analysis_id", "analysis.analysisId")}
}
