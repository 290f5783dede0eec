// Package changepoint finds the steps in a series of values, and says how sure each is.
package changepoint

import (
	"cmp"
	"math"
	"slices"

	"bisectd/internal/stats"
)

// ChangePoint is a step in the level of a series.
type ChangePoint struct {
	// Index is that of the first value on the new level, gaps included.
	Index int
	// Before and After are the levels on each side, up to the neighbouring
	// changes: medians, or means where those would hide it, as in a series of 0 and 1.
	Before, After float64
	// Confirmed is false for a suspect: the last values are surprising, but too few to rule out a spike.
	Confirmed bool
	// Strength is the evidence as a z score. A caller with many series can demand more of it.
	Strength float64
}

const (
	// shortestLevel is the fewest values that make a level. Fewer are a spike.
	shortestLevel = 5
	// proposeZ is the rank z score at which a place is worth a closer look.
	proposeZ = 2.8
	// confirmZ is the strength that confirms a change. It allows for having tried every place.
	confirmZ = 4.4
	// machineDrift is the share by which a machine's own speed moves from week to week.
	machineDrift = 0.015
	// leastNoise is the least noise that is assumed, as a share of the level.
	leastNoise = 1e-4
)

// Detect returns the steps in a series, oldest first. NaN and infinities
// are gaps. Only the last change can be a suspect.
func Detect(values []float64) []ChangePoint {
	var points []float64
	var indexes []int
	for i, v := range values {
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			points, indexes = append(points, v), append(indexes, i)
		}
	}
	isRate := !slices.ContainsFunc(points, func(v float64) bool { return v != 0 && v != 1 })
	bounds, strengths := partition(points)
	if isRate {
		bounds, strengths = addOnsets(points, bounds, strengths)
	}
	latest := bounds[len(bounds)-2]
	bounds, strengths = dropTrivial(points, bounds, strengths)

	var changes []ChangePoint
	add := func(from, at, to int, confirmed bool, strength float64) {
		before, after := levelsOf(points[from:at], points[at:to], isRate)
		changes = append(changes, ChangePoint{indexes[at], before, after, confirmed, strength})
	}
	for i := 1; i < len(bounds)-1; i++ {
		add(bounds[i-1], bounds[i], bounds[i+1], true, strengths[i])
	}
	if at, strength := findSuspect(points[latest:], isRate); at > 0 {
		add(latest, latest+at, len(points), false, strength)
	}
	return changes
}

// partition returns the bounds of the levels, from 0 to len(points), and the strength at each.
func partition(points []float64) (bounds []int, strengths []float64) {
	bounds, strengths = prune(points, slices.Concat([]int{0}, proposals(points), []int{len(points)}))
	// With the levels known, a small step that lay in the shadow of a large one can show.
	again := []int{0}
	for i := 1; i < len(bounds); i++ {
		if at, z := bestSplit(points[bounds[i-1]:bounds[i]]); z >= proposeZ {
			again = append(again, bounds[i-1]+at)
		}
		again = append(again, bounds[i])
	}
	if len(again) > len(bounds) {
		bounds, strengths = prune(points, again)
	}
	for i := 1; i < len(bounds)-1; i++ {
		bounds[i] = refine(points, bounds[i-1], bounds[i], bounds[i+1])
	}
	return bounds, strengths
}

// proposals returns places that may be changes: jumps, and then the best
// splits of half-overlapping windows of every scale, the strongest first.
func proposals(points []float64) []int {
	type proposal struct {
		from, at, to int
		z            float64
	}
	var proposals []proposal
	for n := len(points); n >= 2*shortestLevel; n = (n + 1) / 2 {
		for start := 0; start+n-n/2 < len(points); start += n / 2 {
			from := min(start, len(points)-n)
			// A short window cannot score above 0.87 √n, however clean its step.
			if at, z := bestSplit(points[from : from+n]); z >= proposeZ || z >= 0.8*math.Sqrt(float64(n)) {
				proposals = append(proposals, proposal{from, from + at, from + n, z})
			}
		}
	}
	slices.SortStableFunc(proposals, func(a, b proposal) int { return cmp.Compare(b.z, a.z) })
	cuts := jumps(points)
	for _, p := range proposals {
		// A window that holds a cut already owes its score to that one.
		next, _ := slices.BinarySearch(cuts, p.from+1)
		if next == len(cuts) || cuts[next] >= p.to {
			cuts = slices.Insert(cuts, next, locate(points, p.from, p.at, p.to))
		}
	}
	return cuts
}

