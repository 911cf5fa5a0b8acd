package elastic

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"indexer/internal/indexing"
)

// idsPerRequest is within the engines' default limits on hits and on terms.
const idsPerRequest = 10_000

// Stamps implements indexing.Sink. A search is the cheaper way, but sees only
// what has been refreshed.
func (c *Client) Stamps(ctx context.Context, index string, ids []string, visibility indexing.Visibility) (map[string]indexing.Stamp, error) {
	lookUp := func(ctx context.Context, index string, ids []string) ([]hit, error) {
		return c.getAll(ctx, index, ids, false)
	}
	if visibility == indexing.AtOnce {
		lookUp = c.searchAll
	}
	stamps := map[string]indexing.Stamp{}
	for part := range slices.Chunk(ids, idsPerRequest) {
		hits, err := lookUp(ctx, index, part)
		if err != nil {
			return nil, err
		}
		for _, h := range hits {
			stamps[h.ID] = indexing.Stamp(h.Version)
		}
	}
	return stamps, nil
}

// Get implements indexing.Sink.
func (c *Client) Get(ctx context.Context, index string, ids []string) (docs []indexing.Stored, err error) {
	for part := range slices.Chunk(ids, scrollSize) {
		hits, err := c.getAll(ctx, index, part, true)
		if err != nil {
			return nil, err
		}
		docs = append(docs, stored(hits)...)
	}
	return docs, nil
}

func (c *Client) searchAll(ctx context.Context, index string, ids []string) ([]hit, error) {
	reply, err := c.search(ctx, index, search{Query: query{IDs: &idsQuery{ids}}, Size: len(ids), Source: false, Version: true})
	return reply.Hits.Hits, err
}

func (c *Client) getAll(ctx context.Context, index string, ids []string, withSource bool) ([]hit, error) {
	request := struct {
		IDs []string `json:"ids"`
	}{ids}
	var reply struct {
		Docs []struct {
			hit
			Found bool
			Error struct{ Type string }
		}
	}
	if err := c.decode(ctx, esapi.MgetRequest{Index: inPath(index), Body: encode(request), Source: []string{strconv.FormatBool(withSource)}}, &reply); err != nil {
		return nil, err
	}
	if len(reply.Docs) != len(ids) {
		return nil, errors.New("the engine did not answer for every id")
	}
	var hits []hit
	for _, doc := range reply.Docs {
		if kind := doc.Error.Type; kind == "security_exception" {
			return nil, &refusal{status: http.StatusForbidden, kind: kind}
		} else if kind != "" && kind != "index_not_found_exception" {
			return nil, fmt.Errorf("the engine could not read a document: %s", kind)
		}
		if doc.Found {
			hits = append(hits, doc.hit)
		}
	}
	return hits, nil
}
