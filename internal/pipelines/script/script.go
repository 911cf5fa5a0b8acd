// Package script runs a pipeline's JavaScript.
//
// A script is compiled once, and nothing of one run reaches the next: its declarations
// are those of a block, its global object is its own, and the built-ins are frozen. A new
// runtime for each record would do the same at three times the cost.
//
// A runtime has the language and nothing of the host: no files, network or timers.
package script

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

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
	// realms holds one for each core, and nil for one that is yet to be made. More
	// runs than that would spend their time limit waiting for a core.
	realms chan *realm
}

// callTransform ends a script that has no last expression to be its result.
const callTransform = `typeof transform === "function" ? transform(arg, meta) : undefined`

// Compile returns a script, or its syntax error with the line and column.
func Compile(name, source string) (*Script, error) {
	// Alone first, so that no stray brace can end the block, and columns are the user's.
	tree, _, err := compile(source, false)
	if err != nil {
		return nil, err
	}
	if onlyDefines(tree) {
		source += "\n;" + callTransform
	}
	s := &Script{name: name, realms: make(chan *realm, runtime.GOMAXPROCS(0))}
	for range cap(s.realms) {
		s.realms <- nil
	}
	_, s.program, err = compile("{"+source+"\n}", isStrict(tree))
	return s, err
}

// CompileExpression is Compile for a single expression, which may start with a brace.
func CompileExpression(name, source string) (*Script, error) { return Compile(name, "("+source+"\n)") }

func compile(source string, strict bool) (tree *ast.Program, program *goja.Program, err error) {
	if tree, err = goja.Parse("", source, parser.WithDisableSourceMaps); err == nil {
		program, err = goja.CompileAST(tree, strict)
	}
	if bad, is := errors.AsType[*goja.CompilerSyntaxError](err); is && bad.File != nil {
		at := bad.File.Position(bad.Offset)
		err = fmt.Errorf("line %d, column %d: %s", at.Line, at.Column, bad.Message)
	}
	return tree, program, err
}

// onlyDefines reports whether a script ends in a declaration, or in an assignment to transform.
func onlyDefines(tree *ast.Program) bool {
	for _, statement := range slices.Backward(tree.Body) {
		switch statement := statement.(type) {
		case *ast.EmptyStatement:
		case *ast.FunctionDeclaration, *ast.LexicalDeclaration, *ast.VariableStatement, *ast.ClassDeclaration:
			return true
		case *ast.ExpressionStatement:
			assignment, assigns := statement.Expression.(*ast.AssignExpression)
			if !assigns {
				return false
			}
			target, named := assignment.Left.(*ast.Identifier)
			return named && target.Name == "transform"
		default:
			return false
		}
	}
	return false
}

// isStrict finds the directive, which means nothing inside a block.
func isStrict(tree *ast.Program) bool {
	for _, statement := range tree.Body[:min(1, len(tree.Body))] {
		if first, is := statement.(*ast.ExpressionStatement); is {
			text, is := first.Expression.(*ast.StringLiteral)
			return is && text.Value == "use strict"
		}
	}
	return false
}

// Transform runs a script on a payload, which is nil for a tombstone, and returns the JSON of
// its result. That is nil for undefined. Its error is a *indexing.Fault.
func (s *Script) Transform(payload []byte, meta Meta) (result []byte, err error) {
	err = s.run("arg", payload, meta, func(value goja.Value) { result = encode(value, len(payload)) })
	return result, err
}

// Bytes evaluates an expression over a record. Text gives its UTF-8, bytes
// give themselves, null and undefined give nil, and any other value its JSON.
func (s *Script) Bytes(record []byte, meta Meta) (result []byte, err error) {
	err = s.run("record", record, meta, func(value goja.Value) {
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
func (s *Script) run(name string, payload []byte, meta Meta, finish func(last goja.Value)) (err error) {
	r := <-s.realms // The limits bound this wait.
	if r == nil {
		r = newRealm()
	}
	stop := func() (interrupted bool) { return false }
	defer func() {
		cause := recover()
		// A realm that was stopped in mid-step is not trusted again.
		if stop() || cause != nil {
			r = nil
		} else {
			r.SetGlobalObject(r.builtIns)
		}
		s.realms <- r
		if complaint, is := cause.(unfit); is {
			err = indexing.Faultf("%s gave a result that %s", s.name, complaint)
		} else if cause != nil {
			err = &indexing.Fault{Cause: s.name + " broke its runtime", Detail: fmt.Sprint(cause)}
		}
	}()

	r.enter(name, payload, meta)
	stop = watch(r.Runtime)
	last, err := r.RunProgram(s.program)
	if err == nil {
		err = r.within(func() { finish(last) })
	}
	return s.fault(r, err)
}

// fault keeps what a script has thrown out of the cause, since it may quote the record.
func (s *Script) fault(r *realm, err error) error {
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
	// A value that cannot say what it is leaves the detail empty.
	if stopped, is := errors.AsType[*goja.InterruptedError](r.within(func() { fault.Detail = thrown.Value().String() })); is {
		return s.fault(r, stopped)
	}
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
