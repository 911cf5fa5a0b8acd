// Package sinks_test is the conformance suite of every sink and job store.
// Under the build tag "integration" the engine is a real one.
package sinks_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/sinks/elastic"
	"indexer/internal/sinks/embedded"
	"indexer/test/rig"
)

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s differ (-want +got):\n%.2000s", what, diff)
	}
}

// newClient returns a client, and the name of an index that does not exist yet.
func newClient(t *testing.T) (*elastic.Client, string) {
	engine := rig.NewEngine(t)
	cfg, _, err := config.Load(config.Variables{"MAESTRO_ELASTICSEARCH_NODES": engine.URL})
	rig.Must(t, err)
	client, err := elastic.New(cfg.Elasticsearch)
	rig.Must(t, err)
	return client, engine.Name("index")
}

type subject struct {
	*testing.T
	indexing.Sink
	index string
}

func eachSink(t *testing.T, test func(subject)) {
	t.Parallel()
	t.Run("elastic", func(t *testing.T) {
		client, index := newClient(t)
		test(subject{t, client, index})
	})
	t.Run("embedded", func(t *testing.T) {
		sink := embedded.New()
		test(subject{t, sink, "index"})
		rig.Must(t, sink.Close())
	})
}

func (s subject) apply(visibility indexing.Visibility, changes ...indexing.Change) (verdicts []indexing.Verdict) {
	rig.Must(s.T, s.Prepare(s.Context(), indexing.Index{Name: s.index}))
	for _, outcome := range s.Apply(s.Context(), s.index, changes, visibility) {
		rig.Must(s.T, outcome.Err)
		verdicts = append(verdicts, outcome.Verdict)
	}
	return verdicts
}

func put(id string, stamp indexing.Stamp) indexing.Change {
	return indexing.Change{ID: id, Body: []byte("{\r\n}\n"), Stamp: stamp}
}

func remove(id string, stamp indexing.Stamp) indexing.Change {
	return indexing.Change{ID: id, Stamp: stamp}
}

func TestAChangeLosesOnlyToAHigherStamp(t *testing.T) {
	eachSink(t, func(s subject) {
		const applied, outranked, missing = indexing.Applied, indexing.Outranked, indexing.Missing
		got := s.apply(indexing.Eventually, put("a", 5), put("a", 5), put("a", 4), remove("a", 4), remove("a", 5), put("a", 4), remove("a", 6), put("a", 6), remove("b", 1))
		same(s.T, "the verdicts", got, []indexing.Verdict{applied, applied, outranked, outranked, applied, outranked, missing, applied, missing})
	})
}

func TestStampsAreThoseOfTheDocumentsThatExist(t *testing.T) {
	const odd, large = "\"}}\n/é?#%2F", 1<<53 + 1
	eachSink(t, func(s subject) {
		for _, visibility := range []indexing.Visibility{indexing.Eventually, indexing.AtOnce} {
			stamps, err := s.Stamps(s.Context(), s.index, []string{"a"}, visibility)
			rig.Must(s.T, err)
			same(s.T, "the stamps in a missing index", stamps, nil)
		}
		for _, visibility := range []indexing.Visibility{indexing.Eventually, indexing.AtOnce} {
			s.apply(visibility, put(odd, large), put("unasked", 1), put("gone", 2), remove("gone", 2))
			stamps, err := s.Stamps(s.Context(), s.index, []string{odd, "gone", "never"}, visibility)
			rig.Must(s.T, err)
			same(s.T, "the stamps", stamps, map[string]indexing.Stamp{odd: large})
		}
	})
}

