package monitor

import (
	"context"
	"slices"
	"sync"
	"time"

	"indexer/internal/config"
	"indexer/internal/messaging"
	"indexer/internal/outage"
	"indexer/internal/pipelines"
)

// A Watched pipeline comes with the ways to its own group.
type Watched struct {
	*pipelines.Pipeline
	Topics   Topics
	Consumer Pinger
}

// A PipelineState says whether a pipeline's records are moving.
type PipelineState string

// The states. Only Waiting, which is for a dependency, can differ between replicas.
const (
	Running  PipelineState = "running"
	Waiting  PipelineState = "waiting"
	Paused   PipelineState = "paused"
	Disabled PipelineState = "disabled"
)

// A Pipeline has an Index, a Table or a SinkTopic.
type Pipeline struct {
	Name            string        `json:"name"`
	State           PipelineState `json:"state"`
	Reason          string        `json:"reason,omitempty"`
	Topic           string        `json:"topic"`
	Group           string        `json:"group"`
	Index           string        `json:"index,omitempty"`
	Table           string        `json:"table,omitempty"`
	SinkTopic       string        `json:"sinkTopic,omitempty"`
	DeadLetterTopic string        `json:"deadLetterTopic"`
	Lag             *int64        `json:"lag,omitempty"`
	ThisReplica     Work          `json:"thisReplica"`
	// Failures are this replica's too, newest first.
	Failures []Failure `json:"failures"`

	letters DeadLetterTopic
}

// A Failure is some messages of one partition that were dead-lettered one after another, for one cause.
type Failure struct {
	Time        time.Time `json:"time"`
	Partition   int32     `json:"partition"`
	FirstOffset int64     `json:"firstOffset"`
	LastOffset  int64     `json:"lastOffset"`
	Count       int       `json:"count"`
	Cause       string    `json:"cause"`
}

const recentFailures = 20

func remember(recent []Failure, f messaging.Failure) []Failure {
	newest := Failure{Time: time.Now().UTC(), Partition: f.Partition, FirstOffset: f.Offset, LastOffset: f.Offset, Count: 1, Cause: f.Cause}
	if at := slices.IndexFunc(recent, func(r Failure) bool { return r.Partition == f.Partition }); at >= 0 && recent[at].Cause == f.Cause && recent[at].LastOffset < f.Offset {
		newest.FirstOffset, newest.Count = recent[at].FirstOffset, recent[at].Count+1
		recent = slices.Concat(recent[:at], recent[at+1:])
	}
	return append([]Failure{newest}, recent[:min(len(recent), recentFailures-1)]...)
}

// Pipelines asks each pipeline's cluster, side by side.
func (m *Monitor) Pipelines(ctx context.Context) []Pipeline {
	all, outages := make([]Pipeline, len(m.o.Pipelines)), m.o.Outages.List()
	var asking sync.WaitGroup
	for i, w := range m.o.Pipelines {
		asking.Go(func() {
			states, err := m.pipelines[i].get(ctx)
			p := m.describePipeline(w, states)
			if err == nil {
				err = w.Consumer.Ping(ctx)
			}
			p.State, p.Reason = m.stateOf(w.Pipeline, outages, err)
			all[i] = p
		})
	}
	asking.Wait()
	return all
}

func (m *Monitor) describePipeline(w Watched, states []messaging.TopicState) Pipeline {
	p := Pipeline{
		Name: w.Name, Topic: string(w.Topic), Group: w.Source.GroupID, DeadLetterTopic: string(w.DLQ),
		ThisReplica: m.o.Meter.work(func(f flow) bool { return f.repository == w.Name }), Failures: m.o.Meter.failuresOf(w.Name),
		letters: deadLetterTopic(states, string(w.DLQ)),
	}
	switch w.Sink {
	case config.KafkaSink:
		p.SinkTopic = string(w.SinkTopic)
	case config.ClickHouseTarget:
		p.Table = w.IndexName
	default:
		p.Index = w.IndexName
	}
	p.Lag, _ = messagesOf(states, p.Topic)
	return p
}

func (m *Monitor) stateOf(p *pipelines.Pipeline, outages []outage.Outage, kafka error) (_ PipelineState, reason string) {
	needs := []string{p.String(), p.Outlet.String(), p.RegistryName(), messaging.DeadLetterOutage(string(p.DLQ)), m.o.Switches.String()}
	if p.Sink == config.IndexSink {
		needs = append(needs, "index "+m.o.LedgerIndex)
	}
	switch at := slices.IndexFunc(outages, func(o outage.Outage) bool { return slices.Contains(needs, o.Name) }); {
	case !bool(p.Enabled):
		return Disabled, ""
	case m.o.Switches.Paused(p):
		return Paused, ""
	case at >= 0:
		return Waiting, outages[at].Name + ": " + outages[at].Reason
	case kafka != nil:
		return Waiting, kafka.Error()
	}
	return Running, ""
}

func (m *Monitor) isPipeline(name string) bool {
	return slices.ContainsFunc(m.o.Pipelines, func(w Watched) bool { return w.Name == name })
}
