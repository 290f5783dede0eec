package compare

import (
	"math"

	"bisectd/internal/bisect"
	"bisectd/internal/stats"
)

// With MinEffect unsaid, failure rates are the same within bisect.RateMargin, or
// within rateSpread standard deviations of a run where that is more. A fixed
// margin would cost hundreds of runs at rates near one half.
const rateSpread = 0.4

// weighRates compares failure rates, pairing the sides' runs in their order.
func weighRates(s bisect.Settings, samples [2][]bisect.Sample, errorRate float64) eValues {
	a, b := countSide(s.Kind, samples[0]), countSide(s.Kind, samples[1])
	pairs := pairSides(samples)
	size := b.rate() - a.rate()

	w := eValues{margin: s.MinEffect, matters: math.Abs(size) >= s.MinEffect}
	w.effect = bisect.Effect{Before: a.rate(), After: b.rate(), Size: &size}
	if s.Deterministic {
		w.effect.BeforeInterval, w.effect.AfterInterval = bisect.Interval{Low: a.rate(), High: a.rate()}, bisect.Interval{Low: b.rate(), High: b.rate()}
		return w.trusted(size)
	}
	if w.margin == 0 {
		pooled := SideCount{Runs: a.Runs + b.Runs, Failures: a.Failures + b.Failures}.rate()
		w.margin = max(bisect.RateMargin, rateSpread*math.Sqrt(pooled*(1-pooled)))
	}
	w.worse, w.better = stats.PairEvidence(pairs), stats.PairEvidence(pairs.Swapped())
	within := -min(w.margin, 1-rateFloor)
	w.same = min(stats.DifferenceEvidence(pairs, within), stats.DifferenceEvidence(pairs.Swapped(), within))

	w.effect.BeforeInterval, w.effect.AfterInterval = a.interval(errorRate/2), b.interval(errorRate/2)
	w.effect.SizeInterval = &bisect.Interval{
		Low:  min(leastRateDifference(pairs, errorRate/2), size),
		High: max(-leastRateDifference(pairs.Swapped(), errorRate/2), size),
	}
	return w
}

func pairSides(samples [2][]bisect.Sample) stats.PairCounts {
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

// rateFloor keeps a bet off the edge of its range, where its odds are infinite.
const rateFloor = 1e-6

// leastRateDifference bounds B's rate less A's from below.
func leastRateDifference(pairs stats.PairCounts, errorRate float64) float64 {
	// The bet that shows a difference also bounds it, so that the two agree.
	beyond := func(difference float64) float64 { return stats.PairEvidenceBeyond(pairs, difference) }
	if bound, ok := stats.EvidenceBound(beyond, 0, 1, errorRate); ok {
		return bound
	}
	evidence := func(difference float64) float64 { return stats.DifferenceEvidence(pairs, difference) }
	if bound, ok := stats.EvidenceBound(evidence, rateFloor-1, 1, errorRate); ok {
		return bound
	}
	return -1
}

func (c SideCount) rate() float64 {
	return float64(c.Failures) / float64(c.Runs)
}

// interval bounds the failure rate, each bound with the given error rate.
func (c SideCount) interval(errorRate float64) bisect.Interval {
	least := func(these, others int) float64 {
		evidence := func(rate float64) float64 { return stats.RateEvidence(these, others, rate) }
		if bound, ok := stats.EvidenceBound(evidence, rateFloor, 1, errorRate); ok {
			return bound
		}
		return 0
	}
	passes := c.Runs - c.Failures
	return bisect.Interval{Low: least(c.Failures, passes), High: 1 - least(passes, c.Failures)}
}
