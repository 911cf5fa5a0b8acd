// Package script runs a pipeline's JavaScript.
//
// A script is compiled once, and each run gets a new runtime. That is what keeps
// records apart: no variable, and no change to a built-in, outlives its record.
// A runtime has the language and nothing of the host: no files, network or timers.
package script

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"

	"indexer/internal/indexing"
)

// Meta is what a script learns of its record's message, as meta.kafka.
type Meta struct {
	Topic     string
	Partition int32
	Offset    int64
	// Timestamp is in milliseconds since the epoch, and -1 if there is none.
	Timestamp int64
	// Key is nil if the message has none.
	Key       []byte
	Headers   []Header
	Tombstone bool
}

// A Header is one of a message's. Its Value may be nil.
type Header struct {
	Name  string
	Value []byte
}

// A Script is safe for concurrent use.
type Script struct {
	// name is how messages speak of it.
	name    string
	program *goja.Program
	// declares is set if the script ends in a declaration, and so has no last expression to be its result.
	declares bool
	// turns keeps runs from outnumbering the cores, where they would spend their time limit waiting.
	turns chan struct{}
}

// Compile returns a script, or its syntax error with the line and column.
func Compile(name, source string) (*Script, error) {
	var program *goja.Program
	tree, err := goja.Parse("", source, parser.WithDisableSourceMaps)
	if err == nil {
		program, err = goja.CompileAST(tree, false)
	}
	if bad, is := errors.AsType[*goja.CompilerSyntaxError](err); is && bad.File != nil {
		at := bad.File.Position(bad.Offset)
		return nil, fmt.Errorf("line %d, column %d: %s", at.Line, at.Column, bad.Message)
	} else if err != nil {
		return nil, err
	}
	return &Script{name: name, program: program, declares: endsInDeclaration(tree), turns: make(chan struct{}, runtime.GOMAXPROCS(0))}, nil
}

// CompileExpression is Compile for a single expression, which may start with a brace.
func CompileExpression(name, source string) (*Script, error) { return Compile(name, "("+source+"\n)") }

func endsInDeclaration(tree *ast.Program) bool {
	for _, statement := range slices.Backward(tree.Body) {
		switch statement.(type) {
		case *ast.EmptyStatement:
		case *ast.FunctionDeclaration, *ast.LexicalDeclaration, *ast.VariableStatement, *ast.ClassDeclaration:
			return true
		default:
			return false
		}
	}
	return false
}

// Transform runs a script on a payload, which is nil for a tombstone, and returns the JSON of
// its result. That is nil for undefined. Its error is a *indexing.Fault.
func (s *Script) Transform(payload []byte, meta Meta) (result []byte, err error) {
	err = s.run("arg", payload, meta, func(vm *goja.Runtime, value, arg, meta goja.Value) {
		_, isFunction := goja.AssertFunction(value)
		if transform, defined := goja.AssertFunction(vm.Get("transform")); defined && (s.declares || isFunction) {
			value = call(transform, goja.Undefined(), arg, meta)
		}
		result = encode(value, len(payload))
	})
	return result, err
}

// Bytes evaluates an expression over a record. Text gives its UTF-8, bytes
// give themselves, null and undefined give nil, and any other value its JSON.
func (s *Script) Bytes(record []byte, meta Meta) (result []byte, err error) {
	err = s.run("record", record, meta, func(_ *goja.Runtime, value, _, _ goja.Value) {
		if data, isBytes := bytesOf(value); isBytes {
			result = append([]byte{}, data...)
		} else if goja.IsString(value) {
			result = append([]byte{}, value.String()...)
		} else if !goja.IsNull(value) {
			result = encode(value, 0)
		}
	})
	return result, err
}