func TestFindLeadsFromRecordsToDocuments(t *testing.T) {
	layout := indexing.Layout{RecordField: "of.id", MarkerField: "marker"}
	byID := func(found []indexing.Found) []indexing.Found {
		return slices.SortedFunc(slices.Values(found), func(a, b indexing.Found) int { return strings.Compare(a.ID, b.ID) })
	}
	eachSink(t, func(s subject) {
		changes := []indexing.Change{{ID: "unmarked", Body: []byte(`{"of":{"id":"R 0"}}`), Stamp: 1}, put("gone", 1), remove("gone", 1)}
		var all []indexing.Found
		for n := range 1200 {
			doc := indexing.Found{ID: fmt.Sprintf("d%04d", n), Record: fmt.Sprint("R ", n/3), Stamp: indexing.Stamp(n + 1)}
			all = append(all, doc)
			changes = append(changes, indexing.Change{ID: doc.ID, Body: fmt.Appendf(nil, `{"marker":1,"of":{"id":%q}}`, doc.Record), Stamp: doc.Stamp})
		}
		s.apply(indexing.AtOnce, changes...)

		found, err := s.Find(s.Context(), s.index, indexing.Query{Layout: layout, Records: []string{"R 0", "R 1", "R"}, Except: []string{"d0000"}})
		rig.Must(s.T, err)
		same(s.T, "the documents found", byID(found), all[1:6])
	})
}

func TestGetAndScanSeeWhatIsNotSearchableYet(t *testing.T) {
	eachSink(t, func(s subject) {
		changes := []indexing.Change{put("gone", 1), remove("gone", 1)}
		ids := []string{"gone", "never"}
		var all []indexing.Stored
		for n := range 1200 {
			doc := indexing.Document{ID: fmt.Sprintf("d%04d", n), Body: fmt.Appendf(nil, `{"of":{"id":%d}}`, n)}
			all, ids = append(all, indexing.Stored{Document: doc, Stamp: indexing.Stamp(n + 1)}), append(ids, doc.ID)
			changes = append(changes, indexing.Change{ID: doc.ID, Body: doc.Body, Stamp: all[n].Stamp})
		}
		s.apply(indexing.Eventually, changes...)
		got, err := s.Get(s.Context(), s.index, ids)
		rig.Must(s.T, err)
		same(s.T, "the documents got", got, all)
		same(s.T, "the documents scanned", s.scan(indexing.Selection{Fields: []string{"of.id"}}), all)
	})
}

func (s subject) scan(selection indexing.Selection) (all []indexing.Stored) {
	rig.Must(s.T, s.Scan(s.Context(), s.index, selection, func(page []indexing.Stored) error { all = append(all, page...); return nil }))
	return slices.SortedFunc(slices.Values(all), func(a, b indexing.Stored) int { return strings.Compare(a.ID, b.ID) })
}

func TestAScanSinceAMarkFindsTheLaterWritesWhateverTheirStamps(t *testing.T) {
	t.Parallel()
	client, index := newClient(t)
	s := subject{t, client, index}
	rig.Must(t, client.Prepare(t.Context(), indexing.Index{Name: index, Definition: []byte(`{"settings":{"number_of_shards":3}}`)}))
	for n := range 20 {
		s.apply(indexing.Eventually, put(fmt.Sprint("early", n), 9))
	}
	mark, err := client.Mark(t.Context(), index)
	rig.Must(t, err)
	s.apply(indexing.Eventually, put("a", 1), put("b", 1), put("c", 1), put("d", 1), put("early3", 9))
	var ids []string
	for _, doc := range s.scan(indexing.Selection{Since: mark}) {
		ids = append(ids, doc.ID)
	}
	same(t, "the documents", ids, []string{"a", "b", "c", "d", "early3"})
}

func TestALargeBatchKeepsTheOrderOfEachDocument(t *testing.T) {
	eachSink(t, func(s subject) {
		var changes []indexing.Change
		var want []indexing.Verdict
		for n := range 3000 {
			changes, want = append(changes, put(fmt.Sprint(n), 1)), append(want, indexing.Applied)
		}
		for n := range 500 {
			id := fmt.Sprint(2999 - 6*n)
			changes, want = append(changes, remove(id, 2), put(id, 1)), append(want, indexing.Applied, indexing.Outranked)
		}
		same(s.T, "the verdicts", s.apply(indexing.Eventually, changes...), want)
	})
}
