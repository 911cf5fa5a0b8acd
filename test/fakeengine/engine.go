// Package fakeengine answers the engine's HTTP calls that the service and its
// tests make, so that the black-box suite needs no server. It models versions,
// refreshes, mappings and aliases. The same suite runs on the real engines,
// which keeps the model true.
package fakeengine

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/tidwall/gjson"
)

// An object is a JSON object of a reply.
type object = map[string]any

// An Engine is an http.Handler.
type Engine struct {
	http.ServeMux
	mu      sync.Mutex
	indices map[string]*index
	scrolls map[string]*scroll
}

// A call is a request with its body, and the index that its path names.
type call struct {
	*http.Request
	body  gjson.Result
	text  string
	index *index
}

type route func(call) (status int, reply any)

// New returns an engine with no index.
func New() *Engine {
	e := &Engine{indices: map[string]*index{}, scrolls: map[string]*scroll{}}
	for pattern, r := range map[string]route{
		"GET /_cluster/health":        func(call) (int, any) { return ok(object{"status": "green"}) },
		"POST /_aliases":              e.changeAliases,
		"POST /_search/scroll":        e.continueScroll,
		"DELETE /_search/scroll":      func(call) (int, any) { return ok(object{}) },
		"PUT /{index}":                e.create,
		"DELETE /{index}":             e.changing(func(c call) { delete(e.indices, c.index.name) }),
		"GET /{index}":                e.existing(e.describe),
		"GET /{index}/_alias":         e.existing(e.describe),
		"GET /{index}/_mapping":       e.existing(e.describe),
		"GET /_resolve/index/{index}": e.existing(e.attributes),
		"GET /{index}/_stats/docs":    e.existing(statistics),
		"PUT /{index}/_settings":      e.changing(func(c call) { c.index.configure(c.body) }),
		"PUT /{index}/_block/write":   e.changing(func(c call) { c.index.settings["blocks.write"] = "true" }),
		"POST /{index}/_close":        e.changing(func(c call) { c.index.closed = true }),
		"POST /{index}/_open":         e.changing(func(c call) { c.index.closed = false }),
		"POST /{index}/_refresh":      e.changing(func(c call) { c.index.refresh() }),
		"POST /{index}/_search":       e.existing(e.search),
		"POST /{index}/_mget":         multiGet,
		"POST /{index}/_bulk":         e.bulk,
		"POST /_bulk":                 e.bulk,
		"PUT /{index}/_mapping":       e.changing(func(c call) { _ = json.Unmarshal([]byte(c.text), c.index.mapping) }),
		"PUT /{index}/_doc/{id}":      e.putDocument,
	} {
		e.Handle(pattern, e.serve(r))
	}
	return e
}

func ok(reply any) (int, any) { return http.StatusOK, reply }

func failure(status int, kind, format string, args ...any) (int, object) {
	return status, object{"status": status, "error": object{"type": kind, "reason": fmt.Sprintf(format, args...)}}
}

func (e *Engine) serve(r route) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		text, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		e.mu.Lock()
		c := call{Request: request, text: string(text), body: gjson.ParseBytes(text)}
		if behind := e.resolve(request.PathValue("index")); len(behind) > 0 {
			c.index = behind[0]
		}
		status, reply := r(c)
		text, err = json.Marshal(reply)
		e.mu.Unlock()
		if err != nil {
			panic(err)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = w.Write(text)
	}
}

// resolve puts the write index first.
func (e *Engine) resolve(name string) (behind []*index) {
	for _, x := range e.indices {
		if gjson.GetBytes(x.aliases[name], "is_write_index").Bool() {
			behind = append([]*index{x}, behind...)
		} else if x.name == name || x.aliases[name] != nil {
			behind = append(behind, x)
		}
	}
	return behind
}

func (e *Engine) existing(r route) route {
	return func(c call) (int, any) {
		if c.index == nil {
			return failure(http.StatusNotFound, "index_not_found_exception", "no such index [%s]", c.PathValue("index"))
		}
		return r(c)
	}
}

// ensure returns the index that a name leads to, and creates it if there is none.
func (e *Engine) ensure(name string) *index {
	if behind := e.resolve(name); len(behind) > 0 {
		return behind[0]
	}
	e.indices[name] = newIndex(name)
	return e.indices[name]
}
