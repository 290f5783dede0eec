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
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/render/terminal"
)

func init() { commands = append(commands, newDemoCommand) }

func newDemoCommand() *cobra.Command {
	var flags commonFlags
	cmd := &cobra.Command{
		Use:       "demo [etcd]",
		GroupID:   groupBisect,
		Short:     "Watch a replay of the bisection of a real Kubernetes regression",
		Long:      demo.Introduction + "\n\nWith etcd it replays the other half of the case: from an upgrade into the\ndependency, and on to one setting. It needs only git and Postgres, and keeps its\nrepositories in the data folder.",
		Example:   "  bisectd demo\n  bisectd demo etcd --ui",
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		ValidArgs: []string{"etcd"},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx, half := cmd.Context(), demo.Kubernetes
			if len(args) > 0 {
				half = demo.Etcd
			}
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
			replay, err := half(ctx, filepath.Join(options.DataDir, "demo"))
			if err != nil {
				return err
			}
			cmd.PrintErr(replay.Introduction, "\n\n")
			return flags.replay(cmd, b, replay.Steps)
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

// replay makes a demo's bisections in turn. With --ui it starts only once somebody watches.
func (f *commonFlags) replay(cmd *cobra.Command, b *localBackend, steps []demo.Step) error {
	ctx := cmd.Context()
	var pace time.Duration
	if f.ui {
		pace = paceOfPages
	} else if terminal.On(os.Stderr).Live && !f.json {
		pace = paceOfTerminal
	}
	var id int64
	var pinned job.Spec
	submit := func(step demo.Step) error {
		submitted, spec, err := b.SubmitOwn(ctx, api.Request{Kind: record.Bisection, Keys: demo.Paced(step.Job, pace).Overrides(), Good: step.Good, Bad: step.Bad})
		id, pinned = submitted.ID, spec
		return err
	}
	if err := submit(steps[0]); err != nil {
		return err
	}
	unwatched, watched := context.WithCancel(ctx)
	defer watched()
	b.visited = watched
	return f.withPages(cmd, b, id, func() (status error) {
		if f.ui {
			awaitReader(unwatched, cmd, watched)
		}
		if ctx.Err() != nil {
			return errors.Join(errors.New("interrupted before it began"), b.Steer(context.WithoutCancel(ctx), id, record.Cancel, api.Steering{}))
		}
		for i, step := range steps {
			if i > 0 {
				b.foreground.Stop()
				if err := submit(step); err != nil {
					return err
				}
			}
			if _, err := b.foreground.Own(ctx, id, &pinned); err != nil {
				return err
			}
			if status = f.followToEnd(cmd, b, id); !errors.Is(status, stateStatus["found"]) {
				return status
			}
			if !f.json {
				fmt.Fprint(cmd.OutOrStdout(), "\n", step.Afterword, "\n\n")
			}
		}
		return status
	})
}

func awaitReader(unwatched context.Context, cmd *cobra.Command, watched func()) {
	cmd.PrintErrln("It starts when you open that link, or press Enter.")
	go func() {
		if _, err := bufio.NewReader(cmd.InOrStdin()).ReadString('\n'); err == nil {
			watched()
		}
	}()
	<-unwatched.Done()
}
