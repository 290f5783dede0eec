package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"bisectd/cmd/bisectd/demo"
	"bisectd/internal/api"
	"bisectd/internal/record"
)

func init() { commands = append(commands, newDemoCommand) }

func newDemoCommand() *cobra.Command {
	var flags commonFlags
	cmd := &cobra.Command{
		Use:     "demo",
		GroupID: groupBisect,
		Short:   "Watch a replay of the bisection of a real Kubernetes regression",
		Long:    demo.Introduction + "\n\nIt needs only git and Postgres, and keeps its repository in the data folder.",
		Example: "  bisectd demo\n  bisectd demo --ui",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx := cmd.Context()
			options, err := flags.options()
			if err != nil {
				return err
			}
			// Its repository is on this machine, so it never goes to a server.
			b, err := openLocal(ctx, flags.dataFlags, listenFlags{})
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, b.Close()) }()
			repo, err := demo.Repository(ctx, filepath.Join(options.DataDir, "demo"))
			if err != nil {
				return err
			}
			cmd.PrintErr(demo.Introduction, "\n\n")
			submitted, err := b.Submit(ctx, api.Request{Kind: record.Bisection, Keys: demo.Job(repo).Overrides(), Good: demo.Good, Bad: demo.Bad})
			if err != nil {
				return err
			}
			return flags.withPages(cmd, b, submitted.ID, func() error {
				if err := flags.followToEnd(cmd, b, submitted.ID); err != nil || flags.json {
					return err
				}
				_, err := fmt.Fprint(cmd.OutOrStdout(), "\n", demo.Conclusion, "\n")
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&flags.json, "json", false, "Print only the result, as JSON, on standard output")
	flags.bindUI(cmd)
	flags.dataFlags.bind(cmd)
	return cmd
}
