package executor

import (
	"context"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/keeper"
)

// lateOutput is how long the command's output is awaited after its end, where
// another process holds it open: a tee may not have written its last line yet.
const lateOutput = 100 * time.Millisecond

// step is a phase to run.
type step struct {
	phase   attempt.Phase
	args    []string
	timeout time.Duration
	// cuts says that the timeout is the order's CutAfter.
	cuts bool
	// stdout and stderr, if set, receive the phase's own output.
	stdout, stderr io.Writer
}

// ending is how a phase ended, and what it used.
type ending struct {
	attempt.PhaseResult
	cpu time.Duration
	// peak is in bytes, and 0 where it cannot be known.
	peak int64
}

func (a *execution) shellStep(phase attempt.Phase, script string) step {
	return step{phase: phase, args: []string{keeper.Shell, "-c", script}, timeout: a.order.Timeouts[phase]}
}

// runPhase runs a step and adds it to the result. An error is a fault, or the end of ctx.
func (a *execution) runPhase(ctx context.Context, s step) (ending, error) {
	if err := ctx.Err(); err != nil {
		return ending{}, err
	}
	a.progress.enter(s.phase)
	a.needsTeardown = a.needsTeardown || s.phase != attempt.Build
	if a.place.OnPhase != nil {
		defer a.place.OnPhase()()
	}
	end, err := a.execute(ctx, s)
	if err != nil {
		return end, fmt.Errorf("run the %s: %w", s.phase, err)
	}
	if end.TimedOut && s.cuts {
		end.TimedOut, end.CutAfter = false, s.timeout.Seconds()
	}
	a.result.Phases = append(a.result.Phases, end.PhaseResult)
	a.progress.log.release()
	switch {
	case end.CutAfter > 0:
		a.say(s.phase, "the %s was cut short after %s, plainly slower than the quick runs", s.phase, s.timeout)
	case end.TimedOut:
		a.say(s.phase, "the %s was ended at its timeout of %s", s.phase, s.timeout)
	case ctx.Err() != nil:
		a.say(s.phase, "the %s was canceled", s.phase)
	case end.OutOfMemory:
		a.say(s.phase, "the %s was killed for lack of memory", s.phase)
	case end.Signal != "":
		a.say(s.phase, "the %s was ended by %s", s.phase, end.Signal)
	}
	// A build may pass though it could not write all of its files.
	if !end.OK() && s.phase != attempt.Teardown || s.phase == attempt.Build {
		if folder := a.fullFolder(); folder != "" {
			return end, fmt.Errorf("the disk that holds %s is full; free some space", folder)
		}
	}
	return end, ctx.Err()
}

func (a *execution) execute(ctx context.Context, s step) (ending, error) {
	searchPath, ok := a.env.list().Lookup("PATH")
	if !ok {
		searchPath = defaultPath
	}
	path, problem := lookUp(s.args[0], a.place.Dir, searchPath)
	if problem != nil {
		a.say(s.phase, "%s", problem.reason)
		return ending{PhaseResult: attempt.PhaseResult{Phase: s.phase, Started: time.Now(), ExitCode: problem.exitCode}}, nil
	}
	kills := memoryKills()
	k, err := a.keeperOf(s.phase)
	if err != nil {
		return ending{}, err
	}
	first, err := a.start(k, s, path)
	if err != nil {
		return ending{}, err
	}
	group := Group{
		Phase: s.phase, Sessions: []int{first.Session, first.Pid},
		Births: map[int]string{first.Pid: keeper.Born(first.Pid)}, Mark: a.env.mark(), Keeper: k.Trace(),
	}
	// A teardown runs even where a full disk keeps it off the record.
	if err := a.record(group); err != nil && s.phase != attempt.Teardown {
		first.Kill()
		return ending{}, err
	}
	end, err := await(ctx, first, group, s.timeout)
	if group = group.survivors(); len(group.Births) > 0 {
		a.background = append(a.background, group)
		_ = a.record(group) // its first record still finds most processes
	}
	killed := end.ExitCode == 128+int(syscall.SIGKILL) && !end.TimedOut && ctx.Err() == nil
	end.OutOfMemory = killed && memoryKills() > kills
	a.catchUp(s.phase)
	return end, err
}

func (a *execution) record(group Group) error {
	if a.place.OnGroup == nil {
		return nil
	}
	return a.place.OnGroup(group)
}

func (a *execution) start(k *keeper.Keeper, s step, path string) (*keeper.Process, error) {
	stdout, err := a.openOutput(s.phase, attempt.Stdout, s.stdout)
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	stderr, err := a.openOutput(s.phase, attempt.Stderr, s.stderr)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	return k.Launch(keeper.Program{Path: path, Args: s.args, Env: a.variables(s.phase), Unusual: a.env.unusual(), Dir: a.place.Dir}, stdout, stderr)
}

func (a *execution) openOutput(phase attempt.Phase, stream attempt.Stream, tap io.Writer) (*os.File, error) {
	o := &output{
		phase: phase, stream: stream, log: &a.progress.log, tap: tap,
		masker:  masker{secrets: a.secrets},
		matcher: matcher{patterns: append([]*pattern{a.noSpace}, a.patterns...)},
	}
	w, err := o.open()
	if err == nil {
		a.outputs = append(a.outputs, o)
	}
	return w, err
}

// catchUp takes in all that was written until a phase ended.
func (a *execution) catchUp(ended attempt.Phase) {
	late, cancel := context.WithTimeout(context.Background(), lateOutput)
	defer cancel()
	for _, o := range a.outputs {
		if ended == attempt.Command && o.phase == attempt.Command {
			select {
			case <-o.ended:
			case <-late.Done():
			}
		}
		o.catchUp()
	}
}

// await releases a process and waits for it. At the timeout, or when ctx ends, it ends the whole group.
func await(ctx context.Context, first *keeper.Process, group Group, timeout time.Duration) (ending, error) {
	end := ending{PhaseResult: attempt.PhaseResult{Phase: group.Phase, Started: time.Now()}}
	first.Release()
	var (
		exit keeper.Exit
		lost error
	)
	exited := make(chan struct{})
	go func() {
		exit, lost = first.Wait()
		close(exited)
	}()
	var deadline <-chan time.Time
	if timeout > 0 {
		deadline = time.After(timeout)
	}
	cutShort := true
	select {
	case <-exited:
		cutShort = lost != nil
	case <-deadline:
		end.TimedOut = true
	case <-ctx.Done():
	}
	if cutShort {
		if err := group.end(); err != nil {
			return end, err
		}
		first.Kill() // where processes cannot be listed, it is still there
		<-exited
	}
	if lost != nil {
		return end, lost
	}
	end.Seconds, end.cpu, end.peak = exit.Elapsed.Seconds(), exit.CPU, exit.Peak
	end.ExitCode = exit.Status.ExitStatus()
	if exit.Status.Signaled() {
		end.ExitCode, end.Signal = 128+int(exit.Status.Signal()), unix.SignalName(exit.Status.Signal())
	}
	return end, nil
}
