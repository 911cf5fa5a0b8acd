package jobs_test

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"indexer/internal/indexing"
	"indexer/internal/jobs"
	"indexer/internal/outage"
)

// sweeper takes a minute for each exclude.
type sweeper struct {
	jobs.Indexer
	swept atomic.Int32
}

func (s *sweeper) Exclude(ctx context.Context, _ *indexing.Repository, _ indexing.Run) error {
	if outage.Sleep(ctx, time.Minute) {
		s.swept.Add(1)
	}
	return ctx.Err()
}

func TestRulesAreEnforcedAtStartAndOnceMoreAfterARollout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, indexer := slog.New(slog.DiscardHandler), &sweeper{}
		queue := jobs.New(jobs.Options{
			Store: &jobs.Memory{}, Indexer: indexer, Outages: outage.NewBoard(log), OnEnd: func(jobs.Job) {}, Log: log,
			Repositories: indexing.Repositories{"song": {Code: "song", Exclusion: &indexing.Exclusion{}}, "lyric": {Code: "lyric"}},
		})
		go queue.Run(t.Context())
		synctest.Wait()
		running, err := queue.List(t.Context(), "", jobs.Filter{States: []jobs.State{jobs.Running}, Limit: 10})
		if err != nil || len(running) != 1 {
			t.Fatalf("at start %d jobs run, and %v", len(running), err)
		}
		if _, err := queue.Cancel(t.Context(), running[0].ID); !errors.Is(err, jobs.ErrMustFinish) {
			t.Errorf("cancelling gives %v", err)
		}
		for _, want := range []int32{1, 2, 2, 2} {
			if time.Sleep(4 * time.Minute); indexer.swept.Load() != want {
				t.Fatalf("%d excludes have run, want %d", indexer.swept.Load(), want)
			}
		}
	})
}
