package messaging

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/IBM/sarama"
	"github.com/cenkalti/backoff/v5"

	"indexer/internal/indexing"
)

// AwaitConsumed implements jobs.Topics. It retries until ctx ends, and then says what it was waiting for.
func (t *Topics) AwaitConsumed(ctx context.Context, repo *indexing.Repository) error {
	routes := slices.DeleteFunc(t.Routes(), func(r Route) bool { return r.Repository != nil && r.Repository != repo })
	if len(routes) == 0 {
		return nil
	}
	var waiting []span
	var reason error
	_, err := backoff.Retry(ctx, func() (_ struct{}, err error) {
		known := slices.Clone(waiting)
		unread, err := withReader(ctx, t.o.Kafka.Connection, func(r reader) (_ []span, err error) {
			if len(known) == 0 {
				if known, err = r.allSpans(namesOf(routes, consumedTopic)); err != nil {
					return nil, err
				}
			}
			return r.unread(ctx, t.Group(), known)
		})
		if len(unread) > 0 {
			waiting, err = unread, fmt.Errorf("group %s has not read topic %s; is the service running?", t.Group(), unread[0].topic)
		}
		if reason == nil || ctx.Err() == nil {
			reason = err
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(500*time.Millisecond)), backoff.WithMaxElapsedTime(0))
	if err != nil && reason != nil {
		return reason
	}
	return err
}

func (r reader) allSpans(topics []string) (all []span, err error) {
	for _, topic := range topics {
		spans, err := r.spans(topic)
		if err != nil {
			return nil, err
		}
		all = append(all, spans...)
	}
	return all, nil
}

// committed returns a group's offsets, for those partitions of some spans in which it has one.
func (r reader) committed(group string, spans []span) (map[partition]int64, error) {
	if len(spans) == 0 {
		return nil, nil
	}
	asked := map[string][]int32{}
	for _, s := range spans {
		asked[s.topic] = append(asked[s.topic], s.number)
	}
	answer, err := r.admin.ListConsumerGroupOffsets(group, asked)
	if errors.Is(err, sarama.ErrGroupIDNotFound) {
		return nil, nil
	}
	offsets := map[partition]int64{}
	for i := 0; i < len(spans) && err == nil; i++ {
		switch block := answer.GetBlock(spans[i].topic, spans[i].number); {
		case block == nil || block.Err == sarama.ErrUnknownTopicOrPartition:
		case block.Err != sarama.ErrNoError:
			err = block.Err
		case block.Offset >= 0:
			offsets[spans[i].partition] = block.Offset
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read the offsets of group %s: %w", group, err)
	}
	return offsets, nil
}

// uncommitted cuts from some spans what a group has committed.
func (r reader) uncommitted(group string, spans []span) (rest []span, err error) {
	committed, err := r.committed(group, spans)
	if err != nil {
		return nil, err
	}
	for _, s := range spans {
		if s.from = max(s.from, committed[s.partition]); s.from < s.end {
			rest = append(rest, s)
		}
	}
	return rest, nil
}

// unread also drops the spans that hold no message, such as a transaction's marker.
// Once one has a message, the others can be looked into later.
func (r reader) unread(ctx context.Context, group string, spans []span) ([]span, error) {
	spans, err := r.uncommitted(group, spans)
	for i, s := range spans {
		if next, err := r.first(ctx, s); err != nil {
			return nil, err
		} else if next != nil {
			return spans[i:], nil
		}
	}
	return nil, err
}

// A TopicState is what the broker says of one of the service's topics.
type TopicState struct {
	Name       string
	DeadLetter bool
	// Partitions is 0 for a topic that is missing.
	Partitions int
	// Messages counts the offsets that the group has not committed, or all of a dead-letter topic.
	Messages int64
	Err      error
}

// Inspect describes every topic, and creates none. Its error is the broker's.
func (t *Topics) Inspect(ctx context.Context) ([]TopicState, error) {
	return t.inspect(ctx, func(r reader, spans []span) ([]span, error) { return r.unread(ctx, t.Group(), spans) })
}

// Glance is an Inspect that reads no message, which can take seconds. So it counts a transaction's marker as one.
func (t *Topics) Glance(ctx context.Context) ([]TopicState, error) {
	return t.inspect(ctx, func(r reader, spans []span) ([]span, error) { return r.uncommitted(t.Group(), spans) })
}

func (t *Topics) inspect(ctx context.Context, backlog func(reader, []span) ([]span, error)) ([]TopicState, error) {
	routes := t.o.allRoutes()
	consumed := namesOf(routes, consumedTopic)
	return withReader(ctx, t.o.Kafka.Connection, func(r reader) (states []TopicState, _ error) {
		for _, name := range slices.Concat(consumed, namesOf(routes, deadLetterTopic)) {
			spans, err := r.spans(name)
			state := TopicState{Name: name, DeadLetter: !slices.Contains(consumed, name), Partitions: len(spans)}
			if err == nil && !state.DeadLetter {
				spans, err = backlog(r, spans)
			}
			for _, s := range spans {
				state.Messages += s.end - s.from
			}
			state.Err = err
			states = append(states, state)
		}
		return states, nil
	})
}
