package outcome

import (
	"testing"

	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/runner/attempt"
)

func command(phase attempt.PhaseResult) attempt.Result {
	phase.Phase = attempt.Command
	return attempt.Result{Phases: []attempt.PhaseResult{phase}}
}

func exit(code int) attempt.Result { return command(attempt.PhaseResult{ExitCode: code}) }

func TestExitCodesAndSignals(t *testing.T) {
	for want, results := range map[Kind][]attempt.Result{
		Pass: {exit(0), {Phases: []attempt.PhaseResult{{Phase: attempt.Command}, {Phase: attempt.Teardown, TimedOut: true}}}},
		Skip: {exit(125), {Phases: []attempt.PhaseResult{{Phase: attempt.Build, ExitCode: 2}}}},
		Failure: {
			exit(1), exit(124), exit(127), exit(139), exit(134),
			command(attempt.PhaseResult{ExitCode: 138, Signal: "SIGBUS"}),
			command(attempt.PhaseResult{ExitCode: 137, Signal: "SIGKILL", OutOfMemory: true}),
		},
		Timeout: {command(attempt.PhaseResult{ExitCode: 143, Signal: "SIGTERM", TimedOut: true})},
		Infrastructure: {
			exit(128), exit(137), exit(255), {}, {Fault: "the disk is full", Phases: exit(1).Phases},
			command(attempt.PhaseResult{ExitCode: 143, Signal: "SIGTERM"}),
			{Phases: []attempt.PhaseResult{{Phase: attempt.Setup, ExitCode: 1}}},
			{Phases: []attempt.PhaseResult{{Phase: attempt.Build, ExitCode: 137, Signal: "SIGKILL"}}},
		},
	} {
		for _, result := range results {
			if got := Of(job.Default(), result); got.Kind != want {
				t.Errorf("%+v is %+v, want %s", result, got, want)
			}
		}
	}
}

func TestSettingsJudgeTheSameFactsAnew(t *testing.T) {
	failed := exit(1)
	failed.Matched = map[string]bool{"stuck": true, "reset": false}
	failed.Tests = []measure.Test{{Name: "TestA", Status: measure.Failed}, {Name: "TestB", Status: measure.Passed}, {Name: "TestC", Status: measure.Skipped}}
	passed := exit(0)
	passed.Matched = failed.Matched
	hung := command(attempt.PhaseResult{TimedOut: true})
	hung.Tests = failed.Tests[1:]

	for _, c := range []struct {
		key, value string
		result     attempt.Result
		want       Kind
	}{
		{"failure_pattern", "stuck", failed, Failure},
		{"failure_pattern", "reset", failed, Unrelated},
		{"infra_pattern", "stuck", failed, Infrastructure},
		{"infra_pattern", "stuck", passed, Pass},
		{"test", "TestA", failed, Failure},
		{"test", "TestB", failed, Pass},
		{"test", "TestC", failed, Skip},
		{"test", "TestD", failed, Unrelated},
		{"test", "TestD", passed, Skip},
		{"test", "TestA", hung, Timeout},
		{"test", "TestB", hung, Pass},
		{"on_timeout", "skip", hung, Skip},
	} {
		keys := job.Overrides{}
		keys.Set(c.key, c.value)
		spec, err := job.Default().With(keys)
		if got := Of(spec, c.result); err != nil || got.Kind != c.want {
			t.Errorf("%s=%s: got %+v, %v; want %s", c.key, c.value, got, err, c.want)
		}
	}
}

func TestCompileErrorsAreToldFromFailures(t *testing.T) {
	for output, want := range map[string]bool{
		"FAIL\texample.com/p [build failed]\n":                  true,
		"# example.com/p\n./p.go:3:9: undefined: x\n":           true,
		"error: could not compile `p` due to 2 previous errors": true,
		"src/p.c:10:3: error: unknown type name":                true,
		"--- FAIL: TestX\n    p_test.go:12: error: got 1\n":     false,
		"panic: boom\n\tp.go:12 +0x1d\n":                        false,
	} {
		if FailsToCompile([]byte(output)) != want {
			t.Errorf("%q: want %v", output, want)
		}
	}
}
