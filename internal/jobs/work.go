package jobs

import (
	"context"
	"fmt"
	"time"

	"indexer/internal/indexing"
	"indexer/internal/outage"
)

// An Indexer does the work on indices. It is an *indexing.Indexer.
type Indexer interface {
	Reindex(ctx context.Context, repo *indexing.Repository, run indexing.Run) error
	Refresh(ctx context.Context, repo *indexing.Repository, run indexing.Run) error
	Exclude(ctx context.Context, repo *indexing.Repository, run indexing.Run) error
	Verify(ctx context.Context, repo *indexing.Repository, run indexing.Run, awaitEvents func(context.Context) error) error
	PlanRebuild(ctx context.Context, repo *indexing.Repository, force bool) (indexing.Blueprint, error)
	Rebuild(ctx context.Context, repo *indexing.Repository, run indexing.Run, plan indexing.Blueprint) error
	DeleteOldIndex(ctx context.Context, name string) (indexing.OldIndexState, error)
}

// Topics does the work on Kafka.
type Topics interface {
	// Group names the consumer group.
	Group() string
	// JobFailed reports a failed job to its origins. It returns once that is safe, or ctx has ended.
	JobFailed(ctx context.Context, job Job, cause error) error
	// Replay applies dead letters again.
	Replay(ctx context.Context, letters Letters, dryRun bool, run indexing.Run) error
	// AwaitConsumed returns once the messages that are now in a repository's topics have been handled.
	AwaitConsumed(ctx context.Context, repo *indexing.Repository) error
}

func (q *Queue) do(ctx context.Context, job Job, run indexing.Run) error {
	repo := q.Repositories[job.Repository]
	switch job.Kind {
	case Reindex:
		return q.Indexer.Reindex(ctx, repo, run)
	case Refresh:
		return q.Indexer.Refresh(ctx, repo, run)
	case Exclude:
		return q.Indexer.Exclude(ctx, repo, run)
	case Verify:
		return q.Indexer.Verify(ctx, repo, run, func(ctx context.Context) error { return q.awaitEvents(ctx, repo) })
	case Replay:
		return q.Topics.Replay(ctx, job.Letters, job.DryRun, run)
	case Rebuild:
		// Two replicas may each have accepted one. Both look after they have started, so one sees the other.
		started := func(other Job) bool { return other.Attempts > 0 && job.Rebuild.NewIndex == "" }
		err := q.withStore(ctx, outage.Patience{}, func(store Store) error { return q.refuseRival(ctx, store, job, started) })
		if err != nil && ctx.Err() == nil {
			return err
		}
		return q.Indexer.Rebuild(ctx, repo, run, job.Blueprint)
	}
	return fmt.Errorf("this release knows no job of kind %q", job.Kind)
}

const (
	// announceWithin is how long a repository is given to send the event of a change that it already serves.
	announceWithin = time.Second
	// eventsWithin is how long a verify waits for events that are on their way.
	eventsWithin = time.Minute
)

// awaitEvents returns once the changes that a repository has made so far have had their chance to reach the index.
func (q *Queue) awaitEvents(ctx context.Context, repo *indexing.Repository) error {
	ctx, cancel := context.WithTimeout(ctx, eventsWithin)
	defer cancel()
	outage.Sleep(ctx, announceWithin)
	var err error
	if q.Topics != nil {
		err = q.Topics.AwaitConsumed(ctx, repo)
	}
	if err == nil {
		err = q.awaitRefreshes(ctx, repo)
	}
	if err != nil {
		return fmt.Errorf("the drift may be only delay, as events were not applied within %s: %w", eventsWithin, err)
	}
	return nil
}

// awaitRefreshes waits for those that have been ordered so far.
func (q *Queue) awaitRefreshes(ctx context.Context, repo *indexing.Repository) error {
	pending, err := q.List(ctx, repo.Code, Filter{Kind: Refresh, States: unfinished, Limit: MaxQueued})
	for _, job := range pending {
		if _, err := q.Await(ctx, job.ID); err != nil {
			return fmt.Errorf("refresh job %s has not ended: %w", job.ID, err)
		}
	}
	return err
}
