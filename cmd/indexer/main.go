// Indexer keeps Elasticsearch or OpenSearch true to Song and Lyric repositories.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// stopWithin is Maestro's limit, which deployments' grace periods are set for.
const stopWithin = 10 * time.Second

func main() {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		restore() // A second signal ends the process at once.
		time.AfterFunc(stopWithin, func() { exit(fmt.Errorf("not stopped after %s; what was not committed is read again", stopWithin), 2) })
	})
	ran, err := command().ExecuteContextC(ctx)
	if err != nil {
		exit(err, exitCode(ran, err))
	}
}

func exit(err error, code int) {
	fmt.Fprintln(os.Stderr, "indexer:", err)
	os.Exit(code)
}

// exitCode keeps 1 for drift in verify, as diff does for a difference.
func exitCode(ran *cobra.Command, err error) int {
	if ran.Name() == "verify" && !errors.Is(err, errDrift) {
		return 2
	}
	return 1
}

func command() *cobra.Command {
	root := &cobra.Command{
		Use:   "indexer",
		Short: "Keep Elasticsearch or OpenSearch true to Song and Lyric",
		Long: "Indexer keeps Elasticsearch or OpenSearch true to Song and Lyric.\n\n" +
			"Without a command it serves, configured by MAESTRO_... variables and a .env file\n" +
			"in the working directory. The commands read the same configuration, and need no\n" +
			"running service.",
		Version:       version(),
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE:          func(cmd *cobra.Command, _ []string) error { return serve(cmd.Context(), cmd.OutOrStdout()) },
	}
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(checkCommand(), indexCommand(), verifyCommand(), rebuildCommand(), deadLettersCommand(),
		pipelineCommand(), migrateEnvCommand(), demoCommand(), healthCommand(), versionCommand())
	return root
}
