package clickhouse

import (
	"context"
	"strings"
)

// timeField is what a new table is sorted by, if its first documents have it.
const timeField = "@timestamp"

// alter makes a draft's changes. Each holds whatever another replica has done meanwhile, and the table is read again afterwards.
func (s *Sink) alter(ctx context.Context, index string, d *draft) error {
	table := identifier(s.Table(index))
	var added []string
	for _, name := range d.order {
		if c := d.changed[name]; d.columns[name] == nil {
			added = append(added, c.definition())
		} else if err := s.widen(ctx, table, d, c); err != nil {
			return err
		}
	}
	switch {
	case len(d.columns) == 0:
		// Without the last setting, the arrays a.b and a.c would have to be of one length in every row.
		return s.client.exec(ctx, "CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = MergeTree ORDER BY (%s) SETTINGS allow_nullable_key = 1, share_nested_offsets = 0",
			table, strings.Join(added, ", "), s.sortKey(d))
	case len(added) > 0:
		return s.client.exec(ctx, "ALTER TABLE %s ADD COLUMN IF NOT EXISTS %s SETTINGS alter_sync = 0", table, strings.Join(added, ", ADD COLUMN IF NOT EXISTS "))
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

// widen makes a column of integers one of fractions, or freezes it in the draft if that would change a value.
// It holds back this replica's inserts, one of which could bring such a value in between.
func (s *Sink) widen(ctx context.Context, table identifier, d *draft, c *column) error {
	if err := s.client.inserts.Acquire(ctx, allInserts); err != nil {
		return err
	}
	defer s.client.inserts.Release(allInserts)
	values := identifier(c.name).String()
	if !c.array {
		values = "[" + values + "]"
	}
	inexact, err := query[struct{}](ctx, s.client, "SELECT 1 FROM %s WHERE arrayExists(n -> n NOT BETWEEN -%[2]d AND %[2]d, %[3]s) LIMIT 1", table, maxExactInteger, values)
	if err != nil || len(inexact) > 0 {
		d.frozen[c.name] = err == nil
		return err
	}
	// The server converts the old rows in the background, and until then as they are read.
	return s.client.exec(ctx, "ALTER TABLE %s MODIFY COLUMN %s SETTINGS alter_sync = 0", table, c.definition())
}
