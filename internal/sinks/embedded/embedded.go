// Package embedded is an index in memory, for the demo. It has no mappings,
// rejects no JSON object and keeps nothing on disk.
package embedded

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/blevesearch/bleve/v2"

	"indexer/internal/indexing"
)

// A Sink holds any number of indices. It implements indexing.Sink, and every change is searchable at once.
type Sink struct {
	mu      sync.RWMutex
	indices map[string]*index
}

type index struct {
	words bleve.Index
	// documents keeps a deleted one without its body, for its stamp.
	documents map[string]indexing.Change
}

// New returns a Sink with no index.
func New() *Sink { return &Sink{indices: map[string]*index{}} }

// Close frees every index.
func (s *Sink) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, x := range s.indices {
		err = errors.Join(err, x.words.Close())
	}
	return err
}

// Ping always succeeds: there is nothing to reach.
func (*Sink) Ping(context.Context) error { return nil }

// Prepare implements indexing.Sink.
func (s *Sink) Prepare(_ context.Context, target indexing.Index) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.open(target.Name)
	return err
}

func (s *Sink) open(name string) (*index, error) {
	if s.indices[name] == nil {
		words, err := newWordIndex()
		if err != nil {
			return nil, err
		}
		s.indices[name] = &index{words: words, documents: map[string]indexing.Change{}}
	}
	return s.indices[name], nil
}

// Apply implements indexing.Sink.
func (s *Sink) Apply(_ context.Context, name string, changes []indexing.Change, _ indexing.Visibility) []indexing.Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	var outcomes []indexing.Outcome
	x, err := s.open(name)
	if err == nil {
		outcomes, err = x.apply(changes)
	}
	if err != nil {
		return slices.Repeat([]indexing.Outcome{{Verdict: indexing.Deferred, Err: err}}, len(changes))
	}
	return outcomes
}

func (x *index) apply(changes []indexing.Change) ([]indexing.Outcome, error) {
	outcomes := make([]indexing.Outcome, len(changes))
	batch := x.words.NewBatch()
	for i, change := range changes {
		stored := x.documents[change.ID]
		switch {
		case change.Add && stored.Body != nil, !change.Add && stored.Stamp > change.Stamp:
			outcomes[i].Verdict = indexing.Outranked
			continue
		case change.Body == nil && stored.Body == nil:
			outcomes[i].Verdict = indexing.Missing
		case change.Body == nil:
			outcomes[i].Verdict = indexing.Applied
			batch.Delete(change.ID)
		default:
			outcomes[i].Verdict = indexing.Applied
			if err := batch.Index(change.ID, wordsOf(change.Body)); err != nil {
				return nil, err
			}
		}
		x.documents[change.ID] = change
	}
	return outcomes, x.words.Batch(batch)
}

// Stamps implements indexing.Sink.
func (s *Sink) Stamps(_ context.Context, name string, ids []string, _ indexing.Visibility) (map[string]indexing.Stamp, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	stamps := map[string]indexing.Stamp{}
	for _, id := range ids {
		if doc := s.documents(name)[id]; doc.Body != nil {
			stamps[id] = doc.Stamp
		}
	}
	return stamps, nil
}

// Get implements indexing.Sink.
func (s *Sink) Get(_ context.Context, name string, ids []string) (docs []indexing.Stored, _ error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, id := range ids {
		if doc := s.documents(name)[id]; doc.Body != nil {
			docs = append(docs, stored(doc))
		}
	}
	return docs, nil
}

// Find implements indexing.Sink.
func (s *Sink) Find(_ context.Context, name string, query indexing.Query) (found []indexing.Found, _ error) {
	wanted, excepted := setOf(query.Records), setOf(query.Except)
	for _, doc := range s.all(name) {
		if record, ok := query.Layout.RecordOf(doc.Document); ok && wanted[record] && !excepted[doc.ID] {
			found = append(found, indexing.Found{ID: doc.ID, Record: record, Stamp: doc.Stamp})
		}
	}
	return found, nil
}

// Scan implements indexing.Sink. It gives every document, and whole.
func (s *Sink) Scan(_ context.Context, name string, _ indexing.Selection, visit func([]indexing.Stored) error) error {
	return visit(s.all(name))
}

func (s *Sink) all(name string) (docs []indexing.Stored) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, doc := range s.documents(name) {
		if doc.Body != nil {
			docs = append(docs, stored(doc))
		}
	}
	return docs
}

func stored(doc indexing.Change) indexing.Stored {
	return indexing.Stored{Document: indexing.Document{ID: doc.ID, Body: doc.Body}, Stamp: doc.Stamp}
}

// Names implements indexing.Sink. There are no aliases.
func (*Sink) Names(_ context.Context, name string) ([]string, error) { return []string{name}, nil }

// Rolls implements indexing.Sink. There are no data streams.
func (*Sink) Rolls(context.Context, string) (bool, error) { return false, nil }

// FindsQuickly implements indexing.Sink. A pass over memory needs no warning.
func (*Sink) FindsQuickly(context.Context, string, indexing.Layout) (bool, error) { return true, nil }

func (s *Sink) documents(name string) map[string]indexing.Change {
	if x := s.indices[name]; x != nil {
		return x.documents
	}
	return nil
}

func setOf(values []string) map[string]bool {
	set := make(map[string]bool, len(values))
	for _, value := range values {
		set[value] = true
	}
	return set
}
