package monitor

import (
	"time"

	"indexer/internal/indexing"
	"indexer/internal/ingest"
	"indexer/internal/jobs"
	"indexer/internal/outage"
)

// A Status is the state of the service at one moment. A figure that is nil could not be read.
type Status struct {
	Replica          Replica           `json:"replica"`
	Dependencies     []Dependency      `json:"dependencies"`
	WaitingFor       []outage.Outage   `json:"waitingFor"`
	Repositories     []Repository      `json:"repositories"`
	Topics           []Topic           `json:"topics"`
	Pipelines        []Pipeline        `json:"pipelines,omitempty"`
	DeadLetterTopics []DeadLetterTopic `json:"deadLetterTopics"`
	Ingest           *ingest.Status    `json:"ingest,omitempty"`
	Jobs             *Jobs             `json:"jobs,omitempty"`
}

// A Replica is the process that answers.
type Replica struct {
	Name      string    `json:"name"`
	Version   string    `json:"version"`
	StartedAt time.Time `json:"startedAt"`
}

// A Dependency is the engine, Kafka or a repository, as this replica reaches it.
type Dependency struct {
	Name   string `json:"name"`
	Up     bool   `json:"up"`
	Reason string `json:"reason,omitempty"`
}

func dependency(name string, err error) Dependency {
	if err != nil {
		return Dependency{Name: name, Reason: err.Error()}
	}
	return Dependency{Name: name, Up: true}
}

// A Repository has the lag of its document topic, if it has one.
type Repository struct {
	Code        string    `json:"code"`
	Index       string    `json:"index"`
	Topic       string    `json:"topic,omitempty"`
	Lag         *int64    `json:"lag,omitempty"`
	LastVerify  *Verified `json:"lastVerify,omitempty"`
	ThisReplica Work      `json:"thisReplica"`
}

// Verified is the newest verify of a whole repository that has succeeded.
type Verified struct {
	JobID      string         `json:"jobId"`
	FinishedAt time.Time      `json:"finishedAt"`
	Drift      indexing.Drift `json:"drift"`
}

// A Topic is one that is consumed. The request topic has no repositories.
type Topic struct {
	Name         string   `json:"name"`
	Repositories []string `json:"repositories"`
	Lag          *int64   `json:"lag,omitempty"`
	Problem      string   `json:"problem,omitempty"`
	ThisReplica  Work     `json:"thisReplica"`
}

// A DeadLetterTopic counts the letters that Kafka still holds, replayed or not.
type DeadLetterTopic struct {
	Name    string `json:"name"`
	Letters *int64 `json:"letters,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Jobs are those of all replicas. Recent has the newest, and then any older ones that are running.
type Jobs struct {
	Queued  int         `json:"queued"`
	Running int         `json:"running"`
	Recent  []jobs.View `json:"recent"`
}
