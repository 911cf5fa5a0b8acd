// Package httpapi serves the HTTP routes and the console. It turns calls into updates and
// orders, and their outcomes into Maestro's replies. It holds no indexing rule.
package httpapi

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"indexer/internal/indexing"
	"indexer/internal/jobs"
	"indexer/internal/outage"
	"indexer/internal/pipelines"
)

// Options say what the routes work on.
type Options struct {
	Repositories indexing.Repositories
	Indexer      Indexer
	Jobs         Queue
	// DeadLetters is nil without Kafka.
	DeadLetters DeadLetters
	// Schemas is nil without ClickHouse.
	Schemas   Schemas
	Pipelines pipelines.All
	Switches  Switches
	Access    Access
	// Dependencies are those that the service is not ready without, by name.
	Dependencies map[string]Pinger
	Outages      *outage.Board
	Monitor      Monitor
	// DocsPath is where the API's description is served, without slashes around it.
	DocsPath string
	// Proxy and Searcher each add their route, unless they are nil.
	Proxy    *Proxy
	Searcher Searcher
	Log      *slog.Logger
}

type api struct {
	Options
	started time.Time
}

// New returns the handler of all routes.
func New(o Options) http.Handler { return lenient(newRouter(o)) }

func newRouter(o Options) *gin.Engine {
	a := &api{Options: o, started: time.Now()}
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.RedirectTrailingSlash, router.HandleMethodNotAllowed = false, true
	router.Use(gin.CustomRecoveryWithWriter(io.Discard, a.recovered), func(c *gin.Context) {
		c.Header("X-Content-Type-Options", "nosniff")
	}, sameOrigin())
	router.NoRoute(func(c *gin.Context) {
		c.JSON(http.StatusNotFound, reply{Message: "Not Found", Details: "the routes are described at /" + o.DocsPath})
	})
	router.NoMethod(func(c *gin.Context) { c.JSON(http.StatusMethodNotAllowed, reply{Message: "Method Not Allowed"}) })

	a.addRoutes(router)
	return router
}

var read = []string{http.MethodGet, http.MethodHead}

func (a *api) addRoutes(router *gin.Engine) {
	const repository = "/repository/:repositoryCode"
	const organization = repository + "/organization/:organization"
	const record = organization + "/id/:id"
	const study = repository + "/study/:studyId"
	const analysis = study + "/analysis/:analysisId"

	router.Match(read, "/health", a.health)
	router.Match(read, "/ready", a.ready)
	addDocs(router, a.DocsPath)
	addConsole(router)
	for path, handlers := range map[string][]gin.HandlerFunc{
		"status": {a.Access.guard(ordinary), a.status}, "metrics": {gin.WrapH(a.Monitor.Metrics())},
		"pipelines": {a.Access.guard(ordinary), a.listPipelines}, "schemas": {a.Access.guard(ordinary), a.answer(a.listSchemas)},
	} {
		// A deployment may have had its API docs here before these routes existed.
		if !strings.EqualFold(path, a.DocsPath) {
			router.GET("/"+path, handlers...)
		}
	}

	routes := router.Group("/index", a.Access.guard(maestro))
	routes.POST(repository, a.answer(a.order(jobs.Reindex)))
	routes.POST(organization, a.answer(a.order(jobs.Reindex)))
	routes.POST(record, a.answer(a.record(indexing.NewRequest)))
	routes.DELETE(record, a.answer(a.record(indexing.NewRemoval)))
	routes.POST(study, a.v4(http.StatusCreated, a.v4Study))
	routes.POST(analysis, a.v4(http.StatusCreated, a.v4Analysis(indexing.NewRequest)))
	routes.DELETE(analysis, a.v4(http.StatusOK, a.v4Analysis(indexing.NewRemoval)))

	routes = router.Group("", a.Access.guard(ordinary))
	routes.GET("/jobs", a.answer(a.listJobs))
	routes.GET("/jobs/:jobId", a.answer(a.getJob))
	routes.DELETE("/jobs/:jobId", a.answer(a.cancelJob))
	routes.POST("/verify"+repository, a.answer(a.order(jobs.Verify)))
	routes.POST("/verify"+organization, a.answer(a.order(jobs.Verify)))
	routes.POST("/pipelines/:name/pause", a.answer(a.setPaused(true)))
	routes.POST("/pipelines/:name/resume", a.answer(a.setPaused(false)))
	if a.Proxy != nil {
		routes.POST("/topics/:topic", a.Proxy.produce)
	}
	if a.Searcher != nil {
		routes.GET("/search/:index", a.search)
	}

	routes = router.Group("", a.Access.guard(privileged))
	routes.POST("/rebuild"+repository, a.answer(a.order(jobs.Rebuild)))
	routes.GET("/dead-letters", a.answer(a.listLetters))
	routes.POST("/dead-letters/replay", a.answer(a.replay))
}

func (a *api) recovered(c *gin.Context, cause any) {
	a.Log.Error("a route panicked", "route", c.FullPath(), "reason", fmt.Sprint(cause))
	c.AbortWithStatusJSON(http.StatusInternalServerError, reply{Message: "Internal Server Error"})
}

// lenient lets a path have a trailing slash, and its fixed words any letter
// case, as Maestro does. The router is given the path still escaped, so that a
// name may hold a slash; pathParam decodes it.
func lenient(router *gin.Engine) http.Handler {
	var patterns [][]string
	for _, route := range router.Routes() {
		patterns = append(patterns, strings.Split(route.Path, "/"))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		segments := strings.Split(strings.TrimSuffix(r.URL.EscapedPath(), "/"), "/")
		for _, pattern := range patterns {
			if spelt, ok := spellLike(pattern, segments); ok {
				segments = spelt
				break
			}
		}
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = cmp.Or(strings.Join(segments, "/"), "/"), ""
		router.ServeHTTP(w, r)
	})
}

func spellLike(pattern, segments []string) (spelt []string, ok bool) {
	if len(pattern) != len(segments) {
		return nil, false
	}
	for i, word := range pattern {
		if strings.HasPrefix(word, ":") {
			word = segments[i]
		} else if !strings.EqualFold(word, segments[i]) {
			return nil, false
		}
		spelt = append(spelt, word)
	}
	return spelt, true
}
