package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"bisectd/internal/refusal"
	"bisectd/internal/service"
	"bisectd/internal/store/postgres"
)

func init() { commands = append(commands, newBackupCommand, newRestoreCommand) }

func newBackupCommand() *cobra.Command {
	var (
		flags dataFlags
		force bool
	)
	cmd := &cobra.Command{
		Use:     "backup FILE",
		GroupID: groupServe,
		Short:   "Write all data to a file, also while bisections run",
		Example: "  bisectd backup bisectd.sql.gz",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := flags.options()
			if err != nil {
				return err
			}
			// An empty backup of a mistyped folder would pass for a good one.
			if options.DatabaseURL == "" && postgres.Inspect(cmd.Context(), options.DataDir).Major == 0 {
				return refusal.Invalid("data_dir", "%s holds no database; give the folder with --data-dir, or a shared Postgres with --database-url", options.DataDir)
			}
			return flags.withDatabase(cmd.Context(), func(url string) error {
				err := postgres.Backup(cmd.Context(), url, args[0], postgres.BackupOptions{Overwrite: force, Progress: os.Stderr})
				if err == nil {
					cmd.PrintErrf("Wrote %s.\n", args[0])
				}
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "Replace the file if it exists")
	flags.bind(cmd)
	return cmd
}

func newRestoreCommand() *cobra.Command {
	var flags dataFlags
	cmd := &cobra.Command{
		Use:     "restore FILE",
		GroupID: groupServe,
		Short:   "Load a backup into a new data folder or an empty database",
		Example: "  bisectd restore --data-dir restored bisectd.sql.gz\n  bisectd restore --database-url postgres://bisectd@db.example.com/bisectd bisectd.sql.gz",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.withDatabase(cmd.Context(), func(url string) error {
				if err := postgres.Restore(cmd.Context(), url, args[0], os.Stderr); err != nil {
					return err
				}
				instance, err := service.Open(cmd.Context(), service.Options{DatabaseURL: url})
				if err != nil {
					return fmt.Errorf("the backup was restored, but %w", err)
				}
				cmd.PrintErrf("Restored %s.\n", args[0])
				return instance.Close()
			})
		},
	}
	flags.bind(cmd)
	return cmd
}

// withDatabase does work on the database as it is, without migrating it.
func (f dataFlags) withDatabase(ctx context.Context, work func(url string) error) error {
	options, err := f.options()
	if err != nil {
		return err
	}
	if options.DatabaseURL != "" {
		return work(options.DatabaseURL)
	}
	private, err := postgres.Open(ctx, postgres.Options{DataDir: options.DataDir, Progress: options.Progress})
	if err != nil {
		return err
	}
	return errors.Join(work(private.URL()), private.Close())
}
