package messaging

import (
	"context"
	"errors"
	"time"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill/message"

	"indexer/internal/indexing"
	"indexer/internal/outage"
)

const (
	// queuedBytes is shared out among a replica's partitions. Each holds its
	// share twice: in the batch that is being written, and in the next.
	queuedBytes   = 16 << 20
	maxBatchBytes = 4 << 20
	// drainTime is how long a batch may go on after its session has ended, by a
	// rebalance or a stop. One that is cut off is repeated by the next owner.
	drainTime = 5 * time.Second
)

// ConsumeClaim hands one partition's batches to their handler, one at a time,
// and marks each for commit when it is acknowledged.
func (s *session) ConsumeClaim(member sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	feed := s.feeds[claim.Topic()]
	gathering, stop := context.WithCancel(member.Context())
	working, cutOff := outage.WithGrace(gathering, drainTime)
	defer cutOff()

	batches := make(chan []*sarama.ConsumerMessage)
	go gather(gathering, claim.Messages(), batches, feed.batchSize, min(queuedBytes/len(s.notes), maxBatchBytes))
	defer func() {
		stop()
		for range batches { //nolint:revive // It waits for gather to close the channel.
		}
	}()

	at := partition{claim.Topic(), claim.Partition()}
	note := s.notes[at]
	for messages := range batches {
		// A paused pipeline stays in its group, so the broker keeps its offsets however long it waits.
		if s.gate != nil && s.gate(gathering) != nil {
			break
		}
		err := s.Outages.Wait(working, s.outageName("topic "+claim.Topic()), outage.Patience{}, func() error {
			b := &batch{messages: messages, sequence: indexing.Sequence{Floor: note.Floor}, received: time.Now()}
			if err := feed.deliver(working, b); err != nil {
				return err
			}
			note.Floor = b.sequence.Floor
			return nil
		})
		if err != nil {
			break
		}
		note.commit(member, at, messages[len(messages)-1].Offset+1)
	}
	return nil
}

// deliver returns nil if the handler acknowledges the batch. The handler ends with ctx.
func (f feed) deliver(ctx context.Context, b *batch) error {
	carrier := message.NewMessage("", nil)
	carrier.SetContext(context.WithValue(ctx, batchKey{}, b))
	f.batches <- carrier
	select {
	case <-carrier.Acked():
		return nil
	case <-carrier.Nacked():
		return errors.New("a batch failed, for the reason that the router has logged")
	}
}

// gather offers whatever has arrived, and adds to it until it is taken or
// full. So a lone message waits for no timer, and a backlog makes full batches.
func gather(ctx context.Context, messages <-chan *sarama.ConsumerMessage, batches chan<- []*sarama.ConsumerMessage, maxCount, maxBytes int) {
	defer close(batches)
	var pending []*sarama.ConsumerMessage
	size := 0
	add := func(m *sarama.ConsumerMessage) { pending, size = append(pending, m), size+sizeOf(m) }
	for ctx.Err() == nil {
		in, out := messages, batches
		switch {
		case len(pending) >= maxCount || size >= maxBytes:
			in = nil
		case len(messages) > 0:
			add(<-messages)
			continue
		case len(pending) == 0:
			out = nil
		}
		select {
		case m, open := <-in:
			if !open {
				return
			}
			add(m)
		case out <- pending:
			pending, size = make([]*sarama.ConsumerMessage, 0, len(pending)), 0
		case <-ctx.Done():
		}
	}
}

func sizeOf(m *sarama.ConsumerMessage) int {
	size := len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}
