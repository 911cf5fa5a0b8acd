package clickhouse

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"indexer/internal/indexing"
	"indexer/internal/rawjson"
)

const (
	maxNameBytes = 255
	// maxPlaces bounds the array elements of one document, of which most may be the nulls that keep its arrays aligned.
	maxPlaces = 100_000
	// keptPlaces is the most room for values that a field keeps for the next document.
	keptPlaces = 16
	// outside is the position of a value that is in no array.
	outside = -1
)

// misfit returns the fault of a document that its table has no place for. It names fields, and quotes no value.
func misfit(format string, args ...any) error {
	return &indexing.Fault{Cause: fmt.Sprintf(format, args...), Misfit: true}
}

// A field is a dotted path, with the values that the current document has there.
type field struct {
	name string
	declaration
	children map[string]*field
	// stored is its column in the table, last the one that it was last put into, and position the batch's number for that.
	stored, last *column
	position     int

	values  []placed
	inArray bool
	// length is that of the array in which the values are, and 0 outside one.
	length int
}

type placed struct {
	gjson.Result
	at int
}

// A flattener reads one document after another. It remembers their paths, so that most keys cost one look-up.
type flattener struct {
	declared  func(name string) declaration
	columns   map[string]*column
	maxFields int

	root   *field
	fields map[string]*field
	filled []*field
	// values counts those in arrays, and places also the nulls between them.
	values, places int
}

// flatten returns the fields that have a value, which hold until the next call. Null, {} and [] are none.
//
// An array of objects becomes one array for each member, with a null where an object lacks
// it. An array inside an array is kept as its JSON, since flattening would lose its grouping.
func (w *flattener) flatten(document gjson.Result) ([]*field, error) {
	if w.root == nil || len(w.fields) > w.maxFields {
		w.root, w.fields = &field{}, map[string]*field{}
	}
	for _, f := range w.filled {
		if f.values, f.length = f.values[:0], 0; cap(f.values) > keptPlaces {
			f.values = nil
		}
	}
	w.filled, w.values, w.places = w.filled[:0], 0, 0
	err := w.members(w.root, document, outside)
	return w.filled, err
}

func (w *flattener) members(parent *field, object gjson.Result, at int) (err error) {
	object.ForEach(func(key, value gjson.Result) bool {
		var f *field
		if f, err = w.child(parent, key.Str); err == nil {
			err = w.walk(f, value, at)
		}
		return err == nil
	})
	return err
}

func (w *flattener) child(parent *field, key string) (*field, error) {
	if f := parent.children[key]; f != nil {
		return f, nil
	}
	name := key
	if parent != w.root {
		name = parent.name + "." + key
	}
	switch {
	case len(name) > maxNameBytes:
		return nil, misfit("a field's name is longer than %d bytes", maxNameBytes)
	case strings.Contains("."+name+".", "..") || strings.ContainsFunc(name, unicode.IsControl):
		return nil, misfit("the name of field %q has an empty part, or a control character", name)
	case len(w.fields) > 2*w.maxFields:
		return nil, misfit("the document has over %d fields", w.maxFields)
	}
	// A dotted key and a nested one are the same field.
	if w.fields[name] == nil {
		w.fields[name] = &field{name: strings.Clone(name), declaration: w.declared(name), stored: w.columns[name]}
	}
	if parent.children == nil {
		parent.children = map[string]*field{}
	}
	parent.children[key] = w.fields[name]
	return w.fields[name], nil
}

func (w *flattener) walk(f *field, value gjson.Result, at int) error {
	switch t := f.fieldType.element(); {
	case value.Type == gjson.Null:
		return nil
	case t == jsonText:
		return w.add(f, value, at)
	case t == geoPoint && (!value.IsArray() || at != outside || value.Get("0").Type == gjson.Number):
		return w.point(f, value, at)
	case value.IsObject() && t != "":
		return misfit("field %q is an object, but the %s makes it a %s", f.name, f.origin, t)
	case value.IsObject():
		return w.members(f, value, at)
	case value.IsArray() && at == outside:
		return w.elements(f, value)
	}
	return w.add(f, value, at)
}

func (w *flattener) elements(f *field, array gjson.Result) (err error) {
	first, length := len(w.filled), 0
	array.ForEach(func(_, element gjson.Result) bool {
		err = w.walk(f, element, length)
		length++
		return err == nil
	})
	for _, inner := range w.filled[first:] {
		inner.length, w.places = length, w.places+length
	}
	if err == nil && w.places > maxPlaces {
		return errTooManyPlaces
	}
	return err
}

var errTooManyPlaces = misfit("the document's arrays have over %d elements; the type json takes any number", maxPlaces)

func (w *flattener) add(f *field, value gjson.Result, at int) error {
	if at != outside {
		w.values++
	}
	switch n := len(f.values); {
	case w.values > maxPlaces:
		return errTooManyPlaces
	case n == 0:
		w.filled = append(w.filled, f)
	case f.length > 0 || at <= f.values[n-1].at || !f.inArray:
		return misfit("field %q is there twice", f.name)
	}
	f.values, f.inArray = append(f.values, placed{value, max(at, 0)}), at != outside
	return nil
}

var (
	latLon = regexp.MustCompile(`^\s*([^\s,]+)\s*,\s*([^\s,]+)\s*$`)
	wkt    = regexp.MustCompile(`(?i)^\s*point\s*\(\s*(\S+)\s+([^\s)]+)\s*\)\s*$`)
)

// point gives a geo_point's two columns their values, from any of the engines' spellings but the geohash.
func (w *flattener) point(f *field, value gjson.Result, at int) error {
	var lat, lon gjson.Result
	if coordinates := value.Get("coordinates"); value.IsObject() && strings.EqualFold(value.Get("type").Str, "point") {
		value = coordinates
	}
	if pair := value.Array(); value.IsArray() && len(pair) == 2 {
		lon, lat = pair[0], pair[1]
	} else if members := value.Map(); value.IsObject() && len(members) == 2 {
		lat, lon = members["lat"], members["lon"]
	} else if match := latLon.FindStringSubmatch(value.Str); match != nil {
		lat, lon = rawjson.String(match[1]), rawjson.String(match[2])
	} else if match := wkt.FindStringSubmatch(value.Str); match != nil {
		lon, lat = rawjson.String(match[1]), rawjson.String(match[2])
	}
	for _, part := range []struct {
		name  string
		value gjson.Result
		limit float64
	}{{"lat", lat, 90}, {"lon", lon, 180}} {
		if part.value.Type == gjson.Null || math.Abs(part.value.Float()) > part.limit {
			return misfit(`field %q is no geo_point; write {"lat": 1, "lon": 2}, "1,2", [2, 1] or "POINT (2 1)"`, f.name)
		}
		inner, err := w.child(f, part.name)
		if err != nil {
			return err
		}
		inner.declaration = f.declaration
		if err := w.add(inner, part.value, at); err != nil {
			return err
		}
	}
	return nil
}
