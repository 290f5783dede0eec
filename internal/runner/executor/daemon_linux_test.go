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

func TestDaemonsEndAfterTheTeardown(t *testing.T) {
	t.Parallel()
	place := newPlace(t)
	result, log := run(t, attempt.Order{
		Build: daemon("build"), Setup: daemon("setup"), Command: sh(daemon("command")),
		Teardown: daemon("teardown") + `; kill -0 $(cat build) && kill -0 $(cat setup) && kill -0 $(cat command)`,
	}, place)
	if attempttest.Summary(result) != "build:0 setup:0 command:0 teardown:0" || len(result.Warnings) != 1 {
		t.Fatalf("%s printed\n%s", attempttest.Summary(result), log.Text())
	}
	for _, phase := range []string{"build", "setup", "command", "teardown"} {
		if attempttest.Alive(t, read(place.Dir, phase)) {
			t.Errorf("the daemon of the %s is alive", phase)
		}
	}
}

func TestOnlyABuildThatLeavesNoServerIsKept(t *testing.T) {
	t.Parallel()
	for program, tool := range map[string]bool{"$BISECTD_CACHE/sccache": true, "$BISECTD_CACHE/server": false, "./sccache": false} {
		place, kept := newPlace(t), false
		place.OnBuilt = func([]string) error { kept = true; return nil }
		start := `ln -s /bin/sh ` + program + `; setsid -f ` + program + ` -c 'echo $$ >pid; sleep 600; :' >/dev/null 2>&1; until [ -s pid ]; do sleep 0.01; done`
		result, _ := run(t, attempt.Order{Build: start, Command: sh(`kill -0 $(cat pid)`)}, place)
		alive := attempttest.Alive(t, read(place.Dir, "pid"))
		if attempttest.Summary(result) != "build:0 command:0" || alive != tool || kept != tool {
			t.Errorf("%s gave %s; it is alive: %v, and its build is kept: %v", program, attempttest.Summary(result), alive, kept)
		}
		if pid, _ := strconv.Atoi(strings.TrimSpace(read(place.Dir, "pid"))); alive {
			_ = syscall.Kill(-pid, syscall.SIGKILL)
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
