// Package outcome judges the facts of an attempt by a job's settings. Facts are
// stored and outcomes derived, so new settings can judge old runs. It is pure.
package outcome

import (
	"errors"
	"fmt"
	"slices"

	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/runner/attempt"
)

// Kind says what an attempt amounts to.
type Kind string

// The kinds. An Unrelated failure is not the one that the job looks for. A run that
// was Cut short neither passed nor failed, and has no value.
const (
	Pass           Kind = "pass"
	Failure        Kind = "failure"
	Timeout        Kind = "timeout"
	Cut            Kind = "cut"
	Skip           Kind = "skip"
	Unrelated      Kind = "unrelated"
	Infrastructure Kind = "infrastructure"
)

// Flaw marks an outcome that may say more about the job than about the commit.
type Flaw string

// The flaws.
const (
	NotBuilt   Flaw = "not_built"
	NotStarted Flaw = "not_started"
	Cached     Flaw = "cached"
	NoTests    Flaw = "no_tests"
	TestAbsent Flaw = "test_absent"
	// Unlisted is a pass that names no test at all.
	Unlisted Flaw = "unlisted"
	// NoNumbers is a pass that reports no metric but the built-in ones.
	NoNumbers Flaw = "no_numbers"
	// Ambiguous is a name that fits several tests or metrics.
	Ambiguous Flaw = "ambiguous"
)

// Outcome is what an attempt amounts to, and why in a few words.
type Outcome struct {
	Kind   Kind
	Detail string
	Flaw   Flaw
}

const exitSkip = 125

// crashes are the signals that a program brings on itself. A shell reports
// them as 128 plus their number; SIGBUS is 7 on Linux.
var (
	crashes    = []string{"SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL"}
	crashCodes = []int{128 + 11, 128 + 6, 128 + 7, 128 + 8, 128 + 4}
)

// Of judges an attempt.
func Of(spec job.Spec, result attempt.Result) Outcome {
	if result.Reported != "" {
		return ofReported(spec, result)
	}
	if result.Fault != "" {
		return Outcome{Kind: Infrastructure, Detail: result.Fault}
	}
	for _, name := range []attempt.Phase{attempt.Build, attempt.Setup, attempt.Command} {
		phase, began := result.Ended(name)
		switch {
		case !began || phase.OK():
			continue
		case phase.CutAfter > 0:
			return Outcome{Kind: Cut}
		case spec.InfraPattern != "" && result.Matched[spec.InfraPattern]:
			return Outcome{Kind: Infrastructure, Detail: ending(phase) + ", with output that matches infra_pattern"}
		case name == attempt.Setup || killedFromOutside(phase):
			return Outcome{Kind: Infrastructure, Detail: ending(phase)}
		case name == attempt.Build:
			return Outcome{Skip, ending(phase), NotBuilt}
		}
	}
	command, began := result.Ended(attempt.Command)
	if !began {
		return Outcome{Kind: Infrastructure, Detail: "the command was never started"}
	}
	return ofCommand(spec, result, command)
}

// TeardownFailure says how a teardown failed, if it did. That changes no outcome.
func TeardownFailure(result attempt.Result) string {
	if teardown, began := result.Ended(attempt.Teardown); began && !teardown.OK() {
		return ending(teardown)
	}
	return ""
}

func ofCommand(spec job.Spec, result attempt.Result, command attempt.PhaseResult) Outcome {
	detail := ending(command)
	switch {
	case command.TimedOut && spec.OnTimeout == job.TimeoutIsSkip, command.ExitCode == exitSkip && !command.TimedOut:
		return Outcome{Kind: Skip, Detail: detail}
	case command.TimedOut:
		return sought(spec, result, Outcome{Kind: Timeout, Detail: detail})
	case command.ExitCode == 126 || command.ExitCode == 127:
		return sought(spec, result, Outcome{Failure, detail, NotStarted})
	case result.NothingTested == attempt.Cached:
		return Outcome{Skip, "Go's test cache answered", Cached}
	case result.NothingTested == attempt.NoTests && spec.Test == "" && !reportsMetric(spec, result):
		return Outcome{Skip, "no test was run", NoTests}
	case spec.Test != "":
		return ofTest(spec, result, command.OK(), detail)
	case command.OK():
		return Outcome{Kind: Pass}
	}
	return sought(spec, result, Outcome{Kind: Failure, Detail: detail})
}

