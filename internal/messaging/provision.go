package messaging

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/IBM/sarama"
)

// provision knows which of the service's topics are there. It subscribes only to
// those, since one that is missing or forbidden would keep it from all the others.
type provision struct {
	consumed, deadLetter []string
	// foreign is set if the consumed topics are someone else's to create. Creating one would hide a misspelt name.
	foreign bool
	log     *slog.Logger

	triedToCreate bool
	warned        []string
}

// ensure returns the consumed topics that can be read. Its first call creates what is missing.
func (t *provision) ensure(admin sarama.ClusterAdmin) ([]string, error) {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.consumed, t.deadLetter))))
	described, err := admin.DescribeTopics(all)
	if err != nil {
		return nil, err
	}
	var readable, unavailable []string
	for _, topic := range described {
		var err error
		if !present(topic) {
			err = topic.Err
		}
		if errors.Is(err, sarama.ErrUnknownTopicOrPartition) && !t.triedToCreate && (!t.foreign || !slices.Contains(t.consumed, topic.Name)) {
			if err = t.create(admin, topic.Name); err != nil && !refused(err) {
				return nil, fmt.Errorf("create topic %s: %w", topic.Name, err)
			}
		}
		if err != nil {
			unavailable = append(unavailable, topic.Name)
			if !slices.Contains(t.warned, topic.Name) {
				t.log.Warn("a topic is missing or forbidden; it is used as soon as it is there", "topic", topic.Name, "reason", err)
			}
		} else if slices.Contains(t.consumed, topic.Name) {
			readable = append(readable, topic.Name)
		}
	}
	t.triedToCreate, t.warned = true, unavailable
	if len(readable) == 0 && t.foreign {
		return nil, fmt.Errorf("topic %s is missing or forbidden; it is read as soon as it is there", t.consumed[0])
	} else if len(readable) == 0 {
		return nil, fmt.Errorf("none of the topics to read is there: %s", strings.Join(t.consumed, ", "))
	}
	return readable, nil
}

// create leaves the partitions and replicas to the broker's defaults.
func (t *provision) create(admin sarama.ClusterAdmin, name string) error {
	err := admin.CreateTopic(name, &sarama.TopicDetail{NumPartitions: -1, ReplicationFactor: -1}, false)
	if errors.Is(err, sarama.ErrTopicAlreadyExists) {
		return nil
	}
	if err == nil {
		t.log.Info("topic created", "topic", name)
	}
	return err
}

// refused tells the broker's no from a failure to ask it.
func refused(err error) bool {
	_, answered := errors.AsType[*sarama.TopicError](err)
	return answered && !errors.Is(err, sarama.ErrRequestTimedOut)
}

func present(topic *sarama.TopicMetadata) bool {
	return topic.Err == sarama.ErrNoError || topic.Err == sarama.ErrLeaderNotAvailable
}

// A shape is what a session relies on to stay as it is.
type shape struct {
	// id tells a topic from an earlier one of its name. A broker before Kafka 2.8 gives none.
	id         string
	partitions int
}

// shapesOf describes those of some topics that are there.
func shapesOf(admin sarama.ClusterAdmin, topics []string) (map[string]shape, error) {
	described, err := admin.DescribeTopics(topics)
	shapes := map[string]shape{}
	for _, topic := range described {
		if !present(topic) {
			continue
		}
		s := shape{partitions: len(topic.Partitions)}
		if topic.Uuid != (sarama.Uuid{}) {
			s.id = topic.Uuid.String()
		}
		shapes[topic.Name] = s
	}
	return shapes, err
}
