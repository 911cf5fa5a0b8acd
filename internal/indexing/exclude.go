package indexing

import (
	"context"
	"maps"
	"slices"
)

// An Exclusion is the rules by which a Source withdraws records, as they apply to stored documents.
type Exclusion struct {
	// Covers reports whether a document holds an id that is excluded. It reads the dotted paths in Fields.
	Covers func(doc Document) bool
	Fields []string
}

// aboveCounters is above any version that an engine has counted up for another
// program's writes, and below the stamp of any event.
const aboveCounters Stamp = 1 << 40

// Exclude removes the records that were indexed before a rule excluded them.
// The rule is the evidence, so the repository is not asked, and need not be up.
func (x *Indexer) Exclude(ctx context.Context, repo *Repository, run Run) error {
	if repo.Exclusion == nil {
		return nil // It has taken over the job of a replica that had rules.
	}
	s, err := x.survey(ctx, repo, run)
	if err != nil {
		return err
	}
	selection := Selection{Fields: slices.Clone(repo.Exclusion.Fields)}
	for _, p := range s.inquiry.witnesses {
		selection.Fields = append(selection.Fields, p.repo.Source.IdentityFields()...)
	}
	run.Tally.Step("reading the index")
	return s.engine.scan(ctx, s.index.Name, selection, func(page []Stored) error {
		run.Tally.Expect(len(page))
		defer run.Tally.Advance(len(page))
		return s.exclude(ctx, run, slices.DeleteFunc(page, func(doc Stored) bool { return !repo.Exclusion.Covers(doc.Document) }))
	})
}

// exclude removes the whole record of each of the repository's own documents, and deletes those
// that are nobody's. A removal outranks only what was seen: a later state, which may be waiting
// in a topic, is judged by the rules on its own.
func (s *survey) exclude(ctx context.Context, run Run, docs []Stored) error {
	removals := map[string]Update{}
	var strays []Stored
	for _, doc := range docs {
		switch owner := slices.IndexFunc(s.inquiry.witnesses, func(p *pass) bool { return p.owns(doc.Document) }); {
		case owner < 0:
			strays, run.Stamp = append(strays, doc), max(run.Stamp, doc.Stamp)
		case owner == 0:
			id, _ := s.layout.RecordOf(doc.Document)
			stamp := max(removals[id].Stamp, Withdrawn.breakTie(doc.Stamp), aboveCounters)
			removals[id] = Update{Record: Record{ID: id, State: Withdrawn}, Kind: Listing, Stamp: stamp}
		}
	}
	updates := slices.Collect(maps.Values(removals))
	results, err := s.applyInJob(ctx, updates)
	if err != nil {
		return err
	}
	for i, result := range results {
		run.Tally.Count(updates[i].ID, result)
	}
	return s.discard(ctx, run, strays)
}

// owns reports whether a removal of a document's record would reach the document.
func (p *pass) owns(doc Document) bool {
	id, ok := p.layout.RecordOf(doc)
	return ok && id != "" && id == p.repo.Source.Identify(doc).Record
}
