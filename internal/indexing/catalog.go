package indexing

import (
	"context"
	"encoding/json"
)

// A Catalog manages the indices behind a Sink. A call makes one attempt, and may
// be repeated. Its error is a *Fault if the engine will never agree.
type Catalog interface {
	// Describe returns the index that a name leads to. Its Name is empty if there is none.
	Describe(ctx context.Context, name string) (Description, error)
	// Create makes an index, with whatever a template adds to it. It returns the
	// aliases of the definition, and does not attach them. If neither a definition
	// nor a template has a mapping, the index is like another, but for a template's settings.
	Create(ctx context.Context, index Index, like Description) (Aliases, error)
	// Attach gives a concrete index the Alias of another, with the settings that its Definition has for that.
	Attach(ctx context.Context, concrete string, like Index) error
	// Detach takes aliases off an index.
	Detach(ctx context.Context, index string, aliases Aliases) error
	// Mark returns the present point in an index's history of writes.
	Mark(ctx context.Context, index string) (Mark, error)
	// Block refuses further writes to an index, and waits for those that are under way.
	Block(ctx context.Context, index string) error
	// Unblock allows writes again, if the index is there.
	Unblock(ctx context.Context, index string) error
	// Swap makes its changes in one step, or none of them.
	Swap(ctx context.Context, swap Swap) error
	// Close keeps an index's data, and ends its use.
	Close(ctx context.Context, index string) error
	// Delete deletes an index, if it is there.
	Delete(ctx context.Context, index string) error
}

// A Description is a concrete index as it stands.
type Description struct {
	// Index has the definition that makes an empty index like this one, without aliases.
	Index
	Aliases Aliases
	Blocked bool
	Closed  bool
}

func (d Description) answersTo(name string) bool { return d.Name == name || d.Aliases[name] != nil }

// Aliases holds the settings of aliases, such as their filters, by name.
type Aliases map[string]json.RawMessage

// A Mark is opaque outside its Catalog. Nil is the beginning.
type Mark []int64

// A Swap puts one index in the place of another.
type Swap struct {
	Old, New string
	// Detach are taken off the old index, unless DeleteOld is set.
	Detach    Aliases
	DeleteOld bool
	// Attach are given to the new one.
	Attach Aliases
}
