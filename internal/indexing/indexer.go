package indexing

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"indexer/internal/outage"
)

const (
	// promptRetryFor is how long a repository is retried while a caller waits.
	promptRetryFor = time.Second
	// promptTimeout bounds the whole of ApplyNow.
	promptTimeout = time.Minute
)

// Options configure an Indexer.
type Options struct {
	Sink Sink
	// Catalog is nil for a sink that cannot be rebuilt.
	Catalog Catalog
	// Repositories are all that are configured. Jobs ask those that share an index.
	Repositories Repositories
	// KeepOldIndexFor is how long the index that a rebuild has replaced stays, closed.
	KeepOldIndexFor time.Duration
	// LedgerIndex names the index that remembers removals.
	LedgerIndex string
	// Prompt is how the engine is retried while a caller waits. All other work
	// waits for it without limit.
	Prompt  outage.Patience
	Outages *outage.Board
	Meter   Meter
	Log     *slog.Logger
}

// An Indexer applies updates. It keeps no state about records, so any number
// of calls and replicas may work on the same ones at once.
type Indexer struct {
	o      Options
	ledger *ledger
}

// New returns an Indexer. It does not touch the engine.
func New(o Options) *Indexer {
	return &Indexer{o: o, ledger: newLedger(o.LedgerIndex, o.Log)}
}

// A pass is one call's work on one repository or pipeline.
type pass struct {
	// owner is the repository's code, or the pipeline's name. A pipeline has no repo and no source.
	owner string
	repo  *Repository
	via   Via
	// index is the owner's, except in a rebuild. The ledger always knows it as home, which is the owner's name for it.
	index Index
	home  string
	// tentative is set in a rebuild, whose live states must not enter the ledger: they would outrank those of the index in use.
	tentative bool
	layout    Layout
	engine    engine
	source    *source
	ledger    *ledger
	log       *slog.Logger
	// visibility is the least that the pass gives its writes.
	visibility Visibility
}

func (x *Indexer) newPass(repo *Repository, via Via, patience outage.Patience, retryFor time.Duration, visibility Visibility) *pass {
	p := x.writingPass(repo.Code, repo.Index, via, patience, visibility)
	p.repo, p.layout = repo, repo.Source.Layout()
	p.source = &source{name: "repository " + repo.Code, outages: x.o.Outages, retryFor: retryFor}
	return p
}

// writingPass returns a pass that can write, and has nobody to ask.
func (x *Indexer) writingPass(owner string, index Index, via Via, patience outage.Patience, visibility Visibility) *pass {
	return &pass{
		owner: owner, via: via, index: index, home: index.Name, visibility: visibility,
		engine: x.engine(patience), ledger: x.ledger, log: x.o.Log.With("repository", owner),
	}
}

func (x *Indexer) engine(patience outage.Patience) engine {
	return engine{writer{out: x.o.Sink, noun: "index", outages: x.o.Outages, meter: x.o.Meter, patience: patience}, x.o.Sink}
}

// jobPass returns a pass that waits out the engine, and whose writes are searchable when it ends.
func (x *Indexer) jobPass(repo *Repository) *pass {
	return x.newPass(repo, Via{Route: ViaJob}, outage.Patience{}, repo.RetryFor, AtOnce)
}

// Apply brings the index in line with stamped updates, given oldest first, and
// returns one result for each. It waits out the engine. After an error some
// updates may have been applied, and all of them can be repeated safely.
func (x *Indexer) Apply(ctx context.Context, repo *Repository, via Via, updates []Update) ([]Result, error) {
	return x.newPass(repo, via, outage.Patience{}, repo.RetryFor, Eventually).apply(ctx, updates)
}

// ApplyNow stamps an update with the present and applies it for a caller who
// is waiting: it retries only briefly, and its changes are searchable when it returns.
func (x *Indexer) ApplyNow(ctx context.Context, repo *Repository, update Update) (Result, error) {
	// Nothing redelivers this update. If a caller who hung up could end it
	// between the write and the look at the ledger, a withdrawn record might stay.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), promptTimeout)
	defer cancel()
	update.Stamp = StampAt(time.Now())
	p := x.newPass(repo, Via{Route: ViaHTTP}, x.o.Prompt, min(repo.RetryFor, promptRetryFor), AtOnce)
	results, err := p.apply(ctx, []Update{update})
	if err != nil {
		return Result{}, err
	}
	result := results[0]
	if result.State == Deleted && result.Status == Absent {
		// With no document either, the id may be mistyped.
		if deleted, err := p.wasDeleted(ctx, Identity{update.ID, update.Organization}); err != nil {
			result.fail(err)
		} else if !deleted {
			result.fail(ErrUnknownRecord)
		}
	}
	return result, nil
}

// apply writes the updates that carry their state before it fetches the
// others, so that no withdrawal waits for a repository. Stamps keep the order.
func (p *pass) apply(ctx context.Context, updates []Update) ([]Result, error) {
	results := make([]Result, len(updates))
	carried := make([]item, 0, len(updates))
	var named []item
	for i, u := range updates {
		it := item{Update: u, result: &results[i]}
		switch u.Kind {
		case Hint:
			results[i].Status = Noted
		case Notice, Request:
			named = append(named, it)
		default:
			carried = append(carried, it)
		}
	}
	if err := p.write(ctx, carried); err != nil {
		return nil, err
	}
	for part := range slices.Chunk(named, fetchesPerWrite) {
		// The copy takes the fetched documents with it.
		part = slices.Clone(part)
		if err := p.fetch(ctx, part); err != nil {
			return nil, fmt.Errorf("fetch: %w", err)
		}
		if err := p.write(ctx, part); err != nil {
			return nil, err
		}
	}
	for part := range slices.Chunk(disputed(updates, results), fetchesPerWrite) {
		if err := p.settle(ctx, slices.Clone(part)); err != nil {
			return nil, err
		}
	}
	p.account(ctx, updates, results)
	return results, nil
}

// An item is an update on its way, and the place for its result.
type item struct {
	Update
	result *Result
}
