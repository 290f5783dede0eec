package executor_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bisectd/internal/measure"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/attempt/attempttest"
	"bisectd/internal/runner/executor"
)

// reported returns a result's values by name, less the built-in metrics.
func reported(result *attempt.Result) map[string][]float64 {
	values := map[string][]float64{}
	for _, m := range result.Measurements {
		if !slices.Contains([]string{measure.Duration, measure.CPUTime, measure.MaxRSS}, m.Name) {
			values[m.Name] = m.Values
		}
	}
	return values
}

func TestMetricsComeFromTheCommand(t *testing.T) {
	result, _ := run(t, attempt.Order{
		Build: `echo "build: 1 s"; echo "built: 1 s" >build.out`, Setup: `echo "setup: 1 s"`, Teardown: `echo "late: 1 s" | tee late.out`,
		Command: sh(`printf "latency: 2"; echo "warning: 7 s" >&2; echo "took 30 ms" >&2; echo "0 ms"; echo "duration: 99 s"
			echo "size: 4 B" >a.out; echo "size: 5 s" >b.out; echo "{" >c.out; mkfifo d.out`),
		Results: []string{"./*.out"}, MetricPatterns: []string{`took=took (\S+ ms)`},
	}, newPlace(t))
	want := map[string][]float64{"latency": {0.02}, "took": {0.03}, "duration (reported)": {99}, "size": {4}, "size in a": {4}, "size in b": {5}}
	if diff := cmp.Diff(want, reported(result)); diff != "" {
		t.Error(diff)
	}
	if warnings := fmt.Sprint(result.Warnings); !strings.Contains(warnings, "c.out") || !strings.Contains(warnings, `"size"`) {
		t.Errorf("warnings: %s", warnings)
	}
}

func TestAResultsFileWinsOverOutput(t *testing.T) {
	order := attempt.Order{Command: sh(`echo "both: 7"; echo "printed: 1"; echo "both: 2" >out.txt`), Results: []string{"out.txt"}}
	result, _ := run(t, order, newPlace(t))
	if diff := cmp.Diff(map[string][]float64{"both": {2}, "printed": {1}}, reported(result)); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyFreshResultsAreRead(t *testing.T) {
	place, elsewhere := newPlace(t), t.TempDir()
	write(t, place.Dir, "out/committed.txt", "stale: 1 s\n", 0o644)
	write(t, place.Dir, "out/rewritten.txt", "fresh: 1 s\n", 0o644)
	script := `echo "appended: $BISECTD_RUN s" >>out/log.txt
		cp -p out/rewritten.txt then; echo "fresh: $BISECTD_RUN s" >out/rewritten.txt; touch -r then out/rewritten.txt
		echo "private: $BISECTD_RUN s" >"$ELSEWHERE/x.txt"; ln -sf "$ELSEWHERE/x.txt" out/link.txt; ln -sfn "$ELSEWHERE" folder`
	globs := []string{"**/*.txt", "folder/*"}
	for n := range int64(3) {
		order := attempt.Order{Run: n, Command: sh(script), Env: []string{"ELSEWHERE=" + elsewhere}, Results: globs, Artifacts: globs}
		result, log := run(t, order, place)
		if diff := cmp.Diff(map[string][]float64{"appended": {float64(n)}, "fresh": {float64(n)}}, reported(result)); diff != "" {
			t.Errorf("run %d: %s", n, diff)
		}
		if len(log.Artifacts()) != 2 || !strings.Contains(fmt.Sprint(result.Warnings), "out/link.txt was not read") {
			t.Errorf("run %d kept %q, and warned %q", n, log.Artifacts(), result.Warnings)
		}
	}
}

func TestArtifacts(t *testing.T) {
	tooLarge := fmt.Sprintf("dd if=/dev/null of=logs/core bs=1 seek=%d", executor.MaxArtifactBytes+1)
	result, log := run(t, attempt.Order{
		Command:   sh("mkdir -p logs/deep; echo a >logs/deep/a; echo b >logs/b; " + tooLarge + "; exit 1"),
		Teardown:  "rm -r logs/deep; echo more >>logs/b; echo c >logs/c",
		Artifacts: []string{"logs/"},
	}, newPlace(t))
	if diff := cmp.Diff(map[string]string{"logs/deep/a": "a\n", "logs/b": "b\nmore\n", "logs/c": "c\n"}, log.Artifacts()); diff != "" {
		t.Error(diff)
	}
	if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "logs/core was not kept") {
		t.Errorf("warnings: %q", result.Warnings)
	}

	_, log = run(t, attempt.Order{Build: "echo why >config.log; false", Command: sh(":"), Artifacts: []string{"*.log"}}, newPlace(t))
	if log.Artifacts()["config.log"] != "why\n" {
		t.Errorf("of a failed build, kept %q", log.Artifacts())
	}
}

func TestArtifactsAndWarningsAreLimited(t *testing.T) {
	script := fmt.Sprintf(`i=0; while [ $i -lt %d ]; do : >$i.log; i=$((i+1)); done`, executor.MaxArtifacts+100)
	result, log := run(t, attempt.Order{Command: sh(script), Artifacts: []string{"*.log"}}, newPlace(t))
	if len(log.Artifacts()) != executor.MaxArtifacts || len(result.Warnings) == 0 || len(result.Warnings) > 30 {
		t.Errorf("%d artifacts and %d warnings", len(log.Artifacts()), len(result.Warnings))
	}
}

