package indexing_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"indexer/internal/indexing"
	"indexer/internal/outage"
)

// TestMain sets defaults. Try others with -rapid.seed and -rapid.checks.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

const target, ledger = "target", "ledger"

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

type event struct {
	record    indexing.Record
	timestamp time.Time
}

type partition struct {
	events []event
	// next and floor are the consumer's place. The committed ones are where it restarts.
	next, committed       int
	floor, committedFloor indexing.Stamp
	busy                  bool
}

// A world delivers a history to an Indexer in any way that Kafka and a cluster
// of replicas might: in any batches, with partitions overtaking each other in
// the middle of a write, with crashes at any point, and with an engine that
// forgets its deletions. It is also the repository, which knows the last states.
type world struct {
	indexing.Source
	t          *rapid.T
	layout     indexing.Layout
	latest     map[string]indexing.Record
	partitions [3]partition
	sink       *memorySink
	indexer    *indexing.Indexer
	// mischief is how many more crashes, rewinds and overtakings there may be.
	mischief int
}

func newWorld(t *rapid.T) *world {
	w := &world{t: t, latest: map[string]indexing.Record{}, sink: newMemorySink(target, ledger), mischief: 8}
	if rapid.Bool().Draw(t, "split") {
		w.layout = indexing.Layout{RecordField: "record", MarkerField: "n"}
	}
	log := slog.New(slog.DiscardHandler)
	w.sink.hook = w.interfere
	w.indexer = indexing.New(indexing.Options{Sink: w.sink, LedgerIndex: ledger, Outages: outage.NewBoard(log), Meter: unmetered{}, Log: log})
	return w
}

func (w *world) Layout() indexing.Layout { return w.layout }

func (w *world) Fetch(_ context.Context, _, id string) (indexing.Record, error) {
	return w.latest[id], nil
}

// change draws the next state of one of three records. Their ids are their numbers.
func (w *world) change(n int) (number int, record indexing.Record) {
	number = rapid.IntRange(0, 2).Draw(w.t, "record")
	record = indexing.Record{ID: fmt.Sprint(number), State: rapid.SampledFrom([]indexing.State{indexing.Live, indexing.Withdrawn}).Draw(w.t, "state")}
	suffixes := []string{""}
	if w.layout.Splits() {
		suffixes = rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.ID).Draw(w.t, "files")
	}
	for _, suffix := range suffixes {
		doc := indexing.Document{ID: record.ID + suffix}
		if record.State == indexing.Live {
			doc.Body = fmt.Appendf(nil, `{"record":%q,"n":%d}`, record.ID, n)
		}
		record.Documents = append(record.Documents, doc)
	}
	w.latest[record.ID] = record
	return number, record
}

type crashKey struct{}

func (w *world) tempted(label string) bool {
	if w.mischief == 0 || rapid.IntRange(0, 9).Draw(w.t, label) < 8 {
		return false
	}
	w.mischief--
	return true
}

func (w *world) interfere(ctx context.Context) error {
	if w.tempted("overtake") {
		w.deliver()
	}
	if rapid.Bool().Draw(w.t, "forget") {
		w.sink.forget(target)
	}
	if w.tempted("crash") {
		ctx.Value(crashKey{}).(context.CancelFunc)()
	}
	return ctx.Err()
}

// deliver hands over one batch, and reports whether there was any.
func (w *world) deliver() bool {
	var ready []int
	for n, p := range w.partitions {
		if !p.busy && p.next < len(p.events) {
			ready = append(ready, n)
		}
	}
	if len(ready) == 0 {
		return false
	}
	p := &w.partitions[rapid.SampledFrom(ready).Draw(w.t, "partition")]
	sequence := indexing.Sequence{Floor: p.floor}
	var updates []indexing.Update
	for _, e := range p.events[p.next:][:rapid.IntRange(1, len(p.events)-p.next).Draw(w.t, "batch")] {
		stamp, dated := sequence.Next(e.timestamp, now, e.record.State.Removed())
		updates = append(updates, indexing.Update{Record: e.record, Stamp: stamp, Undated: !dated})
	}

	ctx, crash := context.WithCancel(context.Background())
	defer crash()
	p.busy = true
	results, err := w.indexer.Apply(context.WithValue(ctx, crashKey{}, crash), &indexing.Repository{Source: w, Index: indexing.Index{Name: target}}, indexing.Via{}, updates)
	p.busy = false
	if err != nil && ctx.Err() == nil || slices.ContainsFunc(results, func(r indexing.Result) bool { return r.Err != nil }) {
		w.t.Fatalf("Apply gave %v, %v", results, err)
	}
	if p.next, p.floor = p.next+len(updates), sequence.Floor; err != nil || w.tempted("rewind") {
		p.next, p.floor = p.committed, p.committedFloor
	} else if rapid.Bool().Draw(w.t, "commit") {
		p.committed, p.committedFloor = p.next, p.floor
	}
	return true
}

// check delivers everything, and wants the last state of every record.
func (w *world) check() {
	for w.deliver() {
	}
	want, got := map[string]string{}, map[string]string{}
	for _, record := range w.latest {
		for _, doc := range record.Documents {
			if doc.Body != nil {
				want[doc.ID] = string(doc.Body)
			}
		}
	}
	for id, doc := range w.sink.stored[target] {
		if doc.Body != nil {
			got[id] = string(doc.Body)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Fatalf("the index differs (-want +got):\n%s", diff)
	}
}

func TestTheNewestStateWinsAcrossPartitions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		for n := range rapid.IntRange(1, 12).Draw(t, "events") {
			_, record := w.change(n)
			p := &w.partitions[rapid.IntRange(0, 2).Draw(t, "to")]
			p.events = append(p.events, event{record, now.Add(time.Duration(n) * time.Millisecond)})
		}
		w.check()
	})
}

func TestTheLastStateOfAPartitionWinsWhateverItsTimestamps(t *testing.T) {
	timestamps := rapid.SampledFrom([]time.Time{now, now.Add(-time.Hour), now.Add(time.Millisecond), now.Add(time.Hour), time.UnixMilli(-1)})
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		for n := range rapid.IntRange(1, 12).Draw(t, "events") {
			number, record := w.change(n)
			p := &w.partitions[number%2]
			p.events = append(p.events, event{record, timestamps.Draw(t, "timestamp")})
		}
		w.check()
	})
}