// ofReported judges a run of which there is only the word of CI or of a person.
func ofReported(spec job.Spec, result attempt.Result) Outcome {
	const timedOut, failed = "the command timed out", "the command failed"
	switch {
	case result.Reported == attempt.ReportedSkip:
		return Outcome{Kind: Skip, Detail: "a person could not test it"}
	case result.Reported == attempt.ReportedTimeout && spec.OnTimeout == job.TimeoutIsSkip:
		return Outcome{Kind: Skip, Detail: timedOut}
	case result.Reported == attempt.ReportedTimeout:
		return sought(spec, result, Outcome{Kind: Timeout, Detail: timedOut})
	case spec.Test != "":
		return ofTest(spec, result, result.Reported == attempt.ReportedPass, failed)
	case result.Reported == attempt.ReportedPass:
		return Outcome{Kind: Pass}
	}
	return sought(spec, result, Outcome{Kind: Failure, Detail: failed})
}

// reportsMetric says that the command itself gave the job's metric.
func reportsMetric(spec job.Spec, result attempt.Result) bool {
	metrics, _ := spec.Metric.Select(result.Measurements)
	return slices.ContainsFunc(metrics, func(m measure.Measurement) bool { return !measure.BuiltIn(m.Name) })
}

func ofTest(spec job.Spec, result attempt.Result, passed bool, detail string) Outcome {
	test, err := measure.FindTest(result.Tests, spec.Test)
	switch {
	case errors.Is(err, measure.ErrAbsent) && !passed:
		// Another failure may have ended the run before the test's turn.
		return Outcome{Unrelated, detail + " without running the test", TestAbsent}
	case len(result.Tests) == 0 && result.NothingTested == "":
		return Outcome{Skip, "the command passed, but its output names no test", Unlisted}
	case errors.Is(err, measure.ErrAbsent):
		return Outcome{Skip, err.Error(), TestAbsent}
	case err != nil:
		return Outcome{Skip, err.Error(), Ambiguous}
	case test.Status == measure.Skipped:
		return Outcome{Skip, test.Name + " was skipped", TestAbsent}
	case test.Status == measure.Passed:
		return Outcome{Kind: Pass}
	}
	return sought(spec, result, Outcome{Kind: Failure, Detail: test.Name + " failed"})
}

// sought keeps a failure only if it is the one that the job looks for.
func sought(spec job.Spec, result attempt.Result, failure Outcome) Outcome {
	if spec.FailurePattern != "" && !result.Matched[spec.FailurePattern] {
		return Outcome{Unrelated, failure.Detail + ", without output that matches failure_pattern", failure.Flaw}
	}
	if spec.Test == "" {
		return failure
	}
	// A hang is the test's only if the test had not passed by then.
	test, err := measure.FindTest(result.Tests, spec.Test)
	switch {
	case err == nil && test.Status == measure.Passed:
		return Outcome{Kind: Pass, Detail: failure.Detail + " after the test had passed"}
	case err != nil && failure.Kind != Timeout:
		failure.Kind = Unrelated
	}
	return failure
}

func killedFromOutside(phase attempt.PhaseResult) bool {
	switch {
	case phase.TimedOut || phase.OutOfMemory || phase.CutAfter > 0:
		return false
	case phase.Signal != "":
		return !slices.Contains(crashes, phase.Signal)
	}
	return phase.ExitCode >= 128 && !slices.Contains(crashCodes, phase.ExitCode)
}

func ending(phase attempt.PhaseResult) string {
	switch {
	case phase.TimedOut:
		return fmt.Sprintf("the %s timed out", phase.Phase)
	case phase.OutOfMemory:
		return fmt.Sprintf("the %s ran out of memory", phase.Phase)
	case phase.Signal != "":
		return fmt.Sprintf("the %s ended on %s", phase.Phase, phase.Signal)
	}
	return fmt.Sprintf("the %s exited %d", phase.Phase, phase.ExitCode)
}
