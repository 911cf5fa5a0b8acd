// Package script runs a pipeline's JavaScript.
//
// A script is compiled once, and nothing of one run reaches the next: its declarations
// are those of a block, its global object is its own, and the built-ins are frozen. A new
// runtime for each record would do the same at a far higher cost.
//
// A runtime has the language and nothing of the host: no files, network or timers.
package script

import (
	"errors"
	"fmt"

	"github.com/dop251/goja"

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

// Transform runs a script on a payload, which is nil for a tombstone, and returns the JSON of
// its result. That is nil for undefined. Its error is a *indexing.Fault.
func (s *Script) Transform(payload []byte, meta Meta) (result []byte, err error) {
	err = s.run("arg", payload, meta, func(value goja.Value) { result = encode(keepIDs(value), len(payload)) })
	return result, err
}

// Bytes evaluates an expression over a record. Text gives its UTF-8, bytes
// give themselves, null and undefined give nil, and any other value its JSON.
func (s *Script) Bytes(record []byte, meta Meta) (result []byte, null bool, err error) {
	err = s.run("record", record, meta, func(value goja.Value) {
		if data, isBytes := bytesOf(value); isBytes {
			result = append([]byte{}, data...)
		} else if goja.IsString(value) {
			result = append([]byte{}, value.String()...)
		} else if null = goja.IsNull(value); !null {
			result = encode(value, 0)
		}
	})
	return result, null, err
}

// run hands the script's last value, or if that is a function what it returns, to finish.
// That may run more of the script, and so is within its limits.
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

	arguments := r.enter(name, payload, meta)
	stop = watch(r.Runtime)
	last, err := r.RunProgram(s.program)
	if call, isFunction := goja.AssertFunction(last); isFunction {
		last, err = call(goja.Undefined(), arguments...)
	}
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
