package messaging

import (
	"context"

	"github.com/IBM/sarama"

	"indexer/internal/indexing"
	"indexer/internal/pipelines"
	"indexer/internal/pipelines/script"
)

// pipelineHandler handles the topic of one pipeline.
type pipelineHandler struct {
	route   Route
	indexer Indexer
}

func (h pipelineHandler) handle(ctx context.Context, b *batch) (letters mailbag, _ error) {
	p := h.route.Pipeline
	s, size := &share{Route: h.route, updates: make([]indexing.Update, 0, len(b.messages))}, 0
	for i, m := range b.messages {
		// A message that fails has a stamp too, which keeps its replay behind its successors.
		stamp, dated := b.stampEvent(m, len(m.Value) == 0)
		updates, err := p.Convert(ctx, recordOf(m))
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			letters.add(m, s.DeadLetterTopic, p.Name, err).stamp = stamp
		}
		for _, u := range updates {
			u.Stamp, u.Undated, size = stamp, !dated, size+u.Size()
			s.add(m, u)
		}
		if size < indexing.BatchBytes && i < len(b.messages)-1 {
			continue
		}
		via := indexing.Via{Route: indexing.ViaKafka, Topic: m.Topic, Partition: m.Partition}
		if s.results, err = h.indexer.Pour(ctx, p.Outlet, via, s.updates); err != nil {
			return nil, err
		}
		s.addLetters(&letters)
		s.updates, s.causes, size = nil, nil, 0
	}
	return letters, nil
}

func recordOf(m *sarama.ConsumerMessage) pipelines.Message {
	record := pipelines.Message{
		Meta:  script.Meta{Topic: m.Topic, Partition: m.Partition, Offset: m.Offset, Timestamp: millisOf(m), Key: m.Key},
		Value: m.Value,
	}
	for _, h := range m.Headers {
		record.Headers = append(record.Headers, script.Header{Name: string(h.Key), Value: h.Value})
	}
	return record
}
