package main

import (
	"io"

	"github.com/spf13/cobra"

	"indexer/internal/config"
	"indexer/internal/migrate"
)

func migrateEnvCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "migrate-env FILE",
		Short: "Translate the .env of a Maestro v4",
		Long: "Prints this service's configuration for the variables of a Maestro v4, in any of Spring's\n" +
			"spellings. Comments say what has no counterpart, and how to carry over the Kafka offsets.\n" +
			"It changes nothing. The output holds the file's passwords. Exits with 1 if it needs mending.",
		Example: "  indexer migrate-env maestro-v4.env > .env\n  kubectl exec deploy/maestro -- env | indexer migrate-env /dev/stdin",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			old, err := config.ReadText(args[0])
			if err != nil {
				return err
			}
			vars, err := migrate.Read(old)
			if err != nil {
				return err
			}
			text, problems := migrate.Env(vars)
			if _, err := io.WriteString(cmd.OutOrStdout(), text); err != nil {
				return err
			}
			return problems
		},
	}
}
