// Bisectd finds the commit that made a test fail or flake, or a benchmark slow
// down, in as few runs as the noise allows.
//
//	bisectd run --good v1.4.0 --metric latency -- ./bench.sh
//
// It exits 0 when it found a culprit, 1 on an error, 2 on bad usage or a bad
// range, 3 when nothing regressed and 4 when its budget ran out.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"bisectd/internal/plain"
	"bisectd/internal/refusal"
	"bisectd/internal/render/terminal"
)

// commands holds a constructor for each command; each file adds its own.
var commands []func() *cobra.Command

// The groups under which help lists the commands.
const (
	groupBisect = "bisect"
	groupSteer  = "steer"
	groupSeries = "series"
	groupServe  = "serve"
)

// exitStatus ends a command that has already said what it has to say.
type exitStatus int

const (
	exitError exitStatus = 1
	exitUsage exitStatus = 2
)

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(int(execute(ctx)))
}

func execute(ctx context.Context) exitStatus {
	root := newRoot()
	// What fails before a command starts is a mistake in its arguments.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateFlagGroups()
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return status
	}
	if !started {
		err = refusal.Invalid("", "%v; see `%s --help`", err, cmd.CommandPath())
	}
	fmt.Fprintln(terminal.On(os.Stderr).Out, "bisectd:", plain.Text(err.Error()))
	if _, ok := errors.AsType[*refusal.Error](err); ok {
		return exitUsage
	}
	return exitError
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "bisectd",
		Short:         "Find the commit that made a test fail or flake, or a benchmark slow down",
		Example:       "  bisectd demo\n  bisectd run --good v1.4.0 -- ./test.sh\n  bisectd run --good v1.4.0 --metric latency -- ./bench.sh",
		Version:       versionLine(),
		Args:          cobra.NoArgs,
		RunE:          showHelp,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddGroup(
		&cobra.Group{ID: groupBisect, Title: "Bisect and compare:"},
		&cobra.Group{ID: groupSteer, Title: "Steer a bisection or a comparison:"},
		&cobra.Group{ID: groupSeries, Title: "Results and series:"},
		&cobra.Group{ID: groupServe, Title: "Operate:"},
	)
	for _, newCommand := range commands {
		root.AddCommand(newCommand())
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.Flags().Bool("version", false, "Print the version")
	explainUsage(root)
	return root
}

// showHelp is all that a command does which only holds others.
func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }
