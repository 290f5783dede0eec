package bisect

import (
	"math"
	"slices"

	"bisectd/internal/stats"
)

// Scatter is searched for as a level is, once each run's value is replaced by
// its deviation from the other runs on its level.

// deviation is how far a value lies from the median of some others, scaled so
// that its own median is the standard deviation of normal noise.
func deviation(value, median float64, others int) float64 {
	return math.Abs(value-median) / math.Sqrt(1+1/float64(others)) / stats.MedianDeviation
}

// leastDeviation is what a deviation of 0 counts as, which has no logarithm: half of the smallest other.
func leastDeviation(deviations []float64) float64 {
	positive := slices.DeleteFunc(slices.Clone(deviations), func(d float64) bool { return d < stats.Tiny })
	if len(positive) == 0 {
		return stats.Tiny
	}
	return slices.Min(positive) / 2
}

// takeDeviations turns the survey of a metric's values into that of its scatter. On
// a logarithmic axis they are relative, so that a slower commit does not scatter more.
func (v *survey) takeDeviations() {
	levelOf := make([]int, len(v.sites))
	v.splitLevels(levelOf, 0, len(v.sites))
	type group struct{ level, member int } // Member -1 stands for all.
	groups := map[group][]float64{}
	for _, r := range v.runs {
		for _, g := range []group{{levelOf[r.Site], r.Member}, {levelOf[r.Site], -1}} {
			groups[g] = append(groups[g], r.Value)
		}
	}
	for _, values := range groups {
		slices.Sort(values)
	}
	deviations := make([]float64, len(v.runs))
	for i, r := range v.runs {
		values := groups[group{levelOf[r.Site], r.Member}]
		if len(values) < fewRuns {
			values = groups[group{levelOf[r.Site], -1}]
		}
		if own, _ := slices.BinarySearch(values, r.Value); len(values) > 1 {
			deviations[i] = deviation(r.Value, stats.Median(slices.Concat(values[:own], values[own+1:])), len(values)-1)
		}
	}
	least, taken := leastDeviation(deviations), make([]int, len(v.sites))
	for i, r := range v.runs {
		sample := &v.sites[r.Site].samples[taken[r.Site]]
		sample.Value = max(math.SmallestNonzeroFloat64, min(math.MaxFloat64, v.axis.unit*max(least, deviations[i])))
		sample.TimedOut = false
		taken[r.Site]++
	}
}

// splitLevels gives each of some sites the first site of its level. It splits them
// where that fits so much better that the Bayesian information criterion takes it.
func (v *survey) splitLevels(levelOf []int, from, to int) {
	var values []float64
	for site := from; site < to; site++ {
		levelOf[site], values = from, append(values, v.sites[site].values...)
	}
	misfit := func(values []float64) (sum float64) {
		median := stats.Median(values)
		for _, value := range values {
			sum += math.Abs(value - median)
		}
		return sum
	}
	n, before, best := float64(len(values)), 0, 0
	toBeat := misfit(values) / math.Pow(n, 2/n)
	for site := from + 1; site < to; site++ {
		if before += len(v.sites[site-1].values); before < 2 || len(values)-before < 2 {
			continue
		}
		if split := misfit(values[:before]) + misfit(values[before:]); split < toBeat {
			best, toBeat = site, split
		}
	}
	if best > 0 {
		v.splitLevels(levelOf, from, best)
		v.splitLevels(levelOf, best, to)
	}
}

// runningDeviations replaces a side's values by their deviations from those before them on
// their member, so that no later run changes one. Each member's first value has none.
func runningDeviations(sides [2][]Sample) (deviations [2][]Sample) {
	a := newAxis(Settings{Kind: Metric}, []site{{samples: sides[0]}, {samples: sides[1]}})
	var all []float64
	for side, samples := range sides {
		earlier := map[string][]float64{}
		for n, sample := range samples {
			value, others := a.place(sample, n), earlier[sample.Member]
			if len(others) > 0 {
				all = append(all, deviation(value, stats.Median(others), len(others)))
				deviations[side] = append(deviations[side], Sample{Value: all[len(all)-1], Member: sample.Member})
			}
			at, _ := slices.BinarySearch(others, value)
			earlier[sample.Member] = slices.Insert(others, at, value)
		}
	}
	least := leastDeviation(all)
	for _, samples := range deviations {
		for i := range samples {
			samples[i].Value = a.unit * max(least, samples[i].Value)
		}
	}
	return deviations
}
