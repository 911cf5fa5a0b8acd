package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"indexer/internal/config"
	"indexer/internal/httpapi"
	"indexer/internal/messaging"
	"indexer/internal/monitor"
)

// serve runs the service on the real engine and Kafka.
func serve(ctx context.Context, out io.Writer) error {
	c, err := load(func(level slog.Level) slog.Handler { return jsonLog(out, level) })
	if err != nil {
		return err
	}
	listener, err := listen(ctx, c.cfg.Server)
	if err != nil {
		return fmt.Errorf("%w; choose another with MAESTRO_SERVER_PORT", err)
	}
	return c.serve(ctx, listener, nil)
}

func jsonLog(out io.Writer, level slog.Level) slog.Handler {
	return slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level})
}

// serve runs the service until ctx ends. It waits for no dependency to start. searcher is nil except in the demo.
func (c *core) serve(ctx context.Context, listener net.Listener, searcher httpapi.Searcher) error {
	group, ctx := errgroup.WithContext(ctx)
	if c.gateway != nil {
		listener, err := listen(ctx, c.cfg.IngestServer())
		if err != nil {
			return fmt.Errorf("%w; choose another with MAESTRO_INGEST_PORT", err)
		}
		group.Go(func() error { return serveHTTP(ctx, listener, c.gateway.Handler()) })
		c.log.Info("the ingest gateway listens", "ingestAddress", listener.Addr().String())
	}
	api := httpapi.Options{
		Repositories: c.repositories, Indexer: c.indexer, Jobs: c.queue, Searcher: searcher, DocsPath: c.cfg.OpenapiPath,
		Access:       httpapi.Access{Token: c.cfg.Server.APIToken, OpenIndexRoutes: bool(c.cfg.Server.OpenIndexRoutes), SampleData: searcher != nil},
		Dependencies: map[string]httpapi.Pinger{"engine": c.engine}, Pipelines: c.pipelines, Switches: c.switches, Outages: c.outages, Log: c.log,
	}
	watched := monitor.Options{
		Replica: c.replica, Meter: c.meter, Outages: c.outages, Repositories: c.repositories, Jobs: c.queue, Engine: c.engine,
		Pipelines: c.startPipelines(ctx, group), Switches: c.switches, LedgerIndex: c.cfg.LedgerIndex(),
	}
	if api.Access.Token == "" && !api.Access.SampleData {
		c.log.Warn("MAESTRO_SERVER_API_TOKEN is not set, so anyone who reaches the port can index, remove, verify, and read or cancel jobs; "+
			"dead letters, rebuild and prune are off", "variable", "MAESTRO_SERVER_API_TOKEN")
	}
	if c.topics != nil {
		api.DeadLetters = c.topics
	}
	if c.cfg.Kafka.Enabled() {
		consumer := messaging.NewConsumer(c.kafka, c.queue)
		api.Dependencies["kafka"] = consumer
		watched.Topics, watched.Consumer = c.topics, consumer
		if c.cfg.Server.RestProxyEnabled {
			api.Proxy = &httpapi.Proxy{Topics: consumer.Topics(), Publisher: c.kafka.Producer}
		}
		group.Go(func() error { return consumer.Run(ctx) })
	}
	if c.gateway != nil {
		watched.Gateway = c.gateway
	}
	if c.clickhouse != nil {
		api.Schemas, watched.ClickHouse = c.clickhouse, c.clickhouse
	}
	api.Monitor = monitor.New(watched)
	group.Go(func() error { c.slack.Run(ctx); return nil })
	for _, repo := range c.repositories {
		group.Go(func() error { c.indexer.Prepare(ctx, repo); return nil })
	}
	group.Go(func() error { c.queue.Run(ctx); return nil })
	group.Go(func() error { return serveHTTP(ctx, listener, httpapi.New(api)) })

	c.log.Info("started", "version", c.replica.Version, "address", listener.Addr().String(), "repositories", len(c.repositories), "kafka", c.topics != nil)
	defer c.log.Info("stopped")
	defer c.slack.Flush(context.WithoutCancel(ctx))
	return errors.Join(group.Wait(), c.close())
}

func listen(ctx context.Context, server config.Server) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", server.Address())
}

// serveHTTP serves until ctx ends, and then waits for the requests that are under way.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}
