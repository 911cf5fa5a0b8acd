package messaging

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
)

// The most messages in a batch. Requests get fewer, as each may need a fetch.
const (
	documentsPerBatch = 2000
	requestsPerBatch  = 100
)

// A Consumer reads the topics of one group as a member of it: the request topic and the document topics, or a pipeline's.
type Consumer struct {
	handlers    map[string]batchHandler
	subscriber  *subscriber
	deadLetters deadLetters
	log         *slog.Logger
}

// A batchHandler applies a batch, and returns the letters of the messages that failed for good.
type batchHandler interface {
	handle(ctx context.Context, b *batch) (mailbag, error)
}

// NewConsumer returns a Consumer that stores its jobs in a queue. It opens no connection.
func NewConsumer(o Options, queue Submitter) *Consumer {
	c := &Consumer{handlers: map[string]batchHandler{}, deadLetters: o.deadLetters(), log: o.Log}
	batchSizes, routes := map[string]int{}, map[string][]Route{}
	for _, route := range o.allRoutes() {
		topic := route.Topic
		if route.Pipeline != nil {
			c.handlers[topic], batchSizes[topic] = pipelineHandler{route: route, indexer: o.Indexer}, int(route.Pipeline.BatchSize)
			continue
		}
		if route.Repository == nil {
			c.handlers[topic] = requestHandler{repositories: o.Repositories, deadLetterTopic: route.DeadLetterTopic, indexer: o.Indexer, jobs: queue, log: o.Log}
			batchSizes[topic] = requestsPerBatch
			continue
		}
		routes[topic] = append(routes[topic], route)
		c.handlers[topic] = documentHandler{routes: routes[topic], indexer: o.Indexer, jobs: queue, watcher: o.Watcher, log: o.Log}
		batchSizes[topic] = documentsPerBatch
	}
	c.subscriber = newSubscriber(o, batchSizes)
	return c
}

// Topics returns the topics that are consumed, sorted.
func (c *Consumer) Topics() []string { return slices.Sorted(maps.Keys(c.handlers)) }

// Ping reports whether this replica is a member of its group, or else why not.
func (c *Consumer) Ping(context.Context) error {
	if len(c.handlers) == 0 {
		return nil
	}
	return c.subscriber.status()
}

// Run consumes until ctx ends, through any outage. It then finishes the batches
// that are under way, commits and leaves the group.
func (c *Consumer) Run(ctx context.Context) error {
	if len(c.handlers) == 0 {
		return nil
	}
	router, err := message.NewRouter(message.RouterConfig{}, watermillLog(c.log))
	if err != nil {
		return fmt.Errorf("set up the router: %w", err)
	}
	router.AddMiddleware(middleware.Recoverer)
	for topic, handler := range c.handlers {
		router.AddConsumerHandler(topic, topic, c.subscriber, c.unwrap(handler))
	}

	// The router outlives ctx, because closing it would cancel the batches and not drain them.
	stopped := make(chan error, 1)
	go func() { stopped <- router.Run(context.WithoutCancel(ctx)) }()
	select {
	case err := <-stopped:
		return fmt.Errorf("start the router: %w", err)
	case <-router.Running():
	}
	c.subscriber.run(ctx)
	if err := router.Close(); err != nil {
		return fmt.Errorf("stop the router: %w", err)
	}
	return <-stopped
}

// unwrap returns the Watermill handler. Its nil is the acknowledgement of the whole batch.
func (c *Consumer) unwrap(handler batchHandler) message.NoPublishHandlerFunc {
	return func(carrier *message.Message) error {
		ctx := carrier.Context()
		letters, err := handler.handle(ctx, ctx.Value(batchKey{}).(*batch))
		if err == nil {
			err = c.deadLetters.send(ctx, letters)
		}
		if err != nil && ctx.Err() != nil {
			// The partition's next owner repeats the batch, so the router need not log this.
			return context.Canceled
		}
		return err
	}
}
