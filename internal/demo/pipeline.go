package demo

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"indexer/internal/config"
)

// RunsTopic is the topic of the demo's pipeline. It has to exist, as a pipeline creates none.
const RunsTopic = "sequencer-runs"

// Pipeline returns the configuration of the demo's pipeline.
func Pipeline() config.Variables {
	return config.Variables{
		"MAESTRO_PIPELINES_0_NAME":             "runs",
		"MAESTRO_PIPELINES_0_TOPIC":            RunsTopic,
		"MAESTRO_PIPELINES_0_INDEX_NAME":       "runs",
		"MAESTRO_PIPELINES_0_METADATA_ENABLED": "true",
		"MAESTRO_PIPELINES_0_TRANSFORM": `function transform(run, {kafka}) {
			const _id = decodeUtf8(kafka.key);
			return kafka.op === "delete" ? {_id} : {...run, _id, verdict: run.q30 >= 0.85 ? "pass" : "repeat"};
		}`,
	}
}

// showPipeline publishes some runs, and a tombstone for the first.
func (t *Tour) showPipeline(ctx context.Context) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(t.Broker), kgo.DefaultProduceTopic(RunsTopic))
	if err != nil {
		return err
	}
	defer client.Close()
	var records []*kgo.Record
	for n, q30 := range []float64{0.41, 0.93, 0.78, 0.91} {
		records = append(records, kgo.KeyStringRecord(fmt.Sprintf("RUN%03d", n), fmt.Sprintf(`{"instrument":"seq-%d","q30":%g}`, 1+n%2, q30)))
	}
	if err := client.ProduceSync(ctx, append(records, &kgo.Record{Key: records[0].Key})...).FirstErr(); err != nil {
		return err
	}
	if err := t.await(ctx, "runs?q=RUN003", true); err != nil {
		return err
	}
	if err := t.await(ctx, "runs?q=RUN000", false); err != nil {
		return err
	}
	n, err := t.count(ctx, "runs")
	if err == nil {
		t.say("\nA pipeline reads %s through a transform: %d runs and a tombstone leave %d documents in runs.", RunsTopic, len(records), n)
	}
	return err
}
