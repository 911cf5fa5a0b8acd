package indexing

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"indexer/internal/outage"
)

const (
	// tidyGrace is how long a rebuild that is cut off may take to tidy up.
	tidyGrace = 5 * time.Second
	// A rebuild holds back the live writes once a round of catching up is this
	// quick, or after this many rounds.
	quickRound = time.Second
	maxRounds  = 10
)

// Rebuilt says where a rebuild stands. It is saved before each step that has to
// be undone, so that any replica can tidy up. Its JSON is a stored format.
type Rebuilt struct {
	OldIndex string `json:"oldIndex"`
	NewIndex string `json:"newIndex"`
	// Blocking is set while the old index may have a write block of the rebuild's.
	Blocking bool `json:"blocking,omitempty"`
	// Lent are the aliases that may have moved ahead of the swap.
	Lent Aliases `json:"lent,omitempty"`
	// OldIndexState is empty until the new index has taken over.
	OldIndexState OldIndexState `json:"oldIndexState,omitempty"`
	DeleteAfter   time.Time     `json:"deleteAfter,omitzero"`
}

// OldIndexState is what has become of the index that a rebuild replaced.
type OldIndexState string

// An old index is kept if someone has opened it again, or if it could not be closed or deleted.
const (
	OldIndexClosed  OldIndexState = "closed"
	OldIndexDeleted OldIndexState = "deleted"
	OldIndexKept    OldIndexState = "kept"
)

// A Blueprint says how to rebuild. Its JSON is a stored format.
type Blueprint struct {
	// Index is the concrete index that was to be replaced when the rebuild was ordered.
	Index string `json:"index"`
	// Definition is that of the new index. Without one a template's holds, or else the old index's.
	Definition []byte `json:"definition,omitempty"`
	// Force allows deleting the old index, which is needed to free its name.
	Force bool `json:"force,omitempty"`
}

// A site is an index and the repositories that write to it, by any of its names.
type site struct {
	Description
	repositories []*Repository
}

// concrete reports whether a repository calls the index by its own name, and not by an alias.
func (s site) concrete() bool {
	return slices.ContainsFunc(s.repositories, func(r *Repository) bool { return r.Index.Name == s.Name })
}

// PlanRebuild returns the blueprint for a repository's index, or a *Fault that says why it cannot be rebuilt.
func (x *Indexer) PlanRebuild(ctx context.Context, repo *Repository, force bool) (Blueprint, error) {
	s, err := x.inspect(ctx, x.engine(x.o.Prompt), repo, force)
	if err != nil {
		return Blueprint{}, err
	}
	plan := Blueprint{Index: s.Name, Force: force}
	for _, r := range s.repositories {
		if given := r.Index.Definition; plan.Definition == nil {
			plan.Definition = given
		} else if given != nil && !bytes.Equal(given, plan.Definition) {
			return Blueprint{}, Faultf("the repositories of index %s have different mapping files; give them the same INDEX_MAPPING_FILE", repo.Index.Name)
		}
	}
	return plan, nil
}

func (x *Indexer) inspect(ctx context.Context, e engine, repo *Repository, force bool) (s site, err error) {
	if x.o.Catalog == nil {
		return s, Faultf("only an index in Elasticsearch or OpenSearch can be rebuilt")
	}
	if open, err := x.ledger.open(ctx, e); !open {
		return s, cmp.Or(err, Faultf("a rebuild follows removals through the ledger; let the login use index %s", x.ledger.index.Name))
	}
	if s.Description, err = x.describe(ctx, e, repo.Index.Name); err != nil {
		return s, err
	}
	s.repositories = x.o.Repositories.Named(append(slices.Collect(maps.Keys(s.Aliases)), s.Name))
	switch {
	case s.Name == "":
		return s, Faultf("index %s does not exist; a reindex creates it", repo.Index.Name)
	case s.Closed:
		return s, Faultf("index %s is closed; open it first", s.Name)
	case s.concrete() && !force:
		return s, Faultf("%s is a concrete index and not an alias, so the rebuild has to delete it to free its name, "+
			"which allows no rollback and can fail a search by that name; allow that with ?force=true, or --force", s.Name)
	}
	return s, nil
}

