package main

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"bisectd/internal/bisect/advise"
)

func init() { commands = append(commands, newAdviseCommand) }

func newAdviseCommand() *cobra.Command {
	var stream bool
	cmd := &cobra.Command{
		Use:     "advise [--stream]",
		GroupID: groupBisect,
		Short:   "Ask the search what to run next, with no git and no database",
		Long: `Reads a JSON question on standard input and prints the search's decision.
Commits are the numbers 0 (good) to last (bad), and runs are in the order of time.

A question needs last and kind ("metric", "spread" or "pass_fail"). It may have
worse, min_effect, confidence, max_runs, min_runs, slots, build_cost,
deterministic, runs, in_flight, untestable, hints and reverted.

A run has at, and one of value, failed, skip and timed_out. It may have member
and reused.

Where runs report several metrics, metrics gives each name its worse direction,
metric is the name to judge or "*" for all, and a run has values, by name, in
place of value.`,
		Example: `  echo '{"last": 256, "kind": "metric", "runs": [{"at": 0, "value": 2.6}, {"at": 256, "value": 3.2}]}' | bisectd advise`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Reading cannot be interrupted, so an interrupt leaves it behind.
			done := make(chan error, 1)
			go func() {
				if stream {
					done <- advise.Stream(cmd.InOrStdin(), cmd.OutOrStdout())
				} else {
					done <- adviseOnce(cmd.InOrStdin(), cmd.OutOrStdout())
				}
			}()
			select {
			case err := <-done:
				return err
			case <-cmd.Context().Done():
				return exitError
			}
		},
	}
	cmd.Flags().BoolVar(&stream, "stream", false, "Answer a question on each line, until the input ends")
	return cmd
}

func adviseOnce(in io.Reader, out io.Writer) error {
	question, err := io.ReadAll(io.LimitReader(in, advise.MaxQuestion+1))
	if err != nil {
		return fmt.Errorf("read the question: %w", err)
	}
	answer, err := advise.Ask(question)
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(answer)
}
