package indexing

import (
	"context"
	"slices"
	"sync"
	"time"

	"indexer/internal/outage"
)

// jobGrace lets a batch that is being written go on to its look at the ledger.
const jobGrace = 3 * time.Second

// Reindex writes what a repository lists, and then asks by id about the documents
// that it did not write. It removes a document only on the repository's word,
// or to prune. All of it is written at one stamp, so events from after that moment
// win, and a second run does no harm.
//
// What cannot be read or written goes into the tally, and does not stop the
// rest. The error is that of the context or of the engine.
func (x *Indexer) Reindex(ctx context.Context, repo *Repository, run Run) error {
	s, err := x.survey(ctx, repo, run)
	if err != nil {
		return err
	}
	if err := s.writeAll(ctx, run); err != nil {
		return err
	}
	prunes := s.inquiry.pruning(ctx, run)
	written := func(doc Stored) bool { return doc.Stamp >= run.Stamp }
	return s.leftovers(ctx, written, func(findings []finding) error {
		if err := s.mend(ctx, run, findings); err != nil {
			return err
		}
		var pruned []Stored
		for _, doc := range unknownOf(findings) {
			if s.coverageOf(s.identify(doc).Organization) == readWhole && prunes() {
				pruned = append(pruned, doc)
			} else {
				run.Tally.keep(doc)
			}
		}
		return s.prune(ctx, run, pruned)
	})
}

// Refresh is a Reindex that only writes what is listed. It does not read the
// index, so its cost does not grow with that.
func (x *Indexer) Refresh(ctx context.Context, repo *Repository, run Run) error {
	return x.jobPass(repo).listing(run.Organization, run.Tally).writeAll(ctx, run)
}

func (l *listing) writeAll(ctx context.Context, run Run) error {
	run.Tally.Step("reading the repository")
	err := l.run(ctx, func(ctx context.Context, records []Record) error {
		results, err := l.writeAt(ctx, run.Stamp, records)
		for i, result := range results {
			if run.Tally.Count(records[i].ID, result); result.Status == Failed {
				l.failed.add(records[i].ID)
			}
		}
		return err
	})
	if err != nil || !run.Repeated {
		return err
	}
	// An attempt that died between a write and its look at the ledger may have revived a
	// record. Unlike a message, which is delivered again, a deleted record is not listed again.
	return l.engine.scan(ctx, l.index.Name, Selection{Fields: l.repo.Source.IdentityFields()}, func(page []Stored) error {
		return l.takeBackStored(ctx, slices.DeleteFunc(page, func(doc Stored) bool { return doc.Stamp != run.Stamp }))
	})
}

// writeAt writes states that were read after the moment of a stamp.
func (p *pass) writeAt(ctx context.Context, stamp Stamp, records []Record) ([]Result, error) {
	updates := make([]Update, len(records))
	for i, record := range records {
		updates[i] = Update{Record: record, Kind: Listing, Stamp: record.State.breakTie(stamp)}
	}
	return p.applyInJob(ctx, updates)
}

func (p *pass) applyInJob(ctx context.Context, updates []Update) ([]Result, error) {
	ctx, release := outage.WithGrace(ctx, jobGrace)
	defer release()
	return p.apply(ctx, updates)
}

// takeBackStored deletes those of some documents that the ledger outranks.
func (p *pass) takeBackStored(ctx context.Context, docs []Stored) error {
	var items []item
	for _, doc := range docs {
		if id, ok := p.layout.RecordOf(doc.Document); ok {
			items = append(items, item{Update: Update{Record: Record{ID: id, Documents: []Document{doc.Document}}, Stamp: doc.Stamp}, result: &Result{}})
		}
	}
	var cleanup plan
	if err := p.takeBack(ctx, items, &cleanup); err != nil {
		return err
	}
	return p.send(ctx, cleanup, AtOnce)
}

// mend writes the records of the findings that are this pass's, and then deletes
// their strays. A copy stays if its record cannot be written in its place.
func (p *pass) mend(ctx context.Context, run Run, findings []finding) error {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return f.owner != p })
	records := make([]Record, len(findings))
	for i, f := range findings {
		records[i] = f.record
	}
	results, err := p.writeAt(ctx, run.Stamp, records)
	if err != nil {
		return err
	}
	var strays []Stored
	for i, f := range findings {
		own := f.strays()
		results[i].Swept = 0 // They are among the strays.
		if len(own) < len(f.docs) || results[i].Status == Failed {
			run.Tally.Count(f.record.ID, results[i])
		}
		if results[i].Status != Failed {
			strays = append(strays, own...)
		}
	}
	return p.discard(ctx, run, strays)
}

// discard deletes documents, unless they have been written since the job's stamp.
func (p *pass) discard(ctx context.Context, run Run, docs []Stored) error {
	changes := make([]Change, len(docs))
	for i, doc := range docs {
		changes[i] = Change{ID: doc.ID, Stamp: Deleted.breakTie(run.Stamp)}
	}
	outcomes, err := p.engine.apply(ctx, p.index, changes, AtOnce)
	run.Tally.change(func(r *Report) {
		for _, outcome := range outcomes {
			// A Missing one went with the write of its record.
			if outcome.Verdict == Applied || outcome.Verdict == Missing {
				r.Counts.Removed++
			}
		}
	})
	return err
}

// prune enters a removal in the ledger only for a document under its record's
// own id. Any other may name a record that exists, in another organization.
func (p *pass) prune(ctx context.Context, run Run, unknown []Stored) error {
	var gone []Record
	for _, doc := range unknown {
		if !p.layout.Splits() && p.repo.Source.Identify(doc.Document).Record == doc.ID {
			gone = append(gone, Record{ID: doc.ID, State: Deleted})
		}
	}
	if _, err := p.writeAt(ctx, run.Stamp, gone); err != nil {
		return err
	}
	return p.discard(ctx, run, unknown)
}

// pruning returns a function that says whether to prune. Its first call decides, and counts a refusal as a failure.
func (q inquiry) pruning(ctx context.Context, run Run) func() bool {
	return sync.OnceValue(func() bool {
		if !run.Prune {
			return false
		}
		err := q.mayPrune(ctx)
		if err != nil {
			run.Tally.Fail("", err)
		}
		return err == nil
	})
}

func unknownOf(findings []finding) (unknown []Stored) {
	for _, f := range findings {
		if f.owner == nil && f.err == nil {
			unknown = append(unknown, f.docs...)
		}
	}
	return unknown
}
