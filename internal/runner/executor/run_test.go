package executor_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/attempt/attempttest"
	"bisectd/internal/runner/executor"
)

func newPlace(t testing.TB) executor.Place {
	return executor.Place{Dir: t.TempDir(), Cache: t.TempDir(), Scratch: t.TempDir(), Environ: []string{"PATH=" + os.Getenv("PATH")}}
}

func sh(script string) []string { return []string{"sh", "-c", script} }

func run(t testing.TB, order attempt.Order, place executor.Place) (*attempt.Result, *attempttest.Recorder) {
	t.Helper()
	recorder := new(attempttest.Recorder)
	if err := executor.Run(t.Context(), order, place, recorder); err != nil {
		t.Fatal(err)
	}
	return recorder.Result(), recorder
}

func write(t testing.TB, dir, name, content string, mode os.FileMode) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), mode)); err != nil {
		t.Fatal(err)
	}
}

func read(dir, name string) string {
	content, _ := os.ReadFile(filepath.Join(dir, name))
	return string(content)
}

func TestPhases(t *testing.T) {
	soon := func(phase attempt.Phase) map[attempt.Phase]time.Duration {
		return map[attempt.Phase]time.Duration{phase: 50 * time.Millisecond}
	}
	for name, c := range map[string]struct {
		order attempt.Order
		want  string
	}{
		"all pass":         {attempt.Order{Build: ":", Setup: ":", Command: sh(":"), Teardown: ":"}, "build:0 setup:0 command:0 teardown:0"},
		"build fails":      {attempt.Order{Build: "exit 2", Setup: ":", Command: sh(":"), Teardown: ":"}, "build:2"},
		"setup fails":      {attempt.Order{Setup: "exit 3", Command: sh(":"), Teardown: ":"}, "setup:3 teardown:0"},
		"command fails":    {attempt.Order{Command: sh("exit 125"), Teardown: "exit 4"}, "command:125 teardown:4"},
		"command missing":  {attempt.Order{Command: []string{"./none"}, Teardown: ":"}, "command:127 teardown:0"},
		"crash":            {attempt.Order{Command: sh("ulimit -c 0; kill -SEGV $$")}, "command:139SIGSEGV"},
		"high exit code":   {attempt.Order{Command: sh("exit 139")}, "command:139"},
		"interrupt":        {attempt.Order{Command: sh("kill -TERM 0")}, "command:143SIGTERM"},
		"build hangs":      {attempt.Order{Build: "sleep 600", Command: sh(":"), Timeouts: soon(attempt.Build)}, "build:timeout"},
		"setup hangs":      {attempt.Order{Setup: "sleep 600", Command: sh(":"), Teardown: ":", Timeouts: soon(attempt.Setup)}, "setup:timeout teardown:0"},
		"command hangs":    {attempt.Order{Command: sh("sleep 600"), Teardown: ":", Timeouts: soon(attempt.Command)}, "command:timeout teardown:0"},
		"command stops":    {attempt.Order{Command: sh("kill -STOP $$"), Timeouts: soon(attempt.Command)}, "command:timeout"},
		"teardown hangs":   {attempt.Order{Command: sh(":"), Teardown: "sleep 600", Timeouts: soon(attempt.Teardown)}, "command:0 teardown:timeout"},
		"no input":         {attempt.Order{Command: sh("! read -r line && ! (exec </dev/tty) && ! (exec <&3)")}, "command:0"},
		"no command":       {attempt.Order{}, "fault"},
		"bad pattern":      {attempt.Order{Command: sh(":"), Patterns: []string{"("}}, "fault"},
		"bad metric":       {attempt.Order{Command: sh(":"), MetricPatterns: []string{"x"}}, "fault"},
		"glob leads out":   {attempt.Order{Command: sh(":"), Results: []string{"../*"}}, "fault"},
		"secret is absent": {attempt.Order{Command: sh(":"), Secrets: []string{"BISECTD_TEST_UNSET"}}, "fault"},
		"huge BISECTD_ENV": {attempt.Order{Setup: `yes A=b | head -c 2000000 >"$BISECTD_ENV"`, Command: sh(":"), Teardown: ":"}, "setup:0 teardown:0 fault"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if result, log := run(t, c.order, newPlace(t)); attempttest.Summary(result) != c.want {
				t.Errorf("got %q, want %q; log:\n%s", attempttest.Summary(result), c.want, log.Text())
			}
		})
	}
}

