package executor

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"bisectd/internal/pause"
	"bisectd/internal/runner/attempt"
)

// Whatever a build leaves running may serve the command, and would go on answering for the next
// commit. Nothing that a process does shows that it will not, so only known tools may stay.

var (
	// toolProgram and toolArgument tell the daemons of compilers and of the tools that builds call.
	toolProgram  = regexp.MustCompile(`^(sccache|bazel\(.*\)|buck2d.*|pantsd.*|watchman|turbo|adb|git(-.*)?|ssh(:.*|-agent)|gpg-agent|dirmngr|keyboxd|VBCSCompiler)$`)
	toolArgument = regexp.MustCompile(`\b(GradleDaemon|KotlinCompileDaemon|org\.mvndaemon|sbt-launch|xsbt\.boot|[Bb]loopServer|bloop\.Server|Mill(Server|Daemon)Main|` +
		`VBCSCompiler\.dll|MSBuild\.dll|rzc\.dll|nx/\w+/daemon|dmypy|telemetry)\b`)
)

// lastBreath is how long a build's process may outlive it unnoticed, as a tee does.
const lastBreath = 100 * time.Millisecond

// isTool says that a command line is a tool's daemon, and not the project's own build of that tool.
func (a *execution) isTool(args []string) bool {
	program := args[0]
	own := strings.HasPrefix(program, a.place.Dir) || !filepath.IsAbs(program) && strings.Contains(program, "/") && !strings.HasPrefix(program, "ssh:")
	if own && !strings.Contains(program, "node_modules/") {
		return false
	}
	name, _, _ := strings.Cut(program, " ") // A daemon may write a title over its arguments.
	return toolProgram.MatchString(filepath.Base(name)) || toolArgument.MatchString(strings.Join(args, " "))
}

// leftServer returns a program, other than a tool's daemon, that the build has left running.
func (a *execution) leftServer(ctx context.Context) string {
	if a.buildKeeper == nil {
		return ""
	}
	for began := time.Now(); ; {
		left := a.buildKeeper.Running(a.isTool)
		if left == nil {
			return ""
		}
		if time.Since(began) > lastBreath || !pause.For(ctx, lastBreath/5) {
			return left[0]
		}
	}
}

// build runs that phase. A server that it starts ends with the attempt, so such a build is not kept.
func (a *execution) build(ctx context.Context) (passed bool, err error) {
	passed, err = a.runBuild(ctx)
	server := a.leftServer(ctx)
	if a.buildServes = server != ""; passed && a.buildServes {
		a.warn("the build left %.100s running, which ends with this run, so every run builds again; to build once, start it in --setup", server)
		return true, nil
	}
	// A confined daemon could build in no other checkout, and one that was cut short may still be building.
	if built, _ := a.result.Ended(attempt.Build); a.confined.Confinement != nil || built.TimedOut || err != nil {
		a.closeKeeper(&a.buildKeeper)
	}
	if passed && a.place.OnBuilt != nil {
		if err := a.place.OnBuilt(a.env.storable()); err != nil {
			return false, fmt.Errorf("keep the build: %w", err)
		}
	}
	return passed, err
}
