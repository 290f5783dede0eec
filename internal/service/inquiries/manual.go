package inquiries

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"bisectd/internal/bisect/stages"
	"bisectd/internal/measure"
	"bisectd/internal/measure/format"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/runner/attempt"
)

// addRun records a run that a person made by hand.
func (a *act) addRun(ctx context.Context) error {
	r, history, err := a.open(ctx)
	if err != nil {
		return err
	}
	commit, err := r.resolve(ctx, "commit", a.Commit)
	if err != nil {
		return err
	}
	if !slices.Contains(history.Main.Commits, commit) && commit != history.Older {
		return refusal.Invalid("commit", "commit %q is not on the range's first-parent line; name a commit of that line", a.Commit)
	}
	result, said, err := a.manualResult(ctx)
	if err != nil {
		return err
	}
	candidate, err := a.coordinator.withTree(ctx, &snapshot{Inquiry: a.inquiry}, record.CandidateTree{Candidate: stages.Candidate{Commit: commit}})
	if err != nil {
		return err
	}
	a.change.Run = &record.ReportedRun{Candidate: candidate, Origin: record.Manual, Result: result}
	a.change.Summary = fmt.Sprintf("added a run of %s: %s", plain.Short(commit), said)
	return nil
}

// manualResult returns what the person says of the run. A failure is the one that the job looks for.
func (a *act) manualResult(ctx context.Context) (result attempt.Result, said string, err error) {
	spec := a.inquiry.Spec
	result.Reported = cmp.Or(attempt.Reported(a.Outcome), attempt.ReportedPass)
	switch {
	case !slices.Contains([]attempt.Reported{attempt.ReportedPass, attempt.ReportedFailure, attempt.ReportedTimeout}, result.Reported):
		return result, "", refusal.Invalid("outcome", "outcome cannot be %q; give pass, failure or timeout", a.Outcome)
	case !spec.Measures() && (a.Outcome == "" || a.Value != ""):
		return result, "", refusal.Invalid("outcome", "this bisection judges passes and failures; give the run's outcome, and no value")
	case spec.Metric.Several() && result.Reported != attempt.ReportedTimeout:
		if result.Measurements, err = a.manualValues(ctx); err != nil {
			return result, "", err
		}
		said = plain.Line(string(a.Value))
	case spec.Measures() && result.Reported != attempt.ReportedTimeout:
		measurement, err := a.manualValue(ctx)
		if err != nil {
			return result, "", err
		}
		result.Measurements, said = []measure.Measurement{measurement}, measure.Human(measurement.Value(), measurement.Unit)
	}
	status := measure.Passed
	if result.Reported != attempt.ReportedPass {
		status = measure.Failed
		result.Matched = map[string]bool{spec.FailurePattern: true}
	}
	if spec.Test != "" {
		result.Tests = []measure.Test{{Name: spec.Test, Status: status}}
	}
	return result, cmp.Or(said, a.Outcome), nil
}

func (a *act) manualValue(ctx context.Context) (measure.Measurement, error) {
	report, err := format.Parse(strings.NewReader("value: " + string(a.Value) + "\n"))
	if err != nil || len(report.Measurements) != 1 {
		return measure.Measurement{}, refusal.Invalid("value", "value %q is not a number with its unit; write it as in 2.63 s", a.Value)
	}
	measurement, metric := report.Measurements[0], a.inquiry.Standing.Metric
	if metric == nil {
		return measurement, refusal.Conflict("no run has shown yet what %s is called and measured in; add this one after the first has ended", a.inquiry.Spec.Metric)
	}
	if measurement.Unit != "" && measurement.Unit != metric.Unit {
		return measurement, refusal.Invalid("value", "value %q does not convert to %q, the unit of %s; give it in that unit", a.Value, metric.Unit, metric.Name)
	}
	if measurement.Unit == "" && metric.Unit != "" {
		runs, err := a.coordinator.Store.Evidence(ctx, a.inquiry.ID)
		if err != nil {
			return measurement, err
		}
		if suffix := rivalUnit(measurement.Value(), metric.Unit, runs); suffix != "" {
			return measurement, refusal.Invalid("value", "value %q has no unit, and may mean %[1]s%[2]s, as this bisection shows %[3]s, or %[1]s %[4]s; give it with its unit", a.Value, suffix, metric.Name, metric.Unit)
		}
	}
	measurement.Name, measurement.Unit, measurement.Worse = metric.Name, metric.Unit, metric.Worse
	return measurement, nil
}

// manualValues reads the values of a run of several metrics, each after its name.
func (a *act) manualValues(ctx context.Context) ([]measure.Measurement, error) {
	report, _ := format.Parse(strings.NewReader(strings.ReplaceAll(string(a.Value), ";", "\n") + "\n"))
	if judged, _ := a.inquiry.Spec.Metric.Select(report.Measurements); len(judged) == 0 {
		return nil, refusal.Invalid("value", "this bisection judges several metrics, and value %q names none of them; write it as in put: 2.63 s; get: 41 ms", a.Value)
	}
	runs, err := a.coordinator.Store.Evidence(ctx, a.inquiry.ID)
	if err != nil {
		return nil, err
	}
	known, err := a.coordinator.measured(ctx, slices.DeleteFunc(runs, func(run record.Run) bool { return run.Reading == nil || run.Reading.Metrics == 0 }))
	if err != nil {
		return nil, err
	}
	for _, m := range report.Measurements {
		if first, ok := known[m.Name]; !ok || first.Unit != m.Unit {
			return nil, refusal.Invalid("value", "no run has given %s in that unit; write its whole name, and its value with the unit that runs report", m.Name)
		}
	}
	return report.Measurements, nil
}

// rivalUnit returns the multiple, such as " ms", in which a bare number may be meant
// because runs are shown in it. It returns nothing where the base unit, which is
// that of the API's numbers, is the only one shown or puts the number beside a run's.
func rivalUnit(number float64, base string, runs []record.Run) (suffix string) {
	// No two multiples are as close as this factor's square, so no number is near in both.
	const near = 4
	for _, run := range runs {
		if run.Reading == nil || run.Reading.Value == nil || number == 0 {
			continue
		}
		seen := *run.Reading.Value
		if ratio := seen / number; ratio > 1.0/near && ratio < near {
			return ""
		}
		if size, shown := measure.Multiple(seen, base); size != 1 {
			suffix = shown
		}
	}
	return suffix
}
