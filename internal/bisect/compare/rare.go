package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"bisectd/internal/bisect"
	"bisectd/internal/measure"
)

// farRuns counts B's runs, with those that lie beyond A's worst by more than a margin as the failures.
func farRuns(s bisect.Settings, samples [2][]bisect.Sample, margin float64) SideCount {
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
	return SideCount{Runs: len(samples[1]), Failures: len(far)}
}

// rareRuns says what sides whose typical values are the same leave open about B's other runs.
func rareRuns(s bisect.Settings, far SideCount) string {
	return fmt.Sprintf("%d of B's %d runs lay well beyond A's worst, which leaves room for that in up to %.0f%% of runs.",
		far.Failures, far.Runs, math.Ceil(100*far.interval(1-s.Confidence).High))
}

// rareRunsOfSuite says that of the metrics which are the same. The one that leaves most room bounds each of them.
func rareRunsOfSuite(s bisect.Settings, results []metricResult) string {
	const mostNamed = 5
	same := slices.DeleteFunc(slices.Clone(results), func(r metricResult) bool { return r.State != Same })
	if len(same) == 0 || s.Kind != bisect.Metric || s.Deterministic {
		return ""
	}
	room := map[SideCount]float64{}
	for _, r := range same {
		if _, known := room[r.far]; !known {
			room[r.far] = r.far.interval(1 - s.Confidence).High
		}
	}
	slices.SortStableFunc(same, func(a, b metricResult) int { return cmp.Compare(room[b.far], room[a.far]) })
	var others []string
	for _, r := range same[1:] {
		if r.far.Failures > 0 {
			others = append(others, r.Metric)
		}
	}
	where := same[0].Metric
	if !slices.ContainsFunc(same, func(r metricResult) bool { return r.far != same[0].far }) && len(same) > 1 {
		where, others = fmt.Sprintf("each of the %d metrics that are the same", len(same)), nil
	}
	text := "In " + where + ", " + rareRuns(s, same[0].far)
	if more := len(others) - mostNamed; more > 0 {
		others = append(others[:mostNamed], fmt.Sprintf("and %d more", more))
	}
	if len(others) > 0 {
		text += " B also had such runs in " + strings.Join(others, ", ") + "."
	}
	return text
}
