// Package checkup tests a configuration against everything that it names, and
// says how to fix what fails. It only reads, and makes one attempt at each.
package checkup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"indexer/internal/config"
	"indexer/internal/indexing"
)

// timeout bounds all checks, which run side by side.
const timeout = 30 * time.Second

// Status is the outcome of a check. A warning does not keep the service from working.
type Status string

// The outcomes.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// A Finding is the outcome of one check.
type Finding struct {
	Status  Status `json:"status"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix,omitempty"`
}

// A Report is OK unless a check has failed.
type Report struct {
	OK       bool      `json:"ok"`
	Findings []Finding `json:"checks"`
}

// NewReport sums up some findings.
func NewReport(findings []Finding) Report {
	r := Report{Findings: findings}
	r.OK = r.Count(Failed) == 0
	return r
}

// Count counts the findings of one status.
func (r Report) Count(status Status) (n int) {
	for _, f := range r.Findings {
		if f.Status == status {
			n++
		}
	}
	return n
}

// notes collects the findings about one subject.
type notes struct {
	subject  string
	findings []Finding
}

func (n *notes) add(status Status, fix, format string, args ...any) {
	n.findings = append(n.findings, Finding{Status: status, Subject: n.subject, Detail: fmt.Sprintf(format, args...), Fix: fix})
}

// Configuration returns the findings of loading one. The loader's words already say what to change.
func Configuration(warnings []config.Note, err error) []Finding {
	n := notes{subject: "configuration"}
	if problems, is := errors.AsType[config.Problems](err); is {
		for _, problem := range problems {
			n.add(Failed, "", "%s", problem)
		}
	} else if err != nil {
		n.add(Failed, "", "%v", err)
	} else {
		n.add(OK, "", "complete and consistent")
	}
	for _, warning := range warnings {
		n.add(Warning, "", "%s", warning)
	}
	return n.findings
}

// A Subject is a configuration, and the way to what it names.
type Subject struct {
	Config       config.Config
	Repositories indexing.Repositories
	Engine       Engine
	// Kafka is nil unless the service has a group of its own.
	Kafka     Kafka
	Pipelines []Pipeline
	// ClickHouse is nil if it is not configured.
	ClickHouse ClickHouse
}

// Examine runs every check.
func (s Subject) Examine(ctx context.Context) []Finding {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	checks := []func(context.Context) []Finding{s.access, s.engine, s.kafka, s.clickhouse}
	for n := range s.Config.Repositories {
		checks = append(checks, func(ctx context.Context) []Finding { return s.repository(ctx, n) })
	}
	for _, p := range s.Pipelines {
		checks = append(checks, func(ctx context.Context) []Finding { return s.pipeline(ctx, p) })
	}
	findings := make([][]Finding, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() { findings[i] = check(ctx) })
	}
	running.Wait()
	return slices.Concat(findings...)
}

func variable(repository int, name string) string {
	return fmt.Sprintf("MAESTRO_REPOSITORIES_%d_%s", repository, name)
}

func (s Subject) access(context.Context) []Finding {
	n := notes{subject: "HTTP"}
	if s.Config.Server.APIToken == "" {
		n.add(Warning, "set MAESTRO_SERVER_API_TOKEN", "anyone who reaches the port can index and remove; dead letters, rebuild and prune are off")
	}
	return n.findings
}

// ClickHouse is asked, and never written. It is a *clickhouse.Client.
type ClickHouse interface {
	Check(ctx context.Context) (version string, err error)
}

func (s Subject) clickhouse(ctx context.Context) []Finding {
	n := notes{subject: "ClickHouse"}
	if s.ClickHouse == nil {
		return nil
	}
	if version, err := s.ClickHouse.Check(ctx); err != nil {
		n.add(Failed, "check MAESTRO_CLICKHOUSE_URL, DATABASE, USERNAME and PASSWORD", "%v", err)
	} else {
		n.add(OK, "", "answers, as version %s", version)
	}
	return n.findings
}

func (s Subject) repository(ctx context.Context, number int) []Finding {
	cfg := s.Config.Repositories[number]
	n := notes{subject: "repository " + cfg.Code}
	fix := "check " + variable(number, "BASE_URL") + " and AUTH_TOKEN, and that the server is up"
	empty := "if it has records, " + fix
	if cfg.Type == config.Lyric {
		fix = "check " + variable(number, "BASE_URL") + ", AUTH_TOKEN and LYRIC_CATEGORY_ID; GET /category on Lyric lists the categories"
	}
	switch record, found, err := indexing.FirstRecord(ctx, s.Repositories[cfg.Code].Source); {
	case err != nil:
		n.add(Failed, fix, "%v", err)
	case !found:
		n.add(Warning, empty, "answers, and lists no record")
	case record.State == indexing.Unusable:
		n.add(Failed, "check "+variable(number, "TYPE")+" and BASE_URL", "its first record cannot be indexed: %v", record.Fault)
	case cfg.Type == config.Lyric:
		n.add(OK, "", "category %s lists records", cfg.Lyric.CategoryID)
	default:
		n.add(OK, "", "lists analyses")
	}
	return n.findings
}
