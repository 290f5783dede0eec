package bisect

import (
	"math"
	"slices"

	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

// Scatter is searched for as a level is, once each run's value is replaced by
// its deviation from the other runs on its level.

// deviation is how far a value lies from the median of some others, scaled so
// that its own median is the standard deviation of normal noise.
func deviation(value float64, others []float64) float64 {
	return math.Abs(value-stats.Median(others)) / math.Sqrt(1+1/float64(len(others))) / stats.MedianDeviation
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
	v.steady()
	levelOf := make([]int, len(v.sites))
	v.splitLevels(levelOf, 0, len(v.sites))
	// Neighbours in time follow a machine that wanders, but pass their own errors on to each other.
	deviations := v.deviations(levelOf, manyRuns)
	if near := v.deviations(levelOf, fewRuns+1); lieBelow(near, deviations) {
		deviations = near
	}
	least, taken := leastDeviation(deviations), make([]int, len(v.sites))
	for i, r := range v.runs {
		sample := &v.sites[r.Site].samples[taken[r.Site]]
		sample.Value = max(math.SmallestNonzeroFloat64, min(math.MaxFloat64, v.axis.unit*max(least, deviations[i])))
		sample.TimedOut = false
		taken[r.Site]++
	}
}

// deviations returns each run's from those on its level and member, up to so many before it and after it.
func (v *survey) deviations(levelOf []int, reach int) []float64 {
	type group struct{ level, member int } // Member -1 stands for all.
	groups, seen := map[group][]float64{}, map[group]int{}
	groupsOf := func(r bayes.Run) (own, all group) {
		return group{levelOf[r.Site], r.Member}, group{levelOf[r.Site], -1}
	}
	for _, r := range v.runs {
		own, all := groupsOf(r)
		groups[own], groups[all] = append(groups[own], r.Value), append(groups[all], r.Value)
	}
	deviations := make([]float64, len(v.runs))
	for i, r := range v.runs {
		own, all := groupsOf(r)
		others := neighbours(groups[own], seen[own], reach)
		if len(groups[own]) < fewRuns {
			others = neighbours(groups[all], seen[all], reach)
		}
		if seen[own], seen[all] = seen[own]+1, seen[all]+1; len(others) > 0 {
			deviations[i] = deviation(r.Value, others)
		}
	}
	return deviations
}

// neighbours returns those of one value, in the order of time. Near an end, more are from the other side.
func neighbours(values []float64, at, reach int) []float64 {
	from := max(0, min(at-reach, len(values)-1-2*reach))
	return slices.Concat(values[from:at], values[at+1:min(len(values), from+2*reach+1)])
}

// lieBelow says that some deviations are less than their counterparts, by more than a standard error.
func lieBelow(a, b []float64) bool {
	var sum, squares float64
	for i := range a {
		lead := (b[i] - a[i]) / (a[i] + b[i] + stats.Tiny)
		sum, squares = sum+lead, squares+lead*lead
	}
	return sum > math.Sqrt(squares)
}

// steady takes off the values what the machine added, which would pass for scatter at every commit.
func (v *survey) steady() {
	v.runs = bayes.Steadied(v.runs, len(v.sites))
	for i := range v.sites {
		v.sites[i].values = nil
	}
	for _, r := range v.runs {
		v.sites[r.Site].values = append(v.sites[r.Site].values, r.Value)
	}
}

// misfit sums the distances of some values from their median.
func misfit(values []float64) (sum float64) {
	median := stats.Median(values)
	for _, value := range values {
		sum += math.Abs(value - median)
	}
	return sum
}

// splitLevels gives each of some sites the first site of its level. It splits them
// where that fits so much better that the Bayesian information criterion takes it.
func (v *survey) splitLevels(levelOf []int, from, to int) {
	var values []float64
	for site := from; site < to; site++ {
		levelOf[site], values = from, append(values, v.sites[site].values...)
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

// runningDeviations replaces a side's values by their deviations from the few before them on their
// member, so that no later run changes one and a drift hardly counts. Each member's first value has none.
func runningDeviations(sides [2][]Sample) (deviations [2][]Sample) {
	a := newAxis(Settings{Kind: Metric}, []site{{samples: sides[0]}, {samples: sides[1]}})
	var all []float64
	for side, samples := range sides {
		earlier := map[string][]float64{}
		for n, sample := range samples {
			value, others := a.place(sample, n), earlier[sample.Member]
			if len(others) > 0 {
				all = append(all, deviation(value, others))
				deviations[side] = append(deviations[side], Sample{Value: all[len(all)-1], Member: sample.Member})
			}
			earlier[sample.Member] = append(others[max(0, len(others)-fewRuns):], value)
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
