//go:build integration

package bench

import (
	"testing"

	"indexer/test/rig"
)

var pipeline = feed{"PIPELINES_0_TOPIC", "PIPELINES_0_INDEX_NAME", rig.Clinical}

// piping returns a rig whose service has only the pipeline p, and the prefix of that pipeline's variables.
func piping(b *testing.B, partitions int32, settings ...string) (r *rig.Rig, prefix string) {
	r = newRig(b)
	fillLedger(r)
	r.WithoutRepositories()
	return r, r.AddPipeline("p", partitions, settings...)
}

// BenchmarkPipelineRate reads the messages of BenchmarkLyric, each with its id as the key.
func BenchmarkPipelineRate(b *testing.B) {
	r, prefix := piping(b, 0)
	docs := donorDocuments(documents)
	fillKeyed(r, "backlog", partitions, documents, donorKey, donorEvent)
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

func BenchmarkPipelineLatency(b *testing.B) {
	r, _ := piping(b, partitions, "ID=key")
	latency(b, r, "p", "p")
}

func BenchmarkPipelineMemory(b *testing.B) {
	for _, c := range []struct{ name, transform string }{{"Plain", ""}, {"Spread", rig.SpreadTransform}} {
		b.Run(c.name, func(b *testing.B) {
			r, _ := piping(b, 0, "TRANSFORM="+c.transform)
			fillKeyed(r, "backlog", partitions, gigabyteOfDonors, donorKey, donorEvent)
			defer r.DeleteTopic("backlog")
			peakOverOutage(b, r, pipeline, "backlog", gigabyteOfDonors)
		})
	}
}

func BenchmarkPipelineTenTimes(b *testing.B) {
	r, _ := piping(b, 0)
	tenTimes(b, r, pipeline)
}
