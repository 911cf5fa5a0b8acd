package messaging

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"indexer/internal/config"
	"indexer/internal/indexing"
)

// closeWithin is how long a TopicSink waits for messages that nobody is waiting for any more.
const closeWithin = time.Second

// A TopicSink appends a pipeline's changes to a topic, each with its id as the key. It implements
// indexing.Writer. It does not use Watermill's publisher, which waits for one message at a time.
type TopicSink struct {
	brokers  []string
	settings *sarama.Config

	mu       sync.Mutex
	client   sarama.Client
	producer batchProducer
}

// A batchProducer is what sarama's SyncProducer really is.
type batchProducer interface {
	sarama.SyncProducer
	SendMessagesContext(ctx context.Context, records []*sarama.ProducerMessage) error
}

// NewTopicSink returns a sink, or what is wrong with its properties. It opens no connection.
func NewTopicSink(cfg config.Connection, properties config.Properties) (*TopicSink, error) {
	c := producing(cfg)
	c.Metadata.AllowAutoTopicCreation = false
	c.Producer.MaxMessageBytes = 1 << 20
	// With more, a request that is retried would fall behind the next.
	c.Net.MaxOpenRequests = 1
	return &TopicSink{brokers: cfg.Brokers, settings: c}, applyProperties(c, properties)
}

func (s *TopicSink) connect() (sarama.Client, batchProducer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.producer == nil {
		client, err := sarama.NewClient(s.brokers, s.settings)
		if err != nil {
			return nil, nil, err
		}
		producer, err := sarama.NewSyncProducerFromClient(client)
		if err != nil {
			return nil, nil, errors.Join(err, client.Close())
		}
		s.client, s.producer = client, producer.(batchProducer)
	}
	return s.client, s.producer, nil
}

// Prepare implements indexing.Writer. It creates no topic, whose partitions decide about order and are its owner's to choose.
func (s *TopicSink) Prepare(ctx context.Context, topic indexing.Index) error {
	_, err := abandonable(ctx, func() ([]int32, error) {
		client, _, err := s.connect()
		if err != nil {
			return nil, err
		}
		return client.Partitions(topic.Name)
	})
	if errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
		return fmt.Errorf("topic %s does not exist; create it, and the pipeline goes on", topic.Name)
	}
	return err
}

// A delivery is a change, and the place for its outcome.
type delivery struct {
	indexing.Change
	outcome *indexing.Outcome
}

// Apply implements indexing.Writer.
func (s *TopicSink) Apply(ctx context.Context, topic string, changes []indexing.Change, _ indexing.Visibility) []indexing.Outcome {
	outcomes, deliveries := make([]indexing.Outcome, len(changes)), make([]delivery, len(changes))
	for i, change := range changes {
		deliveries[i] = delivery{change, &outcomes[i]}
	}
	_, producer, err := s.connect()
	if err == nil {
		err = deliver(ctx, producer, topic, deliveries)
	}
	for i := range outcomes {
		if outcomes[i].Verdict == indexing.Deferred {
			outcomes[i].Err = err
		}
	}
	return outcomes
}

// deliver leaves Deferred what failed, and also what followed it under the same key. Sending
// both again may repeat a message, but the last of each key is always the newest.
func deliver(ctx context.Context, producer batchProducer, topic string, deliveries []delivery) error {
	failures, err := produce(ctx, producer, topic, deliveries)
	if err != nil {
		return err
	}
	var again []delivery
	held := map[string]bool{}
	for i, d := range deliveries {
		_, overOwnLimit := errors.AsType[sarama.ConfigurationError](failures[i])
		switch {
		case overOwnLimit:
			d.reject("it is larger than the producer's max.request.size")
		case len(deliveries) == 1 && refusesContent(failures[i]):
			d.reject(classify(failures[i]).Error())
		case failures[i] != nil || held[d.ID]:
			again, held[d.ID] = append(again, d), true
			if err == nil && !refusesContent(failures[i]) {
				err = failures[i]
			}
		default:
			d.outcome.Verdict = indexing.Applied
		}
	}
	// The broker refuses a batch as a whole, so halving finds the messages that it means.
	for half := range slices.Chunk(again, max(1, (len(again)+1)/2)) {
		if err == nil {
			err = deliver(ctx, producer, topic, half)
		}
	}
	return err
}

func (d delivery) reject(cause string) {
	*d.outcome = indexing.Outcome{Verdict: indexing.Rejected, Err: &indexing.Fault{Cause: cause}}
}

// refusesContent includes the answer of a compacted topic to a message without a key.
func refusesContent(err error) bool {
	return err != nil && (errors.Is(classify(err), ErrTooLarge) || errors.Is(err, sarama.ErrInvalidRecord))
}

// produce returns the error of each delivery.
func produce(ctx context.Context, producer batchProducer, topic string, deliveries []delivery) ([]error, error) {
	records, positions := make([]*sarama.ProducerMessage, len(deliveries)), make(map[*sarama.ProducerMessage]int, len(deliveries))
	for i, d := range deliveries {
		m := Message{Key: []byte(d.ID), Value: d.Body}
		if d.ID == "" {
			m.Key, m.Partition = nil, new(int32)
		}
		records[i] = m.record(topic)
		positions[records[i]] = i
	}
	err := producer.SendMessagesContext(ctx, records)
	failed, itemized := errors.AsType[sarama.ProducerErrors](err)
	if err != nil && !itemized || ctx.Err() != nil {
		return nil, errors.Join(err, ctx.Err())
	}
	failures := make([]error, len(records))
	for _, failure := range failed {
		failures[positions[failure.Msg]] = failure.Err
	}
	return failures, nil
}

// Close may be called once no Apply is under way.
func (s *TopicSink) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeWithin)
	defer cancel()
	// What is lost here was never committed.
	_, _ = abandonable(ctx, func() (struct{}, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.producer == nil {
			return struct{}{}, nil
		}
		return struct{}{}, errors.Join(s.producer.Close(), s.client.Close())
	})
}
