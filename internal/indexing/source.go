package indexing

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"indexer/internal/rawjson"
)

// A Repository is a source of records and the index that mirrors it.
type Repository struct {
	Code string
	// V4Code is the code under which Maestro v4's routes and requests reach it. It is empty unless it is a Song.
	V4Code string
	Source Source
	Index  Index
	// Exclusion is nil if no rule applies to it.
	Exclusion *Exclusion
	// RetryFor is how long a failing Source is retried when no caller is waiting.
	RetryFor time.Duration
	// Prune makes a reindex remove the documents that no repository knows, unless its order says otherwise.
	Prune bool
	// ReconcileEvery is the period of its scheduled reindexes, or 0.
	ReconcileEvery time.Duration
}

// Repositories finds a repository by its code.
type Repositories map[string]*Repository

// Find returns a repository, or a *Fault that lists the codes.
func (all Repositories) Find(code string) (*Repository, error) {
	if all[code] == nil {
		return nil, Faultf("unknown repository code %q; the codes are %s", code, strings.Join(slices.Sorted(maps.Keys(all)), ", "))
	}
	return all[code], nil
}

// Named returns the repositories whose index has one of some names, ordered by code.
func (all Repositories) Named(indices []string) []*Repository {
	return all.where(func(r *Repository) bool { return slices.Contains(indices, r.Index.Name) })
}

// Addressed returns the repositories that a request for a code is meant for, ordered by code.
// In Maestro v4 one repository fed both a file and an analysis index, which here takes two.
func (all Repositories) Addressed(code string) []*Repository {
	return all.where(func(r *Repository) bool { return r.Code == code || r.V4Code == code && code != "" })
}

func (all Repositories) where(test func(*Repository) bool) (found []*Repository) {
	for _, code := range slices.Sorted(maps.Keys(all)) {
		if test(all[code]) {
			found = append(found, all[code])
		}
	}
	return found
}

// A Source reads a repository and its events, and gives their documents their
// shape. It applies the repository's filters by setting each record's State.
// A call makes one attempt, and is safe beside any other.
type Source interface {
	Shape
	// Ping reports whether the repository can be read now.
	Ping(ctx context.Context) error
	// Decode turns an event, a valid JSON object, into unstamped updates.
	// Its error is a *Fault, or ErrMisaddressed.
	Decode(event gjson.Result) ([]Update, error)
	// Fetch returns a record's present state, or ErrUnknownRecord.
	Fetch(ctx context.Context, organization, id string) (Record, error)
	// WasDeleted reports whether the repository's history shows a deletion of the record.
	WasDeleted(ctx context.Context, organization, id string) (bool, error)
	// Organizations returns the values for which Page covers the whole repository.
	Organizations(ctx context.Context) ([]string, error)
	// Page returns an organization's records in any state. Pages count from 0.
	Page(ctx context.Context, organization string, number int) (Page, error)
}

// A Shape is what a Source knows about stored documents.
type Shape interface {
	// Layout says how documents are tied to their records.
	Layout() Layout
	// IdentityFields returns the dotted paths that Identify reads.
	IdentityFields() []string
	// Identify returns what a document says of its record, under whichever id it
	// is stored. For a document of another shape that is nothing.
	Identify(doc Document) Identity
	// Same reports whether a stored body says what a fetched one does, by whichever route it came.
	Same(stored, fetched []byte) bool
}

// An Identity names a record.
type Identity struct{ Record, Organization string }

// A Page is a part of a listing. It may be short or empty before the last.
type Page struct {
	// Records makes each record's documents only when it is reached. It is nil for an empty page.
	Records iter.Seq[Record]
	// Pages is the length of the whole listing. A source that knows it sets it
	// even when the page fails, so that the others are still read.
	Pages int
	// Total is the number of records in the whole listing, or 0 if that is not known.
	Total int
}

// A Layout says how documents are tied to their records. The zero value means
// one document per record, under the record's id.
type Layout struct {
	// OrganizationField is the dotted path at which a document holds its organization.
	OrganizationField string
	// Nests is set if documents hold other records of their organization too, without their ids.
	Nests bool
	// RecordField is set if a record has many documents: it is where each holds the record's id.
	RecordField string
	// MarkerField holds the document's own id, and only these documents have it. It tells them from
	// other documents about the same record in a shared index.
	MarkerField string
}

// Splits reports whether a record has documents under ids other than its own.
func (l Layout) Splits() bool { return l.RecordField != "" }

// RecordOf returns the id of the record that a document belongs to, if it is one of this layout's.
func (l Layout) RecordOf(doc Document) (id string, ok bool) {
	if !l.Splits() {
		return doc.ID, true
	}
	return rawjson.Text(gjson.GetBytes(doc.Body, l.RecordField)), gjson.GetBytes(doc.Body, l.MarkerField).Exists()
}
