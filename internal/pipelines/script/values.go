package script

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"

	"github.com/dop251/goja"
	"github.com/tidwall/gjson"

	"indexer/internal/rawjson"
)

// This file stands in for JSON.parse and JSON.stringify, which would round a 64-bit id without a word.

const (
	maxResultBytes = 16 << 20
	maxSafeInteger = 1<<53 - 1
	// maxIntegerDigits is the engines' own limit on a number. Reading a longer one takes quadratic time.
	maxIntegerDigits = 1000
)

// decode returns the value of valid JSON, and null for none. An integer that a number cannot hold becomes a BigInt.
func decode(vm *goja.Runtime, text []byte) goja.Value { return valueOf(vm, rawjson.Parse(text)) }

func valueOf(vm *goja.Runtime, value gjson.Result) goja.Value {
	switch {
	case value.Type == gjson.String:
		return vm.ToValue(value.Str)
	case value.Type == gjson.Number:
		if math.Abs(value.Num) > maxSafeInteger && len(value.Raw) <= maxIntegerDigits && !strings.ContainsAny(value.Raw, ".eE") {
			exact, _ := new(big.Int).SetString(value.Raw, 10)
			return vm.ToValue(exact)
		}
		return vm.ToValue(value.Num)
	case value.IsBool():
		return vm.ToValue(value.Bool())
	case value.IsObject():
		object := vm.NewObject()
		value.ForEach(func(key, member gjson.Result) bool { define(object, key.Str, valueOf(vm, member)); return true })
		return object
	case value.IsArray():
		var elements []any
		value.ForEach(func(_, element gjson.Result) bool { elements = append(elements, valueOf(vm, element)); return true })
		return vm.NewArray(elements...)
	}
	return goja.Null()
}

// define adds a member to a new object, which cannot refuse it. An assignment to __proto__ would change the prototype.
func define(object *goja.Object, name string, value goja.Value) {
	_ = object.DefineDataProperty(name, value, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE)
}

func bytesOf(value goja.Value) ([]byte, bool) {
	switch value.ExportType() {
	case reflect.TypeFor[[]byte]():
		return value.Export().([]byte), true
	case reflect.TypeFor[goja.ArrayBuffer]():
		return value.Export().(goja.ArrayBuffer).Bytes(), true
	}
	return nil, false
}

// unfit is the panic of a value that has no JSON. No script can catch it.
type unfit string

// encode returns a value's JSON, or nil if JSON.stringify would leave it out. Bytes become base64.
func encode(value goja.Value, sizeHint int) []byte {
	if value = plain(value); value == nil {
		return nil
	}
	return appendValue(make([]byte, 0, sizeHint+64), value, 0)
}

// keepIDs makes an undefined _id null. Left out, it would pass for a record that was meant to have none.
func keepIDs(result goja.Value) goja.Value {
	keep := func(record goja.Value) {
		if object, is := record.(*goja.Object); is && goja.IsUndefined(object.Get("_id")) {
			define(object, "_id", goja.Null())
		}
	}
	if list, is := result.(*goja.Object); is && list.ClassName() == "Array" {
		for i := range min(list.Get("length").ToInteger(), maxResultBytes) {
			keep(list.GetIdx(i))
		}
	} else {
		keep(result)
	}
	return result
}

// plain returns what stands for a value in JSON, or nil for nothing.
func plain(value goja.Value) goja.Value {
	if object, is := value.(*goja.Object); is {
		if toJSON, has := goja.AssertFunction(object.Get("toJSON")); has {
			var thrown error
			if value, thrown = toJSON(object); thrown != nil {
				panic(thrown) // It goes on as a throw of the script's.
			}
		}
	}
	_, function := goja.AssertFunction(value)
	if _, symbol := value.(*goja.Symbol); function || symbol || goja.IsUndefined(value) {
		return nil
	}
	return value
}

func appendValue(text []byte, value goja.Value, depth int) []byte {
	switch object, isObject := value.(*goja.Object); {
	case isObject:
		text = appendObject(text, object, depth+1)
	case value == nil || goja.IsNaN(value) || goja.IsInfinity(value):
		text = append(text, "null"...)
	case goja.IsString(value):
		text = rawjson.AppendString(text, value.String())
	default:
		text = append(text, value.String()...)
	}
	if len(text) > maxResultBytes {
		panic(unfit(fmt.Sprintf("is over %d MiB", maxResultBytes>>20)))
	}
	return text
}

func appendObject(text []byte, object *goja.Object, depth int) []byte {
	if depth > rawjson.MaxDepth {
		panic(unfit(fmt.Sprintf("holds itself, or is nested deeper than %d levels", rawjson.MaxDepth)))
	}
	if data, isBytes := bytesOf(object); isBytes {
		return append(base64.StdEncoding.AppendEncode(append(text, '"'), data), '"')
	}
	switch class, exported := object.ClassName(), object.ExportType(); {
	case exported == reflect.TypeFor[*goja.Promise]():
		panic(unfit("is a promise; a script cannot be async"))
	case class == "String":
		return rawjson.AppendString(text, object.String())
	case class == "Number":
		return appendValue(text, object.ToNumber(), depth)
	case class == "Boolean":
		return strconv.AppendBool(text, object.Export() == true)
	case class != "Array" && (exported == reflect.TypeFor[[]any]() || exported == reflect.TypeFor[[][2]any]()):
		panic(unfit("holds a Set or a Map, which JSON lacks; use [...set] or Object.fromEntries(map)"))
	case class == "Array":
		text = append(text, '[')
		for i := range object.Get("length").ToInteger() {
			if i > 0 {
				text = append(text, ',')
			}
			text = appendValue(text, plain(object.GetIdx(i)), depth)
		}
		return append(text, ']')
	}
	text = append(text, '{')
	empty := len(text)
	for _, key := range object.Keys() {
		if member := plain(object.Get(key)); member != nil {
			if len(text) > empty {
				text = append(text, ',')
			}
			text = appendValue(append(rawjson.AppendString(text, key), ':'), member, depth)
		}
	}
	return append(text, '}')
}
