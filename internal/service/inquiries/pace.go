package inquiries

import (
	"slices"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/stats"
)

// ownSeconds is about what bisectd itself takes for each run, however quick the command.
const ownSeconds = 0.06

// secondsOf returns what a run cost, without a build that others share, or 0 if bisectd did not watch it.
func (s *snapshot) secondsOf(run record.Run) float64 {
	switch {
	case run.Reading.Seconds == 0:
		return 0
	case s.Spec.Runner.Remote() && run.StartedAt != nil && run.FinishedAt != nil:
		// Every run there waits for a machine, which makes the sides more alike.
		return max(run.Reading.Seconds, run.FinishedAt.Sub(*run.StartedAt).Seconds()-run.Reading.BuildSeconds)
	}
	return run.Reading.Seconds + ownSeconds
}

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
	if len(seconds) == 0 || s.Spec.Measures() || s.Spec.Find == job.Fix || s.Spec.Runner == job.ByHand {
		return 0
	}
	return s.Spec.Slots * int(lookHardFor.Seconds()/max(stats.Median(seconds), time.Millisecond.Seconds()))
}

// pace returns how long so many planned runs should wait.
func (s *snapshot) pace(planned int) time.Duration {
	runs := slices.DeleteFunc(s.counted(), func(run record.Run) bool { return run.Reused || run.Origin != record.Planned })
	if s.Spec.Measures() || s.Spec.Deterministic || s.Spec.Runner == job.ByHand || len(runs) < quietAfter ||
		slices.ContainsFunc(runs, func(run record.Run) bool { return run.Reading.Outcome != outcome.Pass }) {
		return 0
	}
	last := runs[len(runs)-1]
	if last.FinishedAt.Sub(runs[0].CreatedAt) >= quietSpan {
		return 0
	}
	return max(0, time.Duration(planned)*quietStep-last.FinishedAt.Sub(*last.StartedAt))
}
