package messaging

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/IBM/sarama"

	"indexer/internal/indexing"
)

// topicCheckEvery is how soon a new topic or partition is noticed.
const topicCheckEvery = 5 * time.Second

// A session is this replica's part in one generation of the group. It implements sarama.ConsumerGroupHandler.
type session struct {
	*subscriber
	subscribed []string
	end        context.CancelFunc
	joined     chan struct{}
	ended      chan error

	// Setup fills these in.
	partitionCounts map[string]int
	floors          map[partition]indexing.Stamp
}

type partition struct {
	topic  string
	number int32
}

// commitNote is the metadata of a committed offset, and a stored format.
type commitNote struct {
	Format int            `json:"format"`
	Floor  indexing.Stamp `json:"floor"`
}

// Setup reads each partition's floor, which sarama fetches too but does not hand out.
func (s *session) Setup(member sarama.ConsumerGroupSession) error {
	s.partitionCounts, s.floors = map[string]int{}, map[partition]indexing.Stamp{}
	for _, topic := range s.subscribed {
		numbers, err := s.client.Partitions(topic)
		if err != nil {
			return err
		}
		s.partitionCounts[topic] = len(numbers)
	}
	if claims := member.Claims(); len(claims) > 0 {
		committed, err := s.admin.ListConsumerGroupOffsets(s.Kafka.GroupID, claims)
		if err != nil {
			return fmt.Errorf("read the committed offsets: %w", err)
		}
		for topic, numbers := range claims {
			for _, number := range numbers {
				block := committed.GetBlock(topic, number)
				if block == nil || block.Err != sarama.ErrNoError {
					return fmt.Errorf("the committed offset of %s/%d is not available", topic, number)
				}
				// Another consumer's metadata, such as Maestro's, has no floor.
				var note commitNote
				_ = json.Unmarshal([]byte(block.Metadata), &note)
				s.floors[partition{topic, number}] = note.Floor
			}
		}
	}
	s.Log.Info("joined the consumer group", "group", s.Kafka.GroupID, "partitions", member.Claims())
	close(s.joined)
	return nil
}

func (*session) Cleanup(sarama.ConsumerGroupSession) error { return nil }

// watch returns when the session has ended. It ends it itself if topics come, go or grow.
func (s *session) watch(ctx context.Context) {
	check := time.NewTicker(topicCheckEvery)
	defer check.Stop()
	for {
		select {
		case err := <-s.ended:
			if err != nil {
				s.Log.Warn("a group session ended uncleanly; what was not committed is read again", "reason", err)
			}
			return
		case <-check.C:
			counts, err := abandonable(ctx, func() (map[string]int, error) { return s.topics.partitionCounts(s.admin) })
			if err == nil && !maps.Equal(counts, s.partitionCounts) {
				s.end()
			}
		}
	}
}
