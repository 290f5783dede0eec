package inquiries

import (
	"slices"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/stats"
)

// quickRuns returns how many runs fit into that time.
func (s *snapshot) quickRuns() int {
	var seconds []float64
	for _, run := range s.counted() {
		switch {
		case run.Reused || run.Origin != record.Planned || !s.informative(run):
		case s.Spec.Runner == job.Local:
			seconds = append(seconds, run.Reading.Seconds)
		default: // Elsewhere, every run waits for a machine and builds.
			seconds = append(seconds, run.FinishedAt.Sub(run.CreatedAt).Seconds())
		}
	}
	if len(seconds) == 0 || s.Spec.Measures() || s.Spec.Find == job.Fix {
		return 0
	}
	return s.Spec.Slots * int(lookHardFor.Seconds()/max(stats.Median(seconds), time.Millisecond.Seconds()))
}

// pace returns how long so many planned runs should wait.
func (s *snapshot) pace(planned int) time.Duration {
	runs := slices.DeleteFunc(s.counted(), func(run record.Run) bool { return run.Reused || run.Origin != record.Planned })
	if s.Spec.Measures() || s.Spec.Deterministic || len(runs) < quietAfter ||
		slices.ContainsFunc(runs, func(run record.Run) bool { return run.Reading.Outcome != outcome.Pass }) {
		return 0
	}
	last := runs[len(runs)-1]
	if last.FinishedAt.Sub(runs[0].CreatedAt) >= quietSpan {
		return 0
	}
	return max(0, time.Duration(planned)*quietStep-last.FinishedAt.Sub(*last.StartedAt))
}
