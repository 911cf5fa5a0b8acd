package clickhouse

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// mappingsTable is a stored format. It has a row for each field that a mapping has given a
// type, of which the newest counts, and one without a field for each mapping as such.
const mappingsTable = "indexer_mappings"

const createMappings = "CREATE TABLE IF NOT EXISTS %s (name String, field String, type String, at DateTime64(9, 'UTC') DEFAULT now64(9)) " +
	"ENGINE = ReplacingMergeTree(at) ORDER BY (name, field)"

// CheckMapping returns a *indexing.Fault if a mapping is wrong, or gives a field another type than its column has.
func (s *Sink) CheckMapping(ctx context.Context, index string, mapping gjson.Result) error {
	fields, err := s.fieldsOf(mapping)
	if err != nil {
		return err
	}
	table, err := s.schema(ctx, index, time.Now())
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if c := table.columns[name]; c != nil && c.origin != FromTable && s.overrides[name] == "" && c.contradicts(fields[name]) {
			return misfit("field %q cannot be changed from %s to %s, as it has a column of type %s", name, c.fieldType, fields[name], c.sqlType)
		}
	}
	return nil
}

// Declare stores a mapping that has been checked, which types the columns that are made from now on. It also makes the index exist.
func (s *Sink) Declare(ctx context.Context, index string, mapping gjson.Result) error {
	fields, err := s.fieldsOf(mapping)
	if err == nil {
		err = s.client.exec(ctx, createMappings, identifier(mappingsTable))
	}
	if err != nil {
		return err
	}
	fields[""] = ""
	var rows []byte
	for name, t := range fields {
		rows = appendString(appendString(appendString(rows, index), name), string(t))
	}
	insert := fmt.Sprintf("INSERT INTO %s (name, field, type) SETTINGS async_insert = 0 FORMAT RowBinary", identifier(mappingsTable))
	if _, err := s.client.post(ctx, insert, strings.NewReader(string(rows)), len(rows)); err != nil {
		return err
	}
	_, err = s.schema(ctx, index, time.Now())
	return err
}

// A Mapping is an index's fields, in Elasticsearch's shape.
type Mapping struct {
	Type       string              `json:"type,omitempty"`
	Format     string              `json:"format,omitempty"`
	Properties map[string]*Mapping `json:"properties,omitempty"`
}

func (m *Mapping) set(name string, t fieldType) {
	for part := range strings.SplitSeq(name, ".") {
		if m.Properties == nil {
			m.Properties = map[string]*Mapping{}
		}
		if m.Properties[part] == nil {
			m.Properties[part] = &Mapping{}
		}
		m = m.Properties[part]
	}
	own, renamed := map[fieldType]Mapping{
		dateText: {Type: "date", Format: "strict_date_optional_time_nanos"}, dateSeconds: {Type: "date", Format: "epoch_second"}, jsonText: {Type: "flattened"},
	}[t]
	if *m = own; !renamed {
		m.Type = string(t)
	}
}

// Mapping returns the declared and the inferred fields of an index, or nil if it does not exist.
func (s *Sink) Mapping(ctx context.Context, index string) (*Mapping, error) {
	table, err := s.schema(ctx, index, time.Now())
	if err != nil || !table.created && len(table.columns) == 0 {
		return nil, err
	}
	if s.common && !table.created {
		rows, err := query[struct{}](ctx, s.client, "SELECT 1 FROM %s WHERE %s = %s LIMIT 1", identifier(CommonTable), identifier(indexColumn.name), literal(index))
		if len(rows) == 0 {
			return nil, err
		}
	}
	fields := maps.Clone(table.mapping)
	maps.Copy(fields, s.overrides)
	for name, c := range table.columns {
		if c.fieldType == geoPoint {
			name = name[:max(0, strings.LastIndexByte(name, '.'))]
		}
		if c.origin != BuiltIn && c.origin != FromTable {
			fields[name] = c.fieldType
		}
	}
	mapping := &Mapping{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		mapping.set(name, fields[name].element())
	}
	return mapping, nil
}

// A Table is one that has a column of ours.
type Table struct {
	Name    string   `json:"name"`
	Columns []Column `json:"columns"`
}

// A Column has a FieldType unless it is FromTable.
type Column struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	FieldType string `json:"fieldType,omitempty"`
	Origin    Origin `json:"origin"`
}

// maxTables bounds a listing where every day brings a new index.
const maxTables = 100

// Tables returns the tables that were altered last, by name.
func (c *Client) Tables(ctx context.Context) ([]Table, error) {
	rows, err := query[columnRow](ctx, c, selectColumns+" AND table IN (SELECT name FROM system.tables WHERE database = currentDatabase() AND name IN "+
		"(SELECT table FROM system.columns WHERE database = currentDatabase() AND startsWith(comment, %s)) ORDER BY metadata_modification_time DESC LIMIT %d) ORDER BY table, position",
		literal(commentPrefix), maxTables)
	tables := []Table{}
	for _, row := range rows {
		if len(tables) == 0 || tables[len(tables)-1].Name != row.Table {
			tables = append(tables, Table{Name: row.Table})
		}
		column, last := row.column(), &tables[len(tables)-1]
		last.Columns = append(last.Columns, Column{Name: row.Name, Type: row.Type, FieldType: string(column.fieldType), Origin: column.origin})
	}
	return tables, err
}
