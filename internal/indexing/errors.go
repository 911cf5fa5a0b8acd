package indexing

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

var (
	// ErrUnknownRecord is a repository's answer that it has no such record in
	// that organization. That is no evidence of a deletion.
	ErrUnknownRecord = errors.New("the repository does not know the record")
	// ErrMisaddressed is a source's answer to an event that is meant for another repository.
	ErrMisaddressed = errors.New("the event is for another repository")
	// ErrForbidden is an engine's answer that the login is good, but lacks a privilege.
	ErrForbidden = errors.New("not permitted")
	// ErrUntidy says that a job was cut off before it had put the engine back in order, and has to run again.
	ErrUntidy = errors.New("the job has not tidied up")
	// ErrEngine wraps the last failure of an engine that was given up on.
	ErrEngine = errors.New("the search engine is unavailable")
)

// A Fault is an error in the data, which no retry can mend. Adapters report
// every other error as it is, and it counts as passing.
type Fault struct {
	// Cause is fit for logs and replies: it holds no record contents.
	Cause string
	// Detail may quote the record, so only its dead letter carries it.
	Detail string
	// Misfit marks a document that the mapping or the schema has no place for.
	Misfit bool
}

func (f *Fault) Error() string { return f.Cause }

// Faultf returns a Fault with a formatted cause.
func Faultf(format string, args ...any) error {
	return &Fault{Cause: fmt.Sprintf(format, args...)}
}

// Explain returns an error's text with the Detail of its Fault, so it may quote the record.
func Explain(err error) string {
	if fault, is := errors.AsType[*Fault](err); is && fault.Detail != "" {
		return err.Error() + ": " + fault.Detail
	}
	return err.Error()
}

func isFault(err error) bool {
	_, is := errors.AsType[*Fault](err)
	return is
}

// maxNameBytes is the engines' limit on a document id.
const maxNameBytes = 512

// CheckName says why a value cannot name an organization, a record or a
// document. Such names become path segments, where dots would climb.
func CheckName(name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return errors.New("is missing or blank")
	case name == "." || name == "..":
		return fmt.Errorf("is %q, which is not a name", name)
	case len(name) > maxNameBytes:
		return fmt.Errorf("is longer than %d bytes", maxNameBytes)
	case !utf8.ValidString(name):
		return errors.New("is not valid UTF-8")
	}
	return nil
}