func TestQuickRunReportsOnce(t *testing.T) {
	var log *attempttest.Recorder
	attempttest.WaitFor(t, "a run that a busy machine has not slowed", func() bool {
		began := time.Now()
		_, log = run(t, attempt.Order{Command: sh("echo out; echo err >&2")}, newPlace(t))
		return time.Since(began) < 500*time.Millisecond
	})
	if log.Text(attempt.Stdout) != "out\n" || log.Text(attempt.Stderr) != "err\n" {
		t.Errorf("the streams hold %q and %q", log.Text(attempt.Stdout), log.Text(attempt.Stderr))
	}
	if !slices.Equal(log.Calls(), []string{"Finish"}) {
		t.Errorf("calls: %q", log.Calls())
	}
}

func TestEnvironment(t *testing.T) {
	const show = `echo "$BISECTD_COMMIT $BISECTD_TREE $BISECTD_RUN $BISECTD_SEED|$BASE|$GIVEN|$BUILT|$SET_UP|$LATE"`
	order := attempt.Order{
		Commit: "c0", Tree: "t0", Run: 7, Seed: 9, Env: []string{"GIVEN=a b=c"},
		Build:    `printf 'BUILT=x "y"\r\n\n# note\nBISECTD_RUN=0\n' >>"$BISECTD_ENV"`,
		Setup:    `printf 'SET_UP=1\nnonsense' >"$BISECTD_ENV"`,
		Command:  sh(show + `; echo LATE=2 >>"$BISECTD_ENV.new"; mv "$BISECTD_ENV.new" "$BISECTD_ENV"; touch "$BISECTD_CACHE/kept"`),
		Teardown: show,
	}
	const want = `c0 t0 7 9|base|a b=c|x "y"|1|` + "\n" + `c0 t0 7 9|base|a b=c|x "y"|1|2` + "\n"
	var buildEnv []string
	for _, phases := range []string{"build:0 setup:0 command:0 teardown:0", "setup:0 command:0 teardown:0"} {
		place := newPlace(t)
		place.Environ = append(place.Environ, "BASE=base", "GIVEN=inherited")
		place.Built, place.BuildEnv = buildEnv != nil, buildEnv
		place.OnBuilt = func(env []string) error { buildEnv = env; return nil }
		result, log := run(t, order, place)
		if attempttest.Summary(result) != phases || log.Text(attempt.Stdout) != want {
			t.Errorf("%s printed\n%s", attempttest.Summary(result), log.Text())
		}
		if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "line 2 of BISECTD_ENV") {
			t.Errorf("warnings: %q", result.Warnings)
		}
		if _, err := os.Stat(filepath.Join(place.Cache, "kept")); err != nil {
			t.Error(err)
		}
	}
}

func TestUnusualVariablesReachTheCommand(t *testing.T) {
	_, log := run(t, attempt.Order{Command: []string{"env"}, Env: []string{"discovery.type=single node"}}, newPlace(t))
	if !strings.Contains(log.Text(), "discovery.type=single node\n") {
		t.Errorf("the environment is\n%s", log.Text())
	}
}

func TestLookUp(t *testing.T) {
	place := newPlace(t)
	write(t, place.Dir, "bin/tool", "#!/bin/sh\nprintf '[%s]' \"$@\"", 0o755)
	write(t, place.Dir, "bare", "echo no shebang", 0o755)
	write(t, place.Dir, "text", "echo", 0o644)
	write(t, place.Dir, "windows", "#!/bin/sh\r\necho\r\n", 0o755)
	write(t, place.Dir, "exotic", "#!/no/such/language\n", 0o755)
	for _, c := range []struct {
		command []string
		code    int
		says    string
	}{
		{[]string{"tool", "a b", "", "$HOME", "*"}, 0, "[a b][][$HOME][*]"},
		{[]string{"./bare"}, 0, "no shebang"},
		{[]string{"no-such-program"}, 127, "no-such-program: command not found"},
		{[]string{"./no-such-script"}, 127, "./no-such-script: no such file"},
		{[]string{"bare"}, 127, "write ./bare"},
		{[]string{"make test"}, 127, "separate words"},
		{[]string{"./text"}, 126, "chmod +x"},
		{[]string{"./bin"}, 126, "is a folder"},
		{[]string{"./windows"}, 126, "Unix line ends"},
		{[]string{"./exotic"}, 127, "interpreter /no/such/language"},
	} {
		result, log := run(t, attempt.Order{Command: c.command, Setup: `echo "PATH=bin:$PATH" >"$BISECTD_ENV"`}, place)
		if end, _ := result.Ended(attempt.Command); end.ExitCode != c.code || !strings.Contains(log.Text(), c.says) {
			t.Errorf("%q gave %s, and said %q", c.command, attempttest.Summary(result), log.Text())
		}
	}
}

