package main

import (
	"log/slog"
	"math"
	"os"
	"runtime/debug"
	"time"

	"golang.org/x/sync/errgroup"

	"indexer/internal/config"
	"indexer/internal/httpapi"
	"indexer/internal/indexing"
	"indexer/internal/ingest"
	"indexer/internal/jobs"
	"indexer/internal/messaging"
	"indexer/internal/monitor"
	"indexer/internal/outage"
	"indexer/internal/pipelines"
	"indexer/internal/repositories/lyric"
	"indexer/internal/repositories/song"
	"indexer/internal/sinks/clickhouse"
	"indexer/internal/sinks/elastic"
	"indexer/internal/slack"
)

// softMemoryLimit makes the collector work harder before the process outgrows
// 150 MB, binary included. What is really in use may exceed it.
const softMemoryLimit = 100 << 20

// A core is the parts that the service, the demo and the commands share. Wiring it opens no connection.
type core struct {
	cfg          config.Config
	log          *slog.Logger
	replica      monitor.Replica
	outages      *outage.Board
	meter        *monitor.Meter
	slack        *slack.Notifier
	engine       engine
	repositories indexing.Repositories
	indexer      *indexing.Indexer
	queue        *jobs.Queue
	kafka        messaging.Options
	// topics is nil if the service has neither Kafka nor a pipeline.
	topics *messaging.Topics

	// clickhouse and gateway are nil unless they are configured.
	clickhouse *clickhouse.Client
	gateway    *ingest.Gateway

	pipelines pipelines.All
	// groups holds the consumer group of each pipeline.
	groups     []messaging.Options
	switches   *pipelines.Switches
	topicSinks []*messaging.TopicSink
}

type engine interface {
	indexing.Sink
	httpapi.Pinger
}

// load wires a core on the real engine, from the environment and the .env file.
func load(logTo func(slog.Level) slog.Handler) (*core, error) {
	vars, err := config.Environment(".env")
	if err != nil {
		return nil, err
	}
	cfg, log, err := configure(vars, logTo)
	if err != nil {
		return nil, err
	}
	if debug.SetMemoryLimit(-1) == math.MaxInt64 { // GOMEMLIMIT is not set.
		debug.SetMemoryLimit(softMemoryLimit + ingest.Memory(cfg.Ingest))
	}
	client, err := elastic.New(cfg.Elasticsearch)
	if err != nil {
		return nil, err
	}
	return wireOn(client, cfg, log)
}

// wireOn wires a core on the real engine, which is the only one that can have a gateway.
func wireOn(client *elastic.Client, cfg config.Config, log *slog.Logger) (*core, error) {
	c, err := wire(cfg, log, client, client, client.Jobs(cfg.JobsIndex()))
	if err != nil || !cfg.Ingest.Enabled() {
		return c, err
	}
	c.gateway, err = ingest.New(cfg, client, c.clickhouse, log)
	return c, err
}

// configure logs the warnings even of a wrong configuration, as they may explain it.
func configure(vars config.Variables, logTo func(slog.Level) slog.Handler) (config.Config, *slog.Logger, error) {
	cfg, warnings, err := config.Load(vars)
	log := slog.New(logTo(cfg.LoggingLevel.Level))
	for _, warning := range warnings {
		log.Warn(warning.String(), "variable", warning.Variable)
	}
	return cfg, log, err
}

// wire takes a nil catalog for an engine that cannot be rebuilt.
func wire(cfg config.Config, log *slog.Logger, sink engine, catalog indexing.Catalog, store jobs.Store) (*core, error) {
	c := &core{cfg: cfg, log: log, outages: outage.NewBoard(log), engine: sink}
	host, _ := os.Hostname() // It only labels.
	c.replica = monitor.Replica{Name: host, Version: version(), StartedAt: time.Now().UTC()}
	c.slack = slack.New(cfg.Notifications.Slack, host, log)
	c.meter = monitor.NewMeter(c.slack)
	retry := cfg.Elasticsearch.Client.Retry
	prompt := outage.Patience{Retries: new(int(retry.MaxAttempts)), Pause: retry.WaitDurationMillis.Duration}
	repositories, routes := repositoriesOf(cfg)
	c.repositories = repositories
	c.indexer = indexing.New(indexing.Options{
		Sink: sink, Catalog: catalog, Repositories: repositories, LedgerIndex: cfg.LedgerIndex(),
		KeepOldIndexFor: cfg.KeepOldIndexFor.Duration, Prompt: prompt, Outages: c.outages, Meter: c.meter, Log: log,
	})
	c.kafka = messaging.Options{
		Kafka: cfg.Kafka, Repositories: repositories, Routes: routes, Indexer: c.indexer,
		Producer: messaging.NewProducer(cfg.Kafka.Connection, log), Outages: c.outages, Watcher: c.meter, Log: log,
	}
	if cfg.ClickHouse.Enabled() {
		c.clickhouse = clickhouse.New(cfg.ClickHouse)
	}
	if err := c.wirePipelines(); err != nil {
		return nil, err
	}
	options := jobs.Options{
		Store: store, Repositories: repositories, Indexer: c.indexer, Prompt: prompt, Outages: c.outages, OnEnd: c.meter.JobEnded, Log: log,
	}
	if cfg.Kafka.Enabled() || len(c.groups) > 0 {
		c.topics = messaging.NewTopics(c.kafka, c.groups...)
		options.Topics = c.topics
	}
	c.queue = jobs.New(options)
	return c, nil
}

// close ends the connections to Kafka, once nothing uses them any more.
func (c *core) close() error {
	var closing errgroup.Group
	for _, o := range append(c.groups, c.kafka) {
		closing.Go(o.Producer.Close)
	}
	for _, sink := range c.topicSinks {
		closing.Go(func() error { sink.Close(); return nil })
	}
	return closing.Wait()
}

func repositoriesOf(cfg config.Config) (indexing.Repositories, []messaging.Route) {
	repositories := indexing.Repositories{}
	var routes []messaging.Route
	for _, c := range cfg.Repositories {
		repo := &indexing.Repository{
			Code: c.Code, V4Code: c.Song.V4Code, Index: indexing.Index{Name: c.IndexName, Alias: c.IndexAlias, Definition: c.IndexDefinition},
			RetryFor: c.RetryFor.Duration, Prune: bool(c.Prune), ReconcileEvery: c.ReconcileEvery.Duration,
		}
		if c.Type == config.Song {
			source := song.New(c, cfg.ExclusionRules.ByID)
			repo.Source, repo.Exclusion = source, source.Exclusion()
		} else {
			repo.Source = lyric.New(c)
		}
		repositories[c.Code] = repo
		if topic := c.Kafka.DocumentUpdateTopic; topic != "" {
			routes = append(routes, messaging.Route{Topic: string(topic), DeadLetterTopic: string(c.Kafka.DocumentUpdateDLQ), Repository: repo})
		}
	}
	return repositories, routes
}
