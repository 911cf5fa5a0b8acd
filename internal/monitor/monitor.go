// Package monitor says how the service is doing, as a status and as Prometheus metrics.
//
// Counts are this replica's own. Lag, drift and jobs are read from Kafka and the
// engine, so every replica reports the same. It changes nothing, and runs no goroutine between calls.
package monitor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"indexer/internal/indexing"
	"indexer/internal/jobs"
	"indexer/internal/messaging"
	"indexer/internal/outage"
	"indexer/internal/pipelines"
)

// A Pinger says whether a dependency can be used now.
type Pinger interface {
	Ping(ctx context.Context) error
}

// Topics describes the service's topics. It is a *messaging.Topics.
type Topics interface {
	Routes() []messaging.Route
	Glance(ctx context.Context) ([]messaging.TopicState, error)
}

// A Queue knows the jobs of all replicas. It is a *jobs.Queue.
type Queue interface {
	List(ctx context.Context, code string, filter jobs.Filter) ([]jobs.Job, error)
	LastVerify(ctx context.Context, code string) (*jobs.Job, error)
	Queued(ctx context.Context) (int, error)
}

// Options say what a Monitor looks at.
type Options struct {
	Replica      Replica
	Meter        *Meter
	Outages      *outage.Board
	Repositories indexing.Repositories
	Jobs         Queue
	Engine       Pinger
	// Topics and Consumer are nil unless the service has a group of its own.
	Topics      Topics
	Consumer    Pinger
	Pipelines   []Watched
	Switches    *pipelines.Switches
	LedgerIndex string
	// Gateway and ClickHouse are nil unless they are configured.
	Gateway    Gateway
	ClickHouse Pinger
}

// A Monitor gathers the status. It is safe for concurrent use.
type Monitor struct {
	o      Options
	codes  []string
	routes []messaging.Route

	engine       *probe[struct{}]
	clickhouse   *probe[struct{}]
	repositories []*probe[struct{}]
	topics       *probe[[]messaging.TopicState]
	pipelines    []*probe[[]messaging.TopicState]
	jobs         *probe[jobSummary]
}

// New returns a Monitor. It opens no connection.
func New(o Options) *Monitor {
	m := &Monitor{o: o, codes: slices.Sorted(maps.Keys(o.Repositories)), engine: pingProbe(o.Engine.Ping, time.Second)}
	m.jobs = &probe[jobSummary]{ask: m.summarizeJobs, keep: time.Second / 2}
	for _, code := range m.codes {
		m.repositories = append(m.repositories, pingProbe(o.Repositories[code].Source.Ping, 10*time.Second))
	}
	if o.Topics != nil {
		m.routes, m.topics = o.Topics.Routes(), topicsProbe(o.Topics)
	}
	if o.ClickHouse != nil {
		m.clickhouse = pingProbe(o.ClickHouse.Ping, time.Second)
	}
	for _, w := range o.Pipelines {
		m.pipelines = append(m.pipelines, topicsProbe(w.Topics))
	}
	return m
}

func topicsProbe(topics Topics) *probe[[]messaging.TopicState] {
	return &probe[[]messaging.TopicState]{ask: topics.Glance, keep: 2 * time.Second}
}

// Status asks the dependencies side by side, and leaves out what one that is down would have told.
func (m *Monitor) Status(ctx context.Context) Status {
	var (
		asking                sync.WaitGroup
		engine, kafka, tables error
		repositoryErrors      = make([]error, len(m.codes))
		topics                []messaging.TopicState
		summary               jobSummary
		jobsErr               error
		piped                 []Pipeline
	)
	asking.Go(func() { _, engine = m.engine.get(ctx) })
	asking.Go(func() { summary, jobsErr = m.jobs.get(ctx) })
	asking.Go(func() { piped = m.Pipelines(ctx) })
	for i, p := range m.repositories {
		asking.Go(func() { _, repositoryErrors[i] = p.get(ctx) })
	}
	if m.clickhouse != nil {
		asking.Go(func() { _, tables = m.clickhouse.get(ctx) })
	}
	if m.topics != nil {
		topics, kafka = m.topics.get(ctx)
	}
	asking.Wait()

	s := Status{Replica: m.o.Replica, WaitingFor: m.o.Outages.List(), Dependencies: []Dependency{dependency("engine", cmp.Or(engine, jobsErr))}}
	if m.topics != nil {
		s.Dependencies = append(s.Dependencies, dependency("kafka", cmp.Or(kafka, m.o.Consumer.Ping(ctx))))
	}
	if m.clickhouse != nil {
		s.Dependencies = append(s.Dependencies, dependency("clickhouse", tables))
	}
	if m.o.Gateway != nil {
		s.Ingest = new(m.o.Gateway.Status())
	}
	s.Topics, s.DeadLetterTopics = m.describeTopics(topics)
	for _, p := range piped {
		if s.Pipelines = append(s.Pipelines, p); p.State != Disabled {
			s.DeadLetterTopics = withTopic(s.DeadLetterTopics, p.letters)
		}
	}
	s.Repositories = make([]Repository, len(m.codes))
	for i, code := range m.codes {
		s.Dependencies = append(s.Dependencies, dependency("repository "+code, repositoryErrors[i]))
		s.Repositories[i] = m.describeRepository(code, s.Topics, summary.verified[code])
	}
	if jobsErr == nil {
		s.Jobs = &summary.Jobs
	}
	return s
}