func TestPeakMemoryIsTheCommandsOwn(t *testing.T) {
	const mib = 1 << 20
	ballast := slices.Repeat([]byte{1}, 96*mib)
	const allocate = "dd if=/dev/zero of=/dev/null count=1 bs="
	for size, bounds := range map[string][2]float64{"1": {0, 24 * mib}, "33554432": {32 * mib, 56 * mib}} {
		result, _ := run(t, attempt.Order{Build: allocate + "67108864", Command: sh(allocate + size + "; exit")}, newPlace(t))
		if peak := attempttest.Values(result, measure.MaxRSS); len(peak) != 1 || peak[0] <= bounds[0] || peak[0] > bounds[1] {
			t.Errorf("a command that uses %s bytes peaked at %v", size, peak)
		}
	}
	runtime.KeepAlive(ballast)
}

func TestTimesAreTheCommandsOwn(t *testing.T) {
	t.Parallel()
	result, _ := run(t, attempt.Order{Setup: "sleep 0.1", Command: []string{"sleep", "0.2"}}, newPlace(t))
	setup, command := result.Phases[0], result.Phases[1]
	duration, cpu := attempttest.Values(result, measure.Duration)[0], attempttest.Values(result, measure.CPUTime)[0]
	if duration < 0.2 || duration != command.Seconds || cpu >= duration || command.Started.Sub(setup.Started).Seconds() < 0.1 {
		t.Errorf("got %+v", result)
	}
}

func TestNothingTested(t *testing.T) {
	const (
		ran     = "ok  \texample.com/a\t0.012s\n"
		cached  = "ok  \texample.com/b\t(cached)\n"
		noMatch = "ok  \texample.com/c\t0.002s [no tests to run]\n"
		noFiles = "?   \texample.com/d\t[no test files]\n"
		warning = "testing: warning: no tests to run\nPASS\n"
	)
	for _, c := range []struct {
		output string
		want   attempt.NothingTested
	}{
		{"", ""},
		{"the page was (cached); no tests to run here\n", ""},
		{cached, attempt.Cached},
		{noFiles + cached + noMatch, attempt.Cached},
		{"ok  \texample.com/b\t(cached)\tcoverage: 80.0% of statements\n", attempt.Cached},
		{`{"Time":"2026-01-02T03:04:05Z","Action":"output","Package":"b","Output":"ok  \tb\t(cached)\n"}` + "\n", attempt.Cached},
		{"ok  \texample.com/b\t(cached) [no tests to run]\n", attempt.NoTests},
		{noFiles + noMatch, attempt.NoTests},
		{warning, attempt.NoTests},
		{warning + ran, attempt.NoTests},
		{warning + "PASS\n", ""},
		{warning + noMatch + ran, ""},
		{cached + noFiles + ran + noMatch, ""},
		{"BenchmarkSort-8   \t 1000\t 1200 ns/op\n" + noMatch, ""},
	} {
		if result, _ := run(t, attempt.Order{Command: []string{"printf", "%s", c.output}}, newPlace(t)); result.NothingTested != c.want {
			t.Errorf("%q is %q, want %q", c.output, result.NothingTested, c.want)
		}
	}
}

func TestGroupEndsOnlyItsOwn(t *testing.T) {
	t.Parallel()
	place, groups := newPlace(t), make(chan executor.Group, 2)
	place.OnGroup = func(g executor.Group) error {
		if !g.Background {
			groups <- g
		}
		return nil
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	order := attempt.Order{Setup: "sleep 600 & echo $! >server", Command: sh("echo $$ >command; exec env -i sleep 600")}
	go func() { ended <- executor.Run(ctx, order, place, new(attempttest.Recorder)) }()
	defer func() { cancel(); <-ended }()
	attempttest.WaitFor(t, "the command", func() bool { return read(place.Dir, "command") != "" })

	// The server is known by its environment alone, and the command by its birth.
	for _, name := range []string{"server", "command"} {
		group, pid := <-groups, read(place.Dir, name)
		earlier := group
		earlier.Births, earlier.Mark = map[int]string{group.Sessions[1]: "before"}, "BISECTD_ENV="+filepath.Join(os.TempDir(), "another")
		if err := earlier.End(); err != nil || !attempttest.Alive(t, pid) {
			t.Errorf("an earlier group with the same ids ended the %s: %v", name, err)
		}
		if err := group.End(); err != nil || attempttest.Alive(t, pid) {
			t.Errorf("the %s was not ended: %v", name, err)
		}
	}
}

func BenchmarkRun(b *testing.B) {
	place := newPlace(b)
	for b.Loop() {
		run(b, attempt.Order{Command: []string{"true"}}, place)
	}
}

// BenchmarkFlood also gives the memory that the process took from the system.
func BenchmarkFlood(b *testing.B) {
	const size = 64 << 20
	b.Setenv("TOKEN", "hunter2-token")
	order := attempt.Order{
		Command: sh(fmt.Sprintf("yes 'I0102 03:04:05.678 scheduler.go:123] bound pod web-7 to node-12 without a hitch' | head -c %d", size)),
		Secrets: []string{"TOKEN"}, Patterns: []string{"connection reset"},
	}
	b.SetBytes(size)
	for b.Loop() {
		run(b, order, newPlace(b))
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/1e6, "MB")
}
