//go:build integration

package bench

import (
	"cmp"
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"indexer/test/rig"
)

var rounds = flag.Int("rounds", 3, "how often each comparison is made, after the warm-up")

// warmUpRounds is what the engine's compiler needs before its speed holds steady.
const warmUpRounds = 2

// patience only ends a benchmark that is stuck.
const patience = 30 * time.Minute

// A feed is a repository or a pipeline: the variables of its topic and its index, and that index's plain name.
type feed struct{ topicVariable, indexVariable, index string }

var (
	files    = feed{"REPOSITORIES_1_KAFKA_DOCUMENT_UPDATE_TOPIC", "REPOSITORIES_1_INDEX_NAME", rig.Files}
	clinical = feed{"REPOSITORIES_2_KAFKA_DOCUMENT_UPDATE_TOPIC", "REPOSITORIES_2_INDEX_NAME", rig.Clinical}
)

// newRig returns a rig whose service talks to the engine directly, and reads Song's topic only in file mode.
func newRig(b *testing.B) *rig.Rig {
	r := rig.Alone(b)
	r.Set("ELASTICSEARCH_NODES", r.URL)
	r.Set("REPOSITORIES_0_KAFKA_DOCUMENT_UPDATE_TOPIC", "")
	return r
}

// fillLedger has the service remove some records. Lyric's topic must not exist yet.
func fillLedger(r *rig.Rig) {
	fill(r, rig.LyricTopic, partitions, pastRemovals, func(n int) []byte { return donor(100*documents + n).Event("delete") })
	p := r.Start()
	r.Settle(rig.LyricTopic)
	p.Stop()
	r.Must("DELETE", r.Path(rig.Clinical), "")
	r.Must("DELETE", r.Path(rig.Files), "")
}

// reading has the next process read a topic from its start.
func reading(r *rig.Rig, repo feed, topic string) {
	r.Set(repo.topicVariable, r.Name(topic))
	r.Set("KAFKA_GROUP_ID", r.Name(rand.Text()))
}

// A run is what one process took.
type run struct {
	took, cpu time.Duration
	peakMB    float64
}

func stop(b *testing.B, p *rig.Process, took time.Duration) run {
	peak := peakMB(b, p)
	p.Stop()
	return run{took: took, cpu: p.Wait().UserTime() + p.Wait().SystemTime(), peakMB: peak}
}

// peakMB returns the highest resident size so far, which counts the pages of the binary too.
func peakMB(b *testing.B, p *rig.Process) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	rig.Must(b, err)
	kB, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	rig.Must(b, err)
	return kB * 1024 / 1e6
}

// drain times the service from its launch until a backlog's documents are in a new index.
func drain(b *testing.B, r *rig.Rig, repo feed, topic string, count int) run {
	reading(r, repo, topic)
	return timed(b, r, repo, count, func(*rig.Process) {})
}

func timed(b *testing.B, r *rig.Rig, repo feed, count int, order func(*rig.Process)) run {
	// A new name each time, since the ledger remembers an index's analyses.
	index := repo.index + "-" + strings.ToLower(rand.Text())
	r.Set(repo.indexVariable, r.Name(index))
	r.CreateIndex(index, "")
	began := time.Now()
	p := r.Launch()
	order(p)
	rig.Within(b, patience, func() error {
		stats := r.Must("GET", r.Path(index)+"/_stats/indexing?filter_path=_all.primaries", "")
		if written := stats.Get("_all.primaries.indexing.index_total").Int(); written < int64(count) {
			return fmt.Errorf("%d of %d documents are written", written, count)
		}
		return nil
	})
	result := stop(b, p, time.Since(began))
	discard(b, r, index, count)
	return result
}

// discard checks that an index is complete, and deletes it, so that its merges do not slow the next run.
func discard(b *testing.B, r *rig.Rig, index string, count int) {
	r.Must("POST", r.Path(index)+"/_refresh", "")
	if got := r.Must("GET", r.Path(index)+"/_count", "").Get("count").Int(); got != int64(count) {
		b.Fatalf("index %s has %d documents, want %d", index, got, count)
	}
	r.Must("DELETE", r.Path(index), "")
}

// A series holds each round's value of some figures, by unit.
type series map[string][]float64

func (s series) add(unit string, value float64) { s[unit] = append(s[unit], value) }

// repeat reports each figure's median, and logs its range.
func repeat(b *testing.B, round func(series)) {
	for range warmUpRounds {
		round(series{})
	}
	s := series{}
	for range *rounds {
		round(s)
	}
	for unit, values := range s {
		report(b, unit, percentile(values, 50))
		if strings.HasPrefix(unit, "x-") {
			b.Logf("%s ranged from %.2f to %.2f", unit, slices.Min(values), slices.Max(values))
		}
	}
}

func report(b *testing.B, unit string, value float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, unit)
}

func percentile[T cmp.Ordered](values []T, p int) T {
	return slices.Sorted(slices.Values(values))[len(values)*p/100]
}

// against adds a run and its baseline, which handled the same documents.
func (s series) against(baseline time.Duration, service run) {
	s.add("baseline-docs/s", documents/baseline.Seconds())
	s.add("docs/s", documents/service.took.Seconds())
	s.add("x-baseline", baseline.Seconds()/service.took.Seconds())
	s.add("cpu-s", service.cpu.Seconds())
	s.add("peak-MB", service.peakMB)
}
