package messaging

import (
	"log/slog"
	"slices"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/outage"
)

// A Route says that a topic carries a repository's events.
type Route struct {
	Topic, DeadLetterTopic string
	Repository             *indexing.Repository
}

// A Watcher learns what becomes of the messages that reach no index. Its calls come from several goroutines, and must not block.
type Watcher interface {
	// Skipped counts messages that are for no repository.
	Skipped(topic string, count int)
	// DeadLettered is told of a letter that Kafka has confirmed. The code of a repository is empty if a request names none.
	DeadLettered(topic, deadLetterTopic string, repositories []string)
}

// Options say which topics the service has, and what their messages go to.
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
}

// allRoutes includes the request topic's, which has no Repository. As in Maestro,
// a topic that is named as both carries requests.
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
type Topics struct{ o Options }

// NewTopics returns a Topics. It opens no connection.
func NewTopics(o Options) *Topics { return &Topics{o: o} }

// Routes returns every route. That of the request topic has no Repository.
func (t *Topics) Routes() []Route { return t.o.allRoutes() }

// Group implements jobs.Topics.
func (t *Topics) Group() string { return t.o.Kafka.GroupID }
