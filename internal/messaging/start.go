package messaging

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"indexer/internal/config"
	"indexer/internal/pipelines"
)

// place commits where a pipeline starts, for the partitions in which its group has no offset.
//
// Leaving "latest" to the consumer would lose what arrives between a start and a restart that
// comes before the first commit. It holds only for a group that is new to the topic: all that
// a partition gets which was added later is new too.
func (r reader) place(p *pipelines.Pipeline) error {
	starts, err := r.starts(p)
	if len(starts) == 0 {
		return err
	}
	// The broker refuses this once a replica has joined, and the next attempt then finds that replica's offsets.
	topic, group := string(p.Topic), p.Source.GroupID
	answer, err := r.admin.AlterConsumerGroupOffsets(group, map[string]map[int32]sarama.OffsetAndMetadata{topic: starts}, nil)
	for number := range starts {
		if err == nil && !errors.Is(answer.Errors[topic][number], sarama.ErrNoError) {
			err = answer.Errors[topic][number]
		}
	}
	if err != nil {
		return fmt.Errorf("commit the start of group %s, which needs the group to have no member: %w", group, err)
	}
	return nil
}

// CheckStart says why the group's pipeline cannot start where it is told to.
func (t *Topics) CheckStart(ctx context.Context) error {
	_, err := withReader(ctx, t.o.Kafka.Connection, func(r reader) (map[int32]sarama.OffsetAndMetadata, error) { return r.starts(t.o.pipeline) })
	return err
}

func (r reader) starts(p *pipelines.Pipeline) (map[int32]sarama.OffsetAndMetadata, error) {
	if p.StartOffset == config.Earliest && len(p.PartitionOffsets) == 0 {
		return nil, nil
	}
	topic, group := string(p.Topic), p.Source.GroupID
	spans, err := r.spans(topic)
	if len(spans) == 0 {
		return nil, err
	}
	for number := range p.PartitionOffsets {
		if int(number) >= len(spans) {
			return nil, fmt.Errorf("%s names partition %d, but topic %s has %d", p.Variable("PARTITION_OFFSETS"), number, topic, len(spans))
		}
	}
	committed, err := r.committed(group, spans)
	if err != nil {
		return nil, err
	}
	starts := map[int32]sarama.OffsetAndMetadata{}
	for _, s := range spans {
		_, placed := committed[s.partition]
		switch offset, named := p.PartitionOffsets[s.number]; {
		case placed:
		case named && offset > s.end:
			return nil, fmt.Errorf("%s starts partition %d at %d, but it ends at %d", p.Variable("PARTITION_OFFSETS"), s.number, offset, s.end)
		case named:
			starts[s.number] = sarama.OffsetAndMetadata{Offset: max(offset, s.from), LeaderEpoch: -1}
		case p.StartOffset == config.Latest && len(committed) == 0:
			starts[s.number] = sarama.OffsetAndMetadata{Offset: s.end, LeaderEpoch: -1}
		}
	}
	return starts, nil
}
