package messaging

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"indexer/internal/config"
)

// quietFor is how long a partition may deliver nothing before the reader asks whether it has any more.
const quietFor = time.Second

// A reader reads topics outside the consumer group, and commits nothing.
type reader struct {
	sarama.Client
	admin    sarama.ClusterAdmin
	consumer sarama.Consumer
}

// withReader connects for the length of one call.
func withReader[T any](ctx context.Context, cfg config.Connection, use func(reader) (T, error)) (T, error) {
	return abandonable(ctx, func() (result T, err error) {
		var r reader
		if r.Client, err = sarama.NewClient(cfg.Brokers, consuming(cfg)); err != nil {
			return result, err
		}
		defer func() { _ = r.Close() }() // Nothing was written.
		if r.admin, err = sarama.NewClusterAdminFromClient(r.Client); err != nil {
			return result, err
		}
		if r.consumer, err = sarama.NewConsumerFromClient(r.Client); err != nil {
			return result, err
		}
		return use(r)
	})
}

// A span is some offsets of a partition. It excludes its end.
type span struct {
	partition
	from, end int64
}

// spans returns all that a topic holds now. A missing topic holds nothing.
func (r reader) spans(topic string) (spans []span, err error) {
	numbers, err := r.Partitions(topic)
	if errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
		return nil, nil
	}
	for _, number := range numbers {
		s := span{partition: partition{topic, number}}
		if s.from, err = r.GetOffset(topic, number, sarama.OffsetOldest); err != nil {
			break
		}
		if s.end, err = r.GetOffset(topic, number, sarama.OffsetNewest); err != nil {
			break
		}
		spans = append(spans, s)
	}
	if err != nil {
		return nil, fmt.Errorf("topic %s: %w", topic, err)
	}
	return spans, nil
}

// read visits the messages of a span until visit returns false.
func (r reader) read(ctx context.Context, s span, visit func(*sarama.ConsumerMessage) bool) error {
	if s.from >= s.end {
		return nil
	}
	messages, err := r.consumer.ConsumePartition(s.topic, s.number, s.from)
	if err != nil {
		return fmt.Errorf("topic %s: %w", s.topic, err)
	}
	defer func() { _ = messages.Close() }() // Its errors are about messages past the span.
	for asked := false; ; {
		select {
		case m, open := <-messages.Messages():
			if !open {
				return fmt.Errorf("topic %s: the messages were deleted while they were read", s.topic)
			}
			if asked = false; m.Offset >= s.end || !visit(m) || m.Offset == s.end-1 {
				return nil
			}
		case failure := <-messages.Errors():
			return fmt.Errorf("topic %s: %w", s.topic, failure)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(quietFor):
			// A span may end in what is never delivered, such as a transaction's marker.
			// That is so if the broker answers, behind any fetch, and still nothing comes.
			if _, err := r.GetOffset(s.topic, s.number, sarama.OffsetNewest); asked || err != nil {
				return err
			}
			asked = true
		}
	}
}

// first returns the first message of a span, or nil.
func (r reader) first(ctx context.Context, s span) (found *sarama.ConsumerMessage, err error) {
	err = r.read(ctx, s, func(m *sarama.ConsumerMessage) bool { found = m; return false })
	return found, err
}