func (m *Monitor) describeRepository(code string, topics []Topic, verified *Verified) Repository {
	r := Repository{
		Code: code, Index: m.o.Repositories[code].Index.Name, LastVerify: verified,
		ThisReplica: m.o.Meter.work(func(f flow) bool { return f.repository == code }),
	}
	if at := slices.IndexFunc(topics, func(t Topic) bool { return slices.Contains(t.Repositories, code) }); at >= 0 {
		r.Topic, r.Lag = topics[at].Name, topics[at].Lag
	}
	return r
}

func (m *Monitor) describeTopics(states []messaging.TopicState) (consumed []Topic, deadLetter []DeadLetterTopic) {
	consumed, deadLetter = []Topic{}, []DeadLetterTopic{}
	for _, route := range m.routes {
		at := slices.IndexFunc(consumed, func(t Topic) bool { return t.Name == route.Topic })
		if at < 0 {
			own := func(f flow) bool { return f.topic == route.Topic && !m.isPipeline(f.repository) }
			t := Topic{Name: route.Topic, Repositories: []string{}, ThisReplica: m.o.Meter.work(own)}
			t.Lag, t.Problem = messagesOf(states, t.Name)
			at, consumed = len(consumed), append(consumed, t)
		}
		if route.Repository != nil {
			consumed[at].Repositories = append(consumed[at].Repositories, route.Repository.Code)
		}
		deadLetter = withTopic(deadLetter, deadLetterTopic(states, route.DeadLetterTopic))
	}
	return consumed, deadLetter
}

// messagesOf returns a topic's count, or else the problem with it, if that is known.
func messagesOf(states []messaging.TopicState, name string) (count *int64, problem string) {
	switch at := slices.IndexFunc(states, func(s messaging.TopicState) bool { return s.Name == name }); {
	case at < 0:
		return nil, ""
	case states[at].Err != nil:
		return nil, states[at].Err.Error()
	case states[at].Partitions == 0:
		return nil, "it does not exist"
	default:
		return &states[at].Messages, ""
	}
}

func deadLetterTopic(states []messaging.TopicState, name string) DeadLetterTopic {
	letters, problem := messagesOf(states, name)
	return DeadLetterTopic{Name: name, Letters: letters, Problem: problem}
}

// withTopic adds a topic unless it is there.
func withTopic(topics []DeadLetterTopic, topic DeadLetterTopic) []DeadLetterTopic {
	if slices.ContainsFunc(topics, func(t DeadLetterTopic) bool { return t.Name == topic.Name }) {
		return topics
	}
	return append(topics, topic)
}

// A status shows this many of the newest jobs, beside those that are running.
const (
	newestJobs  = 10
	runningJobs = 100
)

type jobSummary struct {
	Jobs
	verified map[string]*Verified
}

func (m *Monitor) summarizeJobs(ctx context.Context) (s jobSummary, err error) {
	running, err := m.o.Jobs.List(ctx, "", jobs.Filter{States: []jobs.State{jobs.Running}, Limit: runningJobs})
	if err != nil {
		return s, err
	}
	newest, err := m.o.Jobs.List(ctx, "", jobs.Filter{Limit: newestJobs})
	if err != nil {
		return s, err
	}
	s.Running, s.Recent, s.verified = len(running), []jobs.View{}, map[string]*Verified{}
	for _, job := range slices.Concat(newest, running) {
		if !slices.ContainsFunc(s.Recent, func(v jobs.View) bool { return v.ID == job.ID }) {
			s.Recent = append(s.Recent, job.View())
		}
	}
	for _, code := range m.codes {
		job, err := m.o.Jobs.LastVerify(ctx, code)
		if err != nil {
			return jobSummary{}, err
		}
		if job != nil && job.Drift != nil {
			s.verified[code] = &Verified{JobID: job.ID, FinishedAt: job.FinishedAt, Drift: *job.Drift}
		}
	}
	s.Queued, err = m.o.Jobs.Queued(ctx)
	return s, err
}
