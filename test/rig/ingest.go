package rig

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
)

// OpenGateway gives the processes that are started from now on an ingest gateway, and a token.
func (r *Rig) OpenGateway() {
	r.RequireToken()
	r.Set("INGEST_PORT", "0")
}

// AddRoute configures the next route, for an index or a pattern by its plain name. Its settings are written as NAME=value.
func (r *Rig) AddRoute(index, targets string, settings ...string) {
	n := 0
	for r.Env[fmt.Sprintf("MAESTRO_INGEST_ROUTES_%d_INDEX", n)] != "" {
		n++
	}
	r.setAll(fmt.Sprintf("INGEST_ROUTES_%d_", n), append(settings, "INDEX="+r.Name(index), "TARGETS="+targets))
}

func (r *Rig) setAll(prefix string, settings []string) {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		r.Set(prefix+name, value)
	}
}

// A Shipper is a client of one process's gateway.
type Shipper struct {
	*Process
	URL string
	// Header is sent with every request, as names and values.
	Header []string

	prefix string
}

// Ship starts a replica, and returns a client of its gateway.
func (r *Rig) Ship() *Shipper {
	r.t.Helper()
	p := r.Start()
	return &Shipper{Process: p, URL: "http://" + p.AwaitLog(`"ingestAddress":"([^"]+)"`)[1], Header: []string{"Authorization", "Bearer " + p.Token}, prefix: r.prefix}
}

// Exchange makes a request, in whose path and body ~ stands for the prefix of the test's names.
func (s *Shipper) Exchange(method, path, body string, header ...string) (status int, reply gjson.Result, headers http.Header) {
	s.t.Helper()
	if !strings.HasPrefix(body, "\x1f\x8b") {
		body = strings.ReplaceAll(body, "~", s.prefix)
	}
	response, text, err := exchange(http.DefaultClient, method, s.URL+strings.ReplaceAll(path, "~", s.prefix), body, append(s.Header[:len(s.Header):len(s.Header)], header...)...) //nolint:bodyclose // exchange has.
	Must(s.t, err)
	if product := response.Header.Get("X-Elastic-Product"); product != "Elasticsearch" || text != "" && !gjson.Valid(text) {
		s.t.Errorf("%s %s answers as the product %q, with %.500s", method, path, product, text)
	}
	return response.StatusCode, gjson.Parse(strings.ReplaceAll(text, s.prefix, "~")), response.Header
}

// Send is Exchange for a reply that must have a status.
func (s *Shipper) Send(want int, method, path, body string, header ...string) gjson.Result {
	s.t.Helper()
	status, reply, _ := s.Exchange(method, path, body, header...)
	if status != want {
		s.t.Errorf("%s %s: %d %.1000s, want %d", method, path, status, reply.Raw, want)
	}
	return reply
}

// Index sends documents to an index as one bulk, each with its position as its id, and checks their statuses.
func (s *Shipper) Index(index, statuses string, documents ...string) gjson.Result {
	s.t.Helper()
	var bulk strings.Builder
	for n, document := range documents {
		fmt.Fprintf(&bulk, "{\"index\":{\"_id\":\"%d\"}}\n%s\n", n, document)
	}
	reply := s.Send(http.StatusOK, "POST", "/~"+index+"/_bulk", bulk.String())
	if got := reply.Get("items.#.*.status").Raw; got != statuses {
		s.t.Errorf("the statuses are %s, want %s, in %.3000s", got, statuses, reply.Raw)
	}
	return reply
}

// ClickHouse is a test's own database, past the gate that the service goes through.
type ClickHouse struct {
	Gate *Gate
	// URL takes a statement as its body, or as the further parameter query.
	URL string
	scope
}

// UseClickHouse gives the processes that are started from now on a new database on the real server.
func (r *Rig) UseClickHouse() *ClickHouse {
	server, err := url.Parse(Required(r.t, "INDEXER_TEST_CLICKHOUSE"))
	r.must(err)
	c, database := &ClickHouse{Gate: NewGate(r.t, httputil.NewSingleHostReverseProxy(server)), URL: server.String() + "/?", scope: r.scope}, r.Name("db")
	c.Query("CREATE DATABASE `" + database + "`")
	c.URL += "database=" + database
	r.Set("CLICKHOUSE_URL", c.Gate.URL)
	r.Set("CLICKHOUSE_DATABASE", database)
	return c
}

// Query returns a statement's rows, with tabs between their values. In both, ~ stands for the prefix of the test's names.
func (c *ClickHouse) Query(statement string) string {
	c.t.Helper()
	response, answer, err := exchange(http.DefaultClient, "POST", c.URL, strings.ReplaceAll(statement, "~", c.prefix)) //nolint:bodyclose // exchange has.
	if c.must(err); response.StatusCode != http.StatusOK {
		c.t.Fatalf("%s: %s", statement, answer)
	}
	return strings.ReplaceAll(strings.TrimSpace(answer), c.prefix, "~")
}

// WantRows checks a query's rows, each written as a JSON array.
func (c *ClickHouse) WantRows(query string, rows ...string) {
	c.t.Helper()
	answer := c.Query(query + " SETTINGS output_format_json_quote_64bit_integers = 0 FORMAT JSONCompactEachRow")
	WantJSON(c.t, "["+strings.ReplaceAll(answer, "\n", ",")+"]", "["+strings.Join(rows, ",")+"]")
}
