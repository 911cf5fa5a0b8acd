package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	"indexer/test/fakeengine"
)

// An Engine is a test's own access to the engine, past any gate.
type Engine struct {
	URL    string
	Client *http.Client
	scope
}

// NewEngine returns an Engine for a test that needs no process.
func NewEngine(t testing.TB) *Engine { return newEngine(newScope(t)) }

func newEngine(s scope) *Engine {
	e := &Engine{scope: s, Client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}}
	if !realServers {
		server := httptest.NewServer(fakeengine.New())
		s.t.Cleanup(server.Close)
		e.URL = server.URL
		return e
	}
	e.URL = Required(s.t, "INDEXER_TEST_ENGINE")
	s.t.Cleanup(func() {
		_, indices := e.Request("GET", "/"+s.prefix+"*/_alias?expand_wildcards=all", "")
		for name := range gjson.Parse(indices).Map() {
			e.Request("DELETE", "/"+url.PathEscape(name), "")
		}
	})
	return e
}

// Proxy returns a handler that passes requests on to the engine.
func (e *Engine) Proxy() http.Handler {
	target, err := url.Parse(e.URL)
	e.must(err)
	return &httputil.ReverseProxy{
		Transport: e.Client.Transport,
		ErrorLog:  log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			if password, ok := target.User.Password(); ok {
				r.Out.SetBasicAuth(target.User.Username(), password)
			}
		},
	}
}

// Request calls the engine.
func (e *Engine) Request(method, path, body string) (status int, reply string) {
	e.t.Helper()
	response, reply, err := exchange(e.Client, method, e.URL+path, body) //nolint:bodyclose // exchange has.
	e.must(err)
	return response.StatusCode, reply
}

// Must calls the engine, and needs it to succeed.
func (e *Engine) Must(method, path, body string) gjson.Result {
	e.t.Helper()
	status, reply := e.Request(method, path, body)
	if status >= http.StatusMultipleChoices {
		e.t.Fatalf("%s %s: %d %s", method, path, status, reply)
	}
	return gjson.Parse(reply)
}

func exchange(client *http.Client, method, address, body string, header ...string) (*http.Response, string, error) {
	request, err := http.NewRequestWithContext(context.Background(), method, address, strings.NewReader(body))
	if err != nil {
		return nil, "", err
	}
	request.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	return response, string(reply), err
}

// Path returns the path of an index.
func (e *Engine) Path(index string) string { return "/" + url.PathEscape(e.Name(index)) }

// CreateIndex creates an index.
func (e *Engine) CreateIndex(index, definition string) {
	e.t.Helper()
	e.Must("PUT", e.Path(index), definition)
}

// Put writes a document as another program would.
func (e *Engine) Put(index, id, body string) {
	e.t.Helper()
	e.Must("PUT", e.Path(index)+"/_doc/"+url.PathEscape(id), body)
}

// Delete deletes a document as another program would.
func (e *Engine) Delete(index, id string) {
	e.t.Helper()
	e.Must("POST", e.Path(index)+"/_bulk", fmt.Sprintf("{\"delete\":{\"_id\":%q}}\n", id))
}

// Searchable returns the documents that a search finds now, by id.
func (e *Engine) Searchable(index string) map[string]string {
	e.t.Helper()
	docs := map[string]string{}
	page := e.Must("POST", e.Path(index)+"/_search?scroll=1m", `{"size":5000,"query":{"match_all":{}}}`)
	cursor := fmt.Sprintf(`{"scroll_id":%q}`, page.Get("_scroll_id").Str)
	for ; page.Get("hits.hits.0").Exists(); page = e.Must("POST", "/_search/scroll?scroll=1m", cursor) {
		for _, hit := range page.Get("hits.hits").Array() {
			docs[hit.Get("_id").Str] = hit.Get("_source").Raw
		}
	}
	e.Request("DELETE", "/_search/scroll", cursor)
	return docs
}

// Docs returns every document of an index, by id.
func (e *Engine) Docs(index string) map[string]string {
	e.t.Helper()
	if status, _ := e.Request("POST", e.Path(index)+"/_refresh", ""); status == http.StatusNotFound {
		return nil
	}
	return e.Searchable(index)
}

// WantIDs checks that an index holds exactly these documents.
func (e *Engine) WantIDs(index string, ids ...string) {
	e.t.Helper()
	e.must(e.hasIDs(index, ids))
}

// AwaitIDs waits until an index holds exactly these documents.
func (e *Engine) AwaitIDs(index string, ids ...string) {
	e.t.Helper()
	Eventually(e.t, func() error { return e.hasIDs(index, ids) })
}

func (e *Engine) hasIDs(index string, want []string) error {
	got := slices.Sorted(maps.Keys(e.Docs(index)))
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		return fmt.Errorf("index %s has %d documents, want %d (-want +got):\n%.2000s", index, len(got), len(want), cmp.Diff(want, got, cmpopts.EquateEmpty()))
	}
	return nil
}

// WantDoc checks one document.
func (e *Engine) WantDoc(index, id, want string) {
	e.t.Helper()
	WantJSON(e.t, e.Docs(index)[id], want)
}

// WantJSON compares two texts as JSON, with every digit of their numbers.
func WantJSON(t testing.TB, got, want string) {
	t.Helper()
	if diff := DiffJSON(got, want); diff != "" {
		t.Errorf("JSON differs (-want +got):\n%s", diff)
	}
}

// DiffJSON returns "" for two texts that are the same JSON.
func DiffJSON(got, want string) string {
	decode := func(text string) (value any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&value); err != nil {
			return "not JSON: " + text
		}
		return value
	}
	if got == want {
		return ""
	}
	return cmp.Diff(decode(want), decode(got))
}
