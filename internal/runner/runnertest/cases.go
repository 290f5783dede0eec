package runnertest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/measure"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/attempt/attempttest"
	"bisectd/internal/runner/executor"
)

var cases = []struct {
	name string
	test func(*trial)
}{
	{"runs every phase", runsEveryPhase},
	{"runs the exact tree", runsTheExactTree},
	{"reports a failure with its results", reportsAFailure},
	{"tells endings apart", tellsEndingsApart},
	{"ends a run at its timeout", endsAtTheTimeout},
	{"cuts a run short", cutsARunShort},
	{"masks secrets", masksSecrets},
	{"caps the log", capsTheLog},
	{"keeps attempts apart", keepsAttemptsApart},
	{"starts once", startsOnce},
	{"removes a live attempt", removesALiveAttempt},
	{"knows nothing of a stranger", knowsNothingOfAStranger},
	{"adopts after a restart", adoptsAfterARestart},
}

func sh(script string) []string { return []string{"sh", "-c", script} }

func runsEveryPhase(t *trial) {
	l := t.start(attempt.Order{
		Run: 7, Seed: 9, Env: []string{"GIVEN=two words"},
		Build:    `cp version built; echo FROM_BUILD=b >>"$BISECTD_ENV"`,
		Setup:    `echo FROM_SETUP=s >>"$BISECTD_ENV"; touch "$BISECTD_CACHE/file"`,
		Command:  sh(`cat built; echo $BISECTD_COMMIT $BISECTD_TREE $BISECTD_RUN $BISECTD_SEED "$GIVEN" $FROM_BUILD; echo "latency: 250 ms"`),
		Teardown: `echo $FROM_SETUP >&2`,
	})
	result := t.finish(l)
	t.expectSummary(result, "build:0 setup:0 command:0 teardown:0")
	t.expectOutput(l, attempt.Stdout, fmt.Sprintf("newer\n%s %s 7 9 two words b\nlatency: 250 ms\n", t.newer, l.Order.Tree))
	t.expectOutput(l, attempt.Stderr, "s\n")
	if !slices.Equal(attempttest.Values(result, "latency"), []float64{0.25}) || attempttest.Values(result, measure.Duration) == nil || result.Host == "" {
		t.Errorf("the result is %+v", result)
	}
	if l.Measurement() == nil || attempttest.Values(l.Measurement(), "latency") == nil {
		t.Errorf("before the teardown, it reported %+v", l.Measurement())
	}
	if !t.Blind {
		attempttest.WaitFor(t, "a call of Wake", func() bool { return len(l.woken) > 0 })
	}
	t.remove(l)
}

func runsTheExactTree(t *trial) {
	recipe := git.Recipe{Commit: t.newer, Reverts: []string{t.newer}, Overlays: []git.File{
		{Path: "probe.sh", Mode: git.Executable, Content: []byte(`"bin/show it"; cat link`)},
		{Path: "link", Mode: git.Link, Content: []byte("unexported")},
	}}
	l := t.launch(t.prepare(recipe, attempt.Order{Command: []string{"./probe.sh"}}))
	t.expectSummary(t.finish(l), "command:0")
	t.expectOutput(l, attempt.Stdout, "older\npresent\n")
}

func reportsAFailure(t *trial) {
	l := t.start(attempt.Order{
		Command: sh(`mkdir out; echo "latency: 2 s" >out/result.txt; echo trace >out/dump; echo "pod stuck" >&2; exit 3`),
		Results: []string{"out/*.txt"}, Artifacts: []string{"**/dump"}, Patterns: []string{"pod st.ck", "absent"},
	})
	result := t.finish(l)
	t.expectSummary(result, "command:3")
	if len(result.Measurements) != 1 || !slices.Equal(attempttest.Values(result, "latency"), []float64{2}) {
		t.Errorf("measured %+v", result.Measurements)
	}
	if l.Artifacts()["out/dump"] != "trace\n" || !result.Matched["pod st.ck"] || result.Matched["absent"] {
		t.Errorf("kept %q, and matched %v", l.Artifacts(), result.Matched)
	}
}

func tellsEndingsApart(t *trial) {
	for want, order := range map[string]attempt.Order{
		"build:2":            {Build: "exit 2", Command: sh(":")},
		"setup:1 teardown:0": {Setup: "false", Command: sh(":"), Teardown: ":"},
		"command:127":        {Command: []string{"no-such-program"}},
		"command:139SIGSEGV": {Command: sh("ulimit -c 0; kill -SEGV $$")},
	} {
		t.expectSummary(t.finish(t.start(order)), want)
	}
}

func endsAtTheTimeout(t *trial) {
	l := t.start(attempt.Order{
		Command: sh("sleep 600 & wait"), Teardown: "echo torn down",
		Timeouts: map[attempt.Phase]time.Duration{attempt.Command: 200 * time.Millisecond},
	})
	t.expectSummary(t.finish(l), "command:timeout teardown:0")
	t.expectOutput(l, attempt.Stdout, "torn down\n")
	t.remove(l)
}

