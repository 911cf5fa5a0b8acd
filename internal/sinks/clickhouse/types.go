package clickhouse

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A fieldType is one of Elasticsearch's, or one of the few below. It may end in [] to ask for an array.
type fieldType string

const (
	geoPoint fieldType = "geo_point"
	// jsonText keeps a value of any shape as its JSON.
	jsonText fieldType = "json"
	ip       fieldType = "ip"
	// The dates differ in what a number means: milliseconds, seconds or nothing.
	date        fieldType = "date"
	dateSeconds fieldType = "date_seconds"
	dateText    fieldType = "date_text"
)

var epochUnits = map[fieldType]time.Duration{date: time.Millisecond, "date_nanos": time.Millisecond, dateSeconds: time.Second}

const (
	stringType = "String"
	intType    = "Int64"
	floatType  = "Float64"
	timeType   = "DateTime64(9, 'UTC')"
)

// columnTypes gives every fraction 64 bits, and every time nanoseconds, since less would round.
var columnTypes = map[fieldType]string{
	"keyword": stringType, "constant_keyword": stringType, "wildcard": stringType, "text": stringType, "match_only_text": stringType,
	"search_as_you_type": stringType, "version": stringType, "annotated_text": stringType, "semantic_text": stringType,
	"icu_collation_keyword": stringType, "binary": stringType, ip: stringType, jsonText: stringType,
	"byte": "Int8", "short": "Int16", "integer": "Int32", "long": intType, "unsigned_long": "UInt64",
	"half_float": floatType, "float": floatType, "scaled_float": floatType, "double": floatType, geoPoint: floatType,
	"boolean": "Bool", date: timeType, "date_nanos": timeType, dateSeconds: timeType, dateText: timeType,
}

func (t fieldType) element() fieldType { return fieldType(strings.TrimSuffix(string(t), "[]")) }

// An Origin says where a column's type has come from.
type Origin string

// The origins, strongest first. A column that somebody else has made is FromTable.
const (
	FromTable     Origin = "table"
	FromOverride  Origin = "override"
	FromMapping   Origin = "mapping"
	FromInference Origin = "inference"
	// BuiltIn are the columns that hold a document's id and index.
	BuiltIn Origin = "built-in"
)

// A declaration is a field's type, as somebody has given it or as it was inferred.
type declaration struct {
	fieldType fieldType
	origin    Origin
}

// Overrides are the types of some fields, by their dotted names.
type Overrides map[string]fieldType

// ParseOverrides checks the types of some fields. Its error follows a variable's name.
func ParseOverrides(types map[string]string) (Overrides, error) {
	overrides := Overrides{}
	for _, field := range slices.Sorted(maps.Keys(types)) {
		t := fieldType(strings.ToLower(strings.ReplaceAll(types[field], " ", "")))
		if columnTypes[t.element()] == "" {
			return nil, fmt.Errorf("gives field %q the type %q; the types are %v, each also with [] for an array", field, types[field], slices.Sorted(maps.Keys(columnTypes)))
		}
		overrides[field] = t
	}
	return overrides, nil
}

// infer returns the type of a value that nobody has declared.
func infer(value gjson.Result) fieldType {
	switch {
	case value.IsBool():
		return "boolean"
	case value.Type == gjson.JSON:
		return jsonText
	case value.Type == gjson.String:
		if _, ok := parseTime(value.Str); ok && !strings.Contains(value.Str, " ") {
			return dateText
		}
		return "keyword"
	}
	if _, err := strconv.ParseInt(value.Raw, 10, 64); err == nil {
		return "long"
	}
	if _, err := strconv.ParseUint(value.Raw, 10, 64); err == nil {
		return "unsigned_long"
	}
	return "double"
}

// A column is as ClickHouse has it, or is to have it. It never changes once it is made.
type column struct {
	name, sqlType string
	declaration
	// These follow from sqlType. element is what is left of it without them.
	array, nullable bool
	element         string
}

// commentPrefix starts a stored format: a column's comment holds its origin and its field's type.
const commentPrefix = "indexer:1:"

func (c *column) comment() literal {
	return literal(commentPrefix + string(c.origin) + ":" + string(c.fieldType))
}

func (c *column) definition() string {
	return fmt.Sprintf("%s %s COMMENT %s", identifier(c.name), c.sqlType, c.comment())
}

// holds reports whether a field of some type would have got a column like this one.
func (c *column) holds(t fieldType) bool {
	return t.element() != geoPoint && columnTypes[t.element()] == c.element
}

// contradicts reports whether a type needs another column, or would store a value as another than this column's type does.
func (c *column) contradicts(t fieldType) bool {
	own, other := epochUnits[c.fieldType], epochUnits[t]
	return !c.holds(t) || (t == jsonText) != (c.fieldType == jsonText) || own != 0 && other != 0 && own != other
}

func newColumn(name string, d declaration, array bool) *column {
	sqlType := "Nullable(" + columnTypes[d.fieldType.element()] + ")"
	if array || d.fieldType != d.fieldType.element() {
		sqlType = "Array(" + sqlType + ")"
	}
	return columnOf(name, sqlType, declaration{d.fieldType.element(), d.origin})
}

var wrappedType = regexp.MustCompile(`^(Array\()?(?:LowCardinality\()?(Nullable\()?(\w+(?:\(.*?\))?)\)*$`)

func columnOf(name, sqlType string, d declaration) *column {
	c := &column{name: name, sqlType: sqlType, declaration: d, element: sqlType}
	if parts := wrappedType.FindStringSubmatch(sqlType); parts != nil {
		c.array, c.nullable, c.element = parts[1] != "", parts[2] != "", parts[3]
	}
	return c
}

func declarationIn(comment string) declaration {
	rest, ours := strings.CutPrefix(comment, commentPrefix)
	if origin, t, whole := strings.Cut(rest, ":"); ours && whole {
		return declaration{fieldType(t), Origin(origin)}
	}
	return declaration{origin: FromTable}
}
