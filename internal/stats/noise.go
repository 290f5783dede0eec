package stats

import (
	"math"
	"slices"
)

// BlockNoise estimates the standard deviation of a run from the differences between
// runs of the same side and block, so that neither a spike nor a real change
// inflates it. Nor may one side's trouble: it is at most twice the calmer side's.
func BlockNoise(blocks []RankBlock) float64 {
	var differences [2][]float64
	for _, block := range blocks {
		for side, sorted := range [][]float64{block.A, block.B} {
			stride := len(sorted)/32 + 1 // bounds the work; the quantiles stay the same
			for i := stride / 2; i < len(sorted); i += stride {
				for j := i + stride; j < len(sorted); j += stride {
					if difference := sorted[j] - sorted[i]; difference < math.Inf(1) {
						differences[side] = append(differences[side], difference)
					}
				}
			}
		}
	}
	typical := func(differences []float64) float64 {
		if len(differences) == 0 {
			return 0
		}
		slices.Sort(differences)
		return Median(differences) / MedianDeviation / math.Sqrt2
	}
	return min(typical(slices.Concat(differences[:]...)), 2*typical(differences[0]), 2*typical(differences[1]))
}

// Noise is BlockNoise for a single set of runs, in any order.
func Noise(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return BlockNoise([]RankBlock{{A: sorted, B: sorted}})
}
