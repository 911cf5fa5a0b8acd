package messaging

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	"github.com/ThreeDotsLabs/watermill/message"

	"indexer/internal/config"
)

// A Producer publishes to Kafka, and waits for every in-sync replica. It
// connects on first use, so that the service can start while Kafka is down.
type Producer struct {
	cfg config.Connection
	log *slog.Logger

	mu        sync.Mutex
	publisher *kafka.Publisher
	closed    bool
	sending   sync.WaitGroup
}

// NewProducer returns a Producer. It opens no connection.
func NewProducer(cfg config.Connection, log *slog.Logger) *Producer {
	return &Producer{cfg: cfg, log: log}
}

// A Message is a Kafka record to publish. A nil Key or Value is null.
type Message struct {
	Key, Value []byte
	// Partition, if nil, is chosen from the key as Java's clients choose it.
	Partition *int32
	Headers   []sarama.RecordHeader
}

func (m Message) record(topic string) *sarama.ProducerMessage {
	// A nil slice in an Encoder is sent as null too, but would count as a key.
	record := &sarama.ProducerMessage{Topic: topic, Value: sarama.ByteEncoder(m.Value), Headers: m.Headers, Metadata: m.Partition}
	if m.Key != nil {
		record.Key = sarama.ByteEncoder(m.Key)
	}
	return record
}

// A Position is where a message was stored.
type Position struct {
	Partition int32
	Offset    int64
}

// The errors of Publish that no retry can mend.
var (
	ErrTooLarge    = errors.New("the message is larger than the topic allows")
	ErrNoPartition = errors.New("the topic has no such partition")
)

// Publish makes one attempt to store a message.
func (p *Producer) Publish(ctx context.Context, topic string, m Message) (Position, error) {
	record := m.record(topic)
	carrier := message.NewMessage("", nil)
	carrier.SetContext(context.WithValue(ctx, recordKey{}, record))

	return abandonable(ctx, func() (Position, error) {
		publisher, err := p.acquire()
		if err != nil {
			return Position{}, err
		}
		defer p.sending.Done()
		err = publisher.Publish(topic, carrier)
		return Position{Partition: record.Partition, Offset: record.Offset}, classify(err)
	})
}

func classify(err error) error {
	_, overOwnLimit := errors.AsType[sarama.ConfigurationError](err)
	switch kafkaErr, _ := errors.AsType[sarama.KError](err); {
	case overOwnLimit || kafkaErr == sarama.ErrMessageSizeTooLarge || kafkaErr == sarama.ErrMessageSetSizeTooLarge:
		return ErrTooLarge
	case errors.Is(err, sarama.ErrInvalidPartition):
		return ErrNoPartition
	case kafkaErr != sarama.ErrNoError:
		return kafkaErr
	}
	return err
}

func (p *Producer) acquire() (*kafka.Publisher, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errors.New("the service is stopping")
	}
	if p.publisher == nil {
		c := producing(p.cfg)
		c.Producer.MaxMessageBytes = 2 * MaxMessageBytes
		// The broker refuses a batch as a whole, so a small message must not share one with a large.
		c.Producer.Flush.MaxMessages = 1
		publisher, err := kafka.NewPublisher(kafka.PublisherConfig{Brokers: p.cfg.Brokers, Marshaler: verbatim{}, OverwriteSaramaConfig: c}, watermillLog(p.log))
		if err != nil {
			return nil, err
		}
		p.publisher = publisher
	}
	p.sending.Add(1)
	return p.publisher, nil
}

// Close waits for the messages that are under way.
func (p *Producer) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.sending.Wait()
	if p.publisher == nil {
		return nil
	}
	return p.publisher.Close()
}

type recordKey struct{}

// verbatim publishes the record that a message carries. Watermill's own
// marshaler drops the key, and merges, reorders and adds headers.
type verbatim struct{}

func (verbatim) Marshal(_ string, carrier *message.Message) (*sarama.ProducerMessage, error) {
	return carrier.Context().Value(recordKey{}).(*sarama.ProducerMessage), nil
}

// partitioner honours a Message's Partition.
type partitioner struct{ byKey sarama.Partitioner }

func (p partitioner) Partition(record *sarama.ProducerMessage, partitions int32) (int32, error) {
	if chosen := record.Metadata.(*int32); chosen != nil {
		return *chosen, nil
	}
	return p.byKey.Partition(record, partitions)
}

func (partitioner) RequiresConsistency() bool { return true }

// watermillLog demotes Watermill's account of its own starts and stops.
func watermillLog(log *slog.Logger) watermill.LoggerAdapter {
	return watermill.NewSlogLoggerWithLevelMapping(log, map[slog.Level]slog.Level{slog.LevelInfo: slog.LevelDebug})
}
