package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"indexer/internal/jobs"
	"indexer/internal/terminal"
)

func deadLettersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "dead-letters", Short: "List or replay the messages that failed", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(listCommand(), replayCommand())
	return cmd
}

const aboutTopic = "\nTOPIC is a dead-letter topic, or the topic that the messages came from."

func listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list [TOPIC]",
		Short:   "List dead letters, with their cause and origin",
		Long:    "Lists the newest dead letters, of every dead-letter topic unless one is named." + aboutTopic,
		Example: "  indexer dead-letters list\n  indexer dead-letters list song-analysis-dlq --cause mapping --json",
		Args:    cobra.MaximumNArgs(1),
	}
	limit := cmd.Flags().Uint16("limit", 100, "show at most this many")
	return lettersCommand(cmd, func(c *core, screen *terminal.Screen, letters jobs.Letters) error {
		list, err := c.topics.List(cmd.Context(), letters, int(*limit), false)
		if err != nil {
			return err
		}
		return screen.Letters(list)
	})
}

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay TOPIC",
		Short: "Try dead letters again",
		Long: "Gives each letter's record the state that its repository has now. It overwrites nothing\n" +
			"newer, and is harmless twice. A pipeline's letter goes through that pipeline again, so one\n" +
			"with a Kafka sink sends it each time. The letters stay in their topic." + aboutTopic + aboutJobs,
		Example: "  indexer dead-letters replay song-analysis-dlq --dry-run\n  indexer dead-letters replay song-analysis --since 2026-01-05",
		Args:    cobra.MaximumNArgs(1),
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "count what would be done, and write nothing")
	return lettersCommand(cmd, func(c *core, screen *terminal.Screen, letters jobs.Letters) error {
		if letters.Topic == "" {
			return errors.New("name the topic to replay; indexer dead-letters list shows which have letters")
		}
		if err := c.topics.CheckLetters(letters); err != nil {
			return err
		}
		return c.runJob(cmd, screen, jobs.Task{Kind: jobs.Replay, Letters: letters, DryRun: *dryRun})
	})
}

// lettersCommand gives a command the flags that select letters.
func lettersCommand(cmd *cobra.Command, run func(*core, *terminal.Screen, jobs.Letters) error) *cobra.Command {
	var letters jobs.Letters
	flags := cmd.Flags()
	flags.StringVar(&letters.Repository, "repository", "", "only those of this repository or pipeline")
	flags.StringVar(&letters.Cause, "cause", "", "only those with this text in their cause")
	flags.TextVar(&letters.Since, "since", jobs.Moment{}, "only those written at or after this `time`, such as 2026-01-05T10:00:00Z")
	flags.TextVar(&letters.Until, "until", jobs.Moment{}, "only those written before this `time`")
	partition := flags.Int32("partition", 0, "only those in this partition of the dead-letter topic")
	offset := flags.Int64("offset", 0, "only those at this offset of the dead-letter topic")
	return withCore(cmd, func(c *core, screen *terminal.Screen, args []string) error {
		if c.topics == nil {
			return errors.New("there are no dead letters, as MAESTRO_KAFKA_BROKERS is not set")
		}
		if len(args) > 0 {
			letters.Topic = strings.TrimSpace(args[0])
		}
		if flags.Changed("partition") {
			letters.Partition = partition
		}
		if flags.Changed("offset") {
			letters.Offset = offset
		}
		return run(c, screen, letters)
	})
}
