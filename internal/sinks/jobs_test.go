package sinks_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"indexer/internal/indexing"
	"indexer/internal/jobs"
	"indexer/test/rig"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func eachStore(t *testing.T, test func(*testing.T, jobs.Store)) {
	t.Parallel()
	t.Run("elastic", func(t *testing.T) {
		client, index := newClient(t)
		rig.Must(t, client.Jobs(index).Open(t.Context()))
		test(t, client.Jobs(index))
	})
	t.Run("memory", func(t *testing.T) { test(t, &jobs.Memory{}) })
}

func create(t *testing.T, store jobs.Store, all ...jobs.Job) {
	for n, job := range all {
		job.Format, job.CreatedAt = indexing.StateFormat, noon.Add(time.Duration(n-60)*time.Minute)
		rig.Must(t, store.Create(t.Context(), job))
	}
}

func due(t *testing.T, store jobs.Store, limit int) ([]jobs.Job, []string) {
	return list(t, store, jobs.Filter{States: []jobs.State{jobs.Queued, jobs.Running}, DueBy: noon, Limit: limit})
}

func list(t *testing.T, store jobs.Store, filter jobs.Filter) (found []jobs.Job, ids []string) {
	filter.Targets = []string{"mine"}
	found, err := store.List(t.Context(), filter)
	rig.Must(t, err)
	for _, job := range found {
		ids = append(ids, job.ID)
	}
	return found, ids
}

func TestQueuedAndAbandonedJobsAreDueOldestFirst(t *testing.T) {
	eachStore(t, func(t *testing.T, store jobs.Store) {
		create(t, store,
			jobs.Job{ID: "queued", Target: "mine", State: jobs.Queued},
			jobs.Job{ID: "leased", Target: "mine", State: jobs.Running, LeasedUntil: noon.Add(time.Second)},
			jobs.Job{ID: "abandoned", Target: "mine", State: jobs.Running, LeasedUntil: noon.Add(-time.Second)},
			jobs.Job{ID: "foreign", Target: "theirs", State: jobs.Queued},
			jobs.Job{ID: "done", Target: "mine", State: jobs.Succeeded},
			jobs.Job{ID: "done", Target: "mine", State: jobs.Queued},
		)
		_, all := due(t, store, 10)
		_, first := due(t, store, 1)
		same(t, "the due jobs", [][]string{all, first}, [][]string{{"queued", "abandoned"}, {"queued"}})
		queued, err := store.Queued(t.Context())
		rig.Must(t, err)
		same(t, "the counts of queued jobs", queued, 2)
	})
}

func TestJobsAreListedNewestFirst(t *testing.T) {
	eachStore(t, func(t *testing.T, store jobs.Store) {
		create(t, store,
			jobs.Job{ID: "a", Target: "mine", Key: "k", State: jobs.Failed, Task: jobs.Task{Kind: jobs.Verify}},
			jobs.Job{ID: "b", Target: "mine", Key: "k", State: jobs.Queued, Task: jobs.Task{Kind: jobs.Reindex}},
			jobs.Job{ID: "c", Target: "mine", Key: "l", State: jobs.Queued, Task: jobs.Task{Kind: jobs.Verify}},
			jobs.Job{ID: "d", Target: "theirs", Key: "k", State: jobs.Queued, Task: jobs.Task{Kind: jobs.Verify}},
		)
		for want, filter := range map[string]jobs.Filter{
			"cb": {}, "b": {ID: "b"}, "": {ID: "d"}, "ba": {Key: "k"}, "ca": {Kind: jobs.Verify}, "a": {States: []jobs.State{jobs.Failed}},
		} {
			filter.Limit = 2
			_, ids := list(t, store, filter)
			same(t, "the jobs", strings.Join(ids, ""), want)
		}
	})
}

func TestOnlyOneReplicaTakesAJob(t *testing.T) {
	eachStore(t, func(t *testing.T, store jobs.Store) {
		create(t, store, jobs.Job{ID: "a", Target: "mine", State: jobs.Queued})
		found, _ := due(t, store, 1)
		first, second := found[0], found[0]
		rig.Must(t, store.Update(t.Context(), &first))
		if err := store.Update(t.Context(), &second); !errors.Is(err, jobs.ErrChanged) {
			t.Errorf("the second update gave %v", err)
		}
		rig.Must(t, store.Update(t.Context(), &first))
	})
}

func TestOnlyJobsThatFinishedLongAgoExpire(t *testing.T) {
	eachStore(t, func(t *testing.T, store jobs.Store) {
		create(t, store,
			jobs.Job{ID: "old", State: jobs.Failed, FinishedAt: noon.Add(-time.Second)},
			jobs.Job{ID: "recent", State: jobs.Succeeded, FinishedAt: noon.Add(time.Second)},
			jobs.Job{ID: "running", State: jobs.Running},
		)
		rig.Must(t, store.Expire(t.Context(), noon))
		// Only an id that is free again can be created.
		for _, id := range []string{"old", "recent", "running"} {
			create(t, store, jobs.Job{ID: id, Target: "mine", State: jobs.Queued})
		}
		_, ids := due(t, store, 10)
		same(t, "the expired jobs", ids, []string{"old"})
	})
}
