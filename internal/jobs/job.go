// Package jobs runs the background work: reindexes, verifies, rebuilds and the
// like. A job is stored before it is acknowledged, and any replica takes
// it over once its lease has run out. It decides when and where work is done, and not how.
package jobs

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"indexer/internal/indexing"
)

// Kind says what a job does.
type Kind string

// The kinds of job. A refresh rewrites the compound documents of an organization,
// and an exclude removes what was indexed before a rule excluded it.
const (
	Reindex Kind = "reindex"
	Verify  Kind = "verify"
	Rebuild Kind = "rebuild"
	Replay  Kind = "replay"
	Refresh Kind = "refresh"
	Exclude Kind = "exclude"
)

// Kinds lists them all.
var Kinds = []Kind{Reindex, Verify, Rebuild, Replay, Refresh, Exclude}

// A Task is what a job is to do. Jobs with equal tasks are identical.
type Task struct {
	Kind Kind `json:"kind"`
	// Repository is empty for a replay, and Organization for the whole repository.
	Repository   string `json:"repository,omitempty"`
	Organization string `json:"organization,omitempty"`
	// Prune, if nil, is taken from the repository's configuration when the job is made.
	Prune *bool `json:"prune,omitempty"`
	// Blueprint is completed when a rebuild's job is made.
	Blueprint indexing.Blueprint `json:"blueprint,omitzero"`
	Letters   Letters            `json:"letters,omitzero"`
	DryRun    bool               `json:"dryRun,omitempty"`
}

// An Order asks for a job.
type Order struct {
	Task
	Stamp indexing.Stamp
	// Origin is kept for whoever has to be told that the job failed. It may be nil.
	Origin json.RawMessage
}

// A Job is a Task and what has become of it. Its JSON is a stored format.
type Job struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Task
	// Key is the same for identical jobs.
	Key string `json:"key"`
	// Target keeps a job from deployments that share the store, but use the same code for another index.
	Target string `json:"target"`
	// Stamp is the highest of the orders that the job serves, and Origins are theirs.
	Stamp           indexing.Stamp    `json:"stamp"`
	Origins         []json.RawMessage `json:"origins,omitempty"`
	State           State             `json:"state"`
	CancelRequested bool              `json:"cancelRequested,omitempty"`
	CreatedAt       time.Time         `json:"createdAt"`
	StartedAt       time.Time         `json:"startedAt,omitzero"`
	FinishedAt      time.Time         `json:"finishedAt,omitzero"`
	// LeasedUntil is when a replica may take the job: a running one is then abandoned.
	LeasedUntil time.Time `json:"leasedUntil,omitzero"`
	Attempts    int       `json:"attempts"`
	indexing.Report

	// Revision is the store's mark of the version that was last read or written.
	Revision Revision `json:"-"`
}

// State is where a job stands.
type State string

// The states of a job. It ends in one of the last three.
const (
	Queued    State = "queued"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// States lists them all.
var States = []State{Queued, Running, Succeeded, Failed, Cancelled}

var unfinished = []State{Queued, Running}

// Finished reports whether a job in this state has ended.
func (s State) Finished() bool { return s != Queued && s != Running }

func (j *Job) finish(state State) {
	j.State, j.FinishedAt, j.LeasedUntil, j.Progress.Step = state, time.Now().UTC(), time.Time{}, ""
	j.Origins = nil // They hold whole messages, which a finished job has no use for.
}

// keyOf hashes values that all have a JSON form.
func keyOf(values ...any) string {
	text, err := json.Marshal(values)
	if err != nil {
		panic(err)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:13])
}

// A View is a job as users see it.
type View struct {
	ID              string    `json:"id"`
	Kind            Kind      `json:"kind"`
	State           State     `json:"state"`
	Repository      string    `json:"repository,omitempty"`
	Organization    string    `json:"organization,omitempty"`
	Prune           bool      `json:"prune,omitempty"`
	Letters         Letters   `json:"letters,omitzero"`
	DryRun          bool      `json:"dryRun,omitempty"`
	CancelRequested bool      `json:"cancelRequested,omitempty"`
	Attempts        int       `json:"attempts"`
	CreatedAt       time.Time `json:"createdAt"`
	StartedAt       time.Time `json:"startedAt,omitzero"`
	FinishedAt      time.Time `json:"finishedAt,omitzero"`
	indexing.Report
}

// View leaves out what is only for the replicas, such as the messages that asked for the job.
func (j Job) View() View {
	if j.Failures == nil {
		j.Failures = []indexing.Failure{}
	}
	j.Rebuild.Blocking, j.Rebuild.Lent = false, nil
	return View{
		ID: j.ID, Kind: j.Kind, State: j.State, Repository: j.Repository, Organization: j.Organization,
		Prune: j.Prunes(), Letters: j.Letters, DryRun: j.DryRun, CancelRequested: j.CancelRequested, Attempts: j.Attempts,
		CreatedAt: j.CreatedAt, StartedAt: j.StartedAt, FinishedAt: j.FinishedAt, Report: j.Report,
	}
}

// Prunes reports whether the task is to remove the documents that no repository knows.
func (t Task) Prunes() bool { return t.Prune != nil && *t.Prune }
