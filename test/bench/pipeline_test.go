//go:build integration

package bench

import (
	"testing"

	"indexer/test/rig"
)

var pipeline = feed{"PIPELINES_0_TOPIC", "PIPELINES_0_INDEX_NAME", rig.Clinical}

// BenchmarkPipeline reads the messages of BenchmarkLyric, each with its id as the key.
func BenchmarkPipeline(b *testing.B) {
	r, docs := newRig(b), donorDocuments(documents)
	fillLedger(r)
	r.WithoutRepositories()
	prefix := r.AddPipeline("p", 0)
	fillKeyed(r, "backlog", partitions, documents, func(n int) []byte { return []byte(docs[n].ID) }, donorEvent)
	repeat(b, func(s series) {
		r.Set("ELASTICSEARCH_NODES", r.URL)
		r.Set(prefix+"TRANSFORM", "")
		baseline, plain := readyMade(b, r, docs), drain(b, r, pipeline, "backlog", documents)
		s.against(baseline, plain)
		s.add("x-one-by-one", documents/plain.took.Seconds()/oneByOne(b, r, docs[:300]))

		r.Set(prefix+"TRANSFORM", rig.SpreadTransform)
		spread := drain(b, r, pipeline, "backlog", documents)
		s.add("spread-docs/s", documents/spread.took.Seconds())
		s.add("spread-cpu-s", spread.cpu.Seconds())
		s.add("spread-peak-MB", spread.peakMB)
		s.add("x-baseline-spread", baseline.Seconds()/spread.took.Seconds())

		r.Set(prefix+"TRANSFORM", "")
		r.Set(prefix+"INDEX_NAME", rig.Clinical)
		bare, alone := bareLoopIntoYes(b, r, "backlog"), intoYes(b, r, pipeline, "backlog", documents)
		s.add("no-engine-docs/s", documents/alone.took.Seconds())
		s.add("x-bare-loop", bare.took.Seconds()/alone.took.Seconds())
		s.add("x-bare-loop-cpu", alone.cpu.Seconds()/bare.cpu.Seconds())
	})
}
