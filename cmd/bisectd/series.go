package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/refusal"
	"bisectd/internal/render"
	"bisectd/internal/render/terminal"
)

func init() { commands = append(commands, newSeriesCommand, newTriggerCommand) }

func newSeriesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "series",
		GroupID: groupSeries,
		Short:   "List and export a job's series, and see how it is watched",
		Example: "  bisectd series status nightly\n  bisectd series list nightly --flaky\n  bisectd series export nightly latency | bisectd detect -",
		Args:    cobra.NoArgs,
		RunE:    showHelp,
	}
	cmd.AddCommand(newSeriesStatusCommand(), newSeriesListCommand(), newSeriesExportCommand(), newSeriesDeleteCommand())
	return cmd
}

func newSeriesStatusCommand() *cobra.Command {
	var flags commonFlags
	cmd := &cobra.Command{
		Use:     "status JOB",
		Short:   "Show a job's health, its ticks, its budget, and what was left out of its series and why",
		Example: "  bisectd series status nightly",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.with(cmd.Context(), func(b backend) error {
				watch, err := b.Watch(cmd.Context(), args[0])
				switch {
				case err != nil:
					return err
				case flags.json:
					return printJSON(cmd, watch)
				}
				leftOut, err := b.RunResults(cmd.Context(), args[0], true, api.Paging{Limit: 10})
				if err == nil {
					terminal.On(os.Stdout).Watch(watch, leftOut.Items)
				}
				return err
			})
		},
	}
	flags.bind(cmd)
	return cmd
}

func newSeriesListCommand() *cobra.Command {
	var (
		flags  commonFlags
		filter api.SeriesFilter
		paging api.Paging
	)
	cmd := &cobra.Command{
		Use:     "list JOB [WORD]...",
		Short:   "List the series whose names hold these words, those that changed first",
		Example: "  bisectd series list nightly latency p99\n  bisectd series list nightly --change worse --sort date",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			filter.Search = strings.Join(args[1:], " ")
			return flags.with(cmd.Context(), func(b backend) error {
				page, err := b.SeriesList(cmd.Context(), args[0], filter, paging)
				if err != nil {
					return err
				}
				none := "No such series. `bisectd push`, `bisectd import` and a job's schedule add them."
				if filter.Flaky || filter.Change != "" {
					none = "No series fits. Leave out --flaky and --change to list the steady ones too."
				}
				return listing[api.Series]{draw: terminal.Screen.Series, cursorFlag: "offset", none: none}.print(cmd, page, flags.json)
			})
		},
	}
	cmd.Flags().BoolVar(&filter.Flaky, "flaky", false, "List the tests that have lately failed and passed by turns, the most flips first")
	cmd.Flags().StringVar((*string)(&filter.Change), "change", "", "List only the series with such a change: `any|worse|better|creep|stopped`")
	cmd.Flags().StringVar(&filter.Kind, "kind", "", "List only the series of one kind: `metric|test|outcome`")
	cmd.Flags().StringVar((*string)(&filter.Sort), "sort", "", "Sort by `rank|size|date|flips|name`; by default rank, and flips with --flaky")
	cmd.Flags().IntVar(&paging.Limit, "limit", api.DefaultPage, "List at most `N`")
	cmd.Flags().StringVar(&paging.Cursor, "offset", "", "Leave out the first `N`")
	flags.bind(cmd)
	return cmd
}

func newSeriesExportCommand() *cobra.Command {
	var flags commonFlags
	cmd := &cobra.Command{
		Use:     "export JOB NAME",
		Short:   "Print a series as CSV, in the order of ancestry",
		Long:    "Export prints a series as CSV, in the order of ancestry. NAME is the series' whole\nname, a part that fits only one, or its number as in '#12'. In a matrix, add the\nvariant: 'latency on linux/arm64'.",
		Example: "  bisectd series export nightly latency >latency.csv",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.with(cmd.Context(), func(b backend) error {
				id, err := findSeries(cmd.Context(), b, args[0], args[1], true)
				if err != nil {
					return err
				}
				detail, err := b.Series(cmd.Context(), args[0], id, api.MaxPoints)
				if detail.Earlier {
					cmd.PrintErrf("These are the newest %d points.\n", api.MaxPoints)
				}
				switch {
				case err != nil:
					return err
				case flags.json:
					return printJSON(cmd, detail)
				}
				return render.WriteSeriesCSV(cmd.OutOrStdout(), detail)
			})
		},
	}
	flags.bind(cmd)
	return cmd
}

// findSeries returns the id of the one series with this number or name or, if partly is set, with it in its name.
func findSeries(ctx context.Context, b backend, job, name string, partly bool) (id int64, err error) {
	if _, err := fmt.Sscanf(name+"\n", "#%d\n", &id); err == nil {
		return id, nil
	}
	page, err := b.SeriesList(ctx, job, api.SeriesFilter{Search: strings.ReplaceAll(name, " on ", " ")}, api.Paging{Limit: api.MaxPage})
	fits := slices.DeleteFunc(slices.Clone(page.Items), func(s api.Series) bool { return s.Name != name && s.Name+render.OnVariant(s.Variant) != name })
	if len(fits) == 0 && partly {
		fits = page.Items
	}
	switch {
	case err != nil:
		return 0, err
	case len(fits) == 0:
		return 0, refusal.NotFound("job %s has no series %q; `bisectd series list %[1]s` lists them", job, name)
	case len(fits) > 1:
		return 0, refusal.Invalid("", "%q fits several series, such as #%d (%s %s%s) and #%d (%s %s%s); give one's number or whole name",
			name, fits[0].ID, fits[0].Kind, fits[0].Name, render.OnVariant(fits[0].Variant), fits[1].ID, fits[1].Kind, fits[1].Name, render.OnVariant(fits[1].Variant))
	}
	return fits[0].ID, nil
}

func newTriggerCommand() *cobra.Command {
	var flags commonFlags
	cmd := &cobra.Command{
		Use:     "trigger JOB",
		GroupID: groupSeries,
		Short:   "Have the server measure the head of a job's branch now",
		Long:    "Trigger adds a tick, as the job's schedule would. A job does not overlap itself: while a tick is under way, that one stands.",
		Example: "  bisectd trigger nightly --server https://bisectd.example.com",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			tick, err := call(ctx, &flags.backendFlags, func(s api.Service) (api.Task, error) { return s.Trigger(ctx, args[0]) })
			switch {
			case err != nil:
				return err
			case flags.json:
				return printJSON(cmd, tick)
			case flags.serverURL() == "":
				cmd.PrintErrln("It runs once `bisectd serve` does, on this data.")
			}
			fmt.Fprintf(cmd.OutOrStdout(), "A tick of job %s is %s; `bisectd series status %[1]s` follows it.\n", args[0], tick.State)
			return nil
		},
	}
	flags.bind(cmd)
	return cmd
}
