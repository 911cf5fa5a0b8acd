package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

var openapiPath = regexp.MustCompile(`^[\w-][\w.-]*(/[\w-][\w.-]*)*$`)

// routeRoots are the first segments of the service's own routes.
var routeRoots = []string{"dead-letters", "health", "index", "jobs", "ready", "rebuild", "search", "topics", "verify"}

// longestKeep is how long jobs are kept, and a rebuild's job is what remembers its old index.
const longestKeep = 7 * 24 * time.Hour

// bearerToken is what can be sent in a header.
var bearerToken = regexp.MustCompile(`^[!-~]*$`)

func (l *loader) validate(cfg *Config) {
	if cfg.Server.Port > 65535 {
		l.problem("MAESTRO_SERVER_PORT", "must be at most 65535")
	}
	cfg.OpenapiPath = strings.Trim(cfg.OpenapiPath, "/")
	root, _, _ := strings.Cut(strings.ToLower(cfg.OpenapiPath), "/")
	if !openapiPath.MatchString(cfg.OpenapiPath) || slices.Contains(routeRoots, root) {
		l.problem("MAESTRO_OPENAPI_PATH", "must be a plain path such as api-docs, outside /%s", strings.Join(routeRoots, ", /"))
	}
	if path := strings.ToLower(cfg.OpenapiPath); path == "status" || path == "metrics" {
		l.warn("MAESTRO_OPENAPI_PATH", "takes the place of the route /%s; choose another path to have both", path)
	}
	if err := checkIndexName(cfg.LedgerIndex()); err != nil {
		l.problem("MAESTRO_STATE_INDEX_PREFIX", "%v", err)
	}
	if cfg.KeepOldIndexFor.Duration > longestKeep {
		l.problem("MAESTRO_KEEP_OLD_INDEX_FOR", "must be at most 168h, as an old index misses withdrawals")
	}
	l.validateToken(&cfg.Server)
	l.validateEngine(&cfg.Elasticsearch)
	l.validateKafka(&cfg.Kafka)
	l.validateSlack(&cfg.Notifications.Slack)

	codes := map[string]string{}
	for n := range cfg.Repositories {
		p, repo := repositoryPrefix(n), &cfg.Repositories[n]
		l.validateRepository(p, repo)
		if first, taken := codes[repo.Code]; taken {
			l.problem(p+"_CODE", "repeats %q from %s_CODE", repo.Code, first)
		}
		codes[repo.Code] = p
		if repo.IndexName == cfg.LedgerIndex() || repo.IndexName == cfg.JobsIndex() {
			l.problem(p+"_INDEX_NAME", "is one of the service's own indices; change it or MAESTRO_STATE_INDEX_PREFIX")
		}
		l.validateAlias(p, repo.IndexAlias, cfg)
		l.validateV4Code(p, repo, cfg.Repositories)
	}
	l.validateTopics(cfg)
}

// validateToken refuses a token that is given but blank, which would leave the routes open unnoticed.
func (l *loader) validateToken(server *Server) {
	const name = "MAESTRO_SERVER_API_TOKEN"
	server.APIToken = Secret(strings.TrimSpace(string(server.APIToken)))
	switch {
	case !bearerToken.MatchString(string(server.APIToken)):
		l.problem(name, "must be printable ASCII without spaces, to be sent as a bearer token")
	case server.APIToken == "" && l.given(name+"_FILE"):
		l.problem(name+"_FILE", "names an empty file")
	}
}

func (l *loader) require(name, value string) {
	if value == "" {
		l.problem(name, "is required")
	}
}

func (l *loader) oneOf(name string, value Word, allowed ...Word) {
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(allowed), "[]"), " ", ", ")
	if value == "" {
		l.problem(name, "is required: one of %s", list)
	} else if !slices.Contains(allowed, value) {
		l.problem(name, "must be one of %s, not %q", list, value)
	}
}

func (l *loader) positive(name string, value int64) {
	if value <= 0 {
		l.problem(name, "must be above zero")
	}
}

// validateTopics refuses a dead-letter topic that is also consumed, where a
// bad message would circle for ever.
func (l *loader) validateTopics(cfg *Config) {
	type route struct {
		prefix     string
		topic, dlq Topic
	}
	routes := []route{{"MAESTRO_KAFKA_INDEX_REQUEST", cfg.Kafka.IndexRequestTopic, cfg.Kafka.IndexRequestDLQ}}
	for n, repo := range cfg.Repositories {
		routes = append(routes, route{repositoryPrefix(n) + "_KAFKA_DOCUMENT_UPDATE", repo.Kafka.DocumentUpdateTopic, repo.Kafka.DocumentUpdateDLQ})
	}
	consumed := false
	for i, r := range routes {
		if r.topic == "" {
			continue
		}
		consumed = true
		if !cfg.Kafka.Enabled() && !l.given("MAESTRO_KAFKA_BROKERS") {
			l.warn(r.prefix+"_TOPIC", "is not read, as MAESTRO_KAFKA_BROKERS is not set")
		}
		if i > 0 && r.topic == routes[0].topic {
			l.warn(r.prefix+"_TOPIC", "is also the request topic, so its messages are read as requests only")
		}
		if at := slices.IndexFunc(routes, func(other route) bool { return other.topic == r.dlq }); at >= 0 {
			l.problem(r.prefix+"_DLQ", "is %q, which %s_TOPIC consumes; dead letters need a topic of their own", r.dlq, routes[at].prefix)
		}
	}
	if cfg.Kafka.Enabled() && !consumed {
		l.warn("MAESTRO_KAFKA_BROKERS", "is set, but there is no request topic and no document topic to read")
	}
	if bool(cfg.Server.RestProxyEnabled) && !cfg.Kafka.Enabled() {
		l.problem("MAESTRO_SERVER_REST_PROXY_ENABLED", "needs MAESTRO_KAFKA_BROKERS")
	}
}
