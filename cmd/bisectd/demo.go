package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"bisectd/cmd/bisectd/demo"
	"bisectd/internal/api"
	"bisectd/internal/record"
	"bisectd/internal/render/terminal"
)

func init() { commands = append(commands, newDemoCommand) }

func newDemoCommand() *cobra.Command {
	var flags commonFlags
	cmd := &cobra.Command{
		Use:     "demo",
		GroupID: groupBisect,
		Short:   "Watch a replay of the bisection of a real Kubernetes regression",
		Long:    demo.Introduction + "\n\nIt needs only git and Postgres, and keeps its repository in the data folder.",
		Example: "  bisectd demo\n  bisectd demo --ui",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx := cmd.Context()
			options, err := flags.options()
			if err != nil {
				return err
			}
			// Its repository is on this machine, so it never goes to a server.
			b, err := openLocal(ctx, flags.dataFlags, listenFlags{})
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, b.Close()) }()
			repo, err := demo.Repository(ctx, filepath.Join(options.DataDir, "demo"))
			if err != nil {
				return err
			}
			cmd.PrintErr(demo.Introduction, "\n\n")
			return flags.replay(cmd, b, repo)
		},
	}
	cmd.Flags().BoolVar(&flags.json, "json", false, "Print only the result, as JSON, on standard output")
	flags.bindUI(cmd)
	flags.dataFlags.bind(cmd)
	return cmd
}

// How long a run of the demo takes, so that it can be followed.
const (
	paceOfPages    = 1500 * time.Millisecond
	paceOfTerminal = 300 * time.Millisecond
)

// replay bisects the demo's repository. With --ui it starts only once somebody watches.
func (f *commonFlags) replay(cmd *cobra.Command, b *localBackend, repo string) error {
	ctx, spec := cmd.Context(), demo.Job(repo)
	if f.ui {
		spec = demo.Paced(spec, paceOfPages)
	} else if terminal.On(os.Stderr).Live && !f.json {
		spec = demo.Paced(spec, paceOfTerminal)
	}
	submitted, pinned, err := b.SubmitOwn(ctx, api.Request{Kind: record.Bisection, Keys: spec.Overrides(), Good: demo.Good, Bad: demo.Bad})
	if err != nil {
		return err
	}
	unwatched, watched := context.WithCancel(ctx)
	defer watched()
	b.visited = watched
	return f.withPages(cmd, b, submitted.ID, func() error {
		if f.ui {
			cmd.PrintErrln("It starts when you open that link, or press Enter.")
			go func() {
				if _, err := bufio.NewReader(cmd.InOrStdin()).ReadString('\n'); err == nil {
					watched()
				}
			}()
			if <-unwatched.Done(); ctx.Err() != nil {
				return errors.Join(errors.New("interrupted before it began"), b.Steer(context.WithoutCancel(ctx), submitted.ID, record.Cancel, api.Steering{}))
			}
		}
		if _, err := b.foreground.Own(ctx, submitted.ID, &pinned); err != nil {
			return err
		}
		status := f.followToEnd(cmd, b, submitted.ID)
		if errors.Is(status, stateStatus["found"]) && !f.json {
			fmt.Fprint(cmd.OutOrStdout(), "\n", demo.Conclusion, "\n")
		}
		return status
	})
}
