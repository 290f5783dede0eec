package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// MediansDiffer says that two sets of values have medians that chance would set
// so far apart with probability alpha or less. It is a t test that spikes do not
// sway. Without repeats there is no noise to go by, and any difference counts.
func MediansDiffer(a, b []float64, alpha float64) bool {
	// For normal noise, these turn a median deviation into a standard one, and a mean's error into a median's.
	const perDeviation, perMean = 1.4826, 1.2533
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
	spread := perMean * perDeviation * Median(deviations) * math.Sqrt(1/m+1/n)
	return difference > spread*distuv.StudentsT{Sigma: 1, Nu: m + n - 2}.Quantile(1-alpha/2)
}
