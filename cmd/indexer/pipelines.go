package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/messaging"
	"indexer/internal/monitor"
	"indexer/internal/pipelines"
	"indexer/internal/sinks/clickhouse"
	"indexer/internal/terminal"
)

// wirePipelines compiles the pipelines, and gives each a consumer group. Its error lists all that is wrong with them.
func (c *core) wirePipelines() error {
	var problems config.Problems
	for _, cfg := range c.cfg.Pipelines {
		complain := func(variable string, err error) {
			if err != nil {
				problems = append(problems, config.Note{Variable: cfg.Variable(variable), Text: err.Error()})
			}
		}
		var appender indexing.Writer
		switch cfg.Sink {
		case config.KafkaSink:
			sink, err := messaging.NewTopicSink(cfg.Destination, cfg.SinkProducerProperties)
			complain("SINK_PRODUCER_PROPERTIES", err)
			appender, c.topicSinks = sink, append(c.topicSinks, sink)
		case config.ClickHouseTarget:
			overrides, err := clickhouse.ParseOverrides(cfg.SchemaOverrides)
			complain("SCHEMA_OVERRIDES", err)
			sink := c.clickhouse.Sink(false, overrides)
			complain("INDEX_NAME", sink.CheckName(cfg.IndexName))
			appender = sink
		}
		p, wrong := pipelines.New(cfg, appender, c.outages)
		c.pipelines, problems = append(c.pipelines, p), append(problems, wrong...)
	}
	if len(problems) > 0 {
		return problems
	}
	c.switches = pipelines.NewSwitches(c.engine, c.cfg.PipelinesIndex(), c.pipelines, c.outages, c.log)
	for _, p := range c.pipelines {
		c.groups = append(c.groups, c.kafka.For(p, c.switches))
	}
	return nil
}

// startPipelines runs those that are enabled, and returns them all.
func (c *core) startPipelines(ctx context.Context, group *errgroup.Group) (all []monitor.Watched) {
	for i, p := range c.pipelines {
		consumer := messaging.NewConsumer(c.groups[i], nil)
		all = append(all, monitor.Watched{Pipeline: p, Topics: messaging.NewTopics(c.groups[i]), Consumer: consumer})
		if p.Enabled {
			group.Go(func() error { return consumer.Run(ctx) })
			group.Go(func() error { c.indexer.PrepareOutlet(ctx, p.Outlet); return nil })
		}
	}
	if len(all) > 0 {
		group.Go(func() error { c.switches.Run(ctx); return nil })
	}
	return all
}

func pipelineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "pipeline", Short: "Try a pipeline on sample records", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(pipelineTestCommand())
	return cmd
}

func pipelineTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test NAME",
		Short: "Print the changes that a pipeline makes of sample records",
		Long: "Reads JSON values from standard input, in any layout, and prints one line of JSON for each\n" +
			"change. It reaches no server, so a compressed or Avro value is given as plain JSON.\n" +
			"Exits with 1 if a record would be dead-lettered.",
		Example: `  echo '{"id": "1", "ip_address": "192.168.1.1"}' | indexer pipeline test hosts --key 1` + "\n" +
			`  echo '{"key": "1", "value": null, "headers": {"source": "lab"}}' | indexer pipeline test hosts --envelopes`,
		Args: namesOf(1),
	}
	var rehearsal pipelines.Rehearsal
	key := cmd.Flags().String("key", "", "the key of every message")
	cmd.Flags().BoolVar(&rehearsal.Envelopes, "envelopes", false,
		"each sample is a whole message: value (null for a tombstone), and optionally key, headers, partition, offset and timestamp")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := load(terminal.New(cmd.OutOrStdout(), cmd.ErrOrStderr(), true).Log)
		if err != nil {
			return err
		}
		p, err := c.pipelines.Find(strings.TrimSpace(args[0]))
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("key") {
			rehearsal.Key = []byte(*key)
		}
		out, failed, total := json.NewEncoder(cmd.OutOrStdout()), 0, 0
		out.SetEscapeHTML(false)
		err = p.Rehearse(cmd.Context(), cmd.InOrStdin(), rehearsal, func(effect pipelines.Effect) error {
			if total = effect.Record; effect.Error != "" {
				failed++
			}
			return out.Encode(effect)
		})
		if err == nil && total == 0 {
			return errors.New("standard input holds no sample")
		} else if err == nil && failed > 0 {
			return fmt.Errorf("%d of %d records would be dead-lettered", failed, total)
		}
		return err
	}
	return cmd
}
