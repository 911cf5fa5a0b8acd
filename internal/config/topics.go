package config

import "slices"

// A route is a topic that is read, with its dead-letter topic. Their variables are the prefix with _TOPIC and _DLQ.
type route struct {
	prefix     string
	topic, dlq Topic
	// connection is empty for the service's own.
	connection string
}

func (l *loader) validateTopics(cfg *Config) {
	routes := []route{{prefix: "MAESTRO_KAFKA_INDEX_REQUEST", topic: cfg.Kafka.IndexRequestTopic, dlq: cfg.Kafka.IndexRequestDLQ}}
	for n, repo := range cfg.Repositories {
		routes = append(routes, route{prefix: repositories.prefix(n) + "_KAFKA_DOCUMENT_UPDATE", topic: repo.Kafka.DocumentUpdateTopic, dlq: repo.Kafka.DocumentUpdateDLQ})
	}
	for i, r := range routes {
		if r.topic != "" && !cfg.Kafka.Enabled() && !l.given("MAESTRO_KAFKA_BROKERS") {
			l.warn(r.prefix+"_TOPIC", "is not read, as MAESTRO_KAFKA_BROKERS is not set")
		}
		if r.topic != "" && i > 0 && r.topic == routes[0].topic {
			l.warn(r.prefix+"_TOPIC", "is also the request topic, so its messages are read as requests only")
		}
	}
	for _, p := range cfg.Pipelines {
		routes = append(routes, route{p.prefix, p.Topic, p.DLQ, p.Connection})
	}
	routes = slices.DeleteFunc(routes, func(r route) bool { return r.topic == "" })
	l.validateDeadLetterTopics(routes)
	if cfg.Kafka.Enabled() && len(routes) == 0 {
		l.warn("MAESTRO_KAFKA_BROKERS", "is set, but there is no request topic and no document topic to read")
	}
	if bool(cfg.Server.RestProxyEnabled) && !cfg.Kafka.Enabled() {
		l.problem("MAESTRO_SERVER_REST_PROXY_ENABLED", "needs MAESTRO_KAFKA_BROKERS")
	}
}

// validateDeadLetterTopics refuses one that is also consumed, where a bad message would circle for
// ever. It also keeps a name to one connection, since users select letters by that name alone.
func (l *loader) validateDeadLetterTopics(routes []route) {
	for i, r := range routes {
		if at := slices.IndexFunc(routes, func(other route) bool { return other.topic == r.dlq && other.connection == r.connection }); at >= 0 {
			l.problem(r.prefix+"_DLQ", "is %q, which %s_TOPIC consumes; dead letters need a topic of their own", r.dlq, routes[at].prefix)
		}
		if at := slices.IndexFunc(routes[:i], func(other route) bool { return other.dlq == r.dlq && other.connection != r.connection }); at >= 0 {
			l.problem(r.prefix+"_DLQ", "is %q, as %s_DLQ is on another connection; give it another name", r.dlq, routes[at].prefix)
		}
	}
}

// validateGroups gives each pipeline a group of its own. Members that read different topics would rebalance each other.
func (l *loader) validateGroups(cfg *Config) {
	taken := map[string]map[string]string{"": {cfg.Kafka.GroupID: "MAESTRO_KAFKA_GROUP_ID"}}
	for _, p := range cfg.Pipelines {
		if taken[p.Connection] == nil {
			taken[p.Connection] = map[string]string{}
		}
		l.unique(taken[p.Connection], p.Variable("GROUP_ID"), p.Source.GroupID)
	}
}
