package compare

import (
	"fmt"
	"math"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/measure"
)

// rareRuns says what sides whose typical values are the same leave open about B's other runs.
func rareRuns(s bisect.Settings, samples [2][]bisect.Sample, margin float64) string {
	badness := func(sample bisect.Sample) float64 {
		switch {
		case sample.TimedOut:
			return math.Inf(1)
		case s.Worse == measure.Lower:
			return -sample.Value
		}
		return sample.Value
	}
	worst := math.Inf(-1)
	for _, sample := range samples[0] {
		worst = max(worst, badness(sample))
	}
	far := slices.DeleteFunc(slices.Clone(samples[1]), func(sample bisect.Sample) bool { return !(badness(sample) > worst+margin*math.Abs(worst)) })
	count := SideCount{Runs: len(samples[1]), Failures: len(far)}
	return fmt.Sprintf(" %d of B's %d runs lay well beyond A's worst, which leaves room for that in up to %.0f%% of runs.",
		count.Failures, count.Runs, math.Ceil(100*count.interval(1-s.Confidence).High))
}
