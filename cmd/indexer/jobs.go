package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"indexer/internal/indexing"
	"indexer/internal/jobs"
	"indexer/internal/terminal"
)

var errDrift = errors.New("the index differs from its repository")

const aboutJobs = "\n\nThe job runs in this process, beside any running service, and shows in GET /jobs.\nCtrl-C cancels it."

func indexCommand() *cobra.Command {
	cmd := jobCommand(&jobs.Task{Kind: jobs.Reindex}, &cobra.Command{
		Use:   "index REPOSITORY [ORGANIZATION]",
		Short: "Reindex a repository, and remove what it has withdrawn",
		Long: "Writes what a repository, or one study or organization of it, lists. Then removes\n" +
			"the documents of records that it says are gone or not indexable." + aboutJobs,
		Example: "  indexer index collab\n  indexer index collab PACA-CA --prune",
		Args:    namesOf(2),
	})
	addPrune(cmd)
	return cmd
}

func verifyCommand() *cobra.Command {
	return jobCommand(&jobs.Task{Kind: jobs.Verify}, &cobra.Command{
		Use:   "verify REPOSITORY [ORGANIZATION]",
		Short: "Compare an index with its repository",
		Long: "Counts the documents that are missing, stale, orphaned or unknown, and changes none.\n" +
			"Exits with 0 if there is no drift, 1 if there is, and 2 if it could not tell." + aboutJobs,
		Example: "  indexer verify collab\n  indexer verify clinical ABC-123 --json",
		Args:    namesOf(2),
	})
}

func rebuildCommand() *cobra.Command {
	task := &jobs.Task{Kind: jobs.Rebuild}
	cmd := jobCommand(task, &cobra.Command{
		Use:   "rebuild REPOSITORY",
		Short: "Build a new index, and move the aliases to it",
		Long: "Builds a new index for every repository that shares this one's, catches up with the\n" +
			"live events, and moves the aliases in one step. A failure changes nothing." + aboutJobs,
		Example: "  MAESTRO_REPOSITORIES_0_INDEX_MAPPING_FILE=new.json indexer rebuild collab",
		Args:    namesOf(1),
	})
	cmd.Flags().BoolVar(&task.Blueprint.Force, "force", false, "delete the old index in the swap, which is needed if INDEX_NAME is no alias")
	addPrune(cmd)
	return cmd
}

func addPrune(cmd *cobra.Command) {
	cmd.Flags().Bool("prune", false, "also drop the documents that no repository knows (default: the repository's PRUNE)")
}

// namesOf accepts a repository's code, and for most 2 an organization after it.
func namesOf(most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		// An empty organization, from a variable that is not set, must not mean all of them.
		if err := indexing.CheckName(args[len(args)-1]); err != nil {
			return fmt.Errorf("the last argument %w", err)
		}
		return nil
	}
}

// jobCommand makes a command run a task on the repository and organization that its arguments name.
func jobCommand(task *jobs.Task, cmd *cobra.Command) *cobra.Command {
	return withCore(cmd, func(c *core, screen *terminal.Screen, args []string) error {
		task.Repository = strings.TrimSpace(args[0])
		if _, err := c.repositories.Find(task.Repository); err != nil {
			return err
		}
		if len(args) > 1 {
			task.Organization = args[1]
		}
		if prune, err := cmd.Flags().GetBool("prune"); err == nil && cmd.Flags().Changed("prune") {
			task.Prune = &prune
		}
		return c.runJob(cmd, screen, *task)
	})
}

// withScreen gives a command --json, and a screen to run on.
func withScreen(cmd *cobra.Command, run func(*terminal.Screen, []string) error) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print the result as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return run(terminal.New(cmd.OutOrStdout(), cmd.ErrOrStderr(), *asJSON), args)
	}
	return cmd
}

// withCore also gives it the service's configuration. Warnings go to the screen.
func withCore(cmd *cobra.Command, run func(*core, *terminal.Screen, []string) error) *cobra.Command {
	return withScreen(cmd, func(screen *terminal.Screen, args []string) error {
		c, err := load(screen.Log)
		if err != nil {
			return err
		}
		return run(c, screen, args)
	})
}

func (c *core) runJob(cmd *cobra.Command, screen *terminal.Screen, task jobs.Task) error {
	defer c.slack.Flush(cmd.Context())
	job, err := c.queue.RunHere(cmd.Context(), task, func(job jobs.Job) { screen.Progress(job.Progress) })
	if err == nil {
		err = screen.Job(job.View())
	}
	switch {
	case err != nil:
		return err
	case job.State == jobs.Queued:
		return fmt.Errorf("job %s could not tidy up; a running service will", job.ID)
	case job.State != jobs.Succeeded:
		return fmt.Errorf("%s %s", job.Kind, job.State)
	case job.Drift != nil && job.Drift.Any():
		return errDrift
	}
	return nil
}
