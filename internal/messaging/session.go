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
	shapes map[string]shape
	notes  map[partition]commitNote
}

type partition struct {
	topic  string
	number int32
}

// commitNote is the metadata of a committed offset, and a stored format.
type commitNote struct {
	Format int            `json:"format"`
	Floor  indexing.Stamp `json:"floor"`
	// TopicID is that of the topic in which the offset counts.
	TopicID string `json:"topicId,omitempty"`
}

// commit moves a partition's offset in either direction, which no one call of sarama's does.
func (n commitNote) commit(member sarama.ConsumerGroupSession, at partition, next int64) {
	metadata, _ := json.Marshal(n) // It holds only numbers and text.
	member.ResetOffset(at.topic, at.number, next, string(metadata))
	member.MarkOffset(at.topic, at.number, next, string(metadata))
}

// Setup reads each partition's note, which sarama fetches too but does not hand out.
func (s *session) Setup(member sarama.ConsumerGroupSession) (err error) {
	if s.shapes, err = shapesOf(s.admin, s.subscribed); err != nil {
		return err
	}
	s.notes = map[partition]commitNote{}
	if claims := member.Claims(); len(claims) > 0 {
		committed, err := s.admin.ListConsumerGroupOffsets(s.Kafka.GroupID, claims)
		if err != nil {
			return fmt.Errorf("read the committed offsets: %w", err)
		}
		for topic, numbers := range claims {
			for _, number := range numbers {
				block := committed.GetBlock(topic, number)
				if _, there := s.shapes[topic]; !there || block == nil || block.Err != sarama.ErrNoError {
					return fmt.Errorf("the committed offset of %s/%d is not available", topic, number)
				}
				s.resume(member, partition{topic, number}, block)
			}
		}
	}
	s.Log.Info("joined the consumer group", "group", s.Kafka.GroupID, "partitions", member.Claims())
	close(s.joined)
	return nil
}

// resume takes up a partition where it was left.
//
// The broker drops the offsets of a deleted topic. But a session that is yet to notice reads on in
// the new topic from its old place, and commits that. Its note then has the old topic's id.
func (s *session) resume(member sarama.ConsumerGroupSession, at partition, committed *sarama.OffsetFetchResponseBlock) {
	var left commitNote // Another consumer's metadata, such as Maestro's, leaves it empty.
	_ = json.Unmarshal([]byte(committed.Metadata), &left)
	note := commitNote{Format: indexing.StateFormat, TopicID: s.shapes[at.topic].id}
	switch {
	case left.TopicID != "" && note.TopicID != "" && left.TopicID != note.TopicID:
		s.Log.Warn("a topic was made anew, and is read from its beginning", "topic", at.topic, "partition", at.number)
		note.commit(member, at, 0)
	case committed.Offset < 0 && s.pipeline != nil:
		// Without an offset, a restart would take the group for a new one, and apply its start again.
		note.commit(member, at, 0)
	default:
		note.Floor = left.Floor
	}
	s.notes[at] = note
}

func (*session) Cleanup(sarama.ConsumerGroupSession) error { return nil }

// watch returns when the session has ended. It ends it itself if topics come, go, grow or are made anew.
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
			shapes, err := abandonable(ctx, func() (map[string]shape, error) { return shapesOf(s.admin, s.topics.consumed) })
			if err == nil && !maps.Equal(shapes, s.shapes) {
				s.Log.Info("a topic has come, gone, grown or been made anew; joining the group again", "group", s.Kafka.GroupID)
				s.end()
			}
		}
	}
}
