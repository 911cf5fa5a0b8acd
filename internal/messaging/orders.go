package messaging

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/IBM/sarama"

	"indexer/internal/indexing"
	"indexer/internal/jobs"
)

// A Submitter stores jobs. It is a *jobs.Queue.
type Submitter interface {
	Submit(ctx context.Context, order jobs.Order) error
}

// An order asks for a job on behalf of a message, which is dead-lettered if the job fails.
type order struct {
	task            jobs.Task
	stamp           indexing.Stamp
	cause           *sarama.ConsumerMessage
	deadLetterTopic string
}

// submit returns once every order is stored, or has a letter.
func submit(ctx context.Context, queue Submitter, orders []order, letters *mailbag) error {
	for _, o := range orders {
		origin, err := json.Marshal(originOf(o.cause, o.deadLetterTopic))
		if err != nil {
			return err
		}
		if err := queue.Submit(ctx, jobs.Order{Task: o.task, Stamp: o.stamp, Origin: origin}); errors.Is(err, jobs.ErrFull) {
			letters.add(o.cause, o.deadLetterTopic, o.task.Repository, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// refreshes returns one order for each organization whose compound documents the share has outdated.
func (s *share) refreshes() (orders []order) {
	layout, ordered := s.Repository.Source.Layout(), map[string]bool{}
	for i := 0; i < len(s.updates) && layout.Nests; i++ {
		if u := &s.updates[i]; u.Outdates(layout) && s.results[i].Status != indexing.Failed && !ordered[u.Organization] {
			ordered[u.Organization] = true
			task := jobs.Task{Kind: jobs.Refresh, Repository: s.Repository.Code, Organization: u.Organization}
			orders = append(orders, order{task: task, stamp: u.Stamp, cause: s.causes[i], deadLetterTopic: s.DeadLetterTopic})
		}
	}
	return orders
}
