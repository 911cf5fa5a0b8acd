//go:build integration

// Package chaos runs three replicas on real servers through a stream of faults,
// and then compares the indices with a model. The seed fixes the events and the
// order of the faults; where each fault lands is up to the clock.
package chaos

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"indexer/test/rig"
)

var (
	events = flag.Int("events", 100_000, "how many events to publish")
	seed   = flag.Uint64("seed", 1, "chooses the events and the order of the faults")
	broken = flag.String("sabotage", "", "break the service's stamps, ledger, commits, rebuild or replay, to see the test fail")
)

const (
	// eventsPerRound are published while each kind of fault is caused once.
	eventsPerRound = 100_000
	// publishFor spreads each fault's share of the events, so that the fault comes in their midst.
	publishFor    = 8 * time.Second
	reindexEvery  = 4000
	catchUpWithin = 10 * time.Minute
)

// topics has relayed after the topic that feeds it, so that no lag in this order means that all is done.
var topics = []string{rig.SongTopic, rig.LyricTopic, rig.Requests, scattered, keyed, relayed}

func TestMain(m *testing.M) { rig.Main(m) }

func TestTheIndicesEqualTheModelAfterFaults(t *testing.T) {
	if *broken != "" {
		sabotage(t, *broken)
	}
	r := prepare(t)
	m := newModel(r, rand.New(rand.NewPCG(*seed, 1)))
	c := &cluster{Rig: r, t: t, random: rand.New(rand.NewPCG(*seed, 2))}
	for n := range c.replicas {
		c.replicas[n] = r.Start()
	}

	producer := r.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MaxBufferedRecords(eventsPerRound))
	schedule := slices.Repeat(faults, (*events+eventsPerRound-1)/eventsPerRound)
	c.random.Shuffle(len(schedule), func(i, j int) { schedule[i], schedule[j] = schedule[j], schedule[i] })
	o := operate(c)
	defer o.stop()
	for n, f := range schedule {
		var publishing sync.WaitGroup
		publishing.Go(func() { publish(t, m, producer, *events*(n+1)/len(schedule)) })
		time.Sleep(time.Duration(2000+c.random.IntN(3000)) * time.Millisecond)
		t.Log(time.Now().Format(time.TimeOnly), f.name)
		o.lastRebuild.Store(n >= len(schedule)-2)
		f.cause(c)
		publishing.Wait()
		rig.Must(t, producer.Flush(t.Context()))
		c.brokerFaults.Add(c.brokerFaults.Load() % 2)
		// Each fault should meet replicas that are at work.
		for _, p := range c.replicas {
			p.AwaitReady()
		}
	}

	o.stop()
	awaitQuiet(t, r)
	o.replay()
	for index, want := range m.indices() {
		compareIndex(t, index, r.Docs(index), want)
	}
	for topic, want := range m.garbage {
		compareLetters(t, topic, r.Letters(topic), want)
	}
	for _, code := range []string{"collab", "collab-files", "clinical"} {
		o.wantNoDrift(o.finish("/verify/repository/"+code, ""))
	}
	t.Logf("%d rebuilds; %d verifies checked; %d letters replayed", o.rebuilds.Load(), o.verifies.Load(), o.replayed.Load())
	if o.rebuilds.Load() == 0 || o.replayed.Load() == 0 {
		t.Error("the run lacked a rebuild, or a replay that found a letter")
	}
}

func prepare(t *testing.T) *rig.Rig {
	r := rig.Alone(t)
	for _, topic := range topics {
		r.CreateTopic(topic, partitions)
	}
	// The engine forgets a deletion after a second and not a minute, so that a short run needs the ledger.
	const definition = `"settings":{"gc_deletes":"1s"},"mappings":{"properties":{"data":{"properties":{"n":{"type":"long"}}}}}`
	for n, index := range []string{rig.Analyses, rig.Files, rig.Clinical} {
		r.Set(fmt.Sprintf("REPOSITORIES_%d_PAGINATION_SIZE", n), "500")
		r.CreateIndex(index, "{"+definition+"}")
	}
	r.CreateIndex(rebuilt+"-0", `{"aliases":{"`+r.Name(rebuilt)+`":{}},`+definition+"}")
	for n, code := range rebuiltCodes {
		r.CopyRepository(1+n, 3+n, code)
		r.Set(fmt.Sprintf("REPOSITORIES_%d_INDEX_NAME", 3+n), r.Name(rebuilt))
	}
	addPipelines(r, "{"+definition+"}")
	r.RequireToken()
	return r
}

