package changepoint

import (
	"math"
	"slices"
)

// locateWithin is how many values on each side of a cut help to place it.
const locateWithin = 200

// locate moves a cut to where the values best switch from one level to the
// other. Values are clipped to the levels, so that a spike counts as one vote.
func locate(points []float64, from, at, to int) int {
	from, to = max(from, at-locateWithin), min(to, at+locateWithin)
	before, after := summarize(points[from:at]), summarize(points[at:to])
	low, high := min(before.median-before.spread, after.median-after.spread), max(before.median+before.spread, after.median+after.spread)
	a, b := clippedMean(points[from:at], low, high), clippedMean(points[at:to], low, high)
	best, least, sum := at, math.Inf(1), 0.0
	for i := from + 1; i < to && a != b; i++ {
		sum += (min(max(points[i-1], low), high) - (a/2 + b/2)) * math.Copysign(1, b-a)
		if sum < least {
			best, least = i, sum
		}
	}
	return best
}

func clippedMean(values []float64, low, high float64) float64 {
	mean := 0.0
	for _, v := range values {
		mean += min(max(v, low), high) / float64(len(values))
	}
	return mean
}

// refine moves a confirmed cut to the median of its posterior. The shape of
// the noise comes from the values themselves, so skew and second modes count for what they are.
func refine(points []float64, from, at, to int) int {
	const furthest = 25
	from, to = max(from, at-locateWithin), min(to, at+locateWithin)
	first, last := max(from+shortestLevel, at-furthest), min(to-shortestLevel, at+furthest)
	a, b := summarize(points[from:at]), summarize(points[at:to])
	if a.spread == 0 || b.spread == 0 || first >= last {
		return at
	}
	noise := make([]float64, to-from)
	for i := range noise {
		if noise[i] = b.standard(points[from+i]); from+i < at {
			noise[i] = a.standard(points[from+i])
		}
	}
	// A spike, far from both levels, is as likely under one as under the other.
	spike := 0.002 / (a.spread + b.spread)
	odds := make([]float64, last-first+1)
	for i := first; i < last; i++ {
		onBefore := densityAt(noise, i-from, a.standard(points[i]))/a.spread + spike
		onAfter := densityAt(noise, i-from, b.standard(points[i]))/b.spread + spike
		odds[i-first+1] = odds[i-first] + math.Log(onBefore/onAfter)
	}
	top, total := slices.Max(odds), 0.0
	for i, logOdds := range odds {
		total += math.Exp(logOdds - top)
		odds[i] = total
	}
	if math.IsNaN(total) {
		return at
	}
	median, _ := slices.BinarySearch(odds, total/2)
	return first + median
}

// standard returns a value's distance from the level, in spreads.
func (l summary) standard(value float64) float64 { return (value - l.median) / l.spread }

// densityAt is a kernel estimate, up to a factor, of a sample's density at x. One member is left out.
func densityAt(sample []float64, without int, x float64) (density float64) {
	const width = 0.5
	for i, v := range sample {
		if d := (x - v) / width; i != without {
			density += 1 / ((1 + d*d/3) * (1 + d*d/3))
		}
	}
	return density / (width * float64(len(sample)))
}
