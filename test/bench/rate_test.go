//go:build integration

// Package bench measures the built binary on real servers, each figure beside a
// baseline from the same run. It needs Linux. docs/performance.md has the results.
package bench

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync"
	"testing"

	"indexer/test/rig"
)

// bareLoopRole makes this test binary the baseline consumer, so that its CPU time is counted apart.
const bareLoopRole = "bare-loop"

func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == bareLoopRole {
		panic(bareLoop(context.Background(), os.Args[2], os.Args[3], os.Args[4]))
	}
	rig.Main(m)
}

func BenchmarkLyric(b *testing.B) {
	r, docs := newRig(b), donorDocuments(documents)
	b.Logf("a message has %d bytes", len(docs[0].Body))
	fillLedger(r)
	fill(r, "four", partitions, documents, donorEvent)
	fill(r, "one", 1, documents, donorEvent)
	repeat(b, func(s series) {
		baseline, service := readyMade(b, r, docs), drain(b, r, clinical, "four", documents)
		s.against(baseline, service)

		rate := oneByOne(b, r, docs[:300])
		s.add("one-by-one-docs/s", rate)
		s.add("x-one-by-one", documents/service.took.Seconds()/rate)

		single := drain(b, r, clinical, "one", documents)
		s.add("one-partition-docs/s", documents/single.took.Seconds())
		s.add("x-baseline-one-partition", baseline.Seconds()/single.took.Seconds())
	})
}

// BenchmarkSongFiles has a second baseline, which refreshes as the service
// does to find an analysis's leftover files: with each bulk of 5,000.
func BenchmarkSongFiles(b *testing.B) {
	r := newRig(b)
	docs := fileDocuments(b, r)
	fill(r, "backlog", partitions, analyses, func(n int) []byte { return r.Song.Put(analysis(n)) })
	r.Set("REPOSITORIES_1_PAGINATION_SIZE", "100")
	r.SongGate.Set(remembered())
	repeat(b, func(s series) {
		baseline, byTopic := readyMade(b, r, docs), drain(b, r, files, "backlog", documents)
		s.against(baseline, byTopic)

		refreshed := inBulks(b, r, docs, 5000, connections, true)
		s.add("x-baseline-when-refreshed", baseline.Seconds()/refreshed.Seconds())

		reading(r, files, rig.SongTopic)
		reindex := timed(b, r, files, documents, func(p *rig.Process) {
			p.Want(http.StatusAccepted, "POST", "/index/repository/collab-files")
			rig.Within(b, patience, func() error { return p.Logged("reindex finished") })
		})
		s.add("reindex-docs/s", documents/reindex.took.Seconds())
		s.add("reindex-peak-MB", reindex.peakMB)
		s.add("x-baseline-reindex", baseline.Seconds()/reindex.took.Seconds())
	})
}

// remembered answers from memory after the first round, so that Song takes no CPU from the engine.
func remembered() rig.Fault {
	var replies sync.Map
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		reply, known := replies.Load(r.RequestURI)
		if !known {
			recorder := httptest.NewRecorder()
			next.ServeHTTP(recorder, r)
			reply, _ = replies.LoadOrStore(r.RequestURI, recorder.Body.String())
		}
		rig.Reply(http.StatusOK, reply.(string))(w, r)
	}
}

func BenchmarkWithoutEngine(b *testing.B) {
	r := newRig(b)
	fill(r, "backlog", partitions, documents, donorEvent)
	repeat(b, func(s series) {
		bare, service := bareLoopIntoYes(b, r, "backlog"), intoYes(b, r, clinical, "backlog", documents)
		s.against(bare.took, service)
		s.add("baseline-cpu-s", bare.cpu.Seconds())
		s.add("x-baseline-cpu", service.cpu.Seconds()/bare.cpu.Seconds())
	})
}

func intoYes(b *testing.B, r *rig.Rig, repo feed, topic string, count int) run {
	sink := &yes{}
	r.Set("ELASTICSEARCH_NODES", rig.NewGate(b, sink).URL)
	reading(r, repo, topic)
	p := r.Launch()
	return stop(b, p, sink.await(b, count))
}

func bareLoopIntoYes(b *testing.B, r *rig.Rig, topic string) run {
	sink := &yes{}
	loop := exec.CommandContext(b.Context(), os.Args[0], bareLoopRole, r.Broker, r.Name(topic), rig.NewGate(b, sink).URL)
	loop.Stderr = os.Stderr
	rig.Must(b, loop.Start())
	took := sink.await(b, documents)
	rig.Must(b, loop.Process.Kill())
	_ = loop.Wait() // It was killed.
	return run{took: took, cpu: loop.ProcessState.UserTime() + loop.ProcessState.SystemTime()}
}

func BenchmarkTenTimes(b *testing.B) {
	r := newRig(b)
	fillLedger(r)
	tenTimes(b, r, clinical)
}

// tenTimes runs the large backlog once, between two small ones. The engine
// slows as an index grows, so its own ratio and the service's alone are given too.
func tenTimes(b *testing.B, r *rig.Rig, repo feed) {
	fill(r, "small", partitions, documents, donorEvent)
	fill(r, "large", partitions, 10*documents, donorEvent)
	compare := func(suffix string, measure func(topic string, count int) run) {
		measure("small", documents)
		before, large, after := measure("small", documents), measure("large", 10*documents), measure("small", documents)
		report(b, "x-time"+suffix, 2*large.took.Seconds()/(before.took+after.took).Seconds())
		if large.peakMB > 0 {
			report(b, "small-peak-MB"+suffix, max(before.peakMB, after.peakMB))
			report(b, "large-peak-MB"+suffix, large.peakMB)
		}
	}
	compare("", func(topic string, count int) run { return drain(b, r, repo, topic, count) })
	compare("-of-baseline", func(_ string, count int) run { return run{took: readyMade(b, r, donorDocuments(count))} })
	compare("-without-engine", func(topic string, count int) run { return intoYes(b, r, repo, topic, count) })
}
