package indexing_test

import (
	"context"
	"maps"
	"slices"

	"indexer/internal/indexing"
)

// A memorySink is a Sink whose every call passes a hook first, which may fail
// it or run other work. Like an engine, it searches only what was refreshed.
type memorySink struct {
	hook            func(ctx context.Context) error
	stored, visible map[string]map[string]indexing.Change
}

func newMemorySink(indices ...string) *memorySink {
	s := &memorySink{stored: map[string]map[string]indexing.Change{}, visible: map[string]map[string]indexing.Change{}}
	for _, index := range indices {
		s.stored[index] = map[string]indexing.Change{}
	}
	return s
}

// forget drops the stamps of deleted documents.
func (s *memorySink) forget(index string) {
	maps.DeleteFunc(s.stored[index], func(_ string, c indexing.Change) bool { return c.Body == nil })
}

func (*memorySink) Prepare(context.Context, indexing.Index) error { return nil }

func (s *memorySink) Apply(ctx context.Context, index string, changes []indexing.Change, visibility indexing.Visibility) []indexing.Outcome {
	outcomes := make([]indexing.Outcome, len(changes))
	for i, change := range changes {
		if outcomes[i].Err = s.hook(ctx); outcomes[i].Err != nil {
			continue
		}
		old := s.stored[index][change.ID]
		if old.Stamp > change.Stamp {
			outcomes[i].Verdict = indexing.Outranked
			continue
		}
		s.stored[index][change.ID], outcomes[i].Verdict = change, indexing.Applied
		if old.Body == nil && change.Body == nil {
			outcomes[i].Verdict = indexing.Missing
		}
	}
	if visibility == indexing.AtOnce {
		s.visible[index] = maps.Clone(s.stored[index])
	}
	return outcomes
}

func (s *memorySink) Stamps(ctx context.Context, index string, ids []string, visibility indexing.Visibility) (map[string]indexing.Stamp, error) {
	if err := s.hook(ctx); err != nil {
		return nil, err
	}
	docs := s.stored[index]
	if visibility == indexing.AtOnce {
		docs = s.visible[index]
	}
	stamps := map[string]indexing.Stamp{}
	for _, id := range ids {
		if docs[id].Body != nil {
			stamps[id] = docs[id].Stamp
		}
	}
	return stamps, nil
}

func (s *memorySink) Find(ctx context.Context, index string, q indexing.Query) (found []indexing.Found, err error) {
	if err := s.hook(ctx); err != nil {
		return nil, err
	}
	for _, doc := range held(s.visible[index], slices.Sorted(maps.Keys(s.visible[index]))) {
		if record, ok := q.Layout.RecordOf(doc.Document); ok && slices.Contains(q.Records, record) && !slices.Contains(q.Except, doc.ID) {
			found = append(found, indexing.Found{ID: doc.ID, Record: record, Stamp: doc.Stamp})
		}
	}
	return found, nil
}

func (s *memorySink) Get(ctx context.Context, index string, ids []string) ([]indexing.Stored, error) {
	if err := s.hook(ctx); err != nil {
		return nil, err
	}
	return held(s.stored[index], ids), nil
}

func (s *memorySink) Scan(ctx context.Context, index string, _ indexing.Selection, visit func([]indexing.Stored) error) error {
	if err := s.hook(ctx); err != nil {
		return err
	}
	s.visible[index] = maps.Clone(s.stored[index])
	return visit(held(s.visible[index], slices.Sorted(maps.Keys(s.visible[index]))))
}

func held(index map[string]indexing.Change, ids []string) (docs []indexing.Stored) {
	for _, id := range ids {
		if doc := index[id]; doc.Body != nil {
			docs = append(docs, indexing.Stored{Document: indexing.Document{ID: id, Body: doc.Body}, Stamp: doc.Stamp})
		}
	}
	return docs
}

func (*memorySink) Names(_ context.Context, index string) ([]string, error) {
	return []string{index}, nil
}

func (*memorySink) FindsQuickly(context.Context, string, indexing.Layout) (bool, error) {
	return true, nil
}

func (*memorySink) Rolls(context.Context, string) (bool, error) { return false, nil }
