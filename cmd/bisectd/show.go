package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/plain"
	"bisectd/internal/render/terminal"
)

func init() { commands = append(commands, newShowCommand) }

func newShowCommand() *cobra.Command {
	var (
		flags                  commonFlags
		runs, following, patch bool
	)
	cmd := &cobra.Command{
		Use:     "show ID",
		GroupID: groupBisect,
		Short:   "Show a bisection or a comparison, with its evidence",
		Example: "  bisectd show 12\n  bisectd show 12 --runs",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := parseID("bisection or comparison", args[0])
			if err != nil {
				return err
			}
			return flags.with(cmd.Context(), func(b backend) error {
				if following {
					return flags.attend(cmd, b, id, true)
				}
				if patch {
					return showPatch(cmd, b, id)
				}
				result, err := b.Result(cmd.Context(), id)
				switch {
				case err != nil:
					return err
				case runs:
					return showRuns(cmd, b, result, flags.json)
				case flags.json:
					return printJSON(cmd, result.Document())
				}
				return showResult(cmd, b, result)
			})
		},
	}
	cmd.Flags().BoolVar(&runs, "runs", false, "List its runs")
	cmd.Flags().BoolVarP(&following, "follow", "f", false, "Watch it to its end, and exit as run does")
	cmd.Flags().BoolVar(&patch, "patch", false, "Print the parts of a culprit that was split, or the patch that a comparison tested as B")
	flags.bind(cmd)
	cmd.MarkFlagsMutuallyExclusive("patch", "json")
	cmd.MarkFlagsMutuallyExclusive("runs", "follow", "patch")
	return cmd
}

func showPatch(cmd *cobra.Command, b backend, id int64) error {
	patch, err := b.Patch(cmd.Context(), id)
	if err != nil {
		return err
	}
	return printPatch(cmd, patch.Content)
}

func printPatch(cmd *cobra.Command, patch []byte) error {
	if terminal.On(os.Stdout).Live {
		patch = []byte(plain.Text(string(patch)))
	}
	_, err := cmd.OutOrStdout().Write(patch)
	return err
}

func showRuns(cmd *cobra.Command, b backend, result api.Result, asJSON bool) error {
	runs, err := allRuns(cmd.Context(), b, result.Inquiry().ID, "")
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(cmd, api.Page[api.Run]{Items: append([]api.Run{}, runs...)})
	}
	terminal.On(os.Stdout).Runs(result, runs)
	return nil
}

func showResult(cmd *cobra.Command, b backend, result api.Result) error {
	acts, err := b.Acts(cmd.Context(), result.Inquiry().ID)
	if err != nil {
		return err
	}
	screen := terminal.On(os.Stdout)
	if result.Bisection != nil {
		screen.Evidence(*result.Bisection)
	}
	screen.Summary(result)
	for _, act := range acts {
		line := fmt.Sprintf("%s %s %s", act.At.Local().Format(time.DateTime), act.By, act.Summary)
		if act.Reason != "" {
			line += ": " + act.Reason
		}
		fmt.Fprintln(cmd.OutOrStdout(), plain.Line(line))
	}
	screen.Next(result)
	return nil
}
