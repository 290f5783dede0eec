package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"bisectd/internal/measure"
	"bisectd/internal/measure/format"
	"bisectd/internal/refusal"
)

func init() { commands = append(commands, newParseCommand) }

func newParseCommand() *cobra.Command {
	var asJSON bool
	var metric string
	cmd := &cobra.Command{
		Use:     "parse FILE...",
		GroupID: groupSeries,
		Short:   "Show the measurements and tests in a result file",
		Long: "Show the measurements and tests in a result file, under the names that --metric and --test take.\n" +
			"Several files are read as one run, and - is standard input.\n\nThe formats, recognised by content: " + format.Known + ".",
		Example: "  bisectd parse junit.xml\n  go test -bench . | bisectd parse - --json",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if os.Getenv("GOMEMLIMIT") == "" {
				debug.SetMemoryLimit(format.FileMemory)
			}
			report, err := parseResultFiles(cmd, paths)
			if err != nil {
				return err
			}
			if metric != "" {
				m, err := measure.Find(report.Measurements, metric)
				if err != nil {
					return err
				}
				report.Measurements, report.Tests, report.Gaps = []measure.Measurement{m}, []measure.Test{}, nil
			}
			if asJSON {
				return report.WriteJSON(cmd.OutOrStdout())
			}
			_, err = io.WriteString(cmd.OutOrStdout(), report.Text())
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "Print JSON, with times in seconds, sizes in bytes and rates per second")
	cmd.Flags().StringVar(&metric, "metric", "", "Show only the measurement that this `NAME`, or part of one, would pick")
	return cmd
}

func parseResultFiles(cmd *cobra.Command, paths []string) (format.Report, error) {
	reports := make([]format.Report, len(paths))
	for i, path := range paths {
		var err error
		if reports[i], err = readFileArgument(cmd, path, format.Parse); err != nil || len(paths) == 1 {
			return reports[i], err
		}
	}
	return format.Merge(append(reports, format.Parts(paths, reports))...)
}

// readFileArgument reads a file, or standard input for "-", and names it in an error.
func readFileArgument[T any](cmd *cobra.Command, path string, read func(io.Reader) (T, error)) (result T, err error) {
	in, name := cmd.InOrStdin(), "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			return result, refusal.Invalid("", "%s: %v; give a file that can be read, or - for standard input", path, failure.Err)
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return result, refusal.Invalid("", "%s is a folder; name a file in it", path)
		}
		in, name = file, path
	}
	// Ctrl-C must end a read that waits for a terminal or a pipe.
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		result, err := read(in)
		done <- outcome{result, err}
	}()
	select {
	case <-cmd.Context().Done():
		return result, context.Cause(cmd.Context())
	case o := <-done:
		if o.err != nil {
			return result, fmt.Errorf("%s: %w", name, o.err)
		}
		return o.result, nil
	}
}
