package messaging

import (
	"context"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"indexer/internal/indexing"
	"indexer/internal/jobs"
)

const lettersPerBatch = 500

// An opened letter has the message that failed, unless only a pointer is left of it.
type opened struct {
	Letter
	message *sarama.ConsumerMessage
	stamp   indexing.Stamp
}

type letterBatch struct {
	letters []opened
	// next is the offset of the first letter that was not read.
	next int64
}

func (r reader) letterBatch(ctx context.Context, s span, selection jobs.Letters) (letterBatch, error) {
	batch, size := letterBatch{next: s.end}, 0
	err := r.read(ctx, s, func(m *sarama.ConsumerMessage) bool {
		if len(batch.letters) == lettersPerBatch || size >= indexing.BatchBytes {
			batch.next = m.Offset
			return false
		}
		if l := letterOf(m); selects(selection, l) {
			batch.letters, size = append(batch.letters, opened{l, restored(m, l.Origin), stampOf(m)}), size+len(m.Value)
			if l.Pointer {
				size += maxBatchBytes
			}
		}
		return true
	})
	return batch, err
}

// stampOf returns the stamp that a letter's message had, or else its time, or else 0.
func stampOf(m *sarama.ConsumerMessage) indexing.Stamp {
	if stamp := numberOf(m, stampHeader); stamp > 0 {
		return indexing.Stamp(stamp)
	}
	at := timeOf(m)
	if at.UnixMilli() <= 0 || at.After(m.Timestamp) || at.After(time.Now()) {
		return 0
	}
	return indexing.StampAt(at)
}

// timeOf returns the timestamp of a letter's message, or else its own.
func timeOf(letter *sarama.ConsumerMessage) time.Time {
	if headerOf(letter, timestampHeader) == "" {
		return letter.Timestamp
	}
	return time.UnixMilli(numberOf(letter, timestampHeader))
}

// restored returns a letter's message as it was read, without the headers that the letter has added.
func restored(letter *sarama.ConsumerMessage, origin *Place) *sarama.ConsumerMessage {
	m := &sarama.ConsumerMessage{Key: letter.Key, Value: letter.Value, Timestamp: timeOf(letter)}
	if origin != nil {
		m.Topic, m.Partition, m.Offset = origin.Topic, origin.Partition, origin.Offset
	}
	for i, h := range slices.Backward(letter.Headers) {
		if string(h.Key) == errorHeader {
			m.Headers = letter.Headers[:i]
			break
		}
	}
	return m
}