func TestTimeoutEndsEveryProcess(t *testing.T) {
	t.Parallel()
	place := newPlace(t)
	// One child ignores SIGTERM, and job control gives the other a process group of its own.
	script := `(trap '' TERM; exec sleep 600) & echo $! >>pids; bash -c 'set -m; sleep 600 & echo $! >>pids; wait'`
	result, _ := run(t, attempt.Order{Command: sh(script), Timeouts: map[attempt.Phase]time.Duration{attempt.Command: time.Second}}, place)
	if attempttest.Summary(result) != "command:timeout" {
		t.Errorf("got %s", attempttest.Summary(result))
	}
	for _, pid := range strings.Fields(read(place.Dir, "pids")) {
		if attempttest.Alive(t, pid) {
			t.Errorf("process %s is still alive", pid)
		}
	}
}

func TestBackgroundProcessesLiveUntilTheEnd(t *testing.T) {
	t.Parallel()
	place := newPlace(t)
	result, log := run(t, attempt.Order{
		Setup:    `mkfifo ask answer; (read -r line <ask; echo "server: 1 s"; echo >answer; exec sleep 600) & echo $! >server`,
		Command:  sh(`echo >ask; read -r line <answer; env -i sleep 600 & echo $! >stray; echo "latency: 2 s"`),
		Teardown: `kill -0 "$(cat server)"`,
	}, place)
	if attempttest.Summary(result) != "setup:0 command:0 teardown:0" || !strings.Contains(log.Text(), "server: 1 s") {
		t.Errorf("%s printed\n%s", attempttest.Summary(result), log.Text())
	}
	if attempttest.Values(result, "server") != nil || attempttest.Values(result, "latency") == nil {
		t.Errorf("measured %+v", result.Measurements)
	}
	if attempttest.Alive(t, read(place.Dir, "server")) || attempttest.Alive(t, read(place.Dir, "stray")) {
		t.Error("a background process outlived the attempt")
	}
}

func TestCancelTearsDownAndDoesNotFinish(t *testing.T) {
	t.Parallel()
	place, log := newPlace(t), new(attempttest.Recorder)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		ended <- executor.Run(ctx, attempt.Order{Command: sh("sleep 600 & echo $!; wait"), Teardown: "echo torn down >&2"}, place, log)
	}()
	attempttest.WaitFor(t, "the live log", func() bool { return log.Text() != "" })
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) || log.Result() != nil || log.Measurement() != nil {
		t.Errorf("returned %v after %q", err, log.Calls())
	}
	if !slices.Contains(log.Calls(), "Enter command") || log.Text(attempt.Stderr) != "torn down\n" {
		t.Errorf("%q logged %q", log.Calls(), log.Text())
	}
	if attempttest.Alive(t, log.Text(attempt.Stdout)) {
		t.Error("the command's child is still alive")
	}
}

// faulty is a Reporter whose Log does something else first.
type faulty struct {
	attempttest.Recorder
	before func() error
}

func (f *faulty) Log(ctx context.Context, chunks []attempt.Chunk) error {
	if err := f.before(); err != nil {
		return err
	}
	return f.Recorder.Log(ctx, chunks)
}

func TestReporterErrorEndsTheAttempt(t *testing.T) {
	t.Parallel()
	place, lost := newPlace(t), errors.New("the lease was lost")
	log := &faulty{before: func() error { return lost }}
	err := executor.Run(t.Context(), attempt.Order{Command: sh("echo; sleep 600"), Teardown: "echo done >torn"}, place, log)
	if !errors.Is(err, lost) || log.Result() != nil || read(place.Dir, "torn") == "" {
		t.Errorf("returned %v after %q", err, log.Calls())
	}
}

