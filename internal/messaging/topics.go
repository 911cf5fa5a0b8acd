package messaging

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/outage"
	"indexer/internal/pipelines"
)

// A Route says that a topic carries a repository's events, a pipeline's records, or with neither requests.
type Route struct {
	Topic, DeadLetterTopic string
	Repository             *indexing.Repository
	Pipeline               *pipelines.Pipeline
}

// owner returns the repository's code or the pipeline's name, and nothing for requests.
func (r Route) owner() string {
	switch {
	case r.Repository != nil:
		return r.Repository.Code
	case r.Pipeline != nil:
		return r.Pipeline.Name
	}
	return ""
}

// A Watcher learns what becomes of the messages that reach no index. Its calls come from several goroutines, and must not block.
type Watcher interface {
	// Skipped counts messages that are for no repository.
	Skipped(topic string, count int)
	// DeadLettered is told of a letter that Kafka has confirmed.
	DeadLettered(Failure)
}

// A Failure is a message that was dead-lettered.
type Failure struct {
	Place
	DeadLetterTopic string
	// Owners are repositories' codes or a pipeline's name. A code is empty if a request names none.
	Owners []string
	// Cause holds no record contents.
	Cause string
}

// Options describe one consumer group: its topics, and what their messages go to.
type Options struct {
	Kafka config.Kafka
	// Repositories are those that requests may name, and Routes their document topics.
	Repositories indexing.Repositories
	Routes       []Route
	Indexer      Indexer
	Producer     *Producer
	Outages      *outage.Board
	Watcher      Watcher
	Log          *slog.Logger

	// These are set in a pipeline's group.
	pipeline *pipelines.Pipeline
	gate     func(context.Context) error
}

// For returns the options of a pipeline's own group, with a Producer of its own. Each batch waits until the switches let it pass.
func (o Options) For(p *pipelines.Pipeline, switches *pipelines.Switches) Options {
	o.Kafka, o.Log, o.pipeline = p.Source, o.Log.With("pipeline", p.Name), p
	o.Routes = []Route{{Topic: string(p.Topic), DeadLetterTopic: string(p.DLQ), Pipeline: p}}
	o.Producer = NewProducer(o.Kafka.Connection, o.Log)
	o.gate = func(ctx context.Context) error { return switches.Await(ctx, p) }
	return o
}

// outageName returns the name under which the group's outages are listed. Those of a pipeline are its own, whatever the topic.
func (o Options) outageName(ofTheService string) string {
	if o.pipeline != nil {
		return o.pipeline.String()
	}
	return ofTheService
}

// allRoutes includes the request topic's. As in Maestro, a topic that is named as both carries requests.
func (o Options) allRoutes() []Route {
	requests := Route{Topic: string(o.Kafka.IndexRequestTopic), DeadLetterTopic: string(o.Kafka.IndexRequestDLQ)}
	routes := slices.DeleteFunc(slices.Clone(o.Routes), func(r Route) bool { return r.Topic == requests.Topic })
	if requests.Topic != "" {
		routes = append(routes, requests)
	}
	return routes
}

// namesOf returns one name of each route, sorted and without repeats.
func namesOf(routes []Route, name func(Route) string) (names []string) {
	for _, route := range routes {
		names = append(names, name(route))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func consumedTopic(r Route) string   { return r.Topic }
func deadLetterTopic(r Route) string { return r.DeadLetterTopic }

// Topics does what jobs and operators ask of Kafka, outside the consumer group. It implements jobs.Topics.
type Topics struct {
	o Options
	// others are the groups whose dead letters it lists and replays too.
	others []Options
}

// NewTopics returns a Topics. It opens no connection.
func NewTopics(o Options, others ...Options) *Topics { return &Topics{o: o, others: others} }

// Routes returns every route of the group. That of the request topic has no Repository.
func (t *Topics) Routes() []Route {
	if !t.o.Kafka.Enabled() {
		return nil
	}
	return t.o.allRoutes()
}

// everyRoute includes those of the other groups.
func (t *Topics) everyRoute() []Route {
	routes := t.Routes()
	for _, o := range t.others {
		routes = append(routes, o.allRoutes()...)
	}
	return routes
}

// clusterOf returns where a dead-letter topic is, and so the topics that its letters came from.
func (t *Topics) clusterOf(deadLetterTopic string) config.Connection {
	for _, o := range t.others {
		if o.Routes[0].DeadLetterTopic == deadLetterTopic {
			return o.Kafka.Connection
		}
	}
	return t.o.Kafka.Connection
}

// Group implements jobs.Topics. A service that has no group of its own goes by its first pipeline's.
func (t *Topics) Group() string {
	group := t.o.Kafka.GroupID
	for _, o := range t.others {
		group = cmp.Or(group, o.Kafka.GroupID)
	}
	return group
}
