package elastic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"indexer/internal/indexing"
)

// A definition is the body that creates an index, and what the engine says of one.
type definition struct {
	Aliases  indexing.Aliases           `json:"aliases,omitempty"`
	Mappings json.RawMessage            `json:"mappings,omitempty"`
	Settings map[string]json.RawMessage `json:"settings,omitempty"`
}

// parseDefinition takes nil for an empty one. Its Aliases are never nil.
func parseDefinition(text []byte) (d definition, err error) {
	if text != nil && json.Unmarshal(text, &d) != nil {
		return d, errors.New("the settings or aliases of its mapping file are not a JSON object")
	}
	if d.Aliases == nil {
		d.Aliases = indexing.Aliases{}
	}
	return d, nil
}

func (d definition) setting(name string) gjson.Result { return gjson.ParseBytes(d.Settings[name]) }

// ownSettings belong to one index's history, and the engines refuse most of them for a new one.
var ownSettings = regexp.MustCompile(`^index\.(uuid|creation_date|provided_name|history|version|blocks|verified_\w+|` +
	`resize|shrink|remote_store|routing\.allocation\.initial_recovery|lifecycle\.indexing_complete)(\.|$)`)

// definitionOf returns the index that a name leads to, and no name if there is none.
func (c *Client) definitionOf(ctx context.Context, name string) (string, definition, error) {
	var indices map[string]definition
	err := c.decode(ctx, esapi.IndicesGetRequest{Index: []string{inPath(name)}, FlatSettings: new(true)}, &indices)
	switch names := slices.Sorted(maps.Keys(indices)); {
	case indexMissing(err):
		return "", definition{}, nil
	case err != nil || len(names) == 0:
		return "", definition{}, final("describe it", err)
	case len(names) > 1:
		return "", definition{}, indexing.Faultf("it is an alias of several indices (%s); point it at a single index", strings.Join(names, ", "))
	default:
		return names[0], indices[names[0]], nil
	}
}

// Describe implements indexing.Catalog.
func (c *Client) Describe(ctx context.Context, name string) (indexing.Description, error) {
	name, d, err := c.definitionOf(ctx, name)
	if name == "" {
		return indexing.Description{}, err
	}
	var resolved struct {
		Indices []struct{ Attributes []string }
	}
	if err := c.decode(ctx, esapi.IndicesResolveIndexRequest{Name: []string{inPath(name)}}, &resolved); err != nil {
		return indexing.Description{}, final("describe it", err)
	}
	described := indexing.Description{
		Index:   indexing.Index{Name: name},
		Aliases: d.Aliases,
		Blocked: d.setting("index.blocks.write").Bool(),
		Closed:  len(resolved.Indices) == 1 && slices.Contains(resolved.Indices[0].Attributes, "closed"),
	}
	maps.DeleteFunc(d.Settings, func(name string, _ json.RawMessage) bool { return ownSettings.MatchString(name) })
	described.Definition, err = json.Marshal(definition{Mappings: d.Mappings, Settings: d.Settings})
	return described, err
}

// Mark implements indexing.Catalog. For each shard it holds the sequence number
// up to which every copy has every write, since a scan may read any of them.
func (c *Client) Mark(ctx context.Context, index string) (indexing.Mark, error) {
	name, d, err := c.definitionOf(ctx, index)
	if err != nil {
		return nil, err
	}
	if name == "" {
		return nil, indexing.Faultf("it has been deleted")
	}
	var stats struct {
		Indices map[string]struct {
			Shards map[string][]struct {
				SeqNo *struct {
					LocalCheckpoint int64 `json:"local_checkpoint"`
				} `json:"seq_no"`
			}
		}
	}
	if err := c.decode(ctx, esapi.IndicesStatsRequest{Index: []string{inPath(name)}, Metric: []string{"docs"}, Level: "shards"}, &stats); err != nil {
		return nil, final("read its statistics", err)
	}
	mark := make(indexing.Mark, d.setting("index.number_of_shards").Int())
	for shard := range mark {
		var checkpoints []int64
		for _, replica := range stats.Indices[name].Shards[strconv.Itoa(shard)] {
			if replica.SeqNo != nil {
				checkpoints = append(checkpoints, replica.SeqNo.LocalCheckpoint)
			}
		}
		if len(checkpoints) == 0 {
			return nil, fmt.Errorf("shard %d is not available", shard)
		}
		mark[shard] = slices.Min(checkpoints)
	}
	return mark, nil
}
