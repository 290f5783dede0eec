package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/plain"
	"bisectd/internal/refusal"
	"bisectd/internal/render"
	"bisectd/internal/render/terminal"
	"bisectd/internal/runner/attempt"
)

func init() { commands = append(commands, newLogsCommand) }

func newLogsCommand() *cobra.Command {
	var (
		flags     commonFlags
		number    int
		following bool
		artifacts string
	)
	cmd := &cobra.Command{
		Use:     "logs RUN",
		GroupID: groupBisect,
		Short:   "Print a run's output, or save its artifacts",
		Long: `Logs prints what a run's last attempt wrote, in every phase. A result names a good
and a bad run, and "bisectd show ID --runs" lists them all. With --json it prints
the run's attempts, with every metric and test, in place of the output.`,
		Example: "  bisectd logs 345\n  bisectd logs 345 --save-artifacts out/",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := parseID("run", args[0])
			if err != nil {
				return err
			}
			return flags.with(cmd.Context(), func(b backend) error {
				run, err := b.Run(cmd.Context(), id)
				switch {
				case err != nil:
					return err
				case number < 0 || number > len(run.Attempts):
					return refusal.Invalid("attempt", "run %d has no attempt %d; it has made %d", id, number, len(run.Attempts))
				case flags.json:
					return printJSON(cmd, run)
				case artifacts != "":
					return saveArtifacts(cmd, b, run, cmp.Or(number, run.FailedAttempt, len(run.Attempts)), artifacts)
				}
				return printLog(cmd, b, run, number, following)
			})
		},
	}
	cmd.Flags().IntVar(&number, "attempt", 0, "Read attempt `N`, not the last")
	cmd.Flags().BoolVarP(&following, "follow", "f", false, "Keep printing until the run ends")
	cmd.Flags().StringVar(&artifacts, "save-artifacts", "", "Save the run's artifacts in this `DIR`")
	flags.bind(cmd)
	return cmd
}

func printLog(cmd *cobra.Command, b backend, run api.RunDetail, number int, following bool) error {
	tested := strings.TrimSpace(render.Commit(api.Commit{Commit: run.Commit, About: api.About{Subject: run.Subject}}) + " " + render.Changes(run.Run))
	ending := strings.TrimSuffix(cmp.Or(string(run.Outcome), run.State)+", "+run.Detail, ", ")
	fmt.Fprintln(terminal.On(os.Stderr).Out, plain.Line(fmt.Sprintf("Run %d of %s: %s", run.ID, tested, ending)))
	log := logWriter{out: cmd.OutOrStdout(), plain: terminal.On(os.Stdout).Live}
	for from := 0; ; {
		part, err := b.Log(cmd.Context(), run.ID, number, from)
		if err != nil {
			return err
		}
		for _, chunk := range part.Chunks {
			log.write(chunk)
		}
		if number, from = part.Attempt, part.Next; part.Ended || !following {
			break
		}
		select {
		case <-cmd.Context().Done():
			return nil
		case <-time.After(redrawEvery / 2):
		}
	}
	if number > 0 && number <= len(run.Attempts) {
		for _, warning := range run.Attempts[number-1].Warnings {
			cmd.PrintErrln(plain.Line(warning))
		}
	}
	return nil
}

// logWriter keeps one stream's unfinished line from running into another's.
type logWriter struct {
	out io.Writer
	// plain removes what could act on a terminal.
	plain bool
	open  attempt.Stream
}

func (w *logWriter) write(chunk api.LogChunk) {
	text := chunk.Text
	if w.plain {
		text = plain.Text(text)
	}
	if text == "" {
		return
	}
	if w.open != "" && w.open != chunk.Stream {
		fmt.Fprintln(w.out)
	}
	fmt.Fprint(w.out, text)
	if w.open = chunk.Stream; text[len(text)-1] == '\n' {
		w.open = ""
	}
}

func saveArtifacts(cmd *cobra.Command, b backend, run api.RunDetail, number int, folder string) error {
	if number == 0 || len(run.Attempts[number-1].Artifacts) == 0 {
		return refusal.NotFound("run %d kept no artifacts; name the files to keep with `bisectd run --artifacts GLOB`", run.ID)
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	// A run chose these paths, so they must stay below the folder.
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, artifact := range run.Attempts[number-1].Artifacts {
		content, err := b.Artifact(cmd.Context(), run.ID, number, artifact.Path)
		if err != nil {
			return err
		}
		if err := cmp.Or(root.MkdirAll(filepath.Dir(artifact.Path), 0o777), root.WriteFile(artifact.Path, content, 0o666)); err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), plain.Line(filepath.Join(folder, artifact.Path)))
	}
	return nil
}
