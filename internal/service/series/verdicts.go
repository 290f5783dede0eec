package series

import (
	"context"
	"slices"

	"bisectd/internal/bisect/compare"
	"bisectd/internal/detect/regression"
	"bisectd/internal/measure"
	"bisectd/internal/record"
)

type verdicts = map[int64]regression.Verdict

// verdictsOf returns what a task has shown of each of the job's series, or nil if it has no answer.
func (m Monitor) verdictsOf(ctx context.Context, r record.Regression, task record.Task, all []record.Series) (verdicts, error) {
	found := finding(task)
	undecided := task.Purpose == regression.Recheck && task.State == record.State(compare.Inconclusive)
	if found != regression.Worse && found != regression.NotWorse && !undecided || len(r.Shifts) == 0 {
		return nil, nil
	}
	inquiry, err := m.Inquiries.Store.Inquiry(ctx, task.Inquiry)
	if err != nil {
		return nil, err
	}
	runs, err := m.Inquiries.Store.Evidence(ctx, task.Inquiry)
	if err != nil {
		return nil, err
	}
	runs = slices.DeleteFunc(runs, func(run record.Run) bool { return run.State != record.RunDone || run.Voided || run.Reading == nil })
	shown := verdicts{}
	if inquiry.Spec.Measures() {
		reported, err := m.reported(ctx, inquiry, runs)
		if err != nil {
			return nil, err
		}
		addMetrics(shown, inquiry, found, reported, all)
	}
	if undecided || !slices.ContainsFunc(r.Shifts, func(s record.Shift) bool { return s.Series.Kind != regression.Metric }) {
		return shown, nil
	}
	risen, err := m.risenFailures(ctx, inquiry, runs)
	addFailures(shown, found, r.Shifts[0].Series, risen, all)
	return shown, err
}

// reported returns the metrics of a run in which several were judged, if there is one. CI may report others.
func (m Monitor) reported(ctx context.Context, inquiry record.Inquiry, runs []record.Run) ([]measure.Measurement, error) {
	if !inquiry.Spec.Metric.Several() || len(runs) == 0 {
		return nil, nil
	}
	fullest := slices.MaxFunc(runs, func(a, b record.Run) int { return a.Reading.Metrics - b.Reading.Metrics })
	attempts, err := m.Inquiries.Store.Attempts(ctx, fullest.ID)
	if err != nil || len(attempts) == 0 {
		return nil, err
	}
	return attempts[len(attempts)-1].Result.Measurements, nil
}

// addMetrics adds the verdicts on the metrics that an inquiry judged.
func addMetrics(shown verdicts, inquiry record.Inquiry, found regression.Finding, reported []measure.Measurement, all []record.Series) {
	var known []measure.Measurement
	seen := map[string]bool{}
	for _, s := range all {
		if s.Kind == regression.Metric && !seen[s.Name] {
			seen[s.Name], known = true, append(known, measure.Measurement{Name: s.Name})
		}
	}
	if reported == nil {
		reported = known
	}
	named, rest := metricVerdicts(inquiry, found)
	byName := map[string]regression.Verdict{}
	for _, query := range inquiry.Spec.Metric.Names() {
		// A name that fits no metric judges none.
		judged, _ := measure.Select(reported, query)
		for _, metric := range judged {
			verdict, isNamed := named[metric.Name]
			if !isNamed {
				verdict = rest
			}
			if byName[metric.Name] = verdict; !seen[metric.Name] {
				byName[query] = verdict // CI's name for it is a part of the runs'.
			}
		}
	}
	for _, s := range all {
		if verdict, judged := byName[s.Name]; judged && s.Kind == regression.Metric {
			shown[s.ID] = verdict
		}
	}
}

// metricVerdicts returns the verdicts on the metrics that an answer names, and that on the other judged ones.
func metricVerdicts(inquiry record.Inquiry, found regression.Finding) (named map[string]regression.Verdict, rest regression.Verdict) {
	named, rest = map[string]regression.Verdict{}, regression.Verdict{Finding: found}
	worse, margin := regression.Verdict{Finding: regression.Worse}, inquiry.Spec.MinEffect.Size
	switch comparison, bisection := inquiry.Standing.Comparison, inquiry.Standing.Bisection; {
	case !inquiry.Spec.Metric.Several():
	case comparison != nil && (len(comparison.Metrics) > 0 || found == regression.NotWorse):
		for _, metric := range comparison.Metrics {
			if metric.State == compare.Worse {
				named[metric.Name] = worse
			} else if metric.State != compare.Better {
				named[metric.Name] = regression.Undecided(margin, metric.Effect.Size)
			}
		}
		return named, regression.Same(margin)
	case bisection != nil && found == regression.Worse:
		for _, change := range bisection.Unplaced {
			named[change.Name] = regression.Undecided(margin, nil)
		}
		for _, culprit := range bisection.Culprits {
			if len(culprit.Metrics) == 0 {
				return nil, worse // Its runs timed out, so any of them may have moved.
			}
			for _, change := range culprit.Metrics {
				named[change.Name] = worse
			}
		}
		return named, regression.Verdict{Finding: regression.NotWorse, CouldMiss: bisection.CouldMiss}
	}
	if found == regression.Void {
		rest = regression.Undecided(margin, nil)
	}
	return nil, rest
}
