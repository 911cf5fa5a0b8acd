package monitor

import (
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"indexer/internal/indexing"
	"indexer/internal/jobs"
	"indexer/internal/messaging"
)

// An Alarm is told of what may need a person. Its calls must not block.
type Alarm interface {
	DeadLettered(topic, deadLetterTopic string)
	JobEnded(job jobs.Job)
}

// A Meter counts this replica's work. It implements indexing.Meter and messaging.Watcher.
type Meter struct {
	alarm Alarm
	delay *prometheus.HistogramVec
	bulk  prometheus.Histogram
	ended *prometheus.CounterVec

	mu    sync.Mutex
	flows map[flow]tally
	// failures holds the recent ones of each repository and pipeline.
	failures map[string][]Failure
}

// NewMeter returns a Meter that has counted nothing.
func NewMeter(alarm Alarm) *Meter {
	return &Meter{
		alarm: alarm, flows: map[flow]tally{}, failures: map[string][]Failure{},
		delay: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "event_delay_seconds", Help: "Time from a message's Kafka timestamp until its record was written or removed.",
			Buckets: []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60, 300, 1800, 7200},
		}, []string{"repository"}),
		bulk: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "bulk_duration_seconds", Help: "Time of one attempt to write a batch to the engine.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30},
		}),
		ended: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "jobs_ended_total", Help: "Jobs that ended on this replica.",
		}, []string{"repository", "kind", "state"}),
	}
}

// A flow is the records of one repository or pipeline that arrive one way. The repository is empty for messages that name none.
type flow struct {
	repository string
	route      indexing.Route
	topic      string
}

func fromTopic(repository, topic string) flow { return flow{repository, indexing.ViaKafka, topic} }

// Counts are of records, except that DeadLettered is of messages.
type Counts struct {
	Indexed      int `json:"indexed"`
	Removed      int `json:"removed"`
	Skipped      int `json:"skipped"`
	Superseded   int `json:"superseded"`
	Failed       int `json:"failed"`
	DeadLettered int `json:"deadLettered"`
}

func (c *Counts) add(other Counts) {
	c.Indexed += other.Indexed
	c.Removed += other.Removed
	c.Skipped += other.Skipped
	c.Superseded += other.Superseded
	c.Failed += other.Failed
	c.DeadLettered += other.DeadLettered
}

func (c Counts) records() int { return c.Indexed + c.Removed + c.Skipped + c.Superseded + c.Failed }

// Throughput is kept for the last five minutes.
const (
	step  = 5 * time.Second
	steps = 60
)

// A tally is a flow's counts, and a ring of its records in each recent step of the clock.
type tally struct {
	Counts
	recent [steps + 1]struct {
		step    int64
		records int
	}
}

func stepAt(t time.Time) int64 { return t.UnixNano() / int64(step) }

func (m *Meter) count(f flow, counts Counts) {
	now := stepAt(time.Now())
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.flows[f]
	t.add(counts)
	slot := &t.recent[now%int64(len(t.recent))]
	if slot.step != now {
		slot.step, slot.records = now, 0
	}
	slot.records += counts.records()
	m.flows[f] = t
}

func (m *Meter) tallies() map[flow]tally {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.flows)
}

// Work is what this replica has done since it started.
type Work struct {
	Counts Counts `json:"counts"`
	// Throughput is in records per second, for each step that is complete, oldest first.
	Throughput [steps]float64 `json:"throughput"`
}

// work sums some of the flows.
func (m *Meter) work(of func(flow) bool) (w Work) {
	first := stepAt(time.Now()) - steps
	m.mu.Lock()
	defer m.mu.Unlock()
	for f, t := range m.flows {
		if !of(f) {
			continue
		}
		w.Counts.add(t.Counts)
		for _, slot := range t.recent {
			if at := slot.step - first; at >= 0 && at < steps {
				w.Throughput[at] += float64(slot.records) / step.Seconds()
			}
		}
	}
	return w
}

// Applied implements indexing.Meter.
func (m *Meter) Applied(repository string, via indexing.Via, updates []indexing.Update, results []indexing.Result) {
	var c Counts
	delay, now := m.delay.WithLabelValues(repository), indexing.StampAt(time.Now())
	for i, result := range results {
		switch result.Status {
		case indexing.Indexed:
			c.Indexed++
		case indexing.Removed:
			c.Removed++
		case indexing.Absent, indexing.Noted:
			c.Skipped++
		case indexing.Superseded:
			c.Superseded++
		case indexing.Failed:
			c.Failed++
		}
		changed := result.Status == indexing.Indexed || result.Status == indexing.Removed
		if u := &updates[i]; changed && via.Route == indexing.ViaKafka && !u.Undated {
			delay.Observe((time.Duration(max(0, now-u.Stamp)) * time.Microsecond).Seconds())
		}
	}
	m.count(flow{repository, via.Route, via.Topic}, c)
}

// Wrote implements indexing.Meter.
func (m *Meter) Wrote(took time.Duration) { m.bulk.Observe(took.Seconds()) }

// Skipped implements messaging.Watcher.
func (m *Meter) Skipped(topic string, count int) {
	m.count(fromTopic("", topic), Counts{Skipped: count})
}

// DeadLettered implements messaging.Watcher.
func (m *Meter) DeadLettered(f messaging.Failure) {
	for _, owner := range f.Owners {
		m.count(fromTopic(owner, f.Topic), Counts{DeadLettered: 1})
		m.mu.Lock()
		m.failures[owner] = remember(m.failures[owner], f)
		m.mu.Unlock()
	}
	m.alarm.DeadLettered(f.Topic, f.DeadLetterTopic)
}

func (m *Meter) failuresOf(owner string) []Failure {
	m.mu.Lock()
	defer m.mu.Unlock()
	return append([]Failure{}, m.failures[owner]...)
}

// JobEnded counts a job.
func (m *Meter) JobEnded(job jobs.Job) {
	m.ended.WithLabelValues(job.Repository, string(job.Kind), string(job.State)).Inc()
	m.alarm.JobEnded(job)
}
