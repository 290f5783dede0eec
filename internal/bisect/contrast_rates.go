package bisect

import (
	"math"

	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

// weighRates compares failure rates, pairing the sides' runs in their order.
func weighRates(s Settings, samples [2][]Sample, errorRate float64) Difference {
	a, b := countFailures(samples[0]), countFailures(samples[1])
	pairs := pairSides(samples)
	size := b.Rate() - a.Rate()

	w := Difference{Margin: s.MinEffect, Matters: math.Abs(size) >= s.MinEffect}
	w.Effect = Effect{Before: a.Rate(), After: b.Rate(), Size: &size}
	if s.Deterministic {
		w.Effect.BeforeInterval, w.Effect.AfterInterval = Interval{Low: a.Rate(), High: a.Rate()}, Interval{Low: b.Rate(), High: b.Rate()}
		return w.trusted(size)
	}
	if w.Margin == 0 {
		pooled := stats.Counts{Runs: a.Runs + b.Runs, Failures: a.Failures + b.Failures}.Rate()
		w.Margin = max(rateMargin, bayes.UnsaidRise(pooled))
	}
	w.Evidence.Worse, w.Evidence.Better = stats.PairEvidence(pairs), stats.PairEvidence(pairs.Swapped())
	if max(a.Runs, b.Runs) >= 2*min(a.Runs, b.Runs) {
		// Such sides were not run in turn, and pairs would leave out most of their runs.
		w.Evidence.Worse, w.Evidence.Better = stats.CountEvidence(a, b), stats.CountEvidence(b, a)
	}
	within := -min(w.Margin, 1-stats.Tiny)
	w.Evidence.Within = min(stats.DifferenceEvidence(pairs, within), stats.DifferenceEvidence(pairs.Swapped(), within))

	w.Effect.BeforeInterval.Low, w.Effect.BeforeInterval.High = a.Interval(errorRate / 2)
	w.Effect.AfterInterval.Low, w.Effect.AfterInterval.High = b.Interval(errorRate / 2)
	w.Effect.SizeInterval = &Interval{
		Low:  min(leastRateDifference(pairs, errorRate/2), size),
		High: max(-leastRateDifference(pairs.Swapped(), errorRate/2), size),
	}
	return w
}

func pairSides(samples [2][]Sample) stats.PairCounts {
	var pairs stats.PairCounts
	for i := range min(len(samples[0]), len(samples[1])) {
		a, b := samples[0][i], samples[1][i]
		switch failedA, failedB := a.Failed || a.TimedOut, b.Failed || b.TimedOut; {
		case failedA && failedB:
			pairs.Both++
		case failedA:
			pairs.OnlyA++
		case failedB:
			pairs.OnlyB++
		default:
			pairs.Neither++
		}
	}
	return pairs
}

// leastRateDifference bounds B's rate less A's from below.
func leastRateDifference(pairs stats.PairCounts, errorRate float64) float64 {
	// The bet that shows a difference also bounds it, so that the two agree.
	beyond := func(difference float64) float64 { return stats.PairEvidenceBeyond(pairs, difference) }
	if bound, ok := stats.EvidenceBound(beyond, 0, 1, errorRate); ok {
		return bound
	}
	evidence := func(difference float64) float64 { return stats.DifferenceEvidence(pairs, difference) }
	if bound, ok := stats.EvidenceBound(evidence, stats.Tiny-1, 1, errorRate); ok {
		return bound
	}
	return -1
}

func countFailures(samples []Sample) stats.Counts {
	return stats.Counts{Runs: len(samples), Failures: Failures(PassFail, samples)}
}
