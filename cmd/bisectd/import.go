package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/plain"
	"bisectd/internal/render"
)

func init() { commands = append(commands, newImportCommand) }

func newImportCommand() *cobra.Command {
	var flags uploadFlags
	cmd := &cobra.Command{
		Use:     "import --job NAME FILE",
		GroupID: groupSeries,
		Short:   "Add past results to a job's series, from a table",
		Long: `Import reads a table with a column of commits, and either a column for each metric
or the columns metric, value and unit. The rows may come in any order. Old changes
show in the series and open no regression, and importing a table again adds only
what is new in it.

  commit,date,latency (ms),TestLogin
  3f2a91c,2025-03-01,2630,pass`,
		Example: "  bisectd import --job nightly history.csv",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			table, err := readFileArgument(cmd, args[0], readUpload)
			if err != nil {
				return err
			}
			imported, err := whileAway(cmd, &flags, func(s api.Service) (api.Imported, error) {
				return s.Import(ctx, flags.job, flags.variant, table)
			})
			switch {
			case err != nil:
				return fmt.Errorf("%s: %w", args[0], err)
			case flags.json:
				return printJSON(cmd, imported)
			}
			printImported(cmd, flags.job, imported)
			return nil
		},
	}
	flags.bind(cmd)
	return cmd
}

func printImported(cmd *cobra.Command, job string, imported api.Imported) {
	out := cmd.OutOrStdout()
	fmt.Fprintf(out, "Added %s of %s to job %s.\n", render.Count(imported.Points, "point"), render.Count(imported.Results, "run"), job)
	if imported.Repeated > 0 {
		fmt.Fprintf(out, "There already, and left as they were: %s.\n", render.Count(imported.Repeated, "run"))
	}
	if imported.Gaps > 0 {
		fmt.Fprintf(out, "Without a value: %s.\n", render.Count(imported.Gaps, "cell"))
	}
	for _, note := range imported.Notes {
		fmt.Fprintln(out, plain.Line(note))
	}
	fmt.Fprintf(out, "Next: `bisectd series list %s --change any` shows what changed.\n", job)
}
