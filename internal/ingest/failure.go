package ingest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"
	"github.com/tidwall/gjson"

	"indexer/internal/indexing"
)

// A failure is an error in Elasticsearch's shape, of a request or of one of its items.
type failure struct {
	Status int
	cause
}

type cause struct {
	Type   string `json:"type"`
	Reason string `json:"reason"`
}

func fail(status int, kind, format string, args ...any) *failure {
	return &failure{status, cause{kind, fmt.Sprintf(format, args...)}}
}

func illegal(format string, args ...any) *failure {
	return fail(http.StatusBadRequest, "illegal_argument_exception", format, args...)
}

func invalidName(index string, why error) *failure {
	return fail(http.StatusBadRequest, "invalid_index_name_exception", "Invalid index name [%.300s]: %v", index, why)
}

func noSuchIndex(index string) *failure {
	return fail(http.StatusNotFound, "index_not_found_exception", "no such index [%s]", index)
}

var errPipeline = illegal("ingest pipelines are not supported by this gateway; take the pipeline out of the shipper's settings")

// failureIn reads an answer of the engine's that is no success.
func failureIn(status int, answer []byte) *failure {
	e := gjson.GetBytes(answer, "error")
	return &failure{status, cause{cmp.Or(e.Get("type").Str, "exception"), cmp.Or(e.Get("reason").Str, "the engine answered "+http.StatusText(status))}}
}

// failureOf tells the fault of a document or a mapping from ClickHouse's.
func (g *Gateway) failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	if fault, is := errors.AsType[*indexing.Fault](err); is {
		return fail(http.StatusBadRequest, "mapper_parsing_exception", "%s", fault.Cause)
	}
	return g.unavailable(clickhouseTarget, err)
}

// unavailable returns a status that every shipper retries.
func (g *Gateway) unavailable(t target, err error) *failure {
	if g.meter.troubled(t) {
		g.log.Warn("the gateway cannot use a target; shippers are told to retry", "target", t, "reason", err)
	}
	return fail(http.StatusServiceUnavailable, "unavailable_shards_exception", "%s is unavailable: %v", t, err)
}

func (f *failure) send(c *gin.Context) {
	type explained struct {
		RootCause []cause `json:"root_cause"`
		cause
	}
	if f.Status == http.StatusTooManyRequests {
		c.Header("Retry-After", "1")
	}
	respond(c, f.Status, marshal(struct {
		Error  explained `json:"error"`
		Status int       `json:"status"`
	}{explained{[]cause{f.cause}, f.cause}, f.Status}))
}

// marshal returns the JSON of one of this package's reply types, which all have one.
func marshal(reply any) []byte {
	text, err := json.Marshal(reply)
	if err != nil {
		panic(err)
	}
	return text
}
