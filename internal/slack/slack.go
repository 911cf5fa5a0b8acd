// Package slack tells a channel of failed jobs, dead letters and drift. It sends
// counts and names, and no record, record id or cause: a channel is wider than the portal.
package slack

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"sync"
	"time"

	"github.com/go-resty/resty/v2"

	"indexer/internal/config"
	"indexer/internal/jobs"
	"indexer/internal/outage"
)

const (
	// pause is the least time between two posts. What happens meanwhile goes into the second.
	pause       = time.Minute
	postTimeout = 3 * time.Second
)

// A Notifier collects news and posts it. It never holds up indexing. It implements monitor.Alarm.
type Notifier struct {
	cfg     config.Slack
	replica string
	log     *slog.Logger
	http    *resty.Client
	wake    chan struct{}

	mu      sync.Mutex
	pending digest
}

// New returns a Notifier. Only Run and Flush post, and only if it is enabled.
func New(cfg config.Slack, replica string, log *slog.Logger) *Notifier {
	return &Notifier{cfg: cfg, replica: replica, log: log, http: resty.New().SetTimeout(postTimeout), wake: make(chan struct{}, 1)}
}

// DeadLettered notes a dead letter.
func (n *Notifier) DeadLettered(topic, deadLetterTopic string) {
	n.note(item{subject: fmt.Sprintf("Dead letter from %s, in %s", topic, deadLetterTopic), times: 1})
}

// JobEnded notes a job, if it has failed or found drift.
func (n *Notifier) JobEnded(job jobs.Job) {
	subject := fmt.Sprintf("%s of %s%s", job.Kind, job.Repository, job.Letters.Topic)
	if job.Organization != "" {
		subject += fmt.Sprintf(" / %.64s", job.Organization)
	}
	switch d := job.Drift; {
	case job.State == jobs.Failed:
		n.note(item{"Failed " + subject, fmt.Sprintf("%d failed; job %s", job.Counts.Failed, job.ID), 1})
	case job.State == jobs.Succeeded && d != nil && d.Any():
		n.note(item{"Drift in " + subject, fmt.Sprintf("%d missing, %d stale, %d orphaned, %d unknown; job %s", d.Missing, d.Stale, d.Orphaned, d.Unknown, job.ID), 1})
	}
}

func (n *Notifier) note(news item) {
	if !n.cfg.Enabled {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pending.add(news)
	n.nudge()
}

func (n *Notifier) nudge() {
	select {
	case n.wake <- struct{}{}:
	default:
	}
}

// Run posts until ctx ends. What is left then needs a Flush, once nothing can add to it.
func (n *Notifier) Run(ctx context.Context) {
	posting, release := outage.WithGrace(ctx, postTimeout)
	defer release()
	for {
		select {
		case <-ctx.Done():
			return
		case <-n.wake:
		}
		if n.Flush(posting); !outage.Sleep(ctx, pause) {
			return
		}
	}
}

// Flush posts the news at once, and keeps for the next time what it could not.
func (n *Notifier) Flush(ctx context.Context) {
	n.mu.Lock()
	news := n.pending
	n.pending = digest{}
	n.mu.Unlock()
	if len(news.items) == 0 {
		return
	}
	if err := n.post(ctx, news.text(n.replica)); err != nil {
		n.log.Warn("Slack did not take a notification", "reason", err)
		n.mu.Lock()
		defer n.mu.Unlock()
		news.merge(n.pending)
		n.pending = news
		n.nudge()
	}
}

func (n *Notifier) post(ctx context.Context, text string) error {
	response, err := n.http.R().SetContext(ctx).SetBody(struct {
		Text     string `json:"text"`
		Channel  string `json:"channel"`
		Username string `json:"username"`
		Markup   bool   `json:"mrkdwn"`
		Unfurl   bool   `json:"unfurl_media"`
	}{Text: text, Channel: n.cfg.Channel, Username: n.cfg.Username}).Post(string(n.cfg.URL))
	if failure, is := errors.AsType[*url.Error](err); is {
		return failure.Err // The URL is the secret.
	}
	if err == nil && !response.IsSuccess() {
		return fmt.Errorf("it answered %d; check MAESTRO_NOTIFICATIONS_SLACK_URL and _CHANNEL", response.StatusCode())
	}
	return err
}