// publish goes on until the model has made total events, and orders reindexes among them.
func publish(t *testing.T, m *model, producer *kgo.Client, total int) {
	send := func(record *kgo.Record) {
		producer.Produce(t.Context(), record, func(_ *kgo.Record, err error) {
			if err != nil && t.Context().Err() == nil {
				t.Errorf("publish: %v", err)
			}
		})
	}
	gap := publishFor / time.Duration(max(1, total-m.events))
	for due := time.Now(); m.events < total; due = due.Add(gap) {
		time.Sleep(time.Until(due))
		if send(m.next()); m.events%reindexEvery != 0 {
			continue
		}
		for _, code := range []string{"collab", "collab-files", "clinical"} {
			order := fmt.Appendf(nil, `{"repositoryCode":%q,"studyId":%q}`, code, organization(m.random.IntN(reindexed)))
			send(&kgo.Record{Topic: m.Name(rig.Requests), Partition: m.random.Int32N(partitions), Value: order})
		}
	}
}

func awaitQuiet(t *testing.T, r *rig.Rig) {
	jobs := func(query string) int64 {
		return r.Must("POST", r.Path("state-jobs")+"/_count", `{"query":`+query+`}`).Get("count").Int()
	}
	rig.Within(t, catchUpWithin, func() error {
		for _, topic := range topics {
			if lag := r.Lag(topic); lag > 0 {
				return fmt.Errorf("%d messages of %s are not committed", lag, topic)
			}
		}
		if open := jobs(`{"terms":{"state":["queued","running"]}}`); open > 0 {
			return fmt.Errorf("%d jobs have not ended", open)
		}
		return nil
	})
	// Identical requests may share a job.
	reindexes := jobs(`{"bool":{"filter":[{"term":{"kind":"reindex"}},{"term":{"state":"succeeded"}}]}}`)
	t.Logf("%d events; %d reindexes succeeded", *events, reindexes)
	if reindexes == 0 {
		t.Error("no reindex ran alongside")
	}
}

func compareIndex(t *testing.T, index string, docs, want map[string]string) {
	wrong := map[string][]string{}
	for id, doc := range docs {
		content := gjson.Get(doc, "[data,analysis.experiment].0").Raw
		if want[id] == "" {
			wrong["that should be gone"] = append(wrong["that should be gone"], id)
		} else if content != want[id] {
			wrong["that are stale"] = append(wrong["that are stale"], id)
		}
	}
	for id := range want {
		if docs[id] == "" {
			wrong["missing"] = append(wrong["missing"], id)
		}
	}
	t.Logf("index %s has %d documents", index, len(docs))
	for _, kind := range slices.Sorted(maps.Keys(wrong)) {
		ids := slices.Sorted(slices.Values(wrong[kind]))
		t.Errorf("index %s has %d documents %s, such as %v", index, len(ids), kind, ids[:min(len(ids), 5)])
	}
}

// compareLetters allows a letter twice, as delivery is at least once.
func compareLetters(t *testing.T, topic string, letters []rig.Letter, want map[string]bool) {
	missing := maps.Clone(want)
	for _, letter := range letters {
		if delete(missing, string(letter.Value)); !want[string(letter.Value)] && !injected(letter) {
			t.Errorf("a good message of %s was dead-lettered: %s", topic, letter.Header("indexer-error"))
		}
	}
	t.Logf("topic %s has %d dead letters for %d bad messages", topic, len(letters), len(want))
	if len(missing) > 0 {
		t.Errorf("%d bad messages of %s have no dead letter", len(missing), topic)
	}
}
