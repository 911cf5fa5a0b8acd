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
	l.refuseUnsupported()
	if cfg.Server.Port > 65535 {
		l.problem("MAESTRO_SERVER_PORT", "must be at most 65535")
	}
	cfg.OpenapiPath = strings.Trim(cfg.OpenapiPath, "/")
	root, _, _ := strings.Cut(strings.ToLower(cfg.OpenapiPath), "/")
	if !openapiPath.MatchString(cfg.OpenapiPath) || slices.Contains(routeRoots, root) {
		l.problem("MAESTRO_OPENAPI_PATH", "must be a plain path such as api-docs, outside /%s", strings.Join(routeRoots, ", /"))
	}
	if path := strings.ToLower(cfg.OpenapiPath); slices.Contains([]string{"status", "metrics", "pipelines", "schemas"}, path) {
		l.warn("MAESTRO_OPENAPI_PATH", "takes the place of the route /%s; choose another path to have both", path)
	}
	if err := CheckIndexName(cfg.LedgerIndex()); err != nil {
		l.problem("MAESTRO_STATE_INDEX_PREFIX", "%v", err)
	}
	if cfg.KeepOldIndexFor.Duration > longestKeep {
		l.problem("MAESTRO_KEEP_OLD_INDEX_FOR", "must be at most 168h, as an old index misses withdrawals")
	}
	l.validateToken(&cfg.Server)
	l.validateEngine(&cfg.Elasticsearch)
	l.validateKafka(cfg)
	l.validateSlack(&cfg.Notifications.Slack)

	codes := map[string]string{}
	for n := range cfg.Repositories {
		p, repo := repositories.prefix(n), &cfg.Repositories[n]
		l.validateRepository(p, repo)
		l.unique(codes, p+"_CODE", repo.Code)
		if repo.IndexName == cfg.LedgerIndex() || repo.IndexName == cfg.JobsIndex() {
			l.problem(p+"_INDEX_NAME", "is one of the service's own indices; change it or MAESTRO_STATE_INDEX_PREFIX")
		}
		l.validateAlias(p, repo.IndexAlias, cfg)
		l.validateV4Code(p, repo, cfg.Repositories)
	}
	for n := range cfg.Pipelines {
		p := &cfg.Pipelines[n]
		// Metrics and dead letters know a pipeline by its name where they know a repository by its code.
		l.unique(codes, p.Variable("NAME"), p.Name)
		l.validatePipeline(p, cfg)
	}
	l.validateIngest(cfg)
	l.validateClickHouse(&cfg.ClickHouse)
	l.validateGroups(cfg)
	l.validateTopics(cfg)
}

// unique remembers in taken which variable has each value.
func (l *loader) unique(taken map[string]string, name, value string) {
	if first, repeated := taken[value]; repeated {
		l.problem(name, "repeats %q from %s", value, first)
	}
	taken[value] = name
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
