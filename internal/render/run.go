package render

import (
	"fmt"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/measure"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
)

// RunAnswer says in a sentence what the run gave, or where it stands.
func RunAnswer(metric *api.Metric, run api.Run) string {
	subject := strings.TrimSpace(plain.Short(run.Commit) + " " + Changes(run))
	said := map[outcome.Kind]string{
		outcome.Pass: "passed", outcome.Failure: "failed", outcome.Timeout: "timed out", outcome.Skip: "could not be tested",
		outcome.Unrelated: "failed in another way than the one sought", outcome.Infrastructure: "was lost to the infrastructure",
	}[run.Outcome]
	switch state := record.RunState(run.State); {
	case run.Value != nil:
		return fmt.Sprintf("%s measured %s at %s.", subject, Quantity(metric), Outcome(metric, run))
	case run.Outcome == outcome.Cut:
		return fmt.Sprintf("%s took %s, and was cut short as plainly slow.", subject, AtLeast(run.AtLeast))
	case said != "" && run.Detail != "":
		return fmt.Sprintf("%s %s: %s.", subject, said, strings.TrimSuffix(plain.Line(run.Detail), "."))
	case said != "":
		return subject + " " + said + "."
	case state == record.RunQueued && run.Waiting == record.WaitsForPerson:
		return subject + " is checked out, and waits for a person to test it."
	case state == record.RunQueued:
		return subject + " waits for its turn."
	case state == record.RunRunning:
		return fmt.Sprintf("%s is running, in its %s phase.", subject, run.Phase)
	case state == record.RunDropped:
		return subject + " was no longer wanted before it ended."
	}
	return subject + " has run."
}

// Outcome says what a finished run gave.
func Outcome(metric *api.Metric, run api.Run) string {
	switch {
	case run.Value != nil:
		return Level(metric, *run.Value)
	case run.Outcome == outcome.Cut:
		return AtLeast(run.AtLeast)
	case run.Outcome == "":
		return run.State
	case metric != nil && !run.Explain && (run.Outcome == outcome.Pass || run.Outcome == outcome.Failure):
		return "no value"
	}
	return map[outcome.Kind]string{
		outcome.Pass: "pass", outcome.Failure: "failure", outcome.Timeout: "timeout",
		outcome.Skip: "skipped", outcome.Unrelated: "other failure", outcome.Infrastructure: "lost",
	}[run.Outcome]
}

// NamedOutcome is Outcome, and says of which metric a value is where several are judged.
func NamedOutcome(inquiry api.Inquiry, run api.Run) string {
	if inquiry.JudgedMetrics > 1 && run.Value != nil {
		return Subject(inquiry.Metric.Name) + " " + Outcome(inquiry.Metric, run)
	}
	return Outcome(inquiry.Metric, run)
}

// AtLeast says how long a run took that was cut short after so many seconds.
func AtLeast(seconds float64) string { return "at least " + measure.Human(seconds, "s") }

// CommitResults is Results for a tested commit, in each of the evidence's metrics, which share the room for so many values.
func CommitResults(b api.Bisection, metrics []*api.Metric, c api.TestedCommit, most int) (cells []string) {
	for _, metric := range metrics {
		results := Results(metric, c.Failures, b.ValuesOf(c, metric), max(most/len(metrics), 1))
		if c.AtLeast > 0 {
			results = strings.TrimPrefix(results+", "+AtLeast(c.AtLeast), ", ")
		}
		cells = append(cells, results)
	}
	return cells
}

// Changes says how a run's commit was changed before it was tested, if it was.
func Changes(run api.Run) string {
	var changes []string
	if only := run.Only; only != nil {
		changes = append(changes, withOnly(only.Count(), only.Files))
	}
	if len(run.Onto) > 0 {
		changes = append(changes, "merged onto "+plain.Short(run.Onto[len(run.Onto)-1]))
	}
	for _, revert := range run.Reverts {
		changes = append(changes, "with "+plain.Short(revert)+" reverted")
	}
	if len(run.Spared) > 0 {
		changes[len(changes)-1] += " in part"
	} else if run.Forced {
		changes[len(changes)-1] += " over later changes"
	}
	if len(run.Settings) > 0 {
		changes = append(changes, withSettings(run.Settings))
	}
	changes = append(changes, withDependencies(run.Variation)...)
	if run.Explain {
		changes = append(changes, "under --explain")
	}
	if run.Patched {
		changes = append(changes, "with the patch")
	}
	if run.Check {
		changes = append(changes, "as a check for leftover files")
	}
	return strings.Join(changes, ", ")
}

// PhaseEnding says how a phase ended.
func PhaseEnding(phase attempt.PhaseResult) string {
	switch {
	case phase.CutAfter > 0:
		return "cut short"
	case phase.TimedOut:
		return "timed out"
	case phase.OutOfMemory:
		return "out of memory"
	case phase.Signal != "":
		return phase.Signal
	}
	return fmt.Sprint("exit ", phase.ExitCode)
}

// Results says how many of a commit's runs failed, or gives the first few of their values.
func Results(metric *api.Metric, failures int, values []float64, most int) string {
	if metric == nil {
		return fmt.Sprintf("%d failed", failures)
	}
	var shown []string
	for _, value := range values[:min(len(values), most)] {
		shown = append(shown, Level(metric, value))
	}
	if len(values) > most {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}
