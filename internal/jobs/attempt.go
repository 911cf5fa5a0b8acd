package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"indexer/internal/indexing"
	"indexer/internal/outage"
)

const (
	lease = 10 * time.Second
	// renewEvery is also how often progress is stored, and how soon a cancellation is noticed.
	renewEvery = time.Second
	// lastWriteWithin bounds the write that ends or frees a job when the process stops.
	lastWriteWithin = 2 * time.Second
)

var (
	errTakenOver = errors.New("the job was taken over by another replica")
	errCancelled = errors.New("the job was cancelled")
)

// An attempt is one process's hold on a job.
type attempt struct {
	*Queue
	watch func(Job)
	// owned is set if the job is to end with the process, and not to pass to another.
	owned bool

	tally *indexing.Tally
	stop  context.CancelCauseFunc

	mu sync.Mutex
	// job is the version that was last stored.
	job Job
}

// see sees a job through: to its end, to another replica's takeover, or to the process's stop.
func (a *attempt) see(ctx context.Context) (Job, error) {
	job := a.job
	a.logOf(job).Info(string(job.Kind)+" started", "attempt", job.Attempts)

	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	a.tally, a.stop = indexing.Resume(job.Report), stop
	if job.CancelRequested {
		stop(errCancelled) // The work is still called, to tidy up.
	}
	// The lease also covers the tidying up, which outlasts the work's context.
	renewing, done := context.WithCancel(context.WithoutCancel(ctx))
	var renewer sync.WaitGroup
	renewer.Go(func() { a.renew(renewing) })
	state := a.work(working, job)
	done()
	renewer.Wait()

	interrupted := a.owned && ctx.Err() != nil
	ctx, release := outage.WithGrace(ctx, lastWriteWithin)
	defer release()
	err := a.save(ctx, outage.Patience{}, func(j *Job) {
		j.CancelRequested = j.CancelRequested || interrupted
		if j.State, j.LeasedUntil = state, (time.Time{}); state.Finished() {
			j.finish(state)
		}
	})
	if err == nil && a.job.State.Finished() {
		a.OnEnd(a.job)
	}
	return a.job, err
}

// work returns the state that the job is left in, which is Queued to hand it back.
//
// It reports a failure to the job's origins before the job is marked as failed,
// so that a crash in between repeats the report and cannot lose it.
func (a *attempt) work(ctx context.Context, job Job) State {
	err := a.do(ctx, job, indexing.Run{
		Organization: job.Organization, Stamp: job.Stamp, Repeated: job.Attempts > 1, Prune: job.Prunes(), Tally: a.tally,
		Save: func(saving context.Context) error {
			return errors.Join(a.save(saving, outage.Patience{}, func(*Job) {}), context.Cause(ctx))
		},
	})
	swapped := a.tally.Report().Rebuild.OldIndexState != ""
	switch cause := context.Cause(ctx); {
	case errors.Is(err, indexing.ErrUntidy):
		return Queued
	case cause == nil, swapped:
	case a.owned || errors.Is(cause, errCancelled):
		return Cancelled
	default:
		return Queued
	}
	if err != nil {
		a.tally.Fail(job.Organization, err)
	}
	report := a.tally.Report()
	if report.Counts.Failed == 0 {
		return Succeeded
	}
	first := report.Failures[0]
	cause := fmt.Errorf("%s job %s had %d failures; the first, for %q: %s", job.Kind, job.ID, report.Counts.Failed, first.ID, first.Reason)
	if len(job.Origins) > 0 && a.Topics != nil && a.Topics.JobFailed(ctx, job, cause) != nil {
		return Queued
	}
	return Failed
}

// renew makes one try each time. Through an outage the work goes on waiting, and the next renewal tells who owns it.
func (a *attempt) renew(ctx context.Context) {
	for outage.Sleep(ctx, renewEvery) {
		_ = a.save(ctx, outage.Patience{Retries: new(0)}, func(*Job) {})
	}
}

// save stores the job with its progress, a new lease and an edit. If the job has
// been cancelled or taken over meanwhile, it stops the work.
func (a *attempt) save(ctx context.Context, patience outage.Patience, edit func(*Job)) error {
	return a.withStore(ctx, patience, func(store Store) error {
		a.mu.Lock()
		defer a.mu.Unlock()
		return untilUnchanged(func() error {
			job := a.job
			job.Report, job.LeasedUntil = a.tally.Report(), time.Now().UTC().Add(lease)
			edit(&job)
			err := store.Update(ctx, &job)
			if errors.Is(err, ErrChanged) {
				return a.reread(ctx, store)
			}
			if err == nil {
				a.job = job
				a.watch(job)
			}
			return err
		})
	})
}

// reread reads who else has written the job. That may be this attempt, by a
// write whose answer was lost. It returns ErrChanged if the write is to be repeated.
func (a *attempt) reread(ctx context.Context, store Store) error {
	stored, err := a.get(ctx, store, a.job.ID)
	if err != nil && !errors.Is(err, ErrUnknownJob) {
		return err
	}
	if stored.Attempts != a.job.Attempts {
		a.stop(errTakenOver)
		return errTakenOver
	}
	if a.job = stored; stored.State != Running {
		return nil
	}
	if stored.CancelRequested {
		a.stop(errCancelled)
	}
	return ErrChanged
}

func (q *Queue) logOf(job Job) *slog.Logger {
	return q.Log.With("job", job.ID, "repository", job.Repository, "organization", job.Organization)
}

func (q *Queue) logEnd(job Job, err error) {
	log, kind := q.logOf(job), string(job.Kind)
	switch {
	case errors.Is(err, errTakenOver):
		log.Info(kind + " taken over by another replica")
	case err != nil:
		log.Warn(kind+" interrupted; it restarts when its lease has run out", "reason", err)
	case job.State == Queued:
		log.Info(kind + " interrupted, and queued again")
	case job.State == Cancelled:
		log.Info(kind+" cancelled", "counts", job.Counts)
	case job.State == Failed:
		log.Error(kind+" failed", "counts", job.Counts, "failures", job.Failures)
	case job.Drift != nil && job.Drift.Any():
		log.Warn(kind+" found drift", "drift", job.Drift)
	default:
		log.Info(kind+" finished", "counts", job.Counts, "took", job.FinishedAt.Sub(job.StartedAt).Round(time.Millisecond).String())
	}
}
