package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"indexer/internal/indexing"
	"indexer/internal/outage"
)

// The errors of a Queue that are not the engine's.
var (
	ErrFull       = errors.New("too many jobs are queued")
	ErrUnknownJob = errors.New("there is no such job; finished jobs are kept for seven days")
	ErrFinished   = errors.New("the job has already ended")
	ErrMustFinish = errors.New("cannot be cancelled")
	ErrStopping   = errors.New("this replica is stopping, and another will finish the job")
)

// Options configure a Queue.
type Options struct {
	Store        Store
	Repositories indexing.Repositories
	Indexer      Indexer
	// Topics is nil without Kafka.
	Topics Topics
	// Prompt is how the store is retried while a caller waits.
	Prompt  outage.Patience
	Outages *outage.Board
	// OnEnd is told of each job that ends in this process. It must not block.
	OnEnd func(Job)
	Log   *slog.Logger
}

// A Queue takes orders, and runs the jobs of all replicas that have its repositories.
type Queue struct {
	Options
	opened   atomic.Pointer[Store]
	wake     chan struct{}
	stopping chan struct{}
}

// New returns a Queue. No job runs before Run.
func New(o Options) *Queue {
	return &Queue{Options: o, wake: make(chan struct{}, 1), stopping: make(chan struct{})}
}

// target names the slots that a task takes one of. Refreshes carry deletions,
// so they have their own, and wait behind no reindex.
func (q *Queue) target(kind Kind, code string) string {
	if kind == Replay {
		return "Dead letters/" + q.Topics.Group()
	}
	target := q.Repositories[code].Index.Name + "/" + code
	switch kind {
	case Refresh:
		return "Refresh/" + target // No index has a capital in its name.
	case Exclude:
		return "Exclude/" + target // Releases that lack this kind do not look here.
	}
	return target
}

// targets returns those of one repository, or for the empty code all of this deployment's.
func (q *Queue) targets(code string) (targets []string) {
	for c := range q.Repositories {
		if code == "" || code == c {
			targets = append(targets, q.target(Reindex, c), q.target(Refresh, c), q.target(Exclude, c))
		}
	}
	if code == "" && q.Topics != nil {
		targets = append(targets, q.target(Replay, ""))
	}
	return targets
}

// List returns the newest jobs that pass a filter, of one repository or, for the empty code, of all.
func (q *Queue) List(ctx context.Context, code string, filter Filter) (found []Job, err error) {
	filter.Targets = q.targets(code)
	err = q.withStore(ctx, q.Prompt, func(store Store) error {
		found, err = store.List(ctx, filter)
		return err
	})
	return found, err
}

// LastVerify returns the newest verify of a whole repository that has succeeded, or nil.
func (q *Queue) LastVerify(ctx context.Context, code string) (*Job, error) {
	key := keyOf(q.target(Verify, code), Task{Kind: Verify, Repository: code})
	found, err := q.List(ctx, code, Filter{Key: key, States: []State{Succeeded}, Limit: 1})
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// Queued counts the jobs that count against MaxQueued.
func (q *Queue) Queued(ctx context.Context) (n int, err error) {
	err = q.withStore(ctx, q.Prompt, func(store Store) error {
		n, err = store.Queued(ctx)
		return err
	})
	return n, err
}

// Get returns a job, or ErrUnknownJob.
func (q *Queue) Get(ctx context.Context, id string) (job Job, err error) {
	err = q.withStore(ctx, q.Prompt, func(store Store) error {
		job, err = q.get(ctx, store, id)
		return err
	})
	return job, err
}

func (q *Queue) get(ctx context.Context, store Store, id string) (Job, error) {
	found, err := store.List(ctx, Filter{Targets: q.targets(""), ID: id, Limit: 1})
	if err != nil {
		return Job{}, err
	}
	if len(found) == 0 || id == "" {
		return Job{}, ErrUnknownJob
	}
	return found[0], nil
}

// awaitEvery is how soon a caller who waits learns that a job has ended.
const awaitEvery = 100 * time.Millisecond

// Await returns a job once it has ended, on whichever replica. It waits out the engine.
func (q *Queue) Await(ctx context.Context, id string) (Job, error) {
	for {
		job, err := q.Get(ctx, id)
		if err == nil && job.State.Finished() || errors.Is(err, ErrUnknownJob) {
			return job, err
		}
		select {
		case <-ctx.Done():
			return job, ctx.Err()
		case <-q.stopping:
			return job, ErrStopping
		case <-time.After(awaitEvery):
		}
	}
}

// Cancel ends a job that has not started. Any other is asked to stop, since it may have to tidy up.
func (q *Queue) Cancel(ctx context.Context, id string) (job Job, err error) {
	err = q.withStore(ctx, q.Prompt, func(store Store) error {
		return untilUnchanged(func() error {
			if job, err = q.get(ctx, store, id); err != nil || job.State == Cancelled {
				return err
			}
			if job.State.Finished() {
				return ErrFinished
			}
			switch job.Kind {
			case Refresh:
				return fmt.Errorf("a refresh %w, as it may carry a deletion that has been acknowledged", ErrMustFinish)
			case Exclude:
				return fmt.Errorf("an exclude %w, as excluded records would stay searchable", ErrMustFinish)
			}
			if job.CancelRequested = true; job.Attempts == 0 {
				job.finish(Cancelled)
			}
			return store.Update(ctx, &job)
		})
	})
	return job, err
}

// untilUnchanged repeats a read and a write for as long as another write comes between them.
func untilUnchanged(op func() error) error {
	for {
		if err := op(); !errors.Is(err, ErrChanged) {
			return err
		}
	}
}

func (q *Queue) nudge() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// withStore retries op while the store fails. If it gives up, its error is indexing.ErrEngine.
func (q *Queue) withStore(ctx context.Context, patience outage.Patience, op func(Store) error) error {
	answered := false
	err := q.Outages.Wait(ctx, "job store", patience, func() error {
		store, err := q.open(ctx)
		if err == nil {
			err = op(store)
		}
		answers := []error{ErrFull, ErrUnknownJob, ErrFinished, ErrMustFinish, ErrRebuilding, errTakenOver}
		if answered = slices.ContainsFunc(answers, func(answer error) bool { return errors.Is(err, answer) }); answered {
			return outage.Final(err)
		}
		return err
	})
	if err != nil && !answered {
		return fmt.Errorf("%w: job store: %w", indexing.ErrEngine, err)
	}
	return err
}

// open settles once on the store, or on memory if the credentials may not use it.
func (q *Queue) open(ctx context.Context) (Store, error) {
	if store := q.opened.Load(); store != nil {
		return *store, nil
	}
	store := q.Store
	err := store.Open(ctx)
	if errors.Is(err, indexing.ErrForbidden) {
		store = &Memory{}
	} else if err != nil {
		return nil, err
	}
	if q.opened.CompareAndSwap(nil, &store) && err != nil {
		q.Log.Warn("keeping jobs in memory: only this replica knows its jobs, and those that are queued or running are lost when it stops", "reason", err)
	}
	return *q.opened.Load(), nil
}
