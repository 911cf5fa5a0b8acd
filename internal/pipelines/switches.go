package pipelines

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"indexer/internal/indexing"
	"indexer/internal/outage"
)

// lookEvery is how soon a replica learns what another was told.
const lookEvery = time.Second

const switchesDefinition = `{
	"settings": {"number_of_shards": 1, "auto_expand_replicas": "0-1"},
	"mappings": {"dynamic": false}
}`

// A Store keeps the switches. It is an indexing.Sink.
type Store interface {
	indexing.Writer
	Get(ctx context.Context, index string, ids []string) ([]indexing.Stored, error)
}

// Switches know which pipelines are paused, for all replicas and across restarts.
// Until they have been read no pipeline runs. After that, an outage leaves them as they were.
type Switches struct {
	store   Store
	index   indexing.Index
	ids     []string
	outages *outage.Board
	log     *slog.Logger

	mu        sync.Mutex
	read      bool
	positions map[string]position
	// changed is closed and replaced whenever the fields above it may have changed.
	changed chan struct{}
}

// A position is a stored format.
type position struct {
	Format int  `json:"format"`
	Paused bool `json:"paused"`
	stamp  indexing.Stamp
}

// switchID has the group in it, since deployments may share their state indices.
func (p *Pipeline) switchID() string { return p.Source.GroupID + "/" + p.Name }

// NewSwitches returns the switches in an index. It opens no connection.
func NewSwitches(store Store, index string, all All, outages *outage.Board, log *slog.Logger) *Switches {
	s := &Switches{
		store: store, index: indexing.Index{Name: index, Definition: []byte(switchesDefinition)}, outages: outages, log: log,
		positions: map[string]position{}, changed: make(chan struct{}),
	}
	for _, p := range all {
		s.ids = append(s.ids, p.switchID())
	}
	return s
}

// String returns the name under which the wait for the first reading is listed.
func (s *Switches) String() string { return "index " + s.index.Name }

// Run reads the switches again and again, until ctx ends.
func (s *Switches) Run(ctx context.Context) {
	_ = s.outages.Wait(ctx, s.String(), outage.Patience{}, func() error { // It fails only when ctx has ended.
		err := s.look(ctx)
		if errors.Is(err, indexing.ErrForbidden) {
			s.log.Warn("pipelines cannot be paused, as the login may not use their state index", "index", s.index.Name)
			s.note(nil)
			return nil
		}
		return err
	})
	for outage.Sleep(ctx, lookEvery) {
		_ = s.look(ctx) // The engine's outage is reported by those who wait for it.
	}
}

func (s *Switches) look(ctx context.Context) error {
	docs, err := s.store.Get(ctx, s.index.Name, s.ids)
	if err == nil {
		s.note(docs)
	}
	return err
}

// note keeps the newer of two positions, as a reading may have begun before this replica's own write.
func (s *Switches) note(docs []indexing.Stored) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, doc := range docs {
		at := position{stamp: doc.Stamp}
		if json.Unmarshal(doc.Body, &at) == nil && at.stamp >= s.positions[doc.ID].stamp {
			s.positions[doc.ID] = at
		}
	}
	close(s.changed)
	s.read, s.changed = true, make(chan struct{})
}

func (s *Switches) position(p *Pipeline) (at position, read bool, changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.positions[p.switchID()], s.read, s.changed
}

// Paused reports whether a pipeline is known to be paused.
func (s *Switches) Paused(p *Pipeline) bool {
	at, _, _ := s.position(p)
	return at.Paused
}

// Await returns once a pipeline may run, or ctx has ended.
func (s *Switches) Await(ctx context.Context, p *Pipeline) error {
	for {
		at, read, changed := s.position(p)
		if read && !at.Paused {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Set pauses or resumes a pipeline. It makes one attempt.
func (s *Switches) Set(ctx context.Context, p *Pipeline, paused bool) error {
	err := s.store.Prepare(ctx, s.index)
	if err == nil {
		err = s.look(ctx)
	}
	if err == nil {
		// Above the stored stamp, whatever the clock of the replica that wrote it.
		at, _, _ := s.position(p)
		body := fmt.Appendf(nil, `{"format":%d,"paused":%t}`, indexing.StateFormat, paused)
		change := indexing.Change{ID: p.switchID(), Body: body, Stamp: max(indexing.StampAt(time.Now()), at.stamp+1)}
		err = s.store.Apply(ctx, s.index.Name, []indexing.Change{change}, indexing.Eventually)[0].Err
	}
	if err == nil {
		err = s.look(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w: %s: %w", indexing.ErrEngine, s, err)
	}
	return nil
}
