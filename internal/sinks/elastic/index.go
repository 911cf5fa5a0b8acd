package elastic

import (
	"bytes"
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

// Prepare implements indexing.Sink.
func (c *Client) Prepare(ctx context.Context, index indexing.Index) error {
	behind, err := c.behind(ctx, index.Name)
	switch missing := hasStatus(err, http.StatusNotFound); {
	case missing && index.MustExist:
		return indexing.Faultf("it has been deleted")
	case missing:
		return c.create(ctx, index)
	case err != nil:
		return err
	}
	if len(behind) > 1 && !index.MayRoll {
		return fmt.Errorf("it is an alias of several indices (%s), and a removal would reach only one; point it at a single index", strings.Join(slices.Sorted(maps.Keys(behind)), ", "))
	}
	return nil
}

// Names implements indexing.Sink.
func (c *Client) Names(ctx context.Context, index string) ([]string, error) {
	behind, err := c.behind(ctx, index)
	names := []string{index}
	for name, aliases := range behind {
		names = append(append(names, name), aliases...)
	}
	if hasStatus(err, http.StatusNotFound) || errors.Is(err, indexing.ErrForbidden) {
		err = nil
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

// Rolls implements indexing.Sink. For a login that may not ask it says yes, since adding is what such a login can do.
func (c *Client) Rolls(ctx context.Context, index string) (bool, error) {
	var resolved struct {
		Aliases     []struct{ Indices []string }
		DataStreams []struct{} `json:"data_streams"`
	}
	err := c.decode(ctx, esapi.IndicesResolveIndexRequest{Name: []string{inPath(index)}}, &resolved)
	if errors.Is(err, indexing.ErrForbidden) {
		return true, nil
	} else if indexMissing(err) {
		return false, nil
	}
	return len(resolved.DataStreams) > 0 || len(resolved.Aliases) > 0 && len(resolved.Aliases[0].Indices) > 1, err
}

// behind returns the indices that a name leads to, each with all its aliases.
func (c *Client) behind(ctx context.Context, name string) (map[string][]string, error) {
	body, err := c.do(ctx, esapi.IndicesGetAliasRequest{Index: []string{inPath(name)}})
	indices := map[string][]string{}
	for index, entry := range gjson.ParseBytes(body).Map() {
		if aliases := entry.Get("aliases"); aliases.Exists() {
			indices[index] = slices.Collect(maps.Keys(aliases.Map()))
		}
	}
	return indices, err
}

func (c *Client) create(ctx context.Context, index indexing.Index) error {
	request := esapi.IndicesCreateRequest{Index: inPath(index.Name)}
	if index.Definition != nil {
		request.Body = bytes.NewReader(index.Definition)
	}
	if index.Alias != "" {
		d, err := parseDefinition(index.Definition)
		if err != nil {
			return fmt.Errorf("create it: %w", err)
		}
		if d.Aliases[index.Alias] == nil {
			d.Aliases[index.Alias] = json.RawMessage("{}")
		}
		request.Body = encode(d)
	}
	_, err := c.do(ctx, request)
	if r, ok := errors.AsType[*refusal](err); ok && index.MayRoll && strings.Contains(r.reason, "creates data streams only") {
		_, err = c.do(ctx, esapi.IndicesCreateDataStreamRequest{Name: inPath(index.Name)})
	}
	if err == nil || hasKind(err, "resource_already_exists_exception") {
		return nil
	}
	// The request holds no document, and its reason says what is wrong with the definition.
	if r, ok := errors.AsType[*refusal](err); ok && r.status == http.StatusBadRequest && !r.ofIndex() {
		return fmt.Errorf("create it: %w: %s", err, r.reason)
	}
	return fmt.Errorf("create it: %w", err)
}
