package ingest

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/tidwall/gjson"

	"indexer/internal/rawjson"
	"indexer/internal/sinks/clickhouse"
)

var acknowledged = []byte(`{"acknowledged":true}`)

// An indexCall is a request about the index in its path.
type indexCall struct {
	*Gateway
	*route
	c     *gin.Context
	index string
}

func (g *Gateway) indexCall(c *gin.Context) (indexCall, *failure) {
	index := pathParam(c, "index")
	r, f := g.routeOf(index)
	if f == nil && r.toEngine {
		f = g.checkAliases(c.Request.Context(), index)
	}
	return indexCall{g, r, c, index}, f
}

// askEngine returns the answer if it is a success.
func (call indexCall) askEngine(method, suffix string, body []byte) ([]byte, *failure) {
	status, answer, f := call.forward(call.c.Request.Context(), method, "/"+url.PathEscape(call.index)+suffix, nil, body)
	if f == nil && status != http.StatusOK {
		f = failureIn(status, answer)
	}
	return answer, f
}

func (call indexCall) tableMapping() (*clickhouse.Mapping, *failure) {
	mapping, err := call.table.Mapping(call.c.Request.Context(), call.index)
	if err == nil && mapping == nil {
		return nil, noSuchIndex(call.index)
	}
	return mapping, call.failureOf(err)
}

// indexExists goes by the engine, if the index is there too. So do all the calls of this file.
func (g *Gateway) indexExists(c *gin.Context) *failure {
	call, f := g.indexCall(c)
	if f == nil && call.toEngine {
		_, f = call.askEngine(http.MethodHead, "", nil)
	} else if f == nil {
		_, f = call.tableMapping()
	}
	if f != nil {
		return f
	}
	return respond(c, http.StatusOK, nil)
}

func (g *Gateway) getMapping(c *gin.Context) *failure {
	call, f := g.indexCall(c)
	if f != nil {
		return f
	}
	if call.toEngine {
		answer, f := call.askEngine(http.MethodGet, "/_mapping", nil)
		if f != nil {
			return f
		}
		return respond(c, http.StatusOK, answer)
	}
	mapping, f := call.tableMapping()
	if f != nil {
		return f
	}
	type described struct {
		Mappings *clickhouse.Mapping `json:"mappings"`
	}
	return respond(c, http.StatusOK, marshal(map[string]described{call.index: {mapping}}))
}

func (g *Gateway) putMapping(c *gin.Context, l *lease) *failure {
	call, f := g.indexCall(c)
	if f != nil {
		return f
	}
	body, f := l.readJSON(c)
	if f == nil && body == nil {
		f = fail(http.StatusBadRequest, "parse_exception", "request body is required")
	}
	if f == nil {
		f = call.declare("/_mapping", body, rawjson.Parse(body))
	}
	if f != nil {
		return f
	}
	return respond(c, http.StatusOK, acknowledged)
}

var rulesForNewFields = []string{"dynamic", "dynamic_templates", "date_detection", "numeric_detection"}

// declare gives a mapping to each target, once neither objects to it.
func (call indexCall) declare(suffix string, body []byte, mapping gjson.Result) (f *failure) {
	ctx := call.c.Request.Context()
	if call.table != nil {
		f = call.failureOf(call.table.CheckMapping(ctx, call.index, mapping))
		if slices.ContainsFunc(rulesForNewFields, func(name string) bool { return mapping.Get(name).Exists() }) {
			call.log.Warn("ClickHouse heeds only a mapping's properties, and infers every other field", "index", call.index, "ignored", rulesForNewFields)
		}
	}
	if f == nil && call.toEngine {
		_, f = call.askEngine(http.MethodPut, suffix, body)
	}
	// This may be the retry of a call that reached only the engine.
	if (f == nil || f.Type == alreadyExists) && call.table != nil {
		if err := call.table.Declare(ctx, call.index, mapping); err != nil {
			return call.failureOf(err)
		}
	}
	return f
}

const alreadyExists = "resource_already_exists_exception"

func (g *Gateway) createIndex(c *gin.Context, l *lease) *failure {
	created := marshal(struct {
		Acknowledged bool   `json:"acknowledged"`
		Shards       bool   `json:"shards_acknowledged"`
		Index        string `json:"index"`
	}{true, true, pathParam(c, "index")})
	// This is how Logstash starts a rollover alias. Its documents then go to an index with the alias's name.
	if index := pathParam(c, "index"); strings.HasPrefix(index, "<") {
		return g.pretend("rollover index", created)(c)
	}
	call, f := g.indexCall(c)
	if f != nil {
		return f
	}
	body, f := l.readJSON(c)
	if f == nil {
		f = call.checkDefinition(rawjson.Parse(body))
	}
	if f == nil && !call.toEngine {
		f = call.checkAbsent()
	}
	if f == nil {
		f = call.declare("", body, rawjson.Parse(body).Get("mappings"))
	}
	if f != nil {
		return f
	}
	return respond(c, http.StatusOK, created)
}

func (call indexCall) checkAbsent() *failure {
	_, f := call.tableMapping()
	if f == nil {
		return fail(http.StatusBadRequest, alreadyExists, "index [%s] already exists", call.index)
	} else if f.Status == http.StatusNotFound {
		return nil
	}
	return f
}

// checkDefinition refuses an alias that would put a shipper's documents before a repository's readers, and a pipeline, which can reroute them.
func (call indexCall) checkDefinition(definition gjson.Result) (f *failure) {
	definition.ForEach(func(part, value gjson.Result) bool {
		switch part.Str {
		case "aliases":
			value.ForEach(func(alias, _ gjson.Result) bool {
				if f = call.guard.checkName(alias.Str); f == nil && call.toEngine {
					f = call.checkAliases(call.c.Request.Context(), alias.Str)
				}
				return f == nil
			})
		case "settings":
			if namesPipeline(value) {
				f = errPipeline
			}
		case "mappings":
		default:
			f = fail(http.StatusBadRequest, "parse_exception", "unknown key [%.100s] for create index", part.Str)
		}
		return f == nil
	})
	return f
}

func namesPipeline(settings gjson.Result) (found bool) {
	settings.ForEach(func(name, value gjson.Result) bool {
		found = strings.HasSuffix(name.Str, "_pipeline") && value.Str != "_none" || value.IsObject() && namesPipeline(value)
		return !found
	})
	return found
}
