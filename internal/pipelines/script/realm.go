package script

import (
	_ "embed"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
)

//go:embed lockdown.js
var lockdownSource string

var lockdown = sync.OnceValue(func() *goja.Program { return goja.MustCompile("", lockdownSource, true) })

// A realm is a runtime whose built-ins are frozen. It runs one record at a time.
type realm struct {
	*goja.Runtime
	builtIns   *goja.Object
	uint8Array goja.Value
}

func newRealm() *realm {
	r := &realm{Runtime: goja.New()}
	r.builtIns, r.uint8Array = r.GlobalObject(), r.Get("Uint8Array")
	r.SetParserOptions(parser.WithDisableSourceMaps) // They would let eval read files.
	r.SetMaxCallStackSize(maxCallDepth)
	define(r.builtIns, "decodeUtf8", r.ToValue(r.decodeUTF8))
	if _, err := r.RunProgram(lockdown()); err != nil {
		panic(err) // It is a constant.
	}
	return r
}

// enter gives the next run a global object of its own, which inherits the built-ins. It returns the payload and meta.
func (r *realm) enter(name string, payload []byte, meta Meta) []goja.Value {
	global, arguments := r.CreateObject(r.builtIns), []goja.Value{decode(r.Runtime, payload), r.metaObject(meta)}
	define(global, "globalThis", global)
	define(global, name, arguments[0])
	define(global, "meta", arguments[1])
	r.SetGlobalObject(global)
	return arguments
}

// within runs Go code as a part of the script, and returns what the script throws meanwhile.
func (r *realm) within(f func()) error {
	wrapped, _ := goja.AssertFunction(r.ToValue(func(goja.FunctionCall) goja.Value { f(); return goja.Undefined() }))
	_, err := wrapped(goja.Undefined())
	return err
}

func (r *realm) decodeUTF8(c goja.FunctionCall) goja.Value {
	data, isBytes := bytesOf(c.Argument(0))
	if !isBytes {
		panic(r.NewTypeError("decodeUtf8 needs bytes, and got %s", c.Argument(0)))
	}
	if !utf8.Valid(data) {
		panic(r.NewTypeError("decodeUtf8 got bytes that are not UTF-8"))
	}
	return r.ToValue(string(data))
}

func (r *realm) metaObject(m Meta) goja.Value {
	op := "index"
	if m.Tombstone {
		op = "delete"
	}
	headers := r.NewObject()
	for _, h := range m.Headers {
		define(headers, h.Name, r.newBytes(h.Value))
	}
	kafka := r.NewObject()
	define(kafka, "key", r.newBytes(m.Key))
	define(kafka, "op", r.ToValue(op))
	define(kafka, "topic", r.ToValue(m.Topic))
	define(kafka, "partition", r.ToValue(m.Partition))
	define(kafka, "offset", r.ToValue(m.Offset))
	define(kafka, "timestamp", r.ToValue(m.Timestamp))
	define(kafka, "headers", headers)
	meta := r.NewObject()
	define(meta, "kafka", kafka)
	return meta
}

// newBytes returns a Uint8Array with a copy of the data, and null for nil.
func (r *realm) newBytes(data []byte) goja.Value {
	if data == nil {
		return goja.Null()
	}
	array, err := r.New(r.uint8Array, r.ToValue(r.NewArrayBuffer(slices.Clone(data))))
	if err != nil {
		panic(err)
	}
	return array
}
