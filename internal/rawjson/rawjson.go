// Package rawjson reads and writes JSON without decoding it, so that documents
// keep their key order and every digit of their numbers.
package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/tidwall/gjson"
)

// MaxDepth is the deepest nesting that Check accepts. The engines map 20 levels by default.
const MaxDepth = 200

// Check returns data without a byte order mark, or says why it is not JSON.
// Its errors quote nothing of the data.
func Check(data []byte) ([]byte, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return nil, errors.New("is empty")
	case !utf8.Valid(data):
		return nil, errors.New("is not UTF-8 text")
	case tooDeep(data):
		return nil, fmt.Errorf("is nested deeper than %d levels", MaxDepth)
	case gjson.ValidBytes(data):
		return data, nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &json.RawMessage{})); ok {
		return nil, fmt.Errorf("is not valid JSON, at byte %d of %d", syntax.Offset, len(data))
	}
	return nil, errors.New("is not valid JSON")
}

// tooDeep has to run before gjson's validation, which recurses without limit.
func tooDeep(data []byte) bool {
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= MaxDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(data) && depth <= MaxDepth; i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > MaxDepth
}

// Parse reads JSON in place. The data must never change afterwards. With Bytes
// it spares a document two copies on its way from Kafka to the engine.
func Parse(data []byte) gjson.Result {
	return gjson.Parse(unsafe.String(unsafe.SliceData(data), len(data))) //nolint:gosec // Nothing writes to it.
}

// Bytes returns a value's JSON in place. It must not be written to.
func Bytes(value gjson.Result) []byte {
	return unsafe.Slice(unsafe.StringData(value.Raw), len(value.Raw)) //nolint:gosec // Nothing writes to it.
}

// Kind says in words what a value is.
func Kind(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "an object"
	case value.IsArray():
		return "an array"
	case value.IsBool():
		return "a boolean"
	case !value.Exists():
		return "nothing"
	}
	return map[gjson.Type]string{gjson.Null: "null", gjson.Number: "a number", gjson.String: "a string"}[value.Type]
}

// WantObject says why a message's value is no object.
func WantObject(value gjson.Result) error {
	switch {
	case value.IsObject():
		return nil
	case value.IsArray():
		return errors.New("is a JSON array; publish one object in each message")
	case value.Type == gjson.String:
		return errors.New("is a JSON string and not an object; it may have been encoded twice")
	}
	return errors.New("is JSON, but not an object")
}

// A Field is a key to look for, and the place for its value.
type Field struct {
	Name  string
	Value *gjson.Result
}

// Pick reads some fields of an object in one pass. A key in another letter
// case counts, unless the exact key is there too.
func Pick(object gjson.Result, fields ...Field) {
	object.ForEach(func(key, value gjson.Result) bool {
		for _, f := range fields {
			if len(key.Str) == len(f.Name) && (key.Str == f.Name || !f.Value.Exists() && strings.EqualFold(key.Str, f.Name)) {
				*f.Value = value
				break
			}
		}
		return true
	})
}

// Any reports whether a test holds for some value at a dotted path, which may be
// empty. The path leads through arrays, and its keys match as those of Pick do.
func Any(value gjson.Result, path string, test func(gjson.Result) bool) (found bool) {
	switch {
	case value.IsArray():
		value.ForEach(func(_, element gjson.Result) bool {
			found = Any(element, path, test)
			return !found
		})
		return found
	case path == "":
		return test(value)
	}
	var inner gjson.Result
	first, rest, _ := strings.Cut(path, ".")
	Pick(value, Field{Name: first, Value: &inner})
	return inner.Exists() && Any(inner, rest, test)
}

// String returns a text as a value. It has no Raw.
func String(text string) gjson.Result { return gjson.Result{Type: gjson.String, Str: text} }

// Text returns a string's content or a number's digits, and "" for any other value.
func Text(value gjson.Result) string {
	if value.Type == gjson.Number {
		return value.Raw
	}
	return value.Str
}

// What is written here goes to engines and topics, and never into a page.
func init() { gjson.SetEscapeHTML(false) }

// AppendString appends s, which is valid UTF-8, as a JSON string.
func AppendString(dst []byte, s string) []byte {
	return gjson.AppendJSONString(dst, s)
}

// An Object builds a JSON object in a byte slice. Start with Open.
type Object []byte

// Open starts an object that is expected to need size bytes.
func Open(size int) Object { return append(make(Object, 0, size), '{') }

// Raw adds a member whose key needs no escaping, and whose value is JSON already.
func (o Object) Raw(key, value string) Object {
	return append(append(append(append(o.next(), '"'), key...), '"', ':'), value...)
}

// Escaped is Raw for any key.
func (o Object) Escaped(key, value string) Object {
	return append(append(AppendString(o.next(), key), ':'), value...)
}

// Value adds a member, unless its value is null or missing.
func (o Object) Value(key string, value gjson.Result) Object {
	if value.Type == gjson.Null {
		return o
	}
	return o.Raw(key, value.Raw)
}

// Text adds a string member, unless it is empty.
func (o Object) Text(key, value string) Object {
	if value == "" {
		return o
	}
	return AppendString(o.Raw(key, ""), value)
}

// Member adds a member of another object as it stands there.
func (o Object) Member(key, value gjson.Result) Object {
	return append(append(append(o.next(), key.Raw...), ':'), value.Raw...)
}

// Close ends the object.
func (o Object) Close() []byte { return append(o, '}') }

func (o Object) next() Object {
	if len(o) > 1 {
		return append(o, ',')
	}
	return o
}
