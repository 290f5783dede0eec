package stats

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// RiseRuledOut returns the upper bound, at a confidence, of the rise in the
// failure rate from one set of outcomes to another. It combines each rate's
// distance to its own exact bound, which stays valid when nothing failed.
func RiseRuledOut(before, after []float64, confidence float64) float64 {
	passed, below := RateMargin(float64(len(before))-floats.Sum(before), float64(len(before)), confidence)
	failed, above := RateMargin(floats.Sum(after), float64(len(after)), confidence)
	return min(1, failed-(1-passed)+math.Hypot(below, above))
}

// RateMargin returns the share of hits, and how far its exact upper bound lies above it.
func RateMargin(hits, n, confidence float64) (rate, margin float64) {
	if hits >= n {
		return 1, 0
	}
	return hits / n, distuv.Beta{Alpha: hits + 1, Beta: n - hits}.Quantile(confidence) - hits/n
}
