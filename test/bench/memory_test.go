//go:build integration

package bench

import (
	"flag"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"indexer/internal/demo"
	"indexer/test/rig"
)

var outage = flag.Duration("outage", 20*time.Second, "how long the engine is down in BenchmarkMemory")

func BenchmarkIdle(b *testing.B) {
	p := newRig(b).Start()
	time.Sleep(30 * time.Second)
	report(b, "peak-MB", peakMB(b, p))
}

// BenchmarkMemory takes the peak over an outage of the engine and the catching
// up after it, for backlogs of a gigabyte of documents or more, in several shapes.
func BenchmarkMemory(b *testing.B) {
	large := func(n int) []byte {
		record := donor(n)
		record.Data = fmt.Appendf(nil, `{"note":%q}`, strings.Repeat("x", 900_000))
		return record.Event("insert")
	}
	// Each of these makes 2 MB of documents.
	wide := func(n int) []byte {
		a := demo.NewAnalysis("STUDY", scattered(n, 36), 100)
		a.Experiment = fmt.Appendf(nil, `{"note":%q}`, strings.Repeat("x", 20_000))
		return a.Event()
	}
	for _, c := range []struct {
		name                 string
		repo                 feed
		partitions, messages int
		documentsEach        int
		value                func(n int) []byte
		codec                kgo.CompressionCodec
	}{
		{"Lyric", clinical, partitions, gigabyteOfDonors, 1, donorEvent, kgo.NoCompression()},
		{"64Partitions", clinical, 64, gigabyteOfDonors, 1, donorEvent, kgo.NoCompression()},
		{"Compressed", clinical, partitions, gigabyteOfDonors, 1, donorEvent, kgo.ZstdCompression()},
		{"900kBMessages", clinical, partitions, 1100, 1, large, kgo.NoCompression()},
		{"SongFiles", files, partitions, 600_000, filesPerAnalysis, func(n int) []byte { return analysis(n).Event() }, kgo.NoCompression()},
		{"WideAnalyses", files, partitions, 2000, 100, wide, kgo.NoCompression()},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := newRig(b)
			r.Compress(c.codec)
			fill(r, "backlog", c.partitions, c.messages, c.value)
			defer r.DeleteTopic("backlog")
			peakOverOutage(b, r, c.repo, "backlog", c.messages*c.documentsEach)
		})
	}
}

func peakOverOutage(b *testing.B, r *rig.Rig, repo feed, topic string, count int) {
	sink := &yes{}
	gate := rig.NewGate(b, sink)
	gate.Set(rig.Answer(http.StatusServiceUnavailable, ""))
	r.Set("ELASTICSEARCH_NODES", gate.URL)
	reading(r, repo, topic)
	p := r.Launch()
	time.Sleep(*outage)
	report(b, "engine-down-peak-MB", peakMB(b, p))

	gate.Set(nil)
	caughtUp := stop(b, p, sink.await(b, count))
	report(b, "peak-MB", caughtUp.peakMB)
	report(b, "docs/s", float64(count)/caughtUp.took.Seconds())
	if joins := strings.Count(p.Log(), "joined the consumer group"); joins != 1 {
		b.Errorf("the service joined its group %d times", joins)
	}
}
