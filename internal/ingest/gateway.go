// Package ingest accepts what shippers send to Elasticsearch, and writes it to the engine, to ClickHouse or to both.
//
// It is no proxy. Every request to the engine is built here from the parts that ingest needs, and nothing
// can be searched or fetched through it. It keeps no queue and does not retry: a shipper is told what is stored, and sends the rest again.
package ingest

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"indexer/internal/config"
	"indexer/internal/sinks/clickhouse"
)

// An Engine takes the requests that are meant for it. It is an *elastic.Client.
type Engine interface {
	// Forward returns an answer of any status. Its path is escaped.
	Forward(ctx context.Context, method, path string, query url.Values, body []byte) (status int, answer []byte, err error)
	Names(ctx context.Context, index string) ([]string, error)
}

// A Gateway is safe for concurrent use.
type Gateway struct {
	cfg        config.Ingest
	token      config.Secret
	engine     Engine
	clickhouse *clickhouse.Client
	routes     []route
	guard      *guard
	budget     *budget
	meter      *meter
	log        *slog.Logger
}

// A route has a table, goes to the engine, or both.
type route struct {
	config.IngestRoute
	toEngine bool
	table    *clickhouse.Sink
}

// New returns a gateway, or what is wrong with its routes. It opens no connection. The client is nil if no route needs it.
func New(cfg config.Config, engine Engine, client *clickhouse.Client, log *slog.Logger) (*Gateway, error) {
	g := &Gateway{
		cfg: cfg.Ingest, token: cfg.Server.APIToken, engine: engine, clickhouse: client, log: log,
		guard: newGuard(cfg, engine), budget: newBudget(int64(cfg.Ingest.MaxRequestMB) << 20), meter: newMeter(),
	}
	var problems config.Problems
	for _, r := range append(slices.Clip(cfg.Ingest.Routes), config.IngestRoute{Index: "*", Targets: config.Words{config.EngineTarget}}) {
		overrides, err := clickhouse.ParseOverrides(r.SchemaOverrides)
		if err != nil {
			problems = append(problems, config.Note{Variable: r.Variable("SCHEMA_OVERRIDES"), Text: err.Error()})
		}
		next := route{IngestRoute: r, toEngine: slices.Contains(r.Targets, config.EngineTarget)}
		if slices.Contains(r.Targets, config.ClickHouseTarget) {
			next.table = client.Sink(bool(r.CommonTable), overrides)
		}
		g.routes = append(g.routes, next)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return g, nil
}

// routeOf returns where an index goes, or why its name may not be written. What goes to the engine is yet to pass the guard's aliases.
func (g *Gateway) routeOf(index string) (*route, *failure) {
	if f := g.guard.checkName(index); f != nil {
		return nil, f
	}
	r := &g.routes[slices.IndexFunc(g.routes, func(r route) bool { return r.Matches(index) })]
	if r.table != nil {
		if err := r.table.CheckName(index); err != nil {
			return nil, invalidName(index, err)
		}
	}
	return r, nil
}

// checkAliases is the guard's, for one name.
func (g *Gateway) checkAliases(ctx context.Context, index string) *failure {
	known, err := g.guard.aliases(ctx)
	if err != nil {
		return g.unavailable(engineTarget, err)
	}
	return known.check(index)
}

// A handler answers, or returns its failure.
type handler func(c *gin.Context) *failure

// Handler returns the handler of all routes.
func (g *Gateway) Handler() http.Handler {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.RedirectTrailingSlash = false
	router.Use(gin.CustomRecoveryWithWriter(io.Discard, func(c *gin.Context, cause any) {
		g.log.Error("an ingest route panicked", "route", c.FullPath(), "reason", fmt.Sprint(cause))
		fail(http.StatusInternalServerError, "exception", "internal error").send(c)
	}))
	on := func(methods, path string, h handler) { router.Match(strings.Fields(methods), path, g.serve(h)) }
	on("POST PUT", "/_bulk", g.budget.leased(g.bulk))
	on("POST PUT", "/:index/_bulk", g.budget.leased(g.bulk))
	on("POST", "/:index/_doc", g.document("index"))
	on("POST PUT", "/:index/_doc/:id", g.document("index"))
	on("POST PUT", "/:index/_create/:id", g.document("create"))
	on("DELETE", "/:index/_doc/:id", g.document("delete"))
	on("HEAD", "/:index", g.indexExists)
	on("PUT", "/:index", g.budget.leased(g.createIndex))
	on("GET", "/:index/_mapping", g.getMapping)
	on("POST PUT", "/:index/_mapping", g.budget.leased(g.putMapping))
	g.addHandshake(on)
	router.NoRoute(g.serve(func(c *gin.Context) *failure {
		return fail(http.StatusBadRequest, "illegal_argument_exception", "no handler found for uri [%.200s] and method [%s]; this is an ingest gateway, which only takes documents and mappings",
			c.Request.URL.Path, c.Request.Method)
	}))
	// The router is given the path still escaped, so that an id may hold a slash.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = "/"+strings.Trim(r.URL.EscapedPath(), "/"), ""
		router.ServeHTTP(w, r)
	})
}

