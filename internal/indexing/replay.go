package indexing

import (
	"cmp"
	"context"
	"slices"

	"indexer/internal/outage"
)

// Replay applies updates that once failed, each with the stamp that it had then.
// What they carry is old, so it is never written: a record gets the state that
// its repository has now. A dry run asks the repository too, and writes nothing.
func (x *Indexer) Replay(ctx context.Context, repo *Repository, updates []Update, dryRun bool) ([]Result, error) {
	p := x.jobPass(repo)
	results := make([]Result, len(updates))
	items := make([]item, len(updates))
	for i, u := range updates {
		items[i] = item{Update: u, result: &results[i]}
	}
	for part := range slices.Chunk(items, fetchesPerWrite) {
		// The copy takes the fetched documents with it.
		if err := p.replay(ctx, slices.Clone(part), dryRun); err != nil {
			return nil, err
		}
	}
	if !dryRun {
		p.account(ctx, updates, results)
	}
	return results, nil
}

// replay is a settlement with more reasons to hold back, since nobody is asking for this state now.
func (p *pass) replay(ctx context.Context, items []item, dryRun bool) error {
	stored, err := p.stored(ctx, items)
	if err != nil {
		return err
	}
	_, entries := p.entries(items, func(State) bool { return p.layout.Splits() })
	incomplete, err := p.ledger.incomplete(ctx, p.engine, entries)
	if err != nil {
		return err
	}
	// What has been written or removed since stands, unless the repository has withdrawn it.
	overtaken := func(it item) bool { return stored[it.ID] > it.Stamp && !it.Undated && !incomplete[it.ID] }
	items = slices.DeleteFunc(items, func(it item) bool {
		if it.Kind == Hint {
			it.result.Status = Noted
		} else if overtaken(it) && (it.Kind == Removal || it.Kind == Event && it.State == Live) {
			it.result.Status = Superseded
		}
		return it.result.Status != ""
	})
	before := slices.Clone(items)
	if err := p.fetch(ctx, items); err != nil {
		return err
	}
	var answered []item
	for i, it := range items {
		if it.State == Live && overtaken(it) {
			it.result.Status = Superseded
		} else if it.State == Deleted && it.Kind == Event && before[i].State == Live {
			if err := p.confirmDeletion(ctx, it); err != nil {
				return err
			}
		}
		if it.Kind != Removal {
			it.Stamp = max(it.Stamp, it.State.breakTie(stored[it.ID]+1))
		}
		if it.result.Status == "" {
			answered = append(answered, it)
		}
	}
	if dryRun {
		for _, it := range usable(answered) {
			if it.result.Status == Absent {
				it.result.Status = Removed
			}
		}
		return ctx.Err()
	}
	ctx, release := outage.WithGrace(ctx, jobGrace)
	defer release()
	return p.write(ctx, answered)
}

// confirmDeletion gives an item its result, unless the audit shows that its record was deleted.
// Nothing but a 404 has said so, and a job needs more to remove a document.
func (p *pass) confirmDeletion(ctx context.Context, it item) error {
	deleted, failure := p.wasDeleted(ctx, Identity{it.ID, it.Organization})
	if deleted {
		return nil
	}
	docs, err := p.documentsOf(ctx, Query{Layout: p.layout, Records: []string{it.ID}})
	if it.result.Status = Absent; failure != nil || len(docs) > 0 {
		it.result.fail(cmp.Or(failure, Faultf("record %q is gone, but no audit shows its deletion, so its document stays; request it by id, or prune", it.ID)))
	}
	return err
}
