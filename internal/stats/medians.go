package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// MedianDeviation is that of normal noise from its centre, in standard deviations.
var MedianDeviation = distuv.UnitNormal.Quantile(0.75)

// mediansError is the standard error of the difference of two medians, in normal noise.
func mediansError(noise, m, n float64) float64 { return noise * math.Sqrt(math.Pi/2*(1/m+1/n)) }

// MedianRiseRuledOut returns the upper bound, at a confidence, of the rise from
// one set of values to another, given the standard deviation of their noise.
func MedianRiseRuledOut(before, after []float64, noise, confidence float64) float64 {
	return Median(after) - Median(before) + distuv.UnitNormal.Quantile(confidence)*mediansError(noise, float64(len(before)), float64(len(after)))
}

// MediansDiffer says that two sets of values have medians that chance would set
// so far apart with probability alpha or less. It is a t test that spikes do not
// sway. Without repeats there is no noise to go by, and any difference counts.
func MediansDiffer(a, b []float64, alpha float64) bool {
	var deviations []float64
	for _, values := range [][]float64{a, b} {
		median, own := Median(values), len(values)%2 == 1
		for _, value := range values {
			if own && value == median {
				own = false // The median itself tells nothing of the noise.
				continue
			}
			deviations = append(deviations, math.Abs(value-median))
		}
	}
	difference := math.Abs(Median(b) - Median(a))
	if len(deviations) == 0 {
		return difference > 0
	}
	m, n := float64(len(a)), float64(len(b))
	spread := mediansError(Median(deviations)/MedianDeviation, m, n)
	return difference > spread*distuv.StudentsT{Sigma: 1, Nu: m + n - 2}.Quantile(1-alpha/2)
}
