package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"indexer/internal/indexing"
)

const (
	// CommonTable holds the indices that share one.
	CommonTable = "indexer_common"
	// maxTableBytes is of a name as it is escaped on the server's disk.
	maxTableBytes = 200
	// maxSchemas bounds what is remembered where every day brings a new index.
	maxSchemas = 200
)

// A Sink writes indices in one manner. It implements indexing.Writer.
type Sink struct {
	client    *Client
	common    bool
	overrides Overrides

	defined atomic.Bool

	mu      sync.Mutex
	schemas map[string]*schema
}

// Sink returns a sink that gives each index a table, or all of them the common one.
func (c *Client) Sink(common bool, overrides Overrides) *Sink {
	return &Sink{client: c, common: common, overrides: overrides, schemas: map[string]*schema{}}
}

// Table returns the name of an index's table.
func (s *Sink) Table(index string) string {
	if s.common {
		return CommonTable
	}
	return index
}

// CheckName says why an index cannot be stored. Its error is a *indexing.Fault.
func (s *Sink) CheckName(index string) error {
	escaped := len(url.QueryEscape(index)) + 2*(strings.Count(index, ".")+strings.Count(index, "-")+strings.Count(index, "~"))
	if index == CommonTable || index == mappingsTable {
		return indexing.Faultf("is one of the service's own tables")
	} else if escaped > maxTableBytes && !s.common {
		return indexing.Faultf("is too long for a ClickHouse table")
	}
	return nil
}

func (s *Sink) ownColumns() []*column {
	if s.common {
		return []*column{idColumn, indexColumn}
	}
	return []*column{idColumn}
}

func (s *Sink) declared(table *schema, name string) declaration {
	if t := s.overrides[name]; t != "" {
		return declaration{t, FromOverride}
	}
	if t := table.mapping[name]; t != "" {
		return declaration{t, FromMapping}
	}
	return declaration{}
}

// schema returns what is known of an index, and reads it anew unless that was read after a moment.
func (s *Sink) schema(ctx context.Context, index string, after time.Time) (*schema, error) {
	s.mu.Lock()
	known := s.schemas[index]
	s.mu.Unlock()
	if known != nil && known.readAt.After(after) {
		return known, nil
	}
	known, err := s.client.readSchema(ctx, s.Table(index), index)
	if err != nil {
		return nil, err
	}
	// A declaration that is newer than its column, or another index has made that column, still says how values are read.
	for name, c := range known.columns {
		if d := s.declared(known, name); c.origin != FromTable && c.origin != BuiltIn && c.fieldType != geoPoint && c.holds(d.fieldType) {
			known.columns[name] = columnOf(name, c.sqlType, declaration{d.fieldType.element(), d.origin})
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.schemas) >= maxSchemas {
		clear(s.schemas)
	}
	s.schemas[index] = known
	return known, nil
}

// Prepare implements indexing.Writer. It stores the mapping of the first Definition that it gets. A table waits for its first documents.
func (s *Sink) Prepare(ctx context.Context, index indexing.Index) error {
	if err := s.client.Ping(ctx); err != nil || index.Definition == nil || s.defined.Load() {
		return err
	}
	mapping := gjson.GetBytes(index.Definition, "mappings")
	err := s.CheckMapping(ctx, index.Name, mapping)
	if err == nil {
		err = s.Declare(ctx, index.Name, mapping)
	}
	if fault, is := errors.AsType[*indexing.Fault](err); is {
		// No record is at fault, so it is waited out.
		return fmt.Errorf("its mapping file does not fit the table: %s", fault.Cause)
	}
	s.defined.Store(err == nil)
	return err
}
