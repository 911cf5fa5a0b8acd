package ingest

import (
	"bytes"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/tidwall/pretty"

	"indexer/internal/rawjson"
)

const (
	// bytesPerLine is what an action costs beside its own text: its state, and its item in the engine's reply and in ours.
	bytesPerLine = 128
	maxLines     = 400_000
)

// itemFields are all that a reply's item may have.
var itemFields = []string{"status", "error", "_index", "_id", "_version", "result", "forced_refresh", "_shards", "_seq_no", "_primary_term"}

// writeParameters are passed on, if their values are such. A wrong one would look like the fault of each action.
var writeParameters = map[string]*regexp.Regexp{
	"refresh":                regexp.MustCompile(`^(|true|false|wait_for)$`),
	"timeout":                regexp.MustCompile(`^\d+(nanos|micros|ms|s|m|h|d)$`),
	"wait_for_active_shards": regexp.MustCompile(`^(all|\d+)$`),
	"require_alias":          regexp.MustCompile(`^(|true|false)$`),
	"require_data_stream":    regexp.MustCompile(`^(|true|false)$`),
}

// writeQuery returns the parameters that the engine is to get.
func writeQuery(c *gin.Context) (url.Values, *failure) {
	if pipeline := c.Query("pipeline"); pipeline != "" && pipeline != "_none" {
		return nil, errPipeline
	}
	query := url.Values{}
	if routing, given := c.GetQuery("routing"); given {
		query.Set("routing", routing)
	}
	for name, valid := range writeParameters {
		value, given := c.GetQuery(name)
		if value = strings.ToLower(value); given && !valid.MatchString(value) {
			return nil, illegal("parameter [%s] cannot be [%.100s]", name, value)
		} else if given {
			query.Set(name, value)
		}
	}
	return query, nil
}

// fieldsAsked spares the engine the fields that a filter_path leaves out. Where that is not plain, a client gets all.
func fieldsAsked(filter string) []string {
	fields := []string{"status", "error"}
	for path := range strings.SplitSeq(filter, ",") {
		parts := strings.Split(path, ".")
		switch {
		case path == "errors" || path == "took" || path == "error":
		case len(parts) < 3 || parts[0] != "items" || !slices.Contains(itemFields, parts[2]):
			return slices.Clone(itemFields)
		default:
			fields = append(fields, parts[2])
		}
	}
	return fields
}

func (g *Gateway) bulk(c *gin.Context, l *lease) *failure {
	began := time.Now()
	query, f := writeQuery(c)
	if f != nil {
		return f
	}
	body, f := l.read(c)
	if f != nil {
		return f
	}
	lines := bytes.Count(body, []byte("\n"))
	if lines > maxLines {
		return fail(http.StatusRequestEntityTooLarge, "content_too_long_exception", "the body has over %d lines; send smaller batches", maxLines)
	}
	if f := l.cover(c.Request.Context(), int64(lines*bytesPerLine)); f != nil {
		return f
	}
	actions, f := parseBulk(body, pathParam(c, "index"))
	if f != nil {
		return f
	}
	fields := fieldsAsked(c.Query("filter_path"))
	g.write(c.Request.Context(), actions, query, fields)
	if f := commonFailure(actions); f != nil {
		return f
	}

	failed := slices.ContainsFunc(actions, func(a action) bool { return a.failed() })
	reply := rawjson.Open(64*len(actions)).Raw("errors", strconv.FormatBool(failed)).Raw("took", strconv.FormatInt(time.Since(began).Milliseconds(), 10)).Raw("items", "[")
	shape := itemShape{typed: g.wantsTypes(c), brief: !slices.ContainsFunc(fields, func(name string) bool { return name != "status" && name != "error" })}
	for i := range actions {
		reply = append(shape.appendItem(append(append(append(reply, `{"`...), actions[i].verb...), `":`...), &actions[i]), "},"...)
	}
	reply[len(reply)-1] = ']'
	return respond(c, http.StatusOK, reply.Close())
}

func (a *action) failed() bool {
	return a.failure != nil || a.status >= http.StatusMultipleChoices && a.answer.Get("error").Exists()
}

// commonFailure returns the failure of all actions, if a target has refused them as a whole. A shipper
// then backs off, or on a 413 splits its batch, as it would with the engine itself.
func commonFailure(actions []action) *failure {
	first := actions[0].failure
	if first == nil || first.Status < http.StatusRequestEntityTooLarge ||
		slices.ContainsFunc(actions, func(a action) bool { return a.failure == nil || a.failure.Status != first.Status }) {
		return nil
	}
	return first
}

// wantsTypes reports whether a client expects the replies of version 7, whose items have a _type.
func (g *Gateway) wantsTypes(c *gin.Context) bool {
	return askedVersion(c) == "7" || strings.HasPrefix(g.cfg.Version, "7.")
}

// An itemShape is brief if the client has asked only for status and error.
type itemShape struct{ typed, brief bool }

func (s itemShape) appendItem(reply []byte, a *action) []byte {
	if reply = append(reply, '{'); s.typed {
		reply = append(reply, `"_type":"_doc",`...)
	}
	if a.failure == nil && a.answer.Exists() {
		return append(reply, a.answer.Raw[1:]...)
	}
	if !s.brief {
		reply = append(rawjson.AppendString(append(reply, `"_index":`...), a.index), `,"_id":`...)
		if a.id == "" {
			reply = append(reply, "null"...)
		} else {
			reply = rawjson.AppendString(reply, a.id)
		}
		reply = append(reply, ',')
	}
	switch {
	case a.failure != nil:
		reply = strconv.AppendInt(append(reply, `"status":`...), int64(a.failure.Status), 10)
		return append(append(append(reply, `,"error":`...), marshal(a.failure.cause)...), '}')
	case !s.brief:
		// A row has no version and no shard, but clients refuse an item without them.
		reply = append(reply, `"_version":1,"result":"created","_shards":{"total":1,"successful":1,"failed":0},"_seq_no":0,"_primary_term":1,`...)
	}
	return append(reply, `"status":201}`...)
}

// document handles a single one as a bulk of one.
func (g *Gateway) document(verb string) handler {
	return g.budget.leased(func(c *gin.Context, l *lease) *failure {
		query, f := writeQuery(c)
		if f != nil {
			return f
		}
		a := action{verb: verb, index: pathParam(c, "index"), id: pathParam(c, "id")}
		switch operation := strings.ToLower(c.Query("op_type")); {
		case verb == "index" && operation == "create":
			a.verb = operation
		case operation != "" && operation != verb:
			return illegal("op_type must be create or index, and not [%.100s]", operation)
		}
		for _, name := range []string{"version", "version_type", "if_seq_no", "if_primary_term"} {
			if value, given := c.GetQuery(name); given {
				a.set(name, rawjson.Parse(rawjson.AppendString(nil, value)))
			}
		}
		if verb != "delete" {
			if a.source, f = l.readJSON(c); f != nil {
				return f
			}
		}
		// Without an id the engines take either, but a data stream only this.
		if a.validate(); a.id == "" {
			a.verb = "create"
		}
		actions := []action{a}
		g.write(c.Request.Context(), actions, query, slices.Clone(itemFields))
		if a = actions[0]; a.failure != nil {
			return a.failure
		} else if a.failed() {
			return failureIn(a.status, rawjson.Bytes(a.answer))
		}
		item := itemShape{typed: g.wantsTypes(c)}.appendItem(nil, &a)
		return respond(c, a.status, rawjson.Bytes(rawjson.Without(rawjson.Parse(item), "status")))
	})
}

// readJSON returns a body that is an object in any layout as one line, and an empty one as nil.
func (l *lease) readJSON(c *gin.Context) ([]byte, *failure) {
	body, f := l.read(c)
	if f != nil || len(bytes.TrimSpace(body)) == 0 {
		return nil, f
	}
	body, err := rawjson.Check(body)
	if err != nil {
		return nil, fail(http.StatusBadRequest, "parse_exception", "the body %v", err)
	}
	if body = pretty.UglyInPlace(body); body[0] != '{' {
		return nil, fail(http.StatusBadRequest, "parse_exception", "the body is not a JSON object")
	}
	return body, nil
}