func cutsARunShort(t *trial) {
	const after = 300 * time.Millisecond
	result := t.finish(t.start(attempt.Order{
		Command: sh(`trap "exit 0" TERM; echo "latency: 2 s"; sleep 600 & wait`), Teardown: "true",
		CutAfter: after, Timeouts: map[attempt.Phase]time.Duration{attempt.Command: time.Hour},
	}))
	command, _ := result.Ended(attempt.Command)
	if teardown, ran := result.Ended(attempt.Teardown); command.CutAfter != after.Seconds() || command.OK() || command.TimedOut || result.Measurements != nil || !ran || !teardown.OK() {
		t.Errorf("the result is %+v", result)
	}
}

func masksSecrets(t *trial) {
	l := t.start(attempt.Order{
		Command: sh(`echo "is $` + SecretName + `" | tee kept`), Secrets: []string{SecretName}, Artifacts: []string{"kept"},
	})
	t.expectSummary(t.finish(l), "command:0")
	t.expectOutput(l, attempt.Stdout, "is "+executor.Masked+"\n")
	if got := l.Artifacts()["kept"]; got != "is "+executor.Masked+"\n" {
		t.Errorf("the artifact holds %q", got)
	}
}

func capsTheLog(t *trial) {
	const flood = "head -c 2000000 /dev/zero; echo"
	l := t.start(attempt.Order{Command: sh("echo first; " + flood + "; echo needle; " + flood + " last"), Patterns: []string{"needle"}})
	result, text := t.finish(l), l.Text(attempt.Stdout)
	if !strings.HasPrefix(text, "first\n") || !strings.HasSuffix(text, "last\n") || len(text) > executor.LogHead+executor.LogTail {
		t.Errorf("the log has %d bytes, and starts with %.20q", len(text), text)
	}
	if !result.Matched["needle"] || !strings.Contains(l.Text(attempt.System), "left out") {
		t.Errorf("matched %v, and said %q", result.Matched, l.Text(attempt.System))
	}
}

func keepsAttemptsApart(t *trial) {
	busy := t.start(attempt.Order{Command: sh("echo damaged >version; touch leftovers; echo ready; sleep 600")})
	t.awaitOutput(busy, "ready")
	look := attempt.Order{Command: sh("cat version; test ! -e leftovers")}
	beside := t.start(look)
	t.expectSummary(t.finish(beside), "command:0")
	t.expectOutput(beside, attempt.Stdout, "newer\n")
	t.remove(busy)
	after := t.launch(t.prepare(git.Recipe{Commit: t.older}, look))
	t.expectSummary(t.finish(after), "command:0")
	t.expectOutput(after, attempt.Stdout, "older\n")
}

func startsOnce(t *trial) {
	// Two runs would report the same chunks, but not the same number of results.
	l := t.launch(t.start(attempt.Order{Command: sh(":")}))
	t.finish(l)
	t.runner = t.New(t.T)
	t.launch(l)
	t.finish(t.start(attempt.Order{Command: sh(":")}))
	if calls := l.Calls(); slices.Index(calls, "Finish") != len(calls)-1 {
		t.Errorf("it reported %q", calls)
	}
}

func removesALiveAttempt(t *trial) {
	l := t.start(attempt.Order{Command: sh("sleep 600 & echo ready; wait")})
	t.awaitOutput(l, "ready")
	if !t.Blind {
		attempttest.WaitFor(t, "the attempt to be seen running", func() bool { return t.stage(l) == runner.Running })
	}
	if len(t.Leftovers(t.T, l.Launch)) == 0 || !slices.Contains(l.Calls(), "Enter command") {
		t.Errorf("no trace of an attempt that reported %q", l.Calls())
	}
	t.remove(l)
	if l.Result() != nil {
		t.Errorf("a removed attempt gave the result %+v", l.Result())
	}
}

func knowsNothingOfAStranger(t *trial) {
	l := t.prepare(git.Recipe{Commit: t.newer}, attempt.Order{Command: sh(":")})
	if !t.Blind && t.stage(l) != runner.Unknown {
		t.Errorf("an attempt that was never started is %s", t.stage(l))
	}
	t.remove(l)
}

func adoptsAfterARestart(t *trial) {
	if !t.Adopts {
		t.Skip("this runner's attempts end with its process")
	}
	l := t.start(attempt.Order{Command: sh("echo ready; sleep 2; echo done")})
	t.awaitOutput(l, "ready")
	t.runner = t.New(t.T)
	t.expectSummary(t.finish(t.launch(l)), "command:0")
	t.expectOutput(l, attempt.Stdout, "ready\ndone\n")
	t.remove(l)
}
