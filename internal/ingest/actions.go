package ingest

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"indexer/internal/rawjson"
)

const maxIDBytes = 512

// An action is one item of a bulk, and what has become of it.
type action struct {
	verb, index, id string
	// options are the other members of its line that are passed on, as JSON with a comma before each.
	options []byte
	source  []byte
	route   *route

	// answer is the engine's item, if the engine has had it. A failure outranks it.
	answer  gjson.Result
	status  int
	failure *failure
}

var (
	verbs = []string{"index", "create", "update", "delete"}
	// passedOn are the options of an action that concern nothing but its own document.
	passedOn = []string{"routing", "version", "version_type", "if_seq_no", "if_primary_term", "retry_on_conflict", "require_alias", "require_data_stream", "dynamic_templates"}
)

// parseBulk refuses a body whose actions cannot be told apart. An action that is only wrong in itself gets its failure.
func parseBulk(body []byte, index string) ([]action, *failure) {
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	actions, number := make([]action, 0, bytes.Count(body, []byte("\n"))/2+1), 0
	next := func() (line []byte) {
		line, body, _ = bytes.Cut(body, []byte("\n"))
		number++
		return bytes.TrimSpace(line)
	}
	for len(body) > 0 {
		line := next()
		if len(line) == 0 {
			continue
		}
		a := action{index: index}
		if !a.parse(line) {
			return nil, illegal(`Malformed action/metadata line [%d], expected one of %v on a single line, as in {"index": {"_index": "logs"}}`, number, verbs)
		}
		if a.verb != "delete" {
			if len(body) == 0 {
				return nil, illegal("the action in line [%d] has no document after it", number)
			}
			a.source = next()
		}
		a.validate()
		actions = append(actions, a)
	}
	if len(actions) == 0 {
		return nil, fail(http.StatusBadRequest, "action_request_validation_exception", "Validation Failed: 1: no requests added;")
	}
	return actions, nil
}

func (a *action) parse(line []byte) (ok bool) {
	if _, err := rawjson.Check(line); err != nil {
		return false
	}
	rawjson.Parse(line).ForEach(func(verb, members gjson.Result) bool {
		if ok = a.verb == "" && slices.Contains(verbs, verb.Str) && members.IsObject(); ok {
			a.verb = verb.Str
			members.ForEach(func(name, value gjson.Result) bool { a.set(name.Str, value); return true })
		}
		return ok
	})
	return ok
}

func (a *action) set(name string, value gjson.Result) {
	switch {
	case value.Type == gjson.Null, name == "_type":
	case name == "_index":
		a.index = value.String()
	case name == "_id":
		if a.id = rawjson.Text(value); a.id == "" {
			a.failure = illegal("if _id is specified it must be a string that is not empty")
		}
	case name == "pipeline":
		if value.Str != "_none" && value.Raw != `""` {
			a.failure = errPipeline
		}
	case slices.Contains(passedOn, name):
		a.options = append(append(rawjson.AppendString(append(a.options, ','), name), ':'), value.Raw...)
	case name != "_source":
		a.failure = illegal("the action has an unknown parameter [%.100s]", name)
	}
}

// validate fails what no target is to get.
func (a *action) validate() {
	switch {
	case a.failure != nil:
	case len(a.id) > maxIDBytes:
		a.failure = illegal("the id is too long, must be no longer than %d bytes", maxIDBytes)
	case a.id == "" && (a.verb == "update" || a.verb == "delete"):
		a.failure = illegal("the id is missing")
	case a.verb != "delete" && !bytes.HasPrefix(a.source, []byte("{")):
		a.failure = fail(http.StatusBadRequest, "mapper_parsing_exception", "failed to parse: the document is not a JSON object")
	case a.verb == "update":
		if _, err := rawjson.Check(a.source); err != nil {
			a.failure = fail(http.StatusBadRequest, "x_content_parse_exception", "the update %v", err)
		} else if rawjson.Parse(a.source).Get("script").Exists() {
			a.failure = illegal("scripted updates are not supported by this gateway, as a script's error can show the stored document")
		}
	}
}

// appendTo writes the action's line anew, so that the engine cannot read another index in it than the guard has.
func (a *action) appendTo(bulk []byte) []byte {
	bulk = rawjson.AppendString(append(append(append(bulk, `{"`...), a.verb...), `":{"_index":`...), a.index)
	if a.id != "" {
		bulk = rawjson.AppendString(append(bulk, `,"_id":`...), a.id)
	}
	bulk = append(append(bulk, a.options...), "}}\n"...)
	if a.verb == "delete" {
		return bulk
	}
	return append(append(bulk, a.source...), '\n')
}
