package fakeengine

import (
	"encoding/json"
	"maps"
	"net/http"

	"github.com/tidwall/gjson"
)

func acknowledged() (int, any) { return ok(object{"acknowledged": true}) }

// changing makes a route of a change of one index.
func (e *Engine) changing(change func(call)) route {
	return e.existing(func(c call) (int, any) { change(c); return acknowledged() })
}

func (e *Engine) create(c call) (int, any) {
	if c.index != nil {
		return failure(http.StatusBadRequest, "resource_already_exists_exception", "index already exists")
	}
	x := newIndex(c.PathValue("index"))
	if mappings := c.body.Get("mappings"); mappings.Exists() {
		if err := json.Unmarshal([]byte(mappings.Raw), x.mapping); err != nil {
			return failure(http.StatusBadRequest, "mapper_parsing_exception", "%v", err)
		}
	}
	x.configure(c.body.Get("settings"))
	for name, settings := range c.body.Get("aliases").Map() {
		x.aliases[name] = json.RawMessage(settings.Raw)
	}
	e.indices[x.name] = x
	return acknowledged()
}

// describe answers for the whole of an index, whichever part was asked for.
func (e *Engine) describe(c call) (int, any) {
	reply := object{}
	for _, x := range e.resolve(c.PathValue("index")) {
		// There is one shard, whatever the settings say.
		settings := object{"index.number_of_shards": "1"}
		for name, value := range x.settings {
			if value != "" && name != "number_of_shards" {
				settings["index."+name] = value
			}
		}
		reply[x.name] = object{"aliases": x.aliases, "mappings": x.mapping, "settings": settings}
	}
	return ok(reply)
}

func (e *Engine) attributes(c call) (int, any) {
	var behind []string
	for _, x := range e.resolve(c.PathValue("index")) {
		behind = append(behind, x.name)
	}
	state := map[bool]string{true: "closed", false: "open"}[c.index.closed]
	return ok(object{"indices": []object{{"name": c.index.name, "attributes": []string{state}}}, "aliases": []object{{"indices": behind}}})
}

func statistics(c call) (int, any) {
	shard := object{"seq_no": object{"local_checkpoint": c.index.sequence}}
	return ok(object{"indices": object{c.index.name: object{"shards": object{"0": []object{shard}}}}})
}

func (e *Engine) changeAliases(c call) (int, any) {
	for _, action := range c.body.Get("actions").Array() {
		arguments := map[string]json.RawMessage{}
		for name, value := range action.Get("*").Map() {
			arguments[name] = json.RawMessage(value.Raw)
		}
		x, alias := e.indices[gjson.ParseBytes(arguments["index"]).Str], gjson.ParseBytes(arguments["alias"]).Str
		if x == nil {
			return failure(http.StatusNotFound, "index_not_found_exception", "no such index")
		}
		maps.DeleteFunc(arguments, func(name string, _ json.RawMessage) bool { return name == "index" || name == "alias" })
		switch action.Get("@keys.0").Str {
		case "add":
			x.aliases[alias], _ = json.Marshal(arguments)
		case "remove":
			delete(x.aliases, alias)
		case "remove_index":
			delete(e.indices, x.name)
		}
	}
	return acknowledged()
}