// jumps returns the places where a few values clear the few before them by a
// wide gap. Ranks would miss a short level that ends where it began.
func jumps(points []float64) []int {
	var cuts []int
	for at := shortestLevel; at <= len(points)-shortestLevel; at++ {
		before, after := points[at-shortestLevel:at], points[at:at+shortestLevel]
		lowA, highA, lowB, highB := slices.Min(before), slices.Max(before), slices.Min(after), slices.Max(after)
		if max(lowB-highA, lowA-highB) > (highA-lowA+highB-lowB)/2 {
			cuts = append(cuts, at)
		}
	}
	return cuts
}

// prune drops the weakest cut until each that is left is confirmed by the two
// whole levels beside it.
func prune(points []float64, bounds []int) (kept []int, strengths []float64) {
	strengths = make([]float64, len(bounds))
	weigh := func(from, to int) {
		for i := max(from, 1); i <= min(to, len(bounds)-2); i++ {
			bounds[i] = locate(points, bounds[i-1], bounds[i], bounds[i+1])
		}
		for i := max(from-1, 1); i <= min(to+1, len(bounds)-2); i++ {
			strengths[i] = strengthOf(points[bounds[i-1]:bounds[i]], points[bounds[i]:bounds[i+1]])
		}
	}
	weigh(1, len(bounds))
	for len(bounds) > 2 {
		inner := strengths[1 : len(bounds)-1]
		weakest := 1 + slices.Index(inner, slices.Min(inner))
		if strengths[weakest] >= confirmZ {
			break
		}
		bounds, strengths = slices.Delete(bounds, weakest, weakest+1), slices.Delete(strengths, weakest, weakest+1)
		weigh(weakest-1, weakest)
	}
	return bounds, strengths
}

// dropTrivial drops the steps that are real but too small to matter, the
// smallest first, so that several which add up are left as one.
func dropTrivial(points []float64, bounds []int, strengths []float64) ([]int, []float64) {
	sizes := make([]float64, len(bounds))
	measure := func(from, to int) {
		for i := max(from, 1); i <= min(to, len(bounds)-2); i++ {
			sizes[i] = max(sizes[i], importanceOf(points[bounds[i-1]:bounds[i]], points[bounds[i]:bounds[i+1]]))
		}
	}
	for measure(1, len(bounds)); len(bounds) > 2; {
		inner := sizes[1 : len(bounds)-1]
		at := 1 + slices.Index(inner, slices.Min(inner))
		if sizes[at] >= 1 {
			break
		}
		bounds, strengths, sizes = slices.Delete(bounds, at, at+1), slices.Delete(strengths, at, at+1), slices.Delete(sizes, at, at+1)
		measure(at-1, at)
	}
	return bounds, strengths
}

// importanceOf is a step's size over the least that matters: the geometric mean
// of the noise and of a machine's wobble. So 1.2% matters in
// noise of 1%, and 0.4% in noise of 0.1%.
func importanceOf(before, after []float64) float64 {
	a, b := levelsOf(before, after, false)
	size := max(math.Abs(a), math.Abs(b))
	noise := max(min(summarize(before).spread, summarize(after).spread), leastNoise*size)
	if importance := math.Abs(b/size-a/size) / math.Sqrt(machineDrift*noise/size); importance > 0 {
		return importance
	}
	return 0
}

// levelsOf returns the medians, or means where those hide the change: in a rate,
// in coarse values, or in how often a second mode comes up.
func levelsOf(before, after []float64, isRate bool) (float64, float64) {
	before, after = slices.Sorted(slices.Values(before)), slices.Sorted(slices.Values(after))
	a, b := stats.Median(before), stats.Median(after)
	if isRate || a == b {
		return meanOf(before), meanOf(after)
	}
	trimmed := func(sorted []float64) float64 { return meanOf(sorted[len(sorted)/5 : len(sorted)-len(sorted)/5]) }
	if meanA, meanB := trimmed(before), trimmed(after); math.Abs(meanB-meanA) > 3*math.Abs(b-a) {
		return meanA, meanB
	}
	return a, b
}

// meanOf is the mean, without overflow, and exact for a run of ones.
func meanOf(values []float64) (mean float64) {
	for i, v := range values {
		mean += v/float64(i+1) - mean/float64(i+1)
	}
	return mean
}
