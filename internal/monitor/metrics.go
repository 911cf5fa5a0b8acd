package monitor

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"indexer/internal/indexing"
	"indexer/internal/jobs"
)

// Metrics returns the handler that Prometheus scrapes. Names and labels are a public interface.
func (m *Monitor) Metrics() http.Handler {
	m.startAtZero()
	registry := prometheus.NewRegistry()
	prometheus.WrapRegistererWithPrefix("indexer_", registry).MustRegister(
		collector{m}, m.o.Meter.delay, m.o.Meter.bulk, m.o.Meter.ended,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// startAtZero makes the series that alerts rest on. Prometheus sees no increase in one that first appears at 1.
func (m *Monitor) startAtZero() {
	meter := m.o.Meter
	for _, code := range m.codes {
		meter.delay.WithLabelValues(code)
		meter.count(flow{repository: code, route: indexing.ViaHTTP}, Counts{})
		meter.count(flow{repository: code, route: indexing.ViaJob}, Counts{})
	}
	for _, route := range m.routes {
		meter.count(fromTopic("", route.Topic), Counts{})
		for _, code := range m.codes {
			if route.Repository == nil || route.Repository.Code == code {
				meter.count(fromTopic(code, route.Topic), Counts{})
			}
		}
	}
	for _, p := range m.o.Pipelines {
		meter.delay.WithLabelValues(p.Name)
		meter.count(fromTopic(p.Name, string(p.Topic)), Counts{})
	}
	for _, kind := range jobs.Kinds {
		codes := m.codes
		if kind == jobs.Replay {
			codes = []string{""}
		}
		for _, code := range codes {
			meter.ended.WithLabelValues(code, string(kind), string(jobs.Failed))
		}
	}
}

// A collector makes the metrics that are read at the moment of a scrape.
type collector struct{ *Monitor }

// Describe names nothing, as it would have to ask the dependencies.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	collectStatus(c.Status(context.Background()), out)

	records := family(out, prometheus.CounterValue, "records_total", "Records that this replica has handled, by what became of each.", "repository", "via", "topic", "outcome")
	letters := family(out, prometheus.CounterValue, "dead_letters_total", "Messages that this replica has dead-lettered, by the topic that they came from.", "repository", "topic")
	for f, t := range c.o.Meter.tallies() {
		for outcome, n := range map[string]int{"indexed": t.Indexed, "removed": t.Removed, "skipped": t.Skipped, "superseded": t.Superseded, "failed": t.Failed} {
			records(float64(n), f.repository, string(f.route), f.topic, outcome)
		}
		if f.route == indexing.ViaKafka {
			letters(float64(t.DeadLettered), f.repository, f.topic)
		}
	}

	retries := family(out, prometheus.CounterValue, "retries_total", "Calls to a dependency that failed and were made again.", "dependency")
	counted := c.o.Outages.Retries()
	for _, code := range c.codes {
		counted["repository "+code] += 0
		counted["index "+c.o.Repositories[code].Index.Name] += 0
	}
	for name, n := range counted {
		retries(float64(n), name)
	}
}

func collectStatus(s Status, out chan<- prometheus.Metric) {
	gauge := func(name, help string, labels ...string) func(float64, ...string) {
		return family(out, prometheus.GaugeValue, name, help, labels...)
	}
	gauge("build_info", "Always 1.", "version")(1, s.Replica.Version)

	up := gauge("dependency_up", "1 if this replica can use the dependency.", "dependency")
	for _, d := range s.Dependencies {
		up(map[bool]float64{true: 1}[d.Up], d.Name)
	}
	waiting := gauge("waiting_seconds", "How long work has been waiting for a dependency. There is no series while none is.", "dependency")
	for _, o := range s.WaitingFor {
		waiting(time.Since(o.Since).Seconds(), o.Name)
	}
	lag := gauge("lag_messages", "Messages of a topic that the consumer group has not committed.", "topic")
	for _, t := range s.Topics {
		if t.Lag != nil {
			lag(float64(*t.Lag), t.Name)
		}
	}
	behind := gauge("pipeline_lag_messages", "Messages of a pipeline's topic that its group has not committed.", "pipeline", "topic")
	state := gauge("pipeline_state", "1 for the state that a pipeline is in on this replica, and 0 for the others.", "pipeline", "state")
	for _, p := range s.Pipelines {
		if p.Lag != nil {
			behind(float64(*p.Lag), p.Name, p.Topic)
		}
		for _, each := range []PipelineState{Running, Waiting, Paused, Disabled} {
			state(map[bool]float64{true: 1}[p.State == each], p.Name, string(each))
		}
	}
	held := gauge("dead_letter_topic_messages", "Messages that a dead-letter topic holds, replayed or not.", "topic")
	for _, t := range s.DeadLetterTopics {
		if t.Letters != nil {
			held(float64(*t.Letters), t.Name)
		}
	}
	drift := gauge("drift_documents", "Documents that the last verify of the whole repository found to differ.", "repository", "kind")
	verified := gauge("last_verify_timestamp_seconds", "When that verify ended.", "repository")
	for _, r := range s.Repositories {
		if v := r.LastVerify; v != nil {
			verified(float64(v.FinishedAt.Unix()), r.Code)
			for kind, n := range map[string]int{"missing": v.Drift.Missing, "stale": v.Drift.Stale, "orphaned": v.Drift.Orphaned, "unknown": v.Drift.Unknown} {
				drift(float64(n), r.Code, kind)
			}
		}
	}
	collectIngest(s.Ingest, out)
	if s.Jobs != nil {
		unfinished := gauge("jobs", "Jobs of all replicas that have not ended.", "state")
		unfinished(float64(s.Jobs.Queued), string(jobs.Queued))
		unfinished(float64(s.Jobs.Running), string(jobs.Running))
	}
}

// family returns the function that emits the samples of one metric.
func family(out chan<- prometheus.Metric, kind prometheus.ValueType, name, help string, labels ...string) func(value float64, labels ...string) {
	desc := prometheus.NewDesc(name, help, labels, nil)
	return func(value float64, labels ...string) {
		metric, err := prometheus.NewConstMetric(desc, kind, value, labels...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		out <- metric
	}
}