func TestSlowReporterDoesNotHoldUpTheCommand(t *testing.T) {
	t.Parallel()
	place := newPlace(t)
	log := &faulty{before: func() error {
		write(t, place.Dir, "blocked", "", 0o644)
		attempttest.WaitFor(t, "the command to end", func() bool { return read(place.Dir, "done") != "" })
		return nil
	}}
	const line = "0123456789abcdefghijklmnopqrstuvwxyz"
	script := `echo first; until [ -e blocked ]; do sleep 0.05; done
		yes ` + line + ` | head -n 100000; printf 'needle\r\nlatency: 3 s\n'; yes ` + line + ` | head -n 100000; echo last; echo >done`
	order := attempt.Order{Build: "echo built", Command: sh(script), Teardown: "echo torn down", Patterns: []string{"^needle$", "^built", "torn", "absent", "^0+$"}}
	if err := executor.Run(t.Context(), order, place, log); err != nil {
		t.Fatal(err)
	}
	text := log.Text()
	if !strings.HasPrefix(text, "built\nfirst\n") || !strings.HasSuffix(text, line+"\nlast\ntorn down\n") || strings.Contains(text, "needle") {
		t.Errorf("the log is %.30q ... %q", text, text[len(text)-30:])
	}
	if len(text) > executor.LogHead+executor.LogTail+200 || !strings.Contains(log.Text(attempt.System), "6.1 MiB left out") {
		t.Errorf("the log has %d bytes, and says %q", len(text), log.Text(attempt.System))
	}
	if got := fmt.Sprint(log.Result().Matched); got != "map[^0+$:false ^built:true ^needle$:true absent:false torn:true]" {
		t.Errorf("matched %s", got)
	}
	if !slices.Equal(attempttest.Values(log.Measurement(), "latency"), []float64{3}) {
		t.Errorf("before the teardown, measured %+v", log.Measurement())
	}
}

func TestOnlyTheTeardownRunsOffTheRecord(t *testing.T) {
	place := newPlace(t)
	place.OnGroup = func(executor.Group) error { return errors.New("cannot record") }
	result, _ := run(t, attempt.Order{Command: sh("echo >ran"), Teardown: "echo >torn"}, place)
	if !strings.Contains(result.Fault, "cannot record") || read(place.Dir, "ran") != "" || read(place.Dir, "torn") == "" {
		t.Errorf("got %+v", result)
	}
}

func TestSecretsAreMaskedEverywhere(t *testing.T) {
	t.Setenv("TOKEN", "hunter2-token")
	t.Setenv("KEY", "{\n  first-line-of-key\n  second-line-of-key\n}\n")
	script := `printf hunter; sleep 0.05; echo 2-token; echo "$KEY" | sed 's/^/> /' >&2; echo url-password {ok}
		echo "$TOKEN: 2 s"; echo "in $TOKEN" >"$TOKEN.out"; echo "$TOKEN" >"$TOKEN.json"; printf %s "$TOKEN" | base64; printf hunt`
	order := attempt.Order{
		Command: sh(script), Secrets: []string{"TOKEN", "KEY"}, Mask: []string{"url-password"},
		Artifacts: []string{"*.out"}, Results: []string{"*.json"},
	}
	result, log := run(t, order, newPlace(t))
	if got := log.Text(attempt.Stdout); got != "***\n*** {ok}\n***: 2 s\n***\nhunt" {
		t.Errorf("printed %q", got)
	}
	if log.Artifacts()["***.out"] != "in ***\n" || attempttest.Values(result, "***") == nil || len(result.Warnings) != 1 {
		t.Errorf("artifacts %q, result %+v", log.Artifacts(), result)
	}
	failed := new(attempttest.Recorder)
	if err := executor.Fail(t.Context(), order, failed, errors.New("fetch https://u:url-password@host")); err != nil {
		t.Fatal(err)
	}
	all := fmt.Sprint(*result, log.Text(), log.Artifacts(), *failed.Result(), failed.Text())
	for _, secret := range []string{"hunter2", "line-of-key", "url-password"} {
		if strings.Contains(all, secret) {
			t.Errorf("%s shows in %s", secret, all)
		}
	}
}

func TestPatternsCannotSpellOutASecret(t *testing.T) {
	t.Setenv("TOKEN", "hunter2-token")
	order := attempt.Order{
		Command: sh(`echo "token $TOKEN"; printf 'on the hunt'`), Secrets: []string{"TOKEN"},
		Patterns: []string{"token h", `token \*\*\*`, "the hunt$"},
	}
	if result, _ := run(t, order, newPlace(t)); fmt.Sprint(result.Matched) != `map[the hunt$:true token \*\*\*:true token h:false]` {
		t.Errorf("matched %v", result.Matched)
	}
}
