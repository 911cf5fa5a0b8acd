package indexing

import (
	"context"
	"fmt"
	"slices"
)

// write is the one step in which updates become changes of documents.
//
// Its order is what makes racing writers safe. A removal enters the ledger and
// then deletes; a put writes and then reads the ledger. So either the put sees
// the entry and takes itself back, or the deletion comes after it and wins.
// A state of a split record is both: it puts, enters, and then sweeps.
func (p *pass) write(ctx context.Context, items []item) error {
	items = usable(items)
	if err := p.enterRemovals(ctx, items); err != nil {
		return err
	}
	if err := p.send(ctx, p.direct(items), p.visibilityFor(items)); err != nil {
		return err
	}
	var cleanup plan
	if err := p.takeBack(ctx, items, &cleanup); err != nil {
		return err
	}
	if err := p.sweep(ctx, items, &cleanup); err != nil {
		return err
	}
	return p.send(ctx, cleanup, AtOnce)
}

// usable gives each item the result that it has unless the engine objects, and
// returns those that have something to write. It reuses the slice.
func usable(items []item) []item {
	return slices.DeleteFunc(items, func(it item) bool {
		*it.result = Result{Status: Indexed, State: it.State}
		if it.State.Removed() {
			it.result.Status = Absent
		}
		if it.Fault != nil {
			it.result.fail(it.Fault)
		}
		return it.State == Unusable
	})
}

// visibilityFor hurries removals, since a withdrawn record must not stay
// searchable for a refresh interval, and all writes of split records, which the
// next sweep can only find by searching.
func (p *pass) visibilityFor(items []item) Visibility {
	if p.layout.Splits() || slices.ContainsFunc(items, func(it item) bool { return it.State.Removed() }) {
		return AtOnce
	}
	return p.visibility
}

func (p *pass) enterRemovals(ctx context.Context, items []item) error {
	removals, entries := p.entries(items, State.Removed)
	outranked, err := p.ledger.enter(ctx, p.engine, entries)
	if p.layout.Splits() {
		// Only here can the higher stamp be that of a live state.
		for _, i := range outranked {
			removals[i].result.supersede()
		}
	}
	return err
}

// entries returns the items in some states, and the ledger entry of each.
func (p *pass) entries(items []item, wanted func(State) bool) (chosen []*item, entries []entry) {
	for i := range items {
		if it := &items[i]; wanted(it.State) {
			if chosen == nil {
				chosen, entries = make([]*item, 0, len(items)-i), make([]entry, 0, len(items)-i)
			}
			e := p.entry(it.ID, it.Stamp)
			e.Incomplete = it.State == Live && it.result.Status == Failed
			chosen, entries = append(chosen, it), append(entries, e)
		}
	}
	return chosen, entries
}

func (p *pass) entry(id string, stamp Stamp) entry {
	return entry{Index: p.home, Split: p.layout.Splits(), Record: id, Stamp: stamp}
}

// direct plans the changes that need no look at the index.
func (p *pass) direct(items []item) plan {
	direct := plan{changes: make([]Change, 0, len(items)), owners: make([]*item, 0, len(items))}
	for i := range items {
		it := &items[i]
		switch {
		case it.State == Live:
			for _, doc := range it.Documents {
				direct.add(it, doc.ID, doc.Body)
			}
		case p.layout.Splits():
			direct.deleteDocuments(it)
		default:
			direct.add(it, it.ID, nil)
		}
	}
	return direct
}

// takeBack plans the deletion of the puts that the ledger outranks.
//
// A split record's state enters the ledger in the same step, so that an older,
// larger one leaves no extra documents. It may not enter before its puts: should
// they fail, the entry would take back older states and leave nothing in their place.
func (p *pass) takeBack(ctx context.Context, items []item, cleanup *plan) error {
	live, entries := p.entries(items, func(s State) bool { return s == Live })
	consult := p.ledger.check
	if p.layout.Splits() && !p.tentative {
		consult = p.ledger.enter
	}
	outranked, err := consult(ctx, p.engine, entries)
	for _, i := range outranked {
		live[i].result.supersede()
		cleanup.deleteDocuments(live[i])
	}
	return err
}

// sweep plans the deletion of the documents that split records no longer list.
// A superseded state sweeps too, in case the newer one was cut off before it did.
func (p *pass) sweep(ctx context.Context, items []item, cleanup *plan) error {
	if !p.layout.Splits() {
		return nil
	}
	query := Query{Layout: p.layout}
	newest := make(map[string]*item, len(items))
	for i := range slices.Backward(items) {
		it := &items[i]
		if newest[it.ID] != nil {
			continue
		}
		newest[it.ID] = it
		query.Records = append(query.Records, it.ID)
		for _, doc := range it.Documents {
			query.Except = append(query.Except, doc.ID)
		}
	}
	found, err := p.engine.find(ctx, p.index.Name, query)
	for _, doc := range found {
		cleanup.add(newest[doc.Record], doc.ID, nil)
	}
	return err
}

// send applies a plan, and folds each outcome into the result of its item.
func (p *pass) send(ctx context.Context, pl plan, visibility Visibility) error {
	outcomes, err := p.engine.apply(ctx, p.index, pl.changes, visibility)
	if err != nil {
		return err
	}
	for i, outcome := range outcomes {
		change, it := pl.changes[i], pl.owners[i]
		switch {
		case outcome.Verdict == Rejected:
			it.result.fail(rejection(p.index, change, outcome))
		case outcome.Verdict == Outranked && (change.Body != nil || it.State.Removed()):
			it.result.supersede()
		case outcome.Verdict == Applied && it.result.Status == Absent:
			it.result.Status = Removed
		case outcome.Verdict == Applied && it.result.Status == Indexed && change.Body == nil:
			it.result.Swept++
		}
	}
	return nil
}

func rejection(index Index, change Change, outcome Outcome) error {
	return fmt.Errorf("index %s rejected document %q: %w", index.Name, change.ID, outcome.Err)
}

// A plan is a list of changes, each with the item that it serves.
type plan struct {
	changes []Change
	owners  []*item
}

// add always uses the item's own stamp, so that no change harms a newer state.
func (pl *plan) add(it *item, id string, body []byte) {
	pl.changes = append(pl.changes, Change{ID: id, Body: body, Stamp: it.Stamp})
	pl.owners = append(pl.owners, it)
}

func (pl *plan) deleteDocuments(it *item) {
	for _, doc := range it.Documents {
		pl.add(it, doc.ID, nil)
	}
}
