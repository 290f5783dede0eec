package record

import (
	"bisectd/internal/detect/regression"
	"bisectd/internal/measure"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
)

// ReportedRun is a run that bisectd did not watch: CI pushed it, or a person added it.
type ReportedRun struct {
	Candidate CandidateTree
	Origin    Origin
	Result    attempt.Result
	// Awaited is the planned run that waited for this result, or 0 if it is a further one.
	Awaited int64
}

// SeriesValues is what one result holds for one series.
type SeriesValues struct {
	Series Series
	Values []float64
}

// AsRun returns a pushed result, with its values, as a run that a bisection can use.
func (r Result) AsRun(held []SeriesValues) ReportedRun {
	said := attempt.Result{Reported: attempt.ReportedPass, Machine: r.Machine}
	if r.Outcome == outcome.Failure || r.Outcome == outcome.Timeout {
		said.Reported = attempt.Reported(r.Outcome)
	}
	for _, h := range held {
		switch series := h.Series; {
		case series.Kind == regression.Metric && r.measures(series.Name):
			said.Measurements = append(said.Measurements, measure.Measurement{Name: series.Name, Unit: series.Unit, Worse: series.Worse, Values: h.Values})
		case series.Kind == regression.Test && h.Values[0] == 0:
			said.Tests = append(said.Tests, measure.Test{Name: series.Name, Status: measure.Passed})
		case series.Kind == regression.Test:
			said.Tests = append(said.Tests, measure.Test{Name: series.Name, Status: measure.Failed})
			if r.Outcome == "" {
				said.Reported = attempt.ReportedFailure
			}
		}
	}
	run := ReportedRun{Origin: Pushed, Result: said}
	run.Candidate.Commit, run.Candidate.Tree = r.Commit, r.Commit+"^{tree}"
	return run
}

// measures says that the result's value of a metric counts, as it would in a run of bisectd's own.
func (r Result) measures(metric string) bool {
	return r.Outcome != outcome.Timeout && (r.Outcome != outcome.Failure || !measure.BuiltIn(metric))
}
