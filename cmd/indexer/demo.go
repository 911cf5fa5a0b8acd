package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kfake"
	"golang.org/x/sync/errgroup"

	"indexer/internal/config"
	"indexer/internal/demo"
	"indexer/internal/jobs"
	"indexer/internal/sinks/embedded"
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run on an embedded broker and index, with sample repositories",
		Long: "Runs the service on an embedded Kafka broker and index, with sample Song and Lyric\n" +
			"servers, all on 127.0.0.1. Of the configuration it reads only MAESTRO_SERVER_PORT,\n" +
			"MAESTRO_SERVER_API_TOKEN and MAESTRO_LOGGING_LEVEL, and it keeps nothing.",
		Args: cobra.NoArgs,
	}
	kafkaPort := cmd.Flags().Uint16("kafka-port", 9092, "the broker's port; 0 takes a free one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return runDemo(cmd.Context(), int(*kafkaPort), cmd.OutOrStdout(), cmd.ErrOrStderr())
	}
	return cmd
}

func runDemo(ctx context.Context, kafkaPort int, out, errOut io.Writer) error {
	broker, err := kfake.NewCluster(kfake.Ports(kafkaPort), kfake.DefaultNumPartitions(1), kfake.SeedTopics(1, demo.RunsTopic))
	if err != nil {
		return fmt.Errorf("start the broker: %w; choose another port with --kafka-port", err)
	}
	defer broker.Close()

	song, lyric := demo.Samples()
	samples := http.NewServeMux()
	samples.Handle("/song/", http.StripPrefix("/song", song))
	samples.Handle("/lyric/", http.StripPrefix("/lyric", lyric))
	samplesListener, err := listen(ctx, config.Server{Host: "127.0.0.1"})
	if err != nil {
		return err
	}
	defer samplesListener.Close()

	samplesURL := "http://" + samplesListener.Addr().String()
	vars := demo.Variables(broker.ListenAddrs()[0], samplesURL+"/song", samplesURL+"/lyric")
	maps.Copy(vars, demo.Pipeline())
	vars.Inherit("MAESTRO_SERVER_PORT", "MAESTRO_SERVER_API_TOKEN", "MAESTRO_LOGGING_LEVEL")
	cfg, log, err := configure(vars, func(level slog.Level) slog.Handler { return jsonLog(errOut, level) })
	if err != nil {
		return err
	}
	listener, err := listen(ctx, cfg.Server)
	if err != nil {
		return fmt.Errorf("%w; choose another with MAESTRO_SERVER_PORT", err)
	}

	index := embedded.New()
	service, err := wire(cfg, log, index, nil, &jobs.Memory{})
	if err != nil {
		return err
	}
	tour := demo.Tour{URL: "http://" + listener.Addr().String(), Token: string(cfg.Server.APIToken), Broker: broker.ListenAddrs()[0], Song: song, Lyric: lyric, Out: out}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serveHTTP(ctx, samplesListener, samples) })
	group.Go(func() error { return service.serve(ctx, listener, index) })
	// Someone who is already changing the data can make the tour miss what it waits for.
	if err := tour.Run(ctx); err != nil && ctx.Err() == nil {
		log.Error("the tour broke off, but the demo is still serving", "reason", err)
	}
	return errors.Join(group.Wait(), index.Close())
}
