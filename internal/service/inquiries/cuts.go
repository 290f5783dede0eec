package inquiries

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/record"
	"bisectd/internal/runner/outcome"
)

// mayCut says that all there is to judge of a run is how long its command takes by bisectd's own clock.
func mayCut(spec job.Spec) bool {
	readFromOutput := slices.ContainsFunc(spec.MetricPattern, func(pattern string) bool { return strings.HasPrefix(pattern, measure.Duration+"=") })
	return spec.Metric.String() == measure.Duration && spec.Judge != job.Spread && !spec.NoCut && spec.Runner != job.ByHand && !readFromOutput
}

// isCut says that a run was cut short. It gave no sample, so only the inquiry that cut it goes by it.
func isCut(run record.Run) bool { return run.Reading.Outcome == outcome.Cut }

// cutLimits rounds the seconds after which runs are cut short, by their candidates' keys.
func cutLimits(seconds map[string]float64) map[string]time.Duration {
	limits := map[string]time.Duration{}
	for key, limit := range seconds {
		limits[key] = time.Duration(limit * float64(time.Second)).Round(time.Millisecond)
	}
	return limits
}

func (s *snapshot) cutNotes() []string {
	runs := s.counted()
	cut := len(slices.DeleteFunc(slices.Clone(runs), func(run record.Run) bool { return !isCut(run) }))
	if cut == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Runs that were cut short, once they were plainly slower than the quick ones: %d of %d. The levels are those of whole runs; --no-cut waits for all.", cut, len(runs))}
}

// longestRun returns the most seconds that a run has taken, without its build.
func (s *snapshot) longestRun() (seconds float64) {
	for _, run := range s.finished() {
		seconds = max(seconds, run.Reading.Seconds)
	}
	return seconds
}
