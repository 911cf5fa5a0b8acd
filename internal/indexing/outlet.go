package indexing

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/semaphore"

	"indexer/internal/outage"
)

// An Outlet is where a pipeline's records go. No repository stands behind them, so
// what loses to a higher stamp is superseded, and nobody is asked.
type Outlet struct {
	// Pipeline stands where a repository has its code.
	Pipeline  string
	Index     Index
	Operation Operation
	// SkipMisfits makes a document that does not fit the mapping Noted, and not Failed.
	SkipMisfits bool
	// Appender, if set, takes the changes in the engine's place.
	Appender Writer
	// Noun is what Index names: an index, or such a thing as a topic.
	Noun string

	// merging keeps this replica's partitions from reading a document that another of them is about to write.
	merging *semaphore.Weighted
}

// An Operation says what a record does to the document that has its id.
type Operation uint8

const (
	// Replace puts the record in the document's place.
	Replace Operation = iota
	// Create leaves the document as it is.
	Create
	// Merge lays the record's fields over the document's.
	Merge
)

// NewOutlet completes an outlet's description.
func NewOutlet(o Outlet) *Outlet {
	o.Index.MayRoll, o.merging = o.Operation == Create, semaphore.NewWeighted(1)
	return &o
}

// String returns the name under which the outlet's outages are listed.
func (o *Outlet) String() string { return o.Noun + " " + o.Index.Name }

func (x *Indexer) outletPass(o *Outlet, via Via, visibility Visibility) *pass {
	return x.writingPass(o.Pipeline, o.Index, via, outage.Patience{}, visibility)
}

// writerOf returns what the outlet's own changes go to.
func (p *pass) writerOf(o *Outlet) writer {
	w := p.engine.writer
	if o.Appender != nil {
		w.out, w.noun = o.Appender, o.Noun
	}
	return w
}

// PrepareOutlet is Prepare for a pipeline. It shows what is missing before a record has to wait for it.
func (x *Indexer) PrepareOutlet(ctx context.Context, o *Outlet) {
	p := x.outletPass(o, Via{}, Eventually)
	w := p.writerOf(o)
	if w.wait(ctx, o.Index.Name, func() error { return w.prepare(ctx, o.Index) }) == nil {
		p.log.Info(o.Noun+" ready", o.Noun, o.Index.Name)
	}
}

// Pour is Apply for a pipeline. Each update is an Event with one document, or a Hint.
// What comes by a job is searchable when it returns.
func (x *Indexer) Pour(ctx context.Context, o *Outlet, via Via, updates []Update) ([]Result, error) {
	p := x.outletPass(o, via, via.Route == ViaJob)
	results, items := itemsOf(updates)
	if err := p.pour(ctx, o, items); err != nil {
		return nil, err
	}
	for i := 0; i < len(results) && o.SkipMisfits; i++ {
		if fault, is := errors.AsType[*Fault](results[i].Err); is && fault.Misfit {
			results[i].Status = Noted
		}
	}
	p.account(ctx, updates, results)
	return results, nil
}

// Foresee is the dry run of Pour. It cannot know what the outlet would reject.
func (x *Indexer) Foresee(ctx context.Context, o *Outlet, updates []Update) (_ []Result, err error) {
	results, items := itemsOf(updates)
	var stored map[string]Stamp
	if o.Appender == nil {
		stored, err = x.outletPass(o, Via{Route: ViaJob}, AtOnce).stored(ctx, items)
	}
	for _, it := range usable(items) {
		if stored[it.ID] > it.Stamp {
			it.result.supersede()
		} else if it.State.Removed() {
			it.result.Status = Removed
		}
	}
	return results, err
}

// itemsOf returns a result for each update, and an item for each that is no Hint.
func itemsOf(updates []Update) ([]Result, []item) {
	results, items := make([]Result, len(updates)), make([]item, 0, len(updates))
	for i, u := range updates {
		if u.Kind == Hint {
			results[i].Status = Noted
		} else {
			items = append(items, item{Update: u, result: &results[i]})
		}
	}
	return results, items
}

func (p *pass) pour(ctx context.Context, o *Outlet, items []item) error {
	switch {
	case len(items) == 0:
		return nil
	case o.Appender != nil:
		return p.appendTo(ctx, p.writerOf(o), items)
	case o.Operation == Replace:
		return p.write(ctx, items)
	case o.Operation == Merge:
		if err := o.merging.Acquire(ctx, 1); err != nil {
			return err
		}
		defer o.merging.Release(1)
		return p.amend(ctx, Merge, items)
	}
	rolls, err := await(ctx, p.engine, p.index.Name, func() (bool, error) {
		if err := p.engine.prepare(ctx, p.index); err != nil {
			return false, err
		}
		return p.engine.sink.Rolls(ctx, p.index.Name)
	})
	if err != nil {
		return err
	} else if !rolls {
		return p.amend(ctx, Create, items)
	}
	return p.appendTo(ctx, p.engine.writer, slices.DeleteFunc(items, func(it item) bool {
		if it.State.Removed() {
			it.result.fail(Faultf("index %s is a data stream or an alias of several indices, where nothing can be deleted by its id", p.index.Name))
		}
		return it.State.Removed()
	}))
}

// appendTo hands the items over in their order. No stamp and no ledger has a say.
func (p *pass) appendTo(ctx context.Context, w writer, items []item) error {
	items = usable(items)
	changes := make([]Change, len(items))
	for i, it := range items {
		changes[i] = Change{ID: it.Documents[0].ID, Body: it.Documents[0].Body, Add: true}
	}
	outcomes, err := w.apply(ctx, p.index, changes, p.visibility)
	for i, outcome := range outcomes {
		switch result := items[i].result; {
		case outcome.Verdict == Rejected:
			result.fail(fmt.Errorf("%s %s rejected the record: %w", w.noun, p.index.Name, outcome.Err))
		case outcome.Verdict == Outranked:
			result.supersede()
		case result.Status == Absent:
			result.Status = Removed
		}
	}
	return err
}
