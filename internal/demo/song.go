// Package demo has what the demo needs beside the service: a small Song and a
// small Lyric, synthetic data for them, and a tour. The servers answer only the
// routes that the service calls. Tests use them too.
package demo

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// An Analysis is a Song analysis.
type Analysis struct {
	ID    string `json:"analysisId"`
	Study string `json:"studyId"`
	State string `json:"analysisState"`
	Type  struct {
		Name    string `json:"name"`
		Version int    `json:"version"`
	} `json:"analysisType"`
	// Experiment stands for the fields that a study's own schema adds.
	Experiment json.RawMessage `json:"experiment,omitempty"`
	Samples    json.RawMessage `json:"samples,omitempty"`
	Files      []File          `json:"files"`
}

// A File is one file of an analysis.
type File struct {
	ObjectID string `json:"objectId"`
	Name     string `json:"fileName"`
	Size     int64  `json:"fileSize"`
	Type     string `json:"fileType"`
	MD5      string `json:"fileMd5sum"`
	Access   string `json:"fileAccess"`
	DataType string `json:"dataType,omitempty"`
}

// Event returns the message that Song sends when an analysis has come into this state.
func (a Analysis) Event() []byte {
	return mustJSON(struct {
		ID       string   `json:"analysisId"`
		Study    string   `json:"studyId"`
		State    string   `json:"state"`
		Action   string   `json:"action"`
		Server   string   `json:"songServerId"`
		Analysis Analysis `json:"analysis"`
	}{a.ID, a.Study, a.State, strings.TrimSuffix(a.State, "ED"), "song.sample", a})
}

// A Song serves analyses.
type Song struct {
	http.ServeMux
	mu sync.RWMutex
	// studies holds each study's analyses, ordered by id.
	studies map[string][]Analysis
	studyOf map[string]string
}

// NewSong returns a Song with no study.
func NewSong() *Song {
	s := &Song{studies: map[string][]Analysis{}, studyOf: map[string]string{}}
	for pattern, route := range map[string]func(*http.Request) (int, any){
		"GET /studies/all":                        s.allStudies,
		"GET /studies/{study}/analysis":           s.list,
		"GET /studies/{study}/analysis/paginated": s.page,
		"GET /studies/{study}/analysis/{id}":      s.one,
	} {
		s.Handle(pattern, serve(&s.mu, route))
	}
	return s
}

// Put stores an analysis, and returns its event.
func (s *Song) Put(a Analysis) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at, found := s.position(a.Study, a.ID); found {
		s.studies[a.Study][at] = a
	} else {
		s.studies[a.Study], s.studyOf[a.ID] = slices.Insert(s.studies[a.Study], at, a), a.Study
	}
	return a.Event()
}

func (s *Song) position(study, id string) (int, bool) {
	return slices.BinarySearchFunc(s.studies[study], id, func(a Analysis, id string) int { return cmp.Compare(a.ID, id) })
}

type songError struct {
	ID string `json:"errorId"`
}

var unknownStudy = songError{"study.id.does.not.exist"}

func (s *Song) allStudies(*http.Request) (int, any) {
	return http.StatusOK, append([]string{}, slices.Sorted(maps.Keys(s.studies))...)
}

// inStates returns the analyses of a request's study and states, or nil for an unknown study.
func (s *Song) inStates(r *http.Request) []*Analysis {
	study := s.studies[r.PathValue("study")]
	if study == nil {
		return nil
	}
	states := strings.Split(cmp.Or(r.FormValue("analysisStates"), "PUBLISHED"), ",")
	matching := make([]*Analysis, 0, len(study))
	for i := range study {
		if slices.Contains(states, study[i].State) {
			matching = append(matching, &study[i])
		}
	}
	return matching
}

func (s *Song) list(r *http.Request) (int, any) {
	if analyses := s.inStates(r); analyses != nil {
		return http.StatusOK, analyses
	}
	return http.StatusNotFound, unknownStudy
}

func (s *Song) page(r *http.Request) (int, any) {
	analyses := s.inStates(r)
	if analyses == nil {
		return http.StatusNotFound, unknownStudy
	}
	page := window(analyses, number(r, "offset", 0), number(r, "limit", 100))
	return http.StatusOK, struct {
		Analyses []*Analysis `json:"analyses"`
		Total    int         `json:"totalAnalyses"`
		Current  int         `json:"currentTotalAnalyses"`
	}{page, len(analyses), len(page)}
}

func (s *Song) one(r *http.Request) (int, any) {
	study, id := r.PathValue("study"), r.PathValue("id")
	switch at, found := s.position(study, id); {
	case found:
		return http.StatusOK, s.studies[study][at]
	case s.studies[study] == nil:
		return http.StatusNotFound, unknownStudy
	case s.studyOf[id] != "":
		return http.StatusBadRequest, songError{"entity.not.related.to.study"}
	}
	return http.StatusNotFound, songError{"analysis.id.not.found"}
}
