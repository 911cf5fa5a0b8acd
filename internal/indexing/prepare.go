package indexing

import (
	"context"
	"slices"
)

// Prepare creates what a repository needs in the engine, waiting for it if
// need be, and warns of what will be slow or weak. It returns when that is done
// or ctx has ended. Apply does not depend on it.
func (x *Indexer) Prepare(ctx context.Context, repo *Repository) {
	p := x.jobPass(repo)
	err := p.engine.wait(ctx, repo.Index.Name, func() error {
		if err := p.engine.prepare(ctx, repo.Index); err != nil || !p.layout.Splits() {
			return err
		}
		quick, err := x.o.Sink.FindsQuickly(ctx, repo.Index.Name, p.layout)
		if err == nil && !quick {
			p.log.Warn("the mapping allows no search by record id, so each batch reads the whole index to find leftover documents; map the field as a keyword",
				"index", repo.Index.Name, "field", p.layout.RecordField)
		}
		return err
	})
	if err == nil && repo.Index.Alias != "" && x.o.Catalog != nil {
		if err := x.attachAlias(ctx, p); err != nil && ctx.Err() == nil {
			p.log.Error("the index lacks its alias", "index", repo.Index.Name, "alias", repo.Index.Alias, "reason", err)
		}
	}
	if err == nil {
		_, err = x.ledger.open(ctx, p.engine)
	}
	if err == nil {
		p.log.Info("index ready", "index", repo.Index.Name)
	}
}

// attachAlias takes the alias off no other index, which may be another deployment's.
func (x *Indexer) attachAlias(ctx context.Context, p *pass) error {
	return p.engine.wait(ctx, p.index.Name, func() error {
		index, err := x.o.Catalog.Describe(ctx, p.index.Name)
		if err == nil && !index.answersTo(p.index.Alias) {
			err = x.o.Catalog.Attach(ctx, index.Name, p.index)
		}
		if err != nil {
			return err
		}
		foreign, err := x.o.Repositories.Foreign(ctx, p.index.Alias, x.o.Sink.Names)
		if len(foreign) > 0 {
			p.log.Warn("the alias also leads to an index that this service does not keep, where withdrawn records stay searchable",
				"alias", p.index.Alias, "names", foreign)
		}
		return err
	})
}

// Foreign returns the names of the indices behind an alias that no repository writes to. It takes a Sink's Names.
func (all Repositories) Foreign(ctx context.Context, alias string, names func(context.Context, string) ([]string, error)) ([]string, error) {
	foreign, err := names(ctx, alias)
	if err != nil {
		return nil, err
	}
	for _, repo := range all {
		own, err := names(ctx, repo.Index.Name)
		if err != nil {
			return nil, err
		}
		foreign = slices.DeleteFunc(foreign, func(name string) bool { return name == alias || slices.Contains(own, name) })
	}
	return foreign, nil
}
