package indexing

import "context"

// A Writer takes changes. A call makes one attempt, and is safe beside any other.
// One that is no Sink only appends: it keeps their order, and heeds no stamp.
type Writer interface {
	// Prepare creates the index if it is missing, and fails if changes could
	// not reach every document in it. What exists is left as it is.
	Prepare(ctx context.Context, index Index) error
	// Apply returns one outcome for each change, and makes those of one document
	// in order. A change loses only to a higher stamp. The stamp of a deletion
	// may be forgotten after a while.
	Apply(ctx context.Context, index string, changes []Change, visibility Visibility) []Outcome
}

// A Sink stores stamped documents.
type Sink interface {
	Writer
	// Stamps returns the stamps of those of the documents that exist. It sees
	// at least the changes that were applied with this visibility.
	Stamps(ctx context.Context, index string, ids []string, visibility Visibility) (map[string]Stamp, error)
	// Find returns the searchable documents of some records, under any mapping.
	Find(ctx context.Context, index string, query Query) ([]Found, error)
	// Get returns those of the documents that exist, whether or not they are searchable yet.
	Get(ctx context.Context, index string, ids []string) ([]Stored, error)
	// Scan visits documents a page at a time, and stops at visit's error. It first
	// makes them searchable, if the login may. A visit must not take a minute.
	Scan(ctx context.Context, index string, selection Selection, visit func([]Stored) error) error
	// Names returns every name that leads to the same documents as this one.
	Names(ctx context.Context, index string) ([]string, error)
	// Rolls reports whether a name is a data stream or an alias of several indices, which take only changes that Add.
	Rolls(ctx context.Context, index string) (bool, error)
	// FindsQuickly reports whether Find can search, or has to read every document.
	FindsQuickly(ctx context.Context, index string, layout Layout) (bool, error)
}

// An Index is a concrete index, or an alias of one.
type Index struct {
	Name string
	// Definition holds the settings and mappings that a missing index is created with.
	Definition []byte
	// Alias is another name that it is created with, unless that is empty.
	Alias string
	// MustExist makes a missing index a Fault.
	MustExist bool
	// MayRoll accepts a name that Rolls, and creates a data stream where a template calls for one.
	MayRoll bool
}

// Visibility says when searches see a change.
type Visibility bool

const (
	// Eventually leaves it to the index's refresh interval.
	Eventually Visibility = false
	// AtOnce makes the change searchable before Apply returns.
	AtOnce Visibility = true
)

// A Change puts a document, or deletes it if Body is nil.
type Change struct {
	ID    string
	Body  []byte
	Stamp Stamp
	// Add makes a put lose to any document with its id. Its stamp is not stored.
	Add bool
}

// An Outcome is a sink's answer to one Change.
type Outcome struct {
	Verdict Verdict
	// Err explains Deferred, and as a *Fault Rejected.
	Err error
}

// Verdict is what a sink did with a change.
type Verdict uint8

const (
	// Deferred changes may or may not have been made, and must be sent again.
	Deferred Verdict = iota
	// Applied changes are stored.
	Applied
	// Missing is a deletion that found no document.
	Missing
	// Outranked changes lost to a higher stamp.
	Outranked
	// Rejected changes will never be accepted.
	Rejected
)

// A Query selects the documents of some records.
type Query struct {
	Layout  Layout
	Records []string
	// Except lists document ids to leave out, so that the usual answer is empty.
	Except []string
}

// Found is a stored document, and the record that it belongs to.
type Found struct {
	ID     string
	Record string
	Stamp  Stamp
}

// Stored is a document as an index holds it.
type Stored struct {
	Document
	Stamp Stamp
}

func idsOf(docs []Stored) []string {
	ids := make([]string, len(docs))
	for i, doc := range docs {
		ids[i] = doc.ID
	}
	return ids
}

func byID(docs []Stored) map[string]Stored {
	found := make(map[string]Stored, len(docs))
	for _, doc := range docs {
		found[doc.ID] = doc
	}
	return found
}

// A Selection says what a scan needs. A sink may give it more.
type Selection struct {
	// Fields are the dotted paths that each body is cut down to.
	Fields []string
	// Since leaves out the documents that were last written before a Catalog gave this mark.
	Since Mark
	// Where leaves out the documents that have another value in a field, unless it is empty.
	Where Term
}

// A Term is a dotted path and a value.
type Term struct{ Field, Value string }
