package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func init() { commands = append(commands, newReportCommand) }

func newReportCommand() *cobra.Command {
	var flags backendFlags
	cmd := &cobra.Command{
		Use:     "report ID",
		GroupID: groupBisect,
		Short:   "Print a bisection or a comparison as Markdown, to paste into an issue",
		Long: `Report prints the answer or the present range, the evidence for each commit, the
logs of a good and a bad run, the settings, and a command that runs it again.`,
		Example: "  bisectd report 12 | gh issue comment 345 --body-file -",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := parseID("bisection or comparison", args[0])
			if err != nil {
				return err
			}
			return flags.with(cmd.Context(), func(b backend) error {
				text, err := b.Report(cmd.Context(), id)
				if err == nil {
					_, err = fmt.Fprint(cmd.OutOrStdout(), text)
				}
				return err
			})
		},
	}
	flags.bind(cmd)
	return cmd
}
