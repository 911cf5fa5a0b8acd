package jobs

import (
	"context"
	"errors"
	"time"

	"indexer/internal/indexing"
	"indexer/internal/outage"
)

const (
	keepFinished = 7 * 24 * time.Hour
	expireEvery  = time.Hour
	// sweepEvery is how late an old index may be deleted.
	sweepEvery = 10 * time.Second
	// rolloutWithin is how long the last old replica may outlive the start of the last new one.
	rolloutWithin = 5 * time.Minute
)

// schedule orders a reindex for each period of the clock. Every replica does,
// under the same id, so the store keeps one.
func (q *Queue) schedule(ctx context.Context, repo *indexing.Repository) {
	for {
		period := time.Now().Truncate(repo.ReconcileEvery)
		// After that long the period's job may have expired, and would be made again.
		if time.Since(period) < keepFinished {
			job, err := q.newJob(ctx, Order{Task: Task{Kind: Reindex, Repository: repo.Code}, Stamp: indexing.StampAt(time.Now())})
			if job.ID = keyOf(job.Target, period.UnixMilli()); err == nil {
				_, err = q.submit(ctx, job, outage.Patience{})
			}
			if err != nil && ctx.Err() == nil {
				q.Log.Warn("a scheduled reindex was left out", "repository", repo.Code, "reason", err)
			}
		}
		if !outage.Sleep(ctx, time.Until(period.Add(repo.ReconcileEvery))) {
			return
		}
	}
}

// enforceRules removes what is excluded. The job runs here, since other replicas may have other
// rules. In a rollout those go on indexing for a while, so it runs again when they are gone.
func (q *Queue) enforceRules(ctx context.Context, repo *indexing.Repository) {
	for _, pause := range []time.Duration{0, rolloutWithin} {
		if !outage.Sleep(ctx, pause) {
			return
		}
		job, err := q.runHere(ctx, Task{Kind: Exclude, Repository: repo.Code}, outage.Patience{}, func(Job) {})
		if job.ID != "" {
			q.logEnd(job, err)
		} else if ctx.Err() == nil {
			q.Log.Error("excluded records may still be indexed; reindex the repository", "repository", repo.Code, "reason", err)
		}
	}
}

// tidyUp deletes the old indices and the jobs whose time is up. The indices go
// first, since only their jobs remember them.
func (q *Queue) tidyUp(ctx context.Context) {
	var expired time.Time
	for outage.Sleep(ctx, sweepEvery) {
		// The only error is the end of ctx.
		_ = q.withStore(ctx, outage.Patience{}, func(store Store) error {
			if err := q.deleteOldIndices(ctx, store); err != nil || time.Since(expired) < expireEvery {
				return err
			}
			expired = time.Now()
			return store.Expire(ctx, expired.Add(-keepFinished))
		})
	}
}

func (q *Queue) deleteOldIndices(ctx context.Context, store Store) error {
	return untilUnchanged(func() error {
		rebuilds, err := store.List(ctx, Filter{Targets: q.targets(""), Kind: Rebuild, Limit: MaxQueued})
		if err != nil {
			return err
		}
		// An index that was rolled back to may have been replaced again, and that rebuild decides.
		decided := map[string]bool{}
		for _, job := range rebuilds {
			old := &job.Rebuild
			due := job.State.Finished() && old.OldIndexState == indexing.OldIndexClosed && time.Now().After(old.DeleteAfter)
			if due && !decided[old.OldIndex] {
				old.OldIndexState, err = q.Indexer.DeleteOldIndex(ctx, old.OldIndex)
				if _, refused := errors.AsType[*indexing.Fault](err); refused {
					old.OldIndexState = indexing.OldIndexKept
					q.Log.Error("an old index cannot be deleted; delete it by hand, as it misses withdrawals", "job", job.ID, "index", old.OldIndex, "reason", err)
				} else if err != nil {
					return err
				}
				q.Log.Info("old index "+string(old.OldIndexState), "job", job.ID, "index", old.OldIndex)
				if err := store.Update(ctx, &job); err != nil {
					return err
				}
			}
			decided[old.OldIndex] = true
		}
		return nil
	})
}
