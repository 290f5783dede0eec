package bisect

import (
	"math"
	"slices"

	"bisectd/internal/stats"
)

// Where runs say how long they took, the search spends time and not runs. Otherwise nothing here has any effect.

// sideCosts holds what a run costs before a culprit and after one, in average runs.
type sideCosts struct{ before, after float64 }

var evenCosts = sideCosts{1, 1}

// at returns the expected cost of a run that lies after a culprit with some probability.
func (c sideCosts) at(pAfter float64) float64 { return c.before + (c.after-c.before)*pAfter }

// costsOfSides is even unless one side takes twice as long as the other.
func (v *survey) costsOfSides(isAfter func(site int) bool) sideCosts {
	timed := slices.DeleteFunc(slices.Clone(v.Runs), func(r Run) bool { return !(r.Seconds > 0) || !v.isSite(r.At) })
	// The first run often fills caches for all that follow.
	if first := slices.IndexFunc(timed, func(r Run) bool { return !r.Reused }); first >= 0 &&
		!slices.ContainsFunc(timed, func(r Run) bool { return r.Seconds > timed[first].Seconds }) {
		timed = slices.Delete(timed, first, first+1)
	}
	var seconds, runs [2]float64
	for _, r := range timed {
		side := 0
		if isAfter(v.siteFrom(r.At)) {
			side = 1
		}
		seconds[side], runs[side] = seconds[side]+min(r.Seconds, 1/stats.Tiny), runs[side]+1
	}
	if runs[0] == 0 || runs[1] == 0 {
		return evenCosts
	}
	before, after, mean := seconds[0]/runs[0], seconds[1]/runs[1], (seconds[0]+seconds[1])/(runs[0]+runs[1])
	if math.Abs(after-before) < max(leastSaving, min(before, after)) {
		return evenCosts
	}
	return sideCosts{before / mean, after / mean}
}

// runCosts returns the expected cost of a run at each of some commits, in average runs.
func (b *belief) runCosts(commits []int) []float64 {
	sides, costs := b.costsOfSides(func(site int) bool { return b.upTo[site] > 0.5 }), make([]float64, len(commits))
	for i, p := range b.probes(commits) {
		costs[i] = sides.at(b.upTo[p.Gap] + p.Fraction*(b.upTo[p.Gap+1]-b.upTo[p.Gap]))
	}
	return costs
}

// affordableRisk is the risk at which a search stops: less than it may take, while
// its runs are cheap beside its builds and half of the budget is left for later stages.
func (b *belief) affordableRisk(naming bool) float64 {
	built := 0.0
	for _, s := range b.sites {
		if !b.isPrebuilt(s.at) && slices.ContainsFunc(s.samples, func(s Sample) bool { return !s.Reused && s.Seconds > 0 }) {
			built++
		}
	}
	if made := b.freshRuns(); float64(made) < cheapShare*b.BuildCost*built && made < b.left {
		return cheapRisk * b.allowedRisk()
	}
	if naming {
		return b.namingRisk()
	}
	return b.allowedRisk()
}