func (x *Indexer) describe(ctx context.Context, e engine, name string) (Description, error) {
	return await(ctx, e, name, func() (Description, error) { return x.o.Catalog.Describe(ctx, name) })
}

// Rebuild fills a new index from every repository of this one's index, catches up
// with what is written meanwhile, and moves the aliases. Until then it does not
// change the old index, and any failure in the tally stops it.
//
// It tidies up after itself and after an earlier attempt, even if ctx has ended.
// ErrUntidy says that it could not.
func (x *Indexer) Rebuild(ctx context.Context, repo *Repository, run Run, plan Blueprint) error {
	b := &rebuild{Indexer: x, engine: x.engine(outage.Patience{}), repo: repo, run: run, state: run.Tally.Report().Rebuild}
	tidying, release := outage.WithGrace(ctx, tidyGrace)
	defer release()
	if swapped, err := b.conclude(tidying); swapped || err != nil {
		return err
	}
	failure := b.build(ctx, plan)
	if swapped, err := b.conclude(tidying); swapped || err != nil {
		if swapped && failure != nil {
			x.o.Log.Warn("a rebuild was cut off after its swap; verify the index", "repository", repo.Code, "reason", failure)
		}
		return err
	}
	if errors.Is(failure, errIncomplete) {
		return nil // The tally has the reasons.
	}
	return failure
}

var errIncomplete = errors.New("the new index is incomplete")

type rebuild struct {
	*Indexer
	engine engine
	repo   *Repository
	run    Run
	state  Rebuilt
}

func (b *rebuild) publish() { b.run.Tally.change(func(r *Report) { r.Rebuild = b.state }) }

func (b *rebuild) save(ctx context.Context) error {
	b.publish()
	return b.run.Save(ctx)
}

// manage makes one of the catalog's calls that take only an index.
func (b *rebuild) manage(ctx context.Context, call func(context.Context, string) error, index string) error {
	return b.engine.wait(ctx, index, func() error { return call(ctx, index) })
}

func (b *rebuild) build(ctx context.Context, plan Blueprint) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	old, err := b.inspect(ctx, b.engine, b.repo, plan.Force)
	if err != nil {
		return err
	}
	// The name starts like the target's, so that the same templates and roles apply.
	now := time.Now().UTC()
	b.state = Rebuilt{OldIndex: old.Name, NewIndex: fmt.Sprintf("%s-%s%03d", b.repo.Index.Name, now.Format("20060102-150405"), now.Nanosecond()/1e6)}
	if err := b.save(ctx); err != nil {
		return err
	}
	aliases, err := b.create(ctx, plan.Definition, old.Description)
	if err != nil {
		return err
	}
	m, err := b.newMirror(ctx, old)
	if err != nil {
		return err
	}
	if err := m.fill(ctx); err != nil {
		return err
	}
	for round, took := 0, quickRound; round < maxRounds && took >= quickRound; round++ {
		began := time.Now()
		if err := m.catchUp(ctx); err != nil {
			return err
		}
		took = time.Since(began)
	}
	return b.takeOver(ctx, m, aliases, old)
}

// create makes the new index, and returns the aliases that it is meant to have.
// A template may attach them at once, so they are taken off before the first write.
func (b *rebuild) create(ctx context.Context, definition []byte, old Description) (Aliases, error) {
	name := b.state.NewIndex
	aliases, err := await(ctx, b.engine, name, func() (Aliases, error) {
		return b.o.Catalog.Create(ctx, Index{Name: name, Definition: definition}, old)
	})
	if err != nil {
		return nil, err
	}
	made, err := b.describe(ctx, b.engine, name)
	if err != nil {
		return nil, err
	}
	maps.Copy(aliases, made.Aliases)
	return aliases, b.engine.wait(ctx, name, func() error { return b.o.Catalog.Detach(ctx, name, made.Aliases) })
}

var rebuiltName = regexp.MustCompile(`^(.+)-\d{8}-\d{9}$`)

// RebuiltFrom returns the name whose rebuild may have made an index, or nothing.
func RebuiltFrom(index string) string {
	if match := rebuiltName.FindStringSubmatch(index); match != nil {
		return match[1]
	}
	return ""
}
