package song

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/rawjson"
)

// A rule excludes every analysis that has one of some ids.
type rule struct {
	ids map[string]bool
	// inAnalysis are the paths of such ids in an analysis, and inDocument those in a document of any format and mode.
	inAnalysis, inDocument [][]string
}

// rules holds only those that list an id.
type rules []rule

func rulesOf(e config.Exclusions) (all rules) {
	add := func(ids config.IDs, inAnalysis, inDocument string) {
		r := rule{ids: map[string]bool{}}
		for _, id := range ids {
			r.ids[id] = true
		}
		for path := range strings.FieldsSeq(inAnalysis) {
			r.inAnalysis, inDocument = append(r.inAnalysis, strings.Split(path, ".")), inDocument+" analysis."+path
		}
		for path := range strings.FieldsSeq(inDocument) {
			r.inDocument = append(r.inDocument, strings.Split(path, "."))
		}
		if len(ids) > 0 {
			all = append(all, r)
		}
	}
	add(e.StudyID, "studyId", "studyId study_id")
	add(e.Analysis, "analysisId", "analysisId analysis_id analysis.analysis_id")
	add(e.File, "files.objectId", "object_id files.object_id file.index_file.object_id")
	add(e.Sample, "samples.sampleId", "donors.specimens.samples.sample_id")
	add(e.Specimen, "samples.specimenId samples.specimen.specimenId", "donors.specimens.specimen_id")
	add(e.Donor, "samples.donor.donorId samples.specimen.donorId", "donors.donor_id")
	return all
}

func (r rule) matches(object gjson.Result, paths [][]string) bool {
	return slices.ContainsFunc(paths, func(path []string) bool {
		return rawjson.Any(object, path, func(id gjson.Result) bool { return r.ids[rawjson.Text(id)] })
	})
}

// cover reports whether an analysis is excluded. It also takes an event, which names its study and analysis by the same keys.
func (all rules) cover(analysis gjson.Result) bool {
	return slices.ContainsFunc(all, func(r rule) bool { return r.matches(analysis, r.inAnalysis) })
}

// Exclusion returns the rules as they apply to stored documents, or nil if there are none.
func (s *Source) Exclusion() *indexing.Exclusion {
	if len(s.rules) == 0 {
		return nil
	}
	e := &indexing.Exclusion{Covers: func(doc indexing.Document) bool {
		body := rawjson.Parse(doc.Body)
		return slices.ContainsFunc(s.rules, func(r rule) bool { return r.matches(body, r.inDocument) })
	}}
	var text []byte
	for _, r := range s.rules {
		text = fmt.Appendf(text, "%q%q", r.inAnalysis, slices.Sorted(maps.Keys(r.ids)))
		for _, path := range r.inDocument {
			e.Fields = append(e.Fields, strings.Join(path, "."))
		}
	}
	e.Digest = fmt.Sprintf("%.8x", sha256.Sum256(text))
	return e
}
