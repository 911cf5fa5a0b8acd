// Package song reads analyses from a Song server and from its events, and
// shapes them into analysis or file documents. It writes nothing.
package song

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/rawjson"
	"indexer/internal/repositories/rest"
)

// Source is one Song, in one indexing mode. It implements indexing.Source.
type Source struct {
	client   *rest.Client
	pageSize int
	states   config.Words
	fileMode bool
	format   format
	rules    rules
	// serverID is empty if every event of the topic is this Song's.
	serverID string
}

// New returns the Source of a Song repository.
func New(repo config.Repository, exclusions config.Exclusions) *Source {
	s := &Source{
		client:   rest.New(repo),
		pageSize: int(repo.PaginationSize),
		states:   repo.Song.IndexableStudyStates,
		fileMode: repo.Song.IndexingMode == config.FileMode,
		format:   v5{repositoriesOf(repo, repo.Code, "SONG")},
		rules:    rulesOf(exclusions),
		serverID: repo.Song.ServerID,
	}
	if repo.Song.DocumentFormat == config.FormatV4 {
		s.format = v4{repositoriesOf(repo, repo.Song.V4Code, "S3")}
	}
	return s
}

// Ping reports whether Song lists its studies.
func (s *Source) Ping(ctx context.Context) error {
	_, err := s.Organizations(ctx)
	return err
}

func wordOf(state gjson.Result) config.Word {
	return config.Word(strings.ToUpper(strings.TrimSpace(state.Str)))
}

// stateOf applies the state filter.
func (s *Source) stateOf(state gjson.Result) indexing.State {
	if slices.Contains(s.states, wordOf(state)) {
		return indexing.Live
	}
	return indexing.Withdrawn
}

// Fetch implements indexing.Source.
func (s *Source) Fetch(ctx context.Context, study, id string) (indexing.Record, error) {
	if study == "" {
		return indexing.Record{}, indexing.ErrUnknownRecord
	}
	reply, err := s.client.GetOne(ctx, nil, "studies", study, "analysis", id)
	if err != nil {
		return indexing.Record{}, err
	}
	if reply.Status != http.StatusOK {
		switch errorID(reply) {
		case unknownStudy, unknownAnalysis, otherStudy:
			return indexing.Record{}, indexing.ErrUnknownRecord
		}
		return indexing.Record{}, failure(reply)
	}
	record := s.fetched(reply.Body)
	if record.ID != id {
		return indexing.Record{}, reply.Unexpected()
	}
	return record, nil
}

// fetched takes the state from the analysis itself. An analysis without one is
// no word that it was withdrawn.
func (s *Source) fetched(object gjson.Result) indexing.Record {
	a := parseAnalysis(object)
	if a.state.Str == "" {
		return indexing.Record{ID: rawjson.Text(a.id), State: indexing.Unusable, Fault: indexing.Faultf("the analysis has no analysisState")}
	}
	return s.record(a, s.stateOf(a.state))
}

// WasDeleted implements indexing.Source. Song never deletes an analysis.
func (s *Source) WasDeleted(context.Context, string, string) (bool, error) { return false, nil }

// Organizations implements indexing.Source. Song calls them studies.
func (s *Source) Organizations(ctx context.Context) ([]string, error) {
	reply, err := s.client.GetMany(ctx, nil, "studies", "all")
	if err != nil {
		return nil, err
	}
	if reply.Status != http.StatusOK || !reply.Body.IsArray() {
		return nil, reply.Unexpected()
	}
	var studies []string
	for _, study := range reply.Body.Array() {
		studies = append(studies, rawjson.Text(study))
	}
	return studies, nil
}

// Page implements indexing.Source.
func (s *Source) Page(ctx context.Context, study string, number int) (indexing.Page, error) {
	if s.pageSize == 0 {
		return s.pageOfState(ctx, study, number)
	}
	// With every state asked for, a publication during the walk shifts no row.
	reply, err := s.client.GetMany(ctx, url.Values{
		"analysisStates": {config.SongStates.String()},
		"limit":          {strconv.Itoa(s.pageSize)},
		"offset":         {strconv.Itoa(number * s.pageSize)},
	}, "studies", study, "analysis", "paginated")
	if err != nil {
		return indexing.Page{}, err
	}
	if errorID(reply) == unknownAnalysis {
		return indexing.Page{}, indexing.Faultf("this Song is older than 4.8 and has no paging; unset PAGINATION_SIZE")
	}
	var analyses, total gjson.Result
	rawjson.Pick(reply.Body, rawjson.Field{Name: "analyses", Value: &analyses}, rawjson.Field{Name: "totalAnalyses", Value: &total})
	if reply.Status != http.StatusOK || !analyses.IsArray() || total.Type != gjson.Number {
		return indexing.Page{}, failure(reply)
	}
	// The total decides, since a page can be short or empty before the end.
	count := int(total.Int())
	return indexing.Page{Records: rest.Records(analyses, s.fetched), Pages: (count + s.pageSize - 1) / s.pageSize, Total: count}, nil
}

// pageOfState reads a study without paging, one state at a time. One analysis
// without files fails a whole request, and that is likeliest of an unpublished one.
func (s *Source) pageOfState(ctx context.Context, study string, number int) (indexing.Page, error) {
	page := indexing.Page{Pages: len(config.SongStates)}
	query := url.Values{"analysisStates": {string(config.SongStates[number])}}
	reply, err := s.client.GetMany(ctx, query, "studies", study, "analysis")
	switch {
	case err != nil:
		return page, err
	case errorID(reply) == unknownStudy:
		return indexing.Page{}, failure(reply)
	case reply.Status != http.StatusOK || !reply.Body.IsArray():
		return page, failure(reply)
	}
	page.Records = rest.Records(reply.Body, s.fetched)
	return page, nil
}

// The errorId values that Song answers with.
const (
	unknownStudy    = "study.id.does.not.exist"
	unknownAnalysis = "analysis.id.not.found"
	otherStudy      = "entity.not.related.to.study"
	missingFiles    = "analysis.missing.files"
	missingSamples  = "analysis.missing.samples"
)

func errorID(reply rest.Reply) string {
	if reply.Status == http.StatusOK {
		return ""
	}
	return reply.Body.Get("errorId").Str
}

// failure tells the errors that last until someone repairs Song's data from those that pass.
func failure(reply rest.Reply) error {
	switch id := errorID(reply); id {
	case unknownStudy:
		return indexing.Faultf("Song does not know the study")
	case missingFiles, missingSamples:
		return indexing.Faultf("Song cannot serve an incomplete analysis (%s)", id)
	}
	return reply.Unexpected()
}