func pathParam(c *gin.Context, name string) string {
	value, _ := url.PathUnescape(c.Param(name)) // The server has parsed the path.
	return value
}

var sameOrigin = http.NewCrossOriginProtection()

func (g *Gateway) serve(h handler) gin.HandlerFunc {
	return func(c *gin.Context) {
		c.Header("X-Elastic-Product", "Elasticsearch")
		c.Header("X-Content-Type-Options", "nosniff")
		f := g.admit(c)
		if f == nil {
			f = h(c)
		}
		if f == nil {
			return
		}
		g.drain(c)
		g.meter.refused(f.Status)
		f.send(c)
	}
}

// admit takes the token in each of the ways that a shipper can send a secret.
func (g *Gateway) admit(c *gin.Context) *failure {
	if err := sameOrigin.Check(c.Request); err != nil {
		return fail(http.StatusForbidden, "security_exception", "%v", err)
	}
	scheme, given, _ := strings.Cut(c.GetHeader("Authorization"), " ")
	given = strings.TrimSpace(given)
	decoded, _ := base64.StdEncoding.DecodeString(given) // What is not base64 holds no token.
	_, second, _ := strings.Cut(string(decoded), ":")
	switch scheme = strings.ToLower(scheme); {
	case bool(g.cfg.Anonymous),
		(scheme == "bearer" || scheme == "apikey") && g.token.Is(given),
		(scheme == "basic" || scheme == "apikey") && g.token.Is(second):
		return nil
	}
	c.Header("WWW-Authenticate", `Basic realm="ingest", charset="UTF-8"`)
	return fail(http.StatusUnauthorized, "security_exception", "missing or wrong credentials; send the service's token as a bearer token, an API key or the password")
}

var compatibleWith = regexp.MustCompile(`(?i)compatible-with\s*=\s*"?(\d+)`)

// askedVersion returns the major version whose replies a client asks for, if it does.
func askedVersion(c *gin.Context) string {
	if match := compatibleWith.FindStringSubmatch(c.GetHeader("Accept")); match != nil {
		return match[1]
	}
	return ""
}

func respond(c *gin.Context, status int, body []byte) *failure {
	contentType := "application/json"
	if version := askedVersion(c); version != "" {
		contentType = "application/vnd.elasticsearch+json;compatible-with=" + version
	}
	c.Header("Content-Type", contentType)
	c.Header("Content-Length", strconv.Itoa(len(body)))
	c.Status(status)
	download(c.Writer, body)
	c.Abort()
	return nil
}

// forward returns the engine's answer, unless that is about the way to it. A shipper
// that got the engine's 401 would take its own login for wrong, and might drop its batch.
func (g *Gateway) forward(ctx context.Context, method, path string, query url.Values, body []byte) (int, []byte, *failure) {
	status, answer, err := g.engine.Forward(ctx, method, path, query, body)
	if err == nil && (status == http.StatusUnauthorized || status > http.StatusInternalServerError || status/100 == 3) {
		err = errors.New("it answered " + http.StatusText(status))
	}
	if err != nil {
		return 0, nil, g.unavailable(engineTarget, err)
	}
	return status, answer, nil
}
