package clickhouse

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// The columns that every row has, whatever its fields.
var (
	idColumn    = columnOf("_id", stringType, declaration{"keyword", BuiltIn})
	indexColumn = columnOf("_index", "LowCardinality(String)", declaration{"keyword", BuiltIn})
)

// reservedNames are those two, and the columns that ClickHouse itself may store.
var reservedNames = []string{idColumn.name, indexColumn.name, "_row_exists", "_block_number", "_block_offset"}

// A schema is a table and an index's mapping, as they were read. It never changes.
type schema struct {
	// columns is empty if there is no table.
	columns map[string]*column
	mapping map[string]fieldType
	// created is set if the index was created by a call, and so may exist without a table.
	created bool
	readAt  time.Time
}

type columnRow struct{ Table, Name, Type, Kind, Comment string }

func (r columnRow) column() *column {
	if r.Kind == "MATERIALIZED" || r.Kind == "ALIAS" {
		r.Type = r.Kind + " " + r.Type // The table computes it, and no value fits such a type.
	}
	return columnOf(r.Name, r.Type, declarationIn(r.Comment))
}

const selectColumns = "SELECT table, name, type, default_kind AS kind, comment FROM system.columns WHERE database = currentDatabase()"

func (c *Client) readSchema(ctx context.Context, table, index string) (*schema, error) {
	s := &schema{columns: map[string]*column{}, mapping: map[string]fieldType{}, readAt: time.Now()}
	rows, err := query[columnRow](ctx, c, selectColumns+" AND table IN (%s, %s)", literal(table), literal(mappingsTable))
	mapped := false
	for _, row := range rows {
		if mapped = mapped || row.Table == mappingsTable; row.Table == table {
			s.columns[row.Name] = row.column()
		}
	}
	if !mapped {
		return s, err
	}
	fields, err := query[struct{ Field, Type string }](ctx, c,
		"SELECT field, argMax(type, at) AS type FROM %s WHERE name = %s GROUP BY field", identifier(mappingsTable), literal(index))
	for _, f := range fields {
		if s.created = true; f.Field != "" {
			s.mapping[f.Field] = fieldType(f.Type)
		}
	}
	return s, err
}

// A draft is a table as some documents would have it.
type draft struct {
	*schema
	maxColumns int
	// changed holds the columns that are to be added or widened, and order their names.
	changed map[string]*column
	order   []string
	added   int
	// frozen names the integer columns that cannot be widened.
	frozen map[string]bool
	// objects holds the beginnings of the dotted columns. It is made when it is first needed.
	objects map[string]bool
}

func (d *draft) column(name string) *column {
	if c := d.changed[name]; c != nil {
		return c
	}
	return d.columns[name]
}

// adopt takes on the columns of a document that fits them.
func (d *draft) adopt(columns []*column) {
	for _, c := range columns {
		if d.column(c.name) == nil {
			d.added++
			noteObjects(d.objects, c.name)
		}
		if d.changed[c.name] == nil {
			d.order = append(d.order, c.name)
		}
		d.changed[c.name] = c
	}
}

// parents returns the beginnings of a dotted name.
func parents(name string) (names []string) {
	for at := strings.LastIndexByte(name, '.'); at > 0; at = strings.LastIndexByte(name[:at], '.') {
		names = append(names, name[:at])
	}
	return names
}

func noteObjects(objects map[string]bool, name string) {
	for _, parent := range parents(name) {
		objects[parent] = true
	}
}

// admit says why a field cannot get a column, beside others that its document is adding.
//
// Like the engines it refuses a name that is both a value and an object: ClickHouse would take a.null for a part of a.
func (d *draft) admit(f *field, adding []*column) error {
	if d.objects == nil {
		d.objects = map[string]bool{}
		for name := range maps.Keys(d.columns) {
			noteObjects(d.objects, name)
		}
	}
	above := parents(f.name)
	switch root, _, _ := strings.Cut(f.name, "."); {
	case slices.Contains(reservedNames, root):
		return misfit("field %q has a reserved name", f.name)
	case len(d.columns)+d.added+len(adding) >= d.maxColumns:
		return misfit("field %q would be one more than the %d columns of MAESTRO_CLICKHOUSE_MAX_COLUMNS", f.name, d.maxColumns)
	case d.objects[f.name], slices.ContainsFunc(above, func(name string) bool { return d.column(name) != nil }),
		slices.ContainsFunc(adding, func(c *column) bool { return slices.Contains(above, c.name) || strings.HasPrefix(c.name, f.name+".") }):
		return misfit("field %q would make one name both a value and an object; the type json takes either", f.name)
	}
	return nil
}

// propose returns a column that may hold a field, where the present one is missing or does not. It returns nil if there is none.
func (d *draft) propose(f *field, present *column) *column {
	_, stored := d.columns[f.name]
	var t fieldType
	for _, value := range f.values {
		t = widest(t, infer(value.Result))
	}
	switch {
	case present == nil && f.fieldType != "":
		return newColumn(f.name, f.declaration, f.length > 0)
	case present == nil:
		return newColumn(f.name, declaration{t, FromInference}, f.length > 0)
	case present.origin != FromInference && stored:
		return nil
	case present.origin != FromInference:
		return newColumn(f.name, present.declaration, true)
	case present.fieldType == "long" && t == "double" && !d.frozen[f.name]:
		return newColumn(f.name, declaration{t, FromInference}, present.array || !stored && f.length > 0)
	case stored:
		return nil
	case present.fieldType == dateText && t == "keyword":
		return newColumn(f.name, declaration{t, FromInference}, present.array || f.length > 0)
	}
	// Until a column is made, any document of the batch can make it an array.
	return newColumn(f.name, present.declaration, true)
}

// widest returns the type for the elements of one array.
func widest(a, b fieldType) fieldType {
	numeric := func(t fieldType) bool { return t == "long" || t == "unsigned_long" || t == "double" }
	switch {
	case a == "" || a == b:
		return b
	case !numeric(a) || !numeric(b):
		return "keyword"
	case a == "double" || b == "double":
		return "double"
	}
	return "unsigned_long"
}

// kindOf says what a field's value is, without quoting it.
func kindOf(f *field) string {
	if f.length > 0 {
		return "an array"
	}
	return map[gjson.Type]string{gjson.String: "a string", gjson.Number: "a number", gjson.True: "a boolean", gjson.False: "a boolean", gjson.JSON: "JSON"}[f.values[0].Type]
}
