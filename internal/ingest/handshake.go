package ingest

import (
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"
)

// root has every field that the strictest client, Java's, requires.
const root = `{"name":"indexer","cluster_name":"indexer","cluster_uuid":"indexer-ingest-gateway","version":{"number":%q,"build_flavor":"default",` +
	`"build_type":"tar","build_hash":"unknown","build_date":"2025-01-01T00:00:00.000Z","build_snapshot":false,"lucene_version":"9.12.0",` +
	`"minimum_wire_compatibility_version":"7.17.0","minimum_index_compatibility_version":"7.0.0"},"tagline":"You Know, for Search"}`

const (
	license = `{"uid":"indexer-ingest-gateway","type":"basic","mode":"basic","status":"active","expiry_date_in_millis":4102444800000}`
	health  = `{"cluster_name":"indexer","status":"green","timed_out":false,"number_of_nodes":1,"number_of_data_nodes":1}`
)

// addHandshake answers what shippers ask before they send. None of it reaches the engine, which
// may be OpenSearch, or be down while an index that goes to ClickHouse is still writable.
func (g *Gateway) addHandshake(on func(methods, path string, h handler)) {
	always := func(body string) handler {
		return func(c *gin.Context) *failure { return respond(c, http.StatusOK, []byte(body)) }
	}
	on("GET HEAD", "/", always(fmt.Sprintf(root, g.cfg.Version)))
	on("GET", "/_license", always(`{"license":`+license+`}`))
	on("GET", "/_xpack", always(`{"license":`+license+`,"features":{}}`))
	on("GET", "/_cluster/health", always(health))
	on("GET", "/_cat/health", always(`[{"cluster":"indexer","status":"green"}]`))

	// A template or a policy can reach any index, so none is passed on. Each is said to be there.
	for path, setup := range map[string]struct{ kind, listing string }{
		"/_index_template/:name":     {"index template", `{"index_templates":[]}`},
		"/_component_template/:name": {"component template", `{"component_templates":[]}`},
		"/_template/:name":           {"template", `{}`},
		"/_ilm/policy/:name":         {"lifecycle policy", `{}`},
		"/_data_stream/:name":        {"data stream", `{"data_streams":[]}`},
	} {
		on("GET HEAD", path, g.pretend(setup.kind, []byte(setup.listing)))
		on("PUT POST", path, g.pretend(setup.kind, acknowledged))
	}
	on("GET HEAD PUT POST DELETE", "/_ingest/*rest", func(*gin.Context) *failure { return errPipeline })
}

// pretend answers with success, and warns that nothing was done.
func (g *Gateway) pretend(kind string, reply []byte) handler {
	return func(c *gin.Context) *failure {
		g.drain(c)
		g.log.Warn("a shipper's "+kind+" is not installed through the gateway; set it up on the engine itself, or send a mapping",
			"method", c.Request.Method, "path", fmt.Sprintf("%.300s", c.Request.URL.Path))
		return respond(c, http.StatusOK, reply)
	}
}
