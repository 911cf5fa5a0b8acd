package indexing

import (
	"context"
	"slices"
)

// An Exclusion is the rules by which a Source withdraws records, as they apply to stored documents.
type Exclusion struct {
	// Digest differs for other rules.
	Digest string
	// Covers reports whether a document holds an id that is excluded. It reads the dotted paths in Fields.
	Covers func(doc Document) bool
	Fields []string
}

// Exclude removes the records that were indexed before a rule excluded them.
// The rule is the evidence, so the repository is not asked, and need not be up.
func (x *Indexer) Exclude(ctx context.Context, repo *Repository, run Run) error {
	p := x.jobPass(repo)
	run.Tally.Step("reading the index")
	selection := Selection{Fields: slices.Concat(repo.Exclusion.Fields, repo.Source.IdentityFields())}
	return p.engine.scan(ctx, p.index.Name, selection, func(page []Stored) error {
		run.Tally.Expect(len(page))
		defer run.Tally.Advance(len(page))
		return p.exclude(ctx, run, slices.DeleteFunc(page, func(doc Stored) bool { return !repo.Exclusion.Covers(doc.Document) }))
	})
}

// exclude removes the whole record of each document that is of the repository's own shape.
func (p *pass) exclude(ctx context.Context, run Run, docs []Stored) error {
	var records []Record
	var copies []Stored
	seen := map[string]bool{}
	for _, doc := range docs {
		id := p.repo.Source.Identify(doc.Document).Record
		if id == "" {
			continue
		}
		// A clock that is ahead must not shelter a document.
		run.Stamp = max(run.Stamp, doc.Stamp)
		if owner, ok := p.layout.RecordOf(doc.Document); !ok || owner != id {
			copies = append(copies, doc)
		} else if !seen[id] {
			records, seen[id] = append(records, Record{ID: id, State: Withdrawn}), true
		}
	}
	results, err := p.writeAt(ctx, run.Stamp, records)
	if err != nil {
		return err
	}
	for i, result := range results {
		run.Tally.Count(records[i].ID, result)
	}
	return p.discard(ctx, run, copies)
}
