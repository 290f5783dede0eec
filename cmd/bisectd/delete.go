package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"bisectd/internal/api"
	"bisectd/internal/plain"
	"bisectd/internal/render"
)

// deleteFlags are those of a command that drops history.
type deleteFlags struct {
	backendFlags
	yes bool
}

func (f *deleteFlags) bind(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "Do not ask first, even at a terminal")
	f.backendFlags.bind(cmd)
}

var errDeclined = errors.New("nothing was deleted")

// confirm asks a person at a terminal before something is deleted, and never a script.
func (f *deleteFlags) confirm(cmd *cobra.Command, what string) error {
	if f.yes || !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	cmd.PrintErrf("Delete %s? This cannot be undone. [y/N] ", what)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // No answer is a no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-cmd.Context().Done():
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	}
	return errDeclined
}

func newJobDeleteCommand() *cobra.Command {
	var flags deleteFlags
	cmd := &cobra.Command{
		Use:     "delete NAME",
		Short:   "Delete a job and its series; its bisections and runs stay",
		Long:    "Delete removes a job with its series, results and regressions, and says how many.\nAt a terminal it asks first, if there are any. Its bisections and runs stay.",
		Example: "  bisectd job delete nightly",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, what := cmd.Context(), "job "+args[0]
			err := flags.with(ctx, func(b backend) error {
				watch, err := b.Watch(ctx, args[0])
				if history := render.History(watch); err == nil && history != "" {
					what += ", with its " + history
					err = flags.confirm(cmd, what)
				}
				if err != nil {
					return err
				}
				return b.DeleteJob(ctx, args[0])
			})
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Deleted %s.\n", what)
			}
			return err
		},
	}
	flags.bind(cmd)
	return cmd
}

func newSeriesDeleteCommand() *cobra.Command {
	var flags deleteFlags
	cmd := &cobra.Command{
		Use:     "delete JOB NAME",
		Short:   "Delete a series with its points, as when its metric has changed its unit",
		Long:    "Delete removes a series with its points and the regressions that it leads; at a\nterminal it asks first. NAME is the series' whole name, or its number as in '#12'.",
		Example: "  bisectd series delete nightly latency",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			var what string
			err := flags.with(ctx, func(b backend) error {
				id, err := findSeries(ctx, b, args[0], args[1], false)
				if err != nil {
					return err
				}
				detail, err := b.Series(ctx, args[0], id, api.MaxPoints)
				if err != nil {
					return err
				}
				points := render.Count(len(detail.Points), "point")
				if detail.Earlier {
					points = "more than " + points
				}
				what = fmt.Sprintf("series %s of job %s, with %s", plain.Line(detail.Name+render.OnVariant(detail.Variant)), args[0], points)
				if err := flags.confirm(cmd, what); err != nil {
					return err
				}
				return b.DeleteSeries(ctx, args[0], id)
			})
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Deleted %s.\n", what)
			}
			return err
		},
	}
	flags.bind(cmd)
	return cmd
}
