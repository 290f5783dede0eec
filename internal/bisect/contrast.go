package bisect

import (
	"math"
	"math/bits"
)

// Difference is what the runs of two sides, A and B, say of B.
type Difference struct {
	// At most one of these is set. Within says that a difference of Margin is ruled out both ways.
	Worse, Better, Within bool
	// Evidence holds the e-value for each. If a claim is false, its e-value ever
	// reaches n with a probability of at most 1/n.
	Evidence struct{ Worse, Better, Within float64 }
	// Matters says that the difference, as best estimated, reaches MinEffect.
	Matters bool
	// InSomeRuns says that the sides differ in runs far out, and not in the typical one.
	InSomeRuns bool
	// Margin is MinEffect, or what stands in for it, in the terms of Effect.Size.
	Margin float64
	// Effect has A as Before and B as After.
	Effect Effect
	// TimedOutBefore says of A what Effect.AtLeast says of B.
	TimedOutBefore bool
}

// Contrast is the one test of whether B is worse than A: for the ends of a
// bisection, for a revert and for a comparison. A run's At is 0 for A and 1 for B.
// It assumes no shape of the noise and may be asked after every run: equal sides are
// ever called different, and sides a margin apart alike, at most 1 - Confidence of the time.
func Contrast(s Settings, runs []Run) Difference {
	s = s.WithDefaults()
	var samples [2][]Sample
	for _, run := range runs {
		if !run.Skip && !math.IsNaN(run.Value) && (run.At == 0 || run.At == 1) {
			samples[run.At] = append(samples[run.At], run.Sample)
		}
	}
	if s.Kind == Spread {
		samples = runningDeviations(samples)
	}
	var w Difference
	errorRate := 1 - s.Confidence
	switch {
	case len(samples[0]) == 0 || len(samples[1]) == 0:
	case s.Kind == PassFail:
		w = weighRates(s, samples, errorRate)
	default:
		w = weighValues(s, samples, errorRate)
	}
	// Worse and better split the error rate. Of the two bounds of Within, only one can be wrong.
	w.Worse = w.Matters && w.Evidence.Worse >= 2/errorRate
	w.Better = !w.Worse && w.Matters && w.Evidence.Better >= 2/errorRate
	w.Within = !w.Worse && !w.Better && w.Evidence.Within >= 1/errorRate
	return w
}

// trusted replaces the evidence by certainty, given how much worse B looks.
func (w Difference) trusted(worseBy float64) Difference {
	switch {
	case !w.Matters || worseBy == 0:
		w.Evidence.Within = math.Inf(1)
	case worseBy > 0:
		w.Evidence.Worse = math.Inf(1)
	default:
		w.Evidence.Better = math.Inf(1)
	}
	return w
}

// InTurn returns the sides, 0 or 1, of the next runs, given those that each has
// started. It continues the order AB BA BA AB BA AB AB BA (Thue and Morse), in
// which a steady drift of the machine favours neither side.
func InTurn(s Settings, started [2]int, room int) []int {
	var next []int
	for range room {
		side := bits.OnesCount(uint(started[0])) % 2
		if started[0] != started[1] {
			side = 0
			if started[1] < started[0] {
				side = 1
			}
		}
		if s.Deterministic && started[side] >= s.MinRuns {
			break
		}
		next = append(next, side)
		started[side]++
	}
	return next
}

// Failures counts the samples that failed. For a metric, those are the timeouts.
func Failures(kind Kind, samples []Sample) (n int) {
	for _, sample := range samples {
		if sample.TimedOut || sample.Failed && kind == PassFail {
			n++
		}
	}
	return n
}
