package song

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/rawjson"
)

// Decode implements indexing.Source. The message's state decides, and never
// its action: Song announces every edit as PUBLISH.
func (s *Source) Decode(event gjson.Result) ([]indexing.Update, error) {
	var id, study, state, server, content gjson.Result
	rawjson.Pick(event,
		rawjson.Field{Name: "analysisId", Value: &id},
		rawjson.Field{Name: "studyId", Value: &study},
		rawjson.Field{Name: "state", Value: &state},
		rawjson.Field{Name: "songServerId", Value: &server},
		rawjson.Field{Name: "analysis", Value: &content},
	)
	named := indexing.Record{ID: rawjson.Text(id), Organization: rawjson.Text(study)}
	switch sender := strings.TrimSpace(rawjson.Text(server)); {
	case s.serverID != "" && sender == "":
		// It may be this Song's withdrawal, or another's. Only Song can tell.
		return notice(named, "songServerId")
	case s.serverID != "" && !strings.EqualFold(sender, s.serverID):
		return nil, otherServer(sender)
	case s.stateOf(state).Removed():
		updates, err := s.withdrawal(named, content)
		if err == nil && !slices.Contains(config.SongStates, wordOf(state)) {
			updates[0].Doubt = "state is missing or none of Song's, so the analysis is removed"
		}
		return updates, err
	case s.rules.cover(event):
		return s.withdrawal(named, content)
	case content.Type == gjson.Null:
		return notice(named, "analysis") // That is all that Song sent before 4.4.
	}

	var updates []indexing.Update
	for _, object := range content.Array() {
		if !object.IsObject() {
			return nil, indexing.Faultf("analysis is not a JSON object")
		}
		a := parseAnalysis(object)
		update := carried(s.record(a, indexing.Live), named)
		if a.state.Str != "" && s.stateOf(a.state).Removed() {
			update.Doubt = "analysisState is not indexable, but state is and decides, so the analysis is indexed"
		}
		updates = append(updates, update)
	}
	if len(updates) == 0 {
		return nil, indexing.Faultf("analysis is an empty list")
	}
	return updates, nil
}

type otherServer string

func (id otherServer) Error() string { return fmt.Sprintf("its songServerId is %.64q", string(id)) }

func (otherServer) Unwrap() error { return indexing.ErrMisaddressed }

// withdrawal covers the id of the message and those of its analyses, should they differ.
func (s *Source) withdrawal(named indexing.Record, content gjson.Result) ([]indexing.Update, error) {
	var updates []indexing.Update
	for _, object := range content.Array() {
		a := parseAnalysis(object)
		if a.id.Type == gjson.Null {
			a.id = gjson.Result{Type: gjson.String, Str: named.ID}
		}
		if record := s.record(a, indexing.Withdrawn); record.State.Removed() {
			updates = append(updates, carried(record, named))
		}
	}
	err := indexing.CheckName(named.ID)
	if err == nil && !slices.ContainsFunc(updates, func(u indexing.Update) bool { return u.ID == named.ID }) {
		named.State = indexing.Withdrawn
		updates = append(updates, indexing.Update{Record: named})
	}
	if len(updates) == 0 {
		return nil, indexing.Faultf("state is missing or not indexable, so the analysis is to be removed, but analysisId %v", err)
	}
	return updates, nil
}

// notice has the analysis fetched, for a message that lacks a field.
func notice(named indexing.Record, lacking string) ([]indexing.Update, error) {
	if err := indexing.CheckName(named.ID); err != nil {
		return nil, indexing.Faultf("the message has no %s, and analysisId %v", lacking, err)
	}
	if err := indexing.CheckName(named.Organization); err != nil {
		return nil, indexing.Faultf("the message has no %s, and studyId %v", lacking, err)
	}
	return []indexing.Update{{Record: named, Kind: indexing.Notice}}, nil
}

// carried returns the update for an analysis of a message, which may leave its study to the message.
func carried(record, named indexing.Record) indexing.Update {
	if record.Organization == "" {
		record.Organization = named.Organization
	}
	return indexing.Update{Record: record, Kind: indexing.Event}
}
