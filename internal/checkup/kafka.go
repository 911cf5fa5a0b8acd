package checkup

import (
	"context"
	"fmt"

	"indexer/internal/messaging"
)

// Kafka describes the service's topics. It is a *messaging.Topics.
type Kafka interface {
	Inspect(ctx context.Context) ([]messaging.TopicState, error)
	CheckStart(ctx context.Context) error
}

func (s Subject) kafka(ctx context.Context) []Finding {
	n := &notes{subject: "Kafka"}
	if s.Kafka != nil {
		n.cluster(ctx, s.Kafka, s.Config.Kafka.GroupID, "MAESTRO_KAFKA_BROKERS, the TLS and SASL settings", "")
	} else if len(s.Pipelines) == 0 {
		n.add(OK, "", "not configured, so only HTTP drives the index")
	}
	return n.findings
}

// cluster checks the topics of one group. A pipeline's own topic is not created, and comes with its variable.
func (n *notes) cluster(ctx context.Context, kafka Kafka, group, settings, topicVariable string) (reached bool) {
	topics, err := kafka.Inspect(ctx)
	if ctx.Err() != nil {
		err = fmt.Errorf("no answer within %s", timeout)
	}
	if err != nil {
		n.add(Failed, "check "+settings+", and the address that the broker advertises", "%v", err)
		return false
	}
	n.add(OK, "", "answers")
	for _, topic := range topics {
		n.subject = "topic " + topic.Name
		switch {
		case topic.Err != nil:
			n.add(Failed, "let the login describe and read the topic, and group "+group, "%v", topic.Err)
		case topic.Partitions == 0 && !topic.DeadLetter && topicVariable != "":
			n.add(Failed, "check "+topicVariable+", or create the topic", "does not exist")
		case topic.Partitions == 0:
			n.add(Warning, "check its spelling; the service creates it at start, if it may", "does not exist")
		case topic.DeadLetter && topic.Messages > 0:
			n.add(Warning, "see why with: indexer dead-letters list "+topic.Name, "dead letters: %d", topic.Messages)
		case topic.DeadLetter:
			n.add(OK, "", "no dead letters")
		default:
			n.add(OK, "", "partitions: %d; messages that group %s has yet to read: %d", topic.Partitions, group, topic.Messages)
		}
	}
	return true
}
