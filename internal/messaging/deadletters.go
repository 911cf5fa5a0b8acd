package messaging

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/IBM/sarama"

	"indexer/internal/indexing"
	"indexer/internal/jobs"
	"indexer/internal/outage"
)

// maxErrorBytes keeps the indexer-error header small beside any topic's limit.
const maxErrorBytes = 2048

// The headers that a dead letter gains. They are a stored format.
const (
	errorHeader      = "indexer-error"
	repositoryHeader = "indexer-repository"
	topicHeader      = "indexer-topic"
	partitionHeader  = "indexer-partition"
	offsetHeader     = "indexer-offset"
	timestampHeader  = "indexer-timestamp"
	stampHeader      = "indexer-stamp"
	pointerHeader    = "indexer-pointer"
)

// deadLetters publishes the messages that cannot be processed.
type deadLetters struct {
	producer *Producer
	outages  *outage.Board
	watcher  Watcher
	log      *slog.Logger
}

func (o Options) deadLetters() deadLetters {
	return deadLetters{producer: o.Producer, outages: o.Outages, watcher: o.Watcher, log: o.Log}
}

// An origin is a consumed message, and the topic that takes it if it fails.
// Jobs keep one, so its JSON is a stored format.
type origin struct {
	DeadLetterTopic string   `json:"deadLetterTopic"`
	Topic           string   `json:"topic"`
	Partition       int32    `json:"partition"`
	Offset          int64    `json:"offset"`
	Timestamp       int64    `json:"timestamp"`
	Key             []byte   `json:"key"`
	Value           []byte   `json:"value"`
	Headers         []header `json:"headers"`
}

type header struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
}

func originOf(m *sarama.ConsumerMessage, deadLetterTopic string) origin {
	o := origin{
		DeadLetterTopic: deadLetterTopic,
		Topic:           m.Topic, Partition: m.Partition, Offset: m.Offset,
		Timestamp: millisOf(m), Key: m.Key, Value: m.Value,
	}
	for _, h := range m.Headers {
		o.Headers = append(o.Headers, header(*h))
	}
	return o
}

// millisOf returns a missing timestamp as Kafka writes it, which is -1.
func millisOf(m *sarama.ConsumerMessage) int64 { return max(m.Timestamp.UnixMilli(), -1) }

// A letter is a message that failed for some repositories, or for a pipeline.
type letter struct {
	origin
	repositories []string
	cause        error
	// record is the id of the first record that failed, if the message could be read.
	record string
	// stamp is 0 if the message got none, or was undated.
	stamp indexing.Stamp
}

// A mailbag collects the failures of a batch.
type mailbag []letter

func (b *mailbag) add(m *sarama.ConsumerMessage, deadLetterTopic, repository string, cause error) *letter {
	*b = append(*b, letter{origin: originOf(m, deadLetterTopic), repositories: []string{repository}, cause: cause})
	return &(*b)[len(*b)-1]
}

// sorted returns the letters in the order of their messages. A repository gets
// one for a message, however many of its records failed, and repositories that
// failed alike share one if they share the dead-letter topic.
func (b mailbag) sorted() []letter {
	slices.SortStableFunc(b, func(x, y letter) int { return cmp.Compare(x.Offset, y.Offset) })
	var letters []letter
	first := 0
	for _, l := range b {
		if first < len(letters) && letters[first].Offset != l.Offset {
			first = len(letters)
		}
		siblings := letters[first:]
		alike := slices.IndexFunc(siblings, func(s letter) bool {
			return s.DeadLetterTopic == l.DeadLetterTopic && s.cause.Error() == l.cause.Error()
		})
		switch {
		case slices.ContainsFunc(siblings, func(s letter) bool { return slices.Contains(s.repositories, l.repositories[0]) }):
		case alike >= 0:
			siblings[alike].repositories = append(siblings[alike].repositories, l.repositories[0])
		default:
			letters = append(letters, l)
		}
	}
	return letters
}

// JobFailed implements jobs.Topics: it dead-letters the messages that made the job.
func (t *Topics) JobFailed(ctx context.Context, job jobs.Job, cause error) error {
	for _, origin := range job.Origins {
		l := letter{repositories: []string{job.Repository}, cause: cause}
		if err := json.Unmarshal(origin, &l.origin); err != nil {
			t.o.Log.Error("a failed job's request cannot be read, so it gets no dead letter", "job", job.ID, "reason", err)
		} else if err := t.o.deadLetters().send(ctx, mailbag{l}); err != nil {
			return err
		}
	}
	return nil
}

// DeadLetterOutage returns the name under which the wait for a dead-letter topic is listed.
func DeadLetterOutage(topic string) string { return "dead-letter topic " + topic }

// send returns once Kafka has confirmed every letter, or ctx has ended.
func (d deadLetters) send(ctx context.Context, letters mailbag) error {
	for _, l := range letters.sorted() {
		err := d.outages.Wait(ctx, DeadLetterOutage(l.DeadLetterTopic), outage.Patience{}, func() error {
			_, err := d.producer.Publish(ctx, l.DeadLetterTopic, l.whole())
			if errors.Is(err, ErrTooLarge) {
				_, err = d.producer.Publish(ctx, l.DeadLetterTopic, l.pointer())
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("publish to %s: %w", l.DeadLetterTopic, err)
		}
		d.watcher.DeadLettered(Failure{Place{l.Topic, l.Partition, l.Offset}, l.DeadLetterTopic, l.repositories, l.cause.Error()})
		d.log.Warn("message dead-lettered", "topic", l.Topic, "partition", l.Partition, "offset", l.Offset, "id", l.record,
			"repository", strings.Join(l.repositories, ","), "deadLetterTopic", l.DeadLetterTopic, "reason", l.cause)
	}
	return nil
}

func (l letter) whole() Message {
	var headers []sarama.RecordHeader
	for _, h := range l.Headers {
		headers = append(headers, sarama.RecordHeader(h))
	}
	return Message{Key: l.Key, Value: l.Value, Headers: slices.Concat(headers, l.explanation())}
}

// pointer stands in for a message that the dead-letter topic will not take.
func (l letter) pointer() Message {
	value := fmt.Appendf(nil, `{"topic":%q,"partition":%d,"offset":%d,"bytes":%d}`, l.Topic, l.Partition, l.Offset, len(l.Value))
	return Message{Value: value, Headers: append(l.explanation(), textHeader(pointerHeader, "true"))}
}

func (l letter) explanation() []sarama.RecordHeader {
	text := indexing.Explain(l.cause)
	return []sarama.RecordHeader{
		textHeader(errorHeader, strings.ToValidUTF8(text[:min(len(text), maxErrorBytes)], "")),
		textHeader(repositoryHeader, strings.Join(l.repositories, ",")),
		textHeader(topicHeader, l.Topic),
		textHeader(partitionHeader, strconv.Itoa(int(l.Partition))),
		textHeader(offsetHeader, strconv.FormatInt(l.Offset, 10)),
		textHeader(timestampHeader, strconv.FormatInt(l.Timestamp, 10)),
		textHeader(stampHeader, strconv.FormatInt(int64(l.stamp), 10)),
	}
}

func textHeader(key, value string) sarama.RecordHeader {
	return sarama.RecordHeader{Key: []byte(key), Value: []byte(value)}
}
