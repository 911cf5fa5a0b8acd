package messaging

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill/message"

	"indexer/internal/outage"
)

// A subscriber is a message.Subscriber whose messages are batches.
//
// watermill-kafka's own holds one record per partition until it is acknowledged,
// which would mean one write per record. It also does not tell a handler that
// its partition is gone, so a handler that waits would freeze every rebalance.
type subscriber struct {
	Options
	feeds   map[string]feed
	topics  *provision
	closing sync.Once

	// These are set once Kafka has been reached.
	client sarama.Client
	admin  sarama.ClusterAdmin
	group  sarama.ConsumerGroup
	// placed keeps a pipeline's start from being applied to a topic that is made anew, where all is unread.
	placed bool

	mu      sync.Mutex
	absence error
}

// A feed is the way from a topic to its handler.
type feed struct {
	batches   chan *message.Message
	batchSize int
}

func newSubscriber(o Options, batchSizes map[string]int) *subscriber {
	routes := o.allRoutes()
	s := &subscriber{
		Options: o, feeds: map[string]feed{},
		topics:  &provision{consumed: namesOf(routes, consumedTopic), deadLetter: namesOf(routes, deadLetterTopic), foreign: o.pipeline != nil, log: o.Log},
		absence: errors.New("not yet in the consumer group"),
	}
	for topic, size := range batchSizes {
		s.feeds[topic] = feed{batches: make(chan *message.Message), batchSize: size}
	}
	return s
}

// Subscribe implements message.Subscriber. Nothing arrives before run.
func (s *subscriber) Subscribe(_ context.Context, topic string) (<-chan *message.Message, error) {
	return s.feeds[topic].batches, nil
}

// Close implements message.Subscriber. It may be called only after run has returned.
func (s *subscriber) Close() error {
	s.closing.Do(func() {
		for _, f := range s.feeds {
			close(f.batches)
		}
	})
	return nil
}

func (s *subscriber) status() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.absence
}

func (s *subscriber) setStatus(absence error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.absence = absence
}

// run takes part in one group session after another, until ctx ends.
func (s *subscriber) run(ctx context.Context) {
	var background sync.WaitGroup
	defer background.Wait()
	defer s.disconnect()
	pace := time.NewTicker(retryPause)
	defer pace.Stop()
	for {
		var current *session
		err := s.Outages.Wait(ctx, s.outageName("kafka"), outage.Patience{}, func() (err error) {
			if err = s.connect(ctx, &background); err == nil {
				current, err = s.join(ctx)
			}
			s.setStatus(err)
			return err
		})
		if err == nil {
			current.watch(ctx)
		}
		select {
		case <-ctx.Done():
			return
		case <-pace.C:
		}
	}
}

func (s *subscriber) connect(ctx context.Context, background *sync.WaitGroup) error {
	if s.group != nil {
		return nil
	}
	c := consuming(s.Kafka.Connection)
	group := &c.Consumer.Group
	group.Session.Timeout, group.Heartbeat.Interval = 10*time.Second, time.Second
	group.Rebalance.Timeout, group.Rebalance.Retry.Backoff = 20*time.Second, retryPause
	group.Rebalance.GroupStrategies = []sarama.BalanceStrategy{sarama.NewBalanceStrategyRoundRobin()}

	client, err := sarama.NewClient(s.Kafka.Brokers, c)
	if err != nil {
		return err
	}
	s.client = client
	if s.admin, err = abandonable(ctx, func() (sarama.ClusterAdmin, error) { return sarama.NewClusterAdminFromClient(client) }); err == nil {
		s.group, err = sarama.NewConsumerGroupFromClient(s.Kafka.GroupID, client)
	}
	if err != nil {
		return errors.Join(err, client.Close())
	}
	background.Go(func() { s.logErrors(s.group.Errors()) })
	return nil
}

// logErrors names each of the errors that sarama retries by itself once a minute.
func (s *subscriber) logErrors(errs <-chan error) {
	logged, since := map[string]bool{}, time.Now()
	for err := range errs {
		if time.Since(since) > time.Minute {
			logged, since = map[string]bool{}, time.Now()
		}
		cause := err
		if inner, ok := errors.AsType[*sarama.ConsumerError](err); ok {
			cause = inner.Err
		}
		if !logged[cause.Error()] {
			logged[cause.Error()] = true
			s.Log.Warn("reading from Kafka is being retried", "reason", err)
		}
	}
}

func (s *subscriber) disconnect() {
	if s.group == nil {
		return
	}
	if err := errors.Join(s.group.Close(), s.client.Close()); err != nil {
		s.Log.Warn("left the consumer group uncleanly", "reason", err)
	}
}

// join returns once this replica has its partitions.
func (s *subscriber) join(ctx context.Context) (*session, error) {
	topics, err := abandonable(ctx, func() ([]string, error) {
		topics, err := s.topics.ensure(s.admin)
		if err == nil && s.pipeline != nil && !s.placed {
			err = reader{Client: s.client, admin: s.admin}.place(s.pipeline)
			s.placed = err == nil
		}
		return topics, err
	})
	if err != nil {
		return nil, err
	}
	ctx, end := context.WithCancel(ctx)
	current := &session{subscriber: s, subscribed: topics, end: end, joined: make(chan struct{}), ended: make(chan error, 1)}
	go func() {
		defer end()
		current.ended <- s.group.Consume(ctx, topics, current)
	}()
	select {
	case <-current.joined:
		return current, nil
	case err := <-current.ended:
		if errors.Is(err, sarama.ErrInconsistentGroupProtocol) {
			return nil, fmt.Errorf("group %s has members of another kind; stop Maestro first: %w", s.Kafka.GroupID, err)
		}
		if err != nil {
			return nil, fmt.Errorf("join group %s: %w", s.Kafka.GroupID, err)
		}
		current.ended <- nil
		return current, nil
	}
}
