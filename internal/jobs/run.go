package jobs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"indexer/internal/indexing"
	"indexer/internal/outage"
)

const (
	// perTarget is how many jobs of one repository a replica runs at once.
	perTarget = 2
	pollEvery = time.Second
)

// Run runs jobs until ctx ends. It then hands the unfinished ones back, and returns.
func (q *Queue) Run(ctx context.Context) {
	r := &runner{Queue: q, running: map[string]string{}}
	defer r.workers.Wait()
	defer close(q.stopping)
	r.workers.Go(func() { q.tidyUp(ctx) })
	for _, repo := range q.Repositories {
		if repo.ReconcileEvery > 0 {
			r.workers.Go(func() { q.schedule(ctx, repo) })
		}
		if repo.Exclusion != nil {
			r.workers.Go(func() { q.enforceRules(ctx, repo) })
		}
	}
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for {
		// The only error is the end of ctx.
		_ = q.withStore(ctx, outage.Patience{}, func(store Store) error { return r.startDue(ctx, store) })
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
		case <-q.wake:
		}
	}
}

// RunHere stores a job and runs it in this process, which needs no Run. The end
// of ctx cancels the job. watch is shown each version that is stored.
func (q *Queue) RunHere(ctx context.Context, task Task, watch func(Job)) (Job, error) {
	return q.runHere(ctx, task, q.Prompt, watch)
}

func (q *Queue) runHere(ctx context.Context, task Task, patience outage.Patience, watch func(Job)) (Job, error) {
	job, err := q.newJob(ctx, Order{Task: task, Stamp: indexing.StampAt(time.Now())})
	if err != nil {
		return Job{}, err
	}
	job.claim()
	err = q.withStore(ctx, patience, func(store Store) error {
		if err := q.create(ctx, store, job); err != nil {
			return err
		}
		stored, err := q.get(ctx, store, job.ID)
		job.Revision = stored.Revision
		return err
	})
	if err != nil {
		return Job{}, err
	}
	return (&attempt{Queue: q, job: job, watch: watch, owned: true}).see(ctx)
}

type runner struct {
	*Queue
	workers sync.WaitGroup

	mu sync.Mutex
	// running maps the ids of this replica's jobs to their targets.
	running map[string]string
}

// startDue takes as many jobs as there is room for.
func (r *runner) startDue(ctx context.Context, store Store) error {
	targets := r.vacant()
	if len(targets) == 0 {
		return nil
	}
	due, err := store.List(ctx, Filter{Targets: targets, States: unfinished, DueBy: time.Now(), Limit: perTarget * len(targets)})
	if err != nil {
		return err
	}
	for _, job := range due {
		if r.isRunning(job.ID) || !slices.Contains(r.vacant(), job.Target) {
			continue
		}
		job.claim()
		if err := store.Update(ctx, &job); err == nil {
			r.start(ctx, job)
		} else if !errors.Is(err, ErrChanged) {
			return err
		}
		// More jobs may be due behind those that were returned.
		r.nudge()
	}
	return nil
}

func (j *Job) claim() {
	j.State, j.StartedAt, j.Attempts = Running, time.Now().UTC(), j.Attempts+1
	j.LeasedUntil = j.StartedAt.Add(lease)
	if j.Kind == Refresh && j.Attempts == 1 {
		// An event from a backlog, or from a slow clock, is older than the documents that it outdates.
		j.Stamp = max(j.Stamp, indexing.StampAt(j.StartedAt))
	}
}

func (r *runner) vacant() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	busy := map[string]int{}
	for _, target := range r.running {
		busy[target]++
	}
	return slices.DeleteFunc(r.targets(""), func(target string) bool { return busy[target] >= perTarget })
}

func (r *runner) isRunning(id string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.running[id] != ""
}

func (r *runner) start(ctx context.Context, job Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running[job.ID] = job.Target
	r.workers.Go(func() {
		r.logEnd((&attempt{Queue: r.Queue, job: job, watch: func(Job) {}}).see(ctx))
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.running, job.ID)
		r.nudge()
	})
}
