package main

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"indexer/internal/checkup"
	"indexer/internal/config"
	"indexer/internal/messaging"
	"indexer/internal/sinks/elastic"
	"indexer/internal/terminal"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Test the configuration, and everything that it names",
		Long: "Tests the configuration and every connection, topic, category, index and mapping, and\n" +
			"says how to fix what fails. It changes nothing. Exits with 1 if a check fails; a\n" +
			"warning is no failure.",
		Args: cobra.NoArgs,
	}
	return withScreen(cmd, func(screen *terminal.Screen, _ []string) error {
		report := check(cmd.Context())
		if err := screen.Checkup(report); err != nil || report.OK {
			return err
		}
		return fmt.Errorf("%d of %d checks failed", report.Count(checkup.Failed), len(report.Findings))
	})
}

func check(ctx context.Context) checkup.Report {
	vars, err := config.Environment(".env")
	if err != nil {
		return checkup.NewReport(checkup.Configuration(nil, err))
	}
	cfg, warnings, err := config.Load(vars)
	var client *elastic.Client
	if err == nil {
		client, err = elastic.New(cfg.Elasticsearch)
	}
	var c *core
	if err == nil {
		c, err = wireOn(client, cfg, slog.New(slog.DiscardHandler))
	}
	findings := checkup.Configuration(warnings, err)
	if err != nil {
		return checkup.NewReport(findings)
	}
	subject := checkup.Subject{Config: cfg, Repositories: c.repositories, Engine: client}
	if cfg.Kafka.Enabled() {
		subject.Kafka = c.topics
	}
	if c.clickhouse != nil {
		subject.ClickHouse = c.clickhouse
	}
	for i, p := range c.pipelines {
		subject.Pipelines = append(subject.Pipelines, checkup.Pipeline{Pipeline: p, Kafka: messaging.NewTopics(c.groups[i])})
	}
	return checkup.NewReport(append(findings, subject.Examine(ctx)...))
}
