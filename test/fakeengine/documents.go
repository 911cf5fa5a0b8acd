package fakeengine

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

type index struct {
	name     string
	aliases  map[string]json.RawMessage
	closed   bool
	mapping  *field
	settings map[string]string
	// documents keeps a deleted one without its source.
	documents  map[string]document
	searchable map[string]document
	refreshed  time.Time
	sequence   int
}

type document struct {
	source   string
	version  int64
	sequence int
}

func newIndex(name string) *index {
	return &index{name: name, aliases: map[string]json.RawMessage{}, mapping: &field{}, settings: map[string]string{}, documents: map[string]document{}, refreshed: time.Now()}
}

// configure takes settings with flat names.
func (x *index) configure(settings gjson.Result) {
	for name, value := range settings.Map() {
		x.settings[strings.TrimPrefix(name, "index.")] = value.String()
	}
}

func (x *index) refresh() { x.searchable, x.refreshed = maps.Clone(x.documents), time.Now() }

func (x *index) refreshIfAsked(c call) {
	if c.FormValue("refresh") == "true" {
		x.refresh()
	}
}

// write stores a document, or deletes it if source is empty. Version 0 leaves the version to the engine.
func (x *index) write(id, source string, version int64) (int, object) {
	stored, known := x.documents[id]
	if stored.source == "" && x.settings["gc_deletes"] == "0s" {
		stored, known = document{}, false
	}
	if x.settings["blocks.write"] == "true" {
		return failure(http.StatusForbidden, "cluster_block_exception", "index [%s] blocked by: [FORBIDDEN/8/index write (api)];", x.name)
	}
	if source != "" {
		if !json.Valid([]byte(source)) {
			return failure(http.StatusBadRequest, "mapper_parsing_exception", "failed to parse")
		}
		if err := x.mapping.admit("", gjson.Parse(source), true); err != nil {
			return failure(http.StatusBadRequest, "mapper_parsing_exception", "%v", err)
		}
	}
	if version == 0 {
		version = stored.version + 1
	} else if known && stored.version > version {
		return conflict()
	}
	x.sequence++
	x.documents[id] = document{source: source, version: version, sequence: x.sequence}
	status := http.StatusOK
	if stored.source == "" {
		status = map[bool]int{true: http.StatusNotFound, false: http.StatusCreated}[source == ""]
	}
	return status, object{"status": status, "_seq_no": x.sequence, "_primary_term": 1}
}

func conflict() (int, object) {
	return failure(http.StatusConflict, "version_conflict_engine_exception", "version conflict")
}

func (e *Engine) bulk(c call) (int, any) {
	var items []object
	written := map[*index]bool{}
	for lines := strings.Split(c.text, "\n"); len(lines) > 1; lines = lines[1:] {
		action, source := gjson.Parse(lines[0]), ""
		verb := action.Get("@keys.0").Str
		if !json.Valid([]byte(lines[0])) || verb != "index" && verb != "create" && verb != "delete" {
			return failure(http.StatusBadRequest, "illegal_argument_exception", "Malformed action/metadata line")
		}
		if verb != "delete" {
			lines = lines[1:]
			source = lines[0]
		}
		x, id := e.ensure(cmp.Or(action.Get("*._index").Str, c.PathValue("index"))), cmp.Or(action.Get("*._id").Str, rand.Text())
		_, item := conflict()
		if written[x] = true; verb != "create" || x.documents[id].source == "" {
			_, item = x.write(id, source, action.Get("*.version").Int())
		}
		item["_index"], item["_id"] = x.name, id
		items = append(items, object{verb: item})
	}
	for x := range written {
		x.refreshIfAsked(c)
	}
	return ok(object{"items": items})
}

func (e *Engine) putDocument(c call) (int, any) {
	c.index = e.ensure(c.PathValue("index"))
	defer c.index.refreshIfAsked(c)
	stored := c.index.documents[c.PathValue("id")]
	if c.FormValue("op_type") == "create" && stored.source != "" {
		return conflict()
	}
	if expected := c.FormValue("if_seq_no"); expected != "" && (stored.source == "" || expected != strconv.Itoa(stored.sequence)) {
		return conflict()
	}
	return c.index.write(c.PathValue("id"), c.text, 0)
}

func multiGet(c call) (int, any) {
	var docs []object
	for _, id := range c.body.Get("ids").Array() {
		if c.index == nil {
			docs = append(docs, object{"_id": id.Str, "error": object{"type": "index_not_found_exception"}})
			continue
		}
		doc := c.index.documents[id.Str]
		found := object{"_id": id.Str, "found": doc.source != "", "_version": doc.version}
		if doc.source != "" && c.FormValue("_source") != "false" {
			found["_source"] = json.RawMessage(doc.source)
		}
		docs = append(docs, found)
	}
	return ok(object{"docs": docs})
}
