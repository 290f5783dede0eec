package executor_test

import (
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/attempt/attempttest"
	"bisectd/internal/runner/executor"
)

// daemon is a script that starts a process with no parent, session or environment
// of the attempt's, and waits until that has written its id to a file.
func daemon(file string) string {
	return `setsid -f env -i /bin/sh -c 'echo $$ >` + file + `; exec sleep 600' >/dev/null 2>&1; until [ -s ` + file + ` ]; do sleep 0.01; done`
}

func TestDaemonsEndAfterTheTeardownExceptTheBuilds(t *testing.T) {
	t.Parallel()
	place := newPlace(t)
	result, log := run(t, attempt.Order{
		Build: daemon("build"), Setup: daemon("setup"), Command: sh(daemon("command")),
		Teardown: daemon("teardown") + `; kill -0 $(cat setup) && kill -0 $(cat command)`,
	}, place)
	if attempttest.Summary(result) != "build:0 setup:0 command:0 teardown:0" || len(result.Warnings) > 0 {
		t.Fatalf("%s printed\n%s", attempttest.Summary(result), log.Text())
	}
	for phase, stays := range map[string]bool{"build": true, "setup": false, "command": false, "teardown": false} {
		alive := attempttest.Alive(t, read(place.Dir, phase))
		if alive != stays {
			t.Errorf("the daemon of the %s is alive: %v", phase, alive)
		}
		if pid, _ := strconv.Atoi(strings.TrimSpace(read(place.Dir, phase))); alive {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

func TestAnAttemptSparesTheDaemonOfAnother(t *testing.T) {
	t.Parallel()
	busy, log := newPlace(t), new(attempttest.Recorder)
	ended := make(chan error)
	go func() {
		order := attempt.Order{Command: sh(daemon("pid") + `; until [ -e go ]; do sleep 0.01; done; kill -0 $(cat pid)`)}
		ended <- executor.Run(t.Context(), order, busy, log)
	}()
	attempttest.WaitFor(t, "the daemon", func() bool { return read(busy.Dir, "pid") != "" })
	run(t, attempt.Order{Command: sh(daemon("pid"))}, newPlace(t))
	write(t, busy.Dir, "go", "", 0o644)
	if err := <-ended; err != nil || attempttest.Summary(log.Result()) != "command:0" {
		t.Errorf("got %v, and the log\n%s", err, log.Text())
	}
}

func TestAStoppedDaemonIsReaped(t *testing.T) {
	t.Parallel()
	script := daemon("pid") + `; kill $(cat pid); while kill -0 $(cat pid); do sleep 0.01; done`
	order := attempt.Order{Command: sh(script), Timeouts: map[attempt.Phase]time.Duration{attempt.Command: attempttest.Patience}}
	if result, _ := run(t, order, newPlace(t)); attempttest.Summary(result) != "command:0" {
		t.Errorf("got %s", attempttest.Summary(result))
	}
}

func TestAKilledKeeperIsAFaultAndLeavesNothing(t *testing.T) {
	t.Parallel()
	place := newPlace(t)
	result, _ := run(t, attempt.Order{
		Command:  sh(`setsid sleep 600 & echo $! >daemon; echo $$ >first; kill -9 $(cut -d' ' -f4 /proc/$$/stat); sleep 600`),
		Teardown: ":",
	}, place)
	if attempttest.Summary(result) != "teardown:0 fault" || attempttest.Alive(t, read(place.Dir, "daemon")) || attempttest.Alive(t, read(place.Dir, "first")) {
		t.Errorf("got %+v", result)
	}
}

func TestDaemonsStayWhereThePlaceSaysSo(t *testing.T) {
	t.Parallel()
	place := newPlace(t)
	place.DaemonsStay = true
	run(t, attempt.Order{Command: sh(daemon("pid"))}, place)
	if !attempttest.Alive(t, read(place.Dir, "pid")) {
		t.Fatal("the daemon was ended")
	}
	pid, _ := strconv.Atoi(strings.TrimSpace(read(place.Dir, "pid")))
	_ = syscall.Kill(pid, syscall.SIGKILL)
}
