package song

import (
	"github.com/tidwall/gjson"

	"indexer/internal/indexing"
	"indexer/internal/rawjson"
)

// Layout implements indexing.Shape.
func (s *Source) Layout() indexing.Layout {
	id, study := s.format.keys()
	if s.fileMode {
		return indexing.Layout{OrganizationField: "study_id", RecordField: "analysis." + id, MarkerField: "object_id"}
	}
	return indexing.Layout{OrganizationField: study}
}

// IdentityFields implements indexing.Shape.
func (s *Source) IdentityFields() []string {
	id, study := s.format.keys()
	return []string{id, study, "object_id", "study_id", "analysis." + id}
}

// Identify implements indexing.Shape. An index may hold the documents of both
// modes, so neither claims the other's. Both claim an analysis under a generated
// id, which early builds of Maestro v5 wrote whatever the mode.
func (s *Source) Identify(doc indexing.Document) indexing.Identity {
	id, study := s.format.keys()
	text := func(path string) string { return rawjson.Text(gjson.GetBytes(doc.Body, path)) }
	// In v4's format a study's own field, which may have any name, stands at the top of an analysis.
	isAnalysis := text(id) == doc.ID
	switch isFile := text("object_id") != "" && !isAnalysis; {
	case isFile && s.fileMode:
		return indexing.Identity{Record: text("analysis." + id), Organization: text("study_id")}
	case isFile, isAnalysis && s.fileMode:
		return indexing.Identity{}
	}
	return indexing.Identity{Record: text(id), Organization: text(study)}
}

// Same implements indexing.Shape. Some versions of Song repeat the analysis's id
// in each file of a reply, and not in an event.
func (*Source) Same(stored, fetched []byte) bool {
	return rawjson.Same(stored, fetched, "analysis.files.analysisId")
}
