package main

import (
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/detect/regression"
	"bisectd/internal/refusal"
	"bisectd/internal/render/terminal"
)

func init() { commands = append(commands, newRegressionsCommand) }

func newRegressionsCommand() *cobra.Command {
	cmd := newRegressionsListCommand("regressions")
	cmd.GroupID, cmd.Short = groupSeries, "List, show, accept, dismiss, reopen and bisect regressions"
	cmd.Example = "  bisectd regressions --job nightly --status suspect,confirmed\n  bisectd regressions accept 4 --reason 'the price of the new cache'"
	cmd.AddCommand(newRegressionsListCommand("list"),
		newRegressionCommand("show", "Show a regression with all its series"),
		newRegressionCommand("accept", "Close a regression as intended, and end what runs for it"),
		newRegressionCommand("dismiss", "Close a regression as none, and end what runs for it"),
		newRegressionCommand("reopen", "Take back the accepting or dismissing of a regression"),
		newRegressionCommand("bisect", "Have the server bisect a regression now"))
	return cmd
}

func newRegressionsListCommand(name string) *cobra.Command {
	var (
		flags    commonFlags
		job      string
		statuses []string
		paging   api.Paging
	)
	cmd := &cobra.Command{
		Use:     name,
		Short:   "List regressions, the newest first",
		Example: "  bisectd regressions list --job nightly",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, filter := cmd.Context(), api.RegressionFilter{Job: job, Statuses: regression.StatusesOf(statuses)}
			page, err := call(ctx, &flags.backendFlags, func(s api.Service) (api.Page[api.Regression], error) { return s.Regressions(ctx, filter, paging) })
			if err != nil {
				return err
			}
			return listing[api.Regression]{
				draw: terminal.Screen.Regressions, cursorFlag: "before",
				none: "No regression. A server opens them in the results that `bisectd push` or a job's schedule adds; `bisectd series list JOB --change any` also shows what changed in imported history.",
			}.print(cmd, page, flags.json)
		},
	}
	bindNewest(cmd, &job, &paging)
	cmd.Flags().StringSliceVar(&statuses, "status", nil, "List only those with this `STATUS`: suspect, confirmed, refuted, accepted, dismissed or recovered")
	flags.bind(cmd)
	return cmd
}

func newRegressionCommand(verb, short string) *cobra.Command {
	var (
		flags  commonFlags
		reason string
	)
	cmd := &cobra.Command{
		Use:     verb + " ID",
		Short:   short,
		Example: "  bisectd regressions " + verb + " 4",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			id, err := strconv.ParseInt(strings.TrimPrefix(args[0], "#"), 10, 64)
			if err != nil {
				return refusal.Invalid("id", "%q is not the number of a regression; `bisectd regressions` shows the numbers", args[0])
			}
			shown, err := call(ctx, &flags.backendFlags, func(s api.Service) (api.Regression, error) {
				if verb == "show" {
					return s.Regression(ctx, id)
				}
				return s.SteerRegression(ctx, id, api.RegressionVerb(verb), reason)
			})
			switch {
			case err != nil:
				return err
			case flags.json:
				return printJSON(cmd, shown)
			}
			terminal.On(os.Stdout).Regression(shown)
			return nil
		},
	}
	if verb == "accept" || verb == "dismiss" || verb == "reopen" {
		cmd.Flags().StringVar(&reason, "reason", "", "Say why, in a `TEXT` that is kept with the act")
	}
	flags.bind(cmd)
	return cmd
}
