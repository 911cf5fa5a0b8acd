package elastic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"indexer/internal/indexing"
)

// final makes a Fault of a refusal that no retry can mend. These requests hold
// no document, so its reason is safe to show.
func final(doing string, err error) error {
	r, refused := errors.AsType[*refusal](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, indexing.ErrForbidden):
		return fmt.Errorf("%w: %w", indexing.Faultf("the login may not %s, which needs the privilege manage", doing), indexing.ErrForbidden)
	case hasKind(err, "snapshot_in_progress_exception"): // A 400 that passes.
	case refused && slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound}, r.status),
		hasKind(err, "illegal_state_exception"):
		return indexing.Faultf("the engine refuses to %s: %s: %s", doing, r.kind, r.reason)
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// change makes a request about indices, and needs every node to have learnt of it.
func (c *Client) change(ctx context.Context, request esapi.Request) error {
	var reply struct{ Acknowledged bool }
	err := c.decode(ctx, request, &reply)
	if err == nil && !reply.Acknowledged {
		return errors.New("the engine has not acknowledged it")
	}
	return err
}

func unlessMissing(err error) error {
	if indexMissing(err) {
		return nil
	}
	return err
}

// Create implements indexing.Catalog.
func (c *Client) Create(ctx context.Context, index indexing.Index, like indexing.Description) (indexing.Aliases, error) {
	d, err := parseDefinition(index.Definition)
	if err != nil {
		return nil, &indexing.Fault{Cause: err.Error()}
	}
	aliases := d.Aliases
	d.Aliases = nil
	if err := c.createAs(ctx, index.Name, d); err != nil || index.Definition != nil {
		return aliases, err
	}
	// Reading templates takes a cluster privilege, so the index itself shows what they gave it.
	_, made, err := c.definitionOf(ctx, index.Name)
	if err != nil || len(gjson.ParseBytes(made.Mappings).Map()) > 0 {
		return aliases, err
	}
	if err := json.Unmarshal(like.Definition, &d); err != nil {
		return nil, err
	}
	for name, value := range made.Settings {
		if !ownSettings.MatchString(name) && defaultSettings[name] != made.setting(name).String() {
			d.Settings[name] = value
		}
	}
	if err := c.Delete(ctx, index.Name); err != nil {
		return nil, err
	}
	return aliases, c.createAs(ctx, index.Name, d)
}

// defaultSettings are those that the engines give an index without a template.
var defaultSettings = map[string]string{
	"index.number_of_shards": "1", "index.number_of_replicas": "1", "index.replication.type": "DOCUMENT",
	"index.routing.allocation.include._tier_preference": "data_content",
}

func (c *Client) createAs(ctx context.Context, name string, d definition) error {
	err := c.change(ctx, esapi.IndicesCreateRequest{Index: inPath(name), Body: encode(d)})
	if hasKind(err, "resource_already_exists_exception") {
		return nil
	}
	return final("create it", err)
}

// An aliasAction is a verb and its arguments, among which are any settings that an alias has.
type aliasAction map[string]map[string]json.RawMessage

func quoted(text string) json.RawMessage {
	raw, _ := json.Marshal(text) // Every string has a JSON form.
	return raw
}

func aliasActions(verb, index string, aliases indexing.Aliases) (actions []aliasAction) {
	for _, name := range slices.Sorted(maps.Keys(aliases)) {
		var settings map[string]json.RawMessage
		if verb == "add" {
			_ = json.Unmarshal(aliases[name], &settings) // What is no object has no settings.
		}
		arguments := map[string]json.RawMessage{"index": quoted(index), "alias": quoted(name)}
		maps.Copy(arguments, settings)
		actions = append(actions, aliasAction{verb: arguments})
	}
	return actions
}

func (c *Client) changeAliases(ctx context.Context, actions []aliasAction) error {
	if len(actions) == 0 {
		return nil
	}
	return c.change(ctx, esapi.IndicesUpdateAliasesRequest{Body: encode(struct {
		Actions []aliasAction `json:"actions"`
	}{actions})})
}

// Attach implements indexing.Catalog.
func (c *Client) Attach(ctx context.Context, concrete string, like indexing.Index) error {
	d, err := parseDefinition(like.Definition)
	if err != nil {
		return &indexing.Fault{Cause: err.Error()}
	}
	return final("give it an alias", c.changeAliases(ctx, aliasActions("add", concrete, indexing.Aliases{like.Alias: d.Aliases[like.Alias]})))
}

// Detach implements indexing.Catalog.
func (c *Client) Detach(ctx context.Context, index string, aliases indexing.Aliases) error {
	err := c.changeAliases(ctx, aliasActions("remove", index, aliases))
	if hasKind(err, "aliases_not_found_exception") {
		return nil
	}
	return final("take its aliases off", err)
}

// Swap implements indexing.Catalog.
func (c *Client) Swap(ctx context.Context, swap indexing.Swap) error {
	// It may have been made already, and its answer lost.
	if _, d, err := c.definitionOf(ctx, swap.New); err != nil || hasAll(d.Aliases, swap.Attach) {
		return err
	}
	actions := aliasActions("remove", swap.Old, swap.Detach)
	if swap.DeleteOld {
		actions = []aliasAction{{"remove_index": {"index": quoted(swap.Old)}}}
	}
	return final("move its aliases", c.changeAliases(ctx, append(actions, aliasActions("add", swap.New, swap.Attach)...)))
}

func hasAll(held, wanted indexing.Aliases) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Keys(wanted)), func(name string) bool { return held[name] == nil })
}

// Block implements indexing.Catalog.
func (c *Client) Block(ctx context.Context, index string) error {
	return final("block writes to it", c.change(ctx, esapi.IndicesAddBlockRequest{Index: []string{inPath(index)}, Block: "write"}))
}

// Unblock implements indexing.Catalog.
func (c *Client) Unblock(ctx context.Context, index string) error {
	request := esapi.IndicesPutSettingsRequest{Index: []string{inPath(index)}, Body: strings.NewReader(`{"index.blocks.write":null}`)}
	return final("lift its write block", unlessMissing(c.change(ctx, request)))
}

// Close implements indexing.Catalog.
func (c *Client) Close(ctx context.Context, index string) error {
	return final("close it", c.change(ctx, esapi.IndicesCloseRequest{Index: []string{inPath(index)}}))
}

// Delete implements indexing.Catalog.
func (c *Client) Delete(ctx context.Context, index string) error {
	return final("delete it", unlessMissing(c.change(ctx, esapi.IndicesDeleteRequest{Index: []string{inPath(index)}})))
}
