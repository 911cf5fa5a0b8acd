package indexing

import (
	"context"
	"log/slog"
	"time"
)

// A Via says how some updates arrived.
type Via struct {
	Route Route
	// Topic and Partition are set for Kafka.
	Topic     string
	Partition int32
}

// A Route is one of the ways into the index.
type Route string

// The routes. A request for a reindex, however it arrives, is carried out by a job.
const (
	ViaKafka Route = "kafka"
	ViaHTTP  Route = "http"
	ViaJob   Route = "job"
)

// A Meter measures the work. Its calls come from several goroutines, and must not block.
type Meter interface {
	// Applied is told the result of each of some updates.
	Applied(repository string, via Via, updates []Update, results []Result)
	// Wrote is told how long one attempt to write a batch took.
	Wrote(took time.Duration)
}

// account counts and logs what has become of each record. Removals and failures
// are what an audit asks about, so they are logged by default.
func (p *pass) account(ctx context.Context, updates []Update, results []Result) {
	p.engine.meter.Applied(p.owner, p.via, updates, results)
	verbose := p.log.Enabled(ctx, slog.LevelDebug)
	for i, result := range results {
		u := &updates[i]
		if u.Doubt != "" {
			p.log.Warn(u.Doubt, p.describe(u)...)
		}
		switch {
		case result.Status == Failed:
			p.log.Info("record failed", append(p.describe(u), "reason", result.Err)...)
		case result.Err != nil:
			p.log.Info("record skipped", append(p.describe(u), "reason", result.Err)...)
		case result.Status == Removed:
			p.log.Info("record removed", p.describe(u)...)
		case verbose:
			p.log.Debug("record "+string(result.Status), p.describe(u)...)
		}
	}
}

func (p *pass) describe(u *Update) []any {
	if p.via.Route != ViaKafka {
		return []any{"id", u.ShortID(), "via", p.via.Route}
	}
	return []any{"id", u.ShortID(), "via", p.via.Route, "topic", p.via.Topic, "partition", p.via.Partition, "offset", u.Offset}
}
