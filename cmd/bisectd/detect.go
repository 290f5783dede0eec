package main

import (
	"encoding/json"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"bisectd/internal/detect"
	"bisectd/internal/render/terminal"
)

func init() { commands = append(commands, newDetectCommand) }

func newDetectCommand() *cobra.Command {
	var asJSON bool
	var options detect.Options
	cmd := &cobra.Command{
		Use:     "detect FILE",
		GroupID: groupSeries,
		Short:   "Find the changes in a table of past results",
		Long: "Find the changes in a table with a row for each run and a column for each metric.\n" +
			"The rows are oldest first, unless their dates or run numbers say otherwise.\n" +
			"A change too recent to be confirmed is a suspect. The file - is standard input.",
		Example: "  bisectd detect nightly.csv\n  bisectd detect nightly.csv --metric score --worse lower --json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := readFileArgument(cmd, args[0], func(r io.Reader) (*detect.Result, error) { return detect.Table(r, options) })
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(result)
			}
			width, _, err := term.GetSize(int(os.Stdout.Fd()))
			if err != nil || width == 0 {
				width = 80
			}
			_, err = io.WriteString(cmd.OutOrStdout(), terminal.Changes(result, width))
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "Print JSON")
	cmd.Flags().StringVar(&options.Metric, "metric", "", "Examine only this `NAME`, or the one that it is a part of")
	cmd.Flags().StringVar((*string)(&options.Worse), "worse", "", "Which way is worse: `higher|lower` (default: what the unit implies, else higher)")
	return cmd
}
