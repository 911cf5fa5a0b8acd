package clickhouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/semaphore"

	"indexer/internal/indexing"
)

const (
	// CommonTable holds the indices that share one.
	CommonTable = "indexer_common"
	// maxTableBytes is of a name as it is escaped on the server's disk.
	maxTableBytes = 200
	// maxSchemas bounds what is remembered where every day brings a new index.
	maxSchemas = 200
	// rounds bounds the race with other writers that keep changing a table.
	rounds = 6
	// timeField is what a new table is sorted by, if its first documents have it.
	timeField = "@timestamp"
)

// A Sink writes indices in one manner. It implements indexing.Writer.
type Sink struct {
	client    *Client
	common    bool
	overrides Overrides

	// altering lets one batch at a time change a table. The others then find most of their columns made.
	altering *semaphore.Weighted
	defined  atomic.Bool

	mu      sync.Mutex
	schemas map[string]*schema
}

// Sink returns a sink that gives each index a table, or all of them the common one.
func (c *Client) Sink(common bool, overrides Overrides) *Sink {
	return &Sink{client: c, common: common, overrides: overrides, altering: semaphore.NewWeighted(1), schemas: map[string]*schema{}}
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
	err := s.Declare(ctx, index.Name, gjson.GetBytes(index.Definition, "mappings"))
	if fault, is := errors.AsType[*indexing.Fault](err); is {
		// No record is at fault, so it is waited out.
		return fmt.Errorf("its mapping file does not fit the table: %s", fault.Cause)
	}
	s.defined.Store(err == nil)
	return err
}

// Apply implements indexing.Writer. The rows go in one insert, after any change of the table that they need.
func (s *Sink) Apply(ctx context.Context, index string, changes []indexing.Change, _ indexing.Visibility) []indexing.Outcome {
	faults, err := s.write(ctx, index, changes)
	outcomes := make([]indexing.Outcome, len(changes))
	for i := range outcomes {
		switch {
		case err != nil:
			outcomes[i].Err = err
		case faults[i] != nil:
			outcomes[i] = indexing.Outcome{Verdict: indexing.Rejected, Err: faults[i]}
		default:
			outcomes[i].Verdict = indexing.Applied
		}
	}
	return outcomes
}

func (s *Sink) write(ctx context.Context, index string, changes []indexing.Change) (faults []error, err error) {
	var after time.Time
	began, frozen := time.Now(), map[string]bool{}
	for range rounds {
		table, failure := s.schema(ctx, index, after)
		if failure != nil {
			return nil, failure
		}
		b := s.encode(table, index, changes, frozen)
		switch surprised := len(b.changed) > 0 || len(b.ends) < len(changes); {
		case surprised && table.readAt.Before(began):
			// Another replica may have made the column or taken a mapping, or an operator mended the table.
			after = began
			continue
		case len(b.changed) > 0:
			if err = s.alter(ctx, index, &b.draft); err != nil && !isException(err, "UNKNOWN_TABLE") {
				return nil, err
			}
		default:
			// These say that the table is not as it was read. They come before any row is stored.
			if err = s.insert(ctx, index, b); !isException(err, "UNKNOWN_TABLE", "INCORRECT_DATA") {
				return b.faults, err
			}
		}
		after = time.Now()
	}
	return nil, cmp.Or(err, fmt.Errorf("table %s keeps changing", s.Table(index)))
}

func (s *Sink) insert(ctx context.Context, index string, b *batch) error {
	if len(b.ends) == 0 {
		return nil
	}
	// A profile's own settings could acknowledge rows that are not stored yet, or drop a column without a word.
	const settings = "async_insert = 0, input_format_skip_unknown_fields = 0, input_format_with_names_use_header = 1, input_format_with_types_use_header = 1"
	rows, size := b.rows()
	_, err := s.client.post(ctx, fmt.Sprintf("INSERT INTO %s SETTINGS %s FORMAT %s", identifier(s.Table(index)), settings, rowFormat), rows, size)
	return err
}

// alter makes a draft's changes. Each holds whatever another replica has done meanwhile, and the table is read again afterwards.
func (s *Sink) alter(ctx context.Context, index string, d *draft) error {
	if err := s.altering.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.altering.Release(1)
	table := identifier(s.Table(index))
	var definitions, changes []string
	for _, name := range d.order {
		c := d.changed[name]
		if definitions = append(definitions, c.definition()); d.columns[name] == nil {
			changes = append(changes, "ADD COLUMN IF NOT EXISTS "+c.definition())
		} else if exact, err := s.fitsFloat(ctx, table, c); err != nil {
			return err
		} else if d.frozen[name] = !exact; exact {
			changes = append(changes, "MODIFY COLUMN "+c.definition())
		}
	}
	switch {
	case len(d.columns) == 0:
		// Without the last setting, the arrays a.b and a.c would have to be of one length in every row.
		return s.client.exec(ctx, "CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = MergeTree ORDER BY (%s) SETTINGS allow_nullable_key = 1, share_nested_offsets = 0",
			table, strings.Join(definitions, ", "), s.sortKey(d))
	case len(changes) > 0:
		// The server converts the old rows of a widened column in the background, and until then as they are read.
		return s.client.exec(ctx, "ALTER TABLE %s %s SETTINGS alter_sync = 0", table, strings.Join(changes, ", "))
	}
	return nil
}

func (s *Sink) sortKey(d *draft) string {
	var key []string
	if s.common {
		key = append(key, identifier(indexColumn.name).String())
	}
	if c := d.changed[timeField]; c != nil && !c.array && c.element == timeType {
		key = append(key, identifier(timeField).String())
	}
	return strings.Join(key, ", ")
}

// fitsFloat reports whether every integer that a column holds would stay as it is.
func (s *Sink) fitsFloat(ctx context.Context, table identifier, c *column) (bool, error) {
	values := identifier(c.name).String()
	if !c.array {
		values = "[" + values + "]"
	}
	rows, err := query[struct{}](ctx, s.client, "SELECT 1 FROM %s WHERE arrayExists(n -> n NOT BETWEEN -%[2]d AND %[2]d, %[3]s) LIMIT 1", table, maxExactInteger, values)
	return len(rows) == 0, err
}
