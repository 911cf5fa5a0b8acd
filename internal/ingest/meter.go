package ingest

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

type target string

const (
	engineTarget     target = "elasticsearch"
	clickhouseTarget target = "clickhouse"
)

const (
	// maxIndices bounds the list of the indices that were seen.
	maxIndices = 100
	warnEvery  = time.Minute
)

// A Status is what this replica's gateway has done since it started.
type Status struct {
	Targets []TargetCounts `json:"targets"`
	// Overloaded and Unauthorized count whole requests that got a 429 or a 401.
	Overloaded   int           `json:"overloaded"`
	Unauthorized int           `json:"unauthorized"`
	Routes       []RouteStatus `json:"routes"`
	// Indices are those that were written to last.
	Indices []IndexStatus `json:"indices"`
}

// TargetCounts has the bulks or inserts that were sent to a target, and the fate of their documents there.
type TargetCounts struct {
	Name     string `json:"name"`
	Requests int    `json:"requests"`
	Written  int    `json:"written"`
	Failed   int    `json:"failed"`
}

// A RouteStatus is a configured route. The last is that of what matches no other.
type RouteStatus struct {
	Index       string   `json:"index"`
	Targets     []string `json:"targets"`
	CommonTable bool     `json:"commonTable"`
}

// An IndexStatus says where an index has gone. A document is written if every target has it.
type IndexStatus struct {
	Name    string   `json:"name"`
	Route   string   `json:"route"`
	Targets []string `json:"targets"`
	Table   string   `json:"table,omitempty"`
	Written int      `json:"written"`
	Failed  int      `json:"failed"`

	seen time.Time
}

type meter struct {
	mu       sync.Mutex
	targets  map[target]*TargetCounts
	refusals map[int]int
	indices  map[string]*IndexStatus
	warned   map[target]time.Time
}

func newMeter() *meter {
	return &meter{
		targets:  map[target]*TargetCounts{engineTarget: {Name: string(engineTarget)}, clickhouseTarget: {Name: string(clickhouseTarget)}},
		refusals: map[int]int{}, indices: map[string]*IndexStatus{}, warned: map[target]time.Time{},
	}
}

func (m *meter) refused(status int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refusals[status]++
}

// troubled reports whether a target's failure is worth another line in the log.
func (m *meter) troubled(t target) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.warned[t]) < warnEvery {
		return false
	}
	m.warned[t] = time.Now()
	return true
}

func (m *meter) wrote(t target, actions []*action) {
	m.mu.Lock()
	defer m.mu.Unlock()
	counts := m.targets[t]
	counts.Requests++
	for _, a := range actions {
		if a.failure != nil || t == engineTarget && a.failed() {
			counts.Failed++
		} else {
			counts.Written++
		}
	}
}

func (m *meter) routed(actions []action) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	for i := range actions {
		a := &actions[i]
		if a.route == nil {
			continue
		}
		index := m.indices[a.index]
		if index == nil {
			index = m.add(strings.Clone(a.index), a.route)
		}
		if index.seen = now; a.failed() {
			index.Failed++
		} else {
			index.Written++
		}
	}
}

func (m *meter) add(name string, r *route) *IndexStatus {
	if len(m.indices) == maxIndices {
		delete(m.indices, slices.MinFunc(slices.Collect(maps.Values(m.indices)), func(a, b *IndexStatus) int { return a.seen.Compare(b.seen) }).Name)
	}
	index := &IndexStatus{Name: name, Route: r.Index, Targets: r.targets()}
	if m.indices[name] = index; r.table != nil {
		index.Table = r.table.Table(name)
	}
	return index
}

func (r *route) targets() []string { return strings.Split(strings.ToLower(r.Targets.String()), ",") }

// Status returns the present counts.
func (g *Gateway) Status() Status {
	m := g.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	s := Status{
		Targets: []TargetCounts{*m.targets[engineTarget]}, Indices: []IndexStatus{},
		Overloaded: m.refusals[http.StatusTooManyRequests], Unauthorized: m.refusals[http.StatusUnauthorized],
	}
	if g.clickhouse != nil {
		s.Targets = append(s.Targets, *m.targets[clickhouseTarget])
	}
	for _, r := range g.routes {
		s.Routes = append(s.Routes, RouteStatus{Index: r.Index, Targets: r.targets(), CommonTable: bool(r.CommonTable)})
	}
	for _, name := range slices.Sorted(maps.Keys(m.indices)) {
		s.Indices = append(s.Indices, *m.indices[name])
	}
	return s
}