// run hands the script's last value to finish, which may run more of the script, and so is within its limits.
func (s *Script) run(name string, payload []byte, meta Meta, finish func(vm *goja.Runtime, last, input, meta goja.Value)) (err error) {
	s.turns <- struct{}{} // The limits bound this wait.
	defer func() { <-s.turns }()
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case unfit:
			err = indexing.Faultf("%s gave a result that %s", s.name, cause)
		default:
			err = &indexing.Fault{Cause: s.name + " broke its runtime", Detail: fmt.Sprint(cause)}
		}
	}()

	vm := goja.New()
	vm.SetParserOptions(parser.WithDisableSourceMaps) // They would let eval read files.
	vm.SetMaxCallStackSize(maxCallDepth)
	input, metaObject := decode(vm, payload), meta.object(vm)
	define(vm.GlobalObject(), name, input)
	define(vm.GlobalObject(), "meta", metaObject)
	define(vm.GlobalObject(), "decodeUtf8", native(vm, func(c goja.FunctionCall) goja.Value { return decodeUTF8(vm, c.Argument(0)) }))

	defer watch(vm)()
	last, err := vm.RunProgram(s.program)
	if err == nil {
		err = within(vm, func() { finish(vm, last, input, metaObject) })
	}
	return s.fault(vm, err)
}

func native(vm *goja.Runtime, f func(goja.FunctionCall) goja.Value) goja.Value { return vm.ToValue(f) }

// within runs Go code as a part of the script, and returns what the script throws meanwhile.
func within(vm *goja.Runtime, f func()) error {
	wrapped, _ := goja.AssertFunction(native(vm, func(goja.FunctionCall) goja.Value { f(); return goja.Undefined() }))
	_, err := wrapped(goja.Undefined())
	return err
}

// call passes a throw on, as a call in the script would.
func call(f goja.Callable, this goja.Value, args ...goja.Value) goja.Value {
	value, err := f(this, args...)
	if err != nil {
		panic(err)
	}
	return value
}

// fault keeps what a script has thrown out of the cause, since it may quote the record.
func (s *Script) fault(vm *goja.Runtime, err error) error {
	if stopped, is := errors.AsType[*goja.InterruptedError](err); is {
		return indexing.Faultf("%s %v%s", s.name, stopped.Value(), where(stopped.Stack()))
	}
	if overflow, is := errors.AsType[*goja.StackOverflowError](err); is {
		return indexing.Faultf("%s nested over %d calls%s", s.name, maxCallDepth, where(overflow.Stack()))
	}
	thrown, is := errors.AsType[*goja.Exception](err)
	if !is {
		return err
	}
	fault := &indexing.Fault{Cause: s.name + " threw" + where(thrown.Stack())}
	_ = within(vm, func() { fault.Detail = thrown.Value().String() }) // A value that cannot say what it is leaves the detail empty.
	return fault
}

func where(stack []goja.StackFrame) string {
	for _, frame := range stack {
		if line := frame.Position().Line; line > 0 {
			return fmt.Sprintf(" at line %d", line)
		}
	}
	return ""
}

func decodeUTF8(vm *goja.Runtime, value goja.Value) goja.Value {
	data, isBytes := bytesOf(value)
	if !isBytes {
		panic(vm.NewTypeError("decodeUtf8 needs bytes, and got %s", value))
	}
	if !utf8.Valid(data) {
		panic(vm.NewTypeError("decodeUtf8 got bytes that are not UTF-8"))
	}
	return vm.ToValue(string(data))
}

func (m Meta) object(vm *goja.Runtime) goja.Value {
	op := "index"
	if m.Tombstone {
		op = "delete"
	}
	headers := vm.NewObject()
	for _, h := range m.Headers {
		define(headers, h.Name, newBytes(vm, h.Value))
	}
	kafka := vm.NewObject()
	define(kafka, "key", newBytes(vm, m.Key))
	define(kafka, "op", vm.ToValue(op))
	define(kafka, "topic", vm.ToValue(m.Topic))
	define(kafka, "partition", vm.ToValue(m.Partition))
	define(kafka, "offset", vm.ToValue(m.Offset))
	define(kafka, "timestamp", vm.ToValue(m.Timestamp))
	define(kafka, "headers", headers)
	meta := vm.NewObject()
	define(meta, "kafka", kafka)
	return meta
}
