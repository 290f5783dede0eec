package changepoint

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"bisectd/internal/stats"
)

const (
	// A creep is fitted to the medians of so many blocks of values, and spans at least shortestCreep of them.
	fewestBlocks, mostBlocks = 12, 30
	smallestBlock            = 3
	shortestCreep            = 4
	// creepZ is by how many standard errors a ramp must beat a flat line, and unlikeStepZ a single step.
	creepZ, unlikeStepZ = 6, 3
	// ownShare of a series' whole movement makes a sharp step a change of its own.
	ownShare = 1.0 / 6
)

// Creep is a slow change of level, from the value at First to that at Last.
type Creep struct {
	First, Last int
	// Before and After leave out the sharp steps in between.
	Before, After float64
	// Strength is the evidence as a z score.
	Strength float64
}

// FindCreep looks for a ramp in finite values, given what Detect found in them.
// It also returns the changes that are no part of it.
func FindCreep(values []float64, changes []ChangePoint) (creep *Creep, others []ChangePoint) {
	count := min(len(values)/smallestBlock, mostBlocks)
	if count < fewestBlocks {
		return nil, changes
	}
	smooth, sharp := withoutSharpSteps(values, changes)
	edge := func(block int) int { return block * len(values) / count }
	blocks := make([]float64, count)
	for i := range blocks {
		blocks[i] = stats.Median(smooth[edge(i):edge(i+1)])
	}
	best := bestRamp(blocks, 0)
	oneStep, twoSteps := stepMisfits(blocks)
	variance := best.misfit / float64(count-4) // A ramp has two ends and two levels.
	fits := misfitOf(blocks)-best.misfit > creepZ*creepZ*variance && oneStep-best.misfit > unlikeStepZ*unlikeStepZ*variance && best.misfit < twoSteps
	if !fits {
		return nil, changes
	}
	// A creep is taken to have begun with the values, and to go on, unless they clearly say otherwise.
	best = bestRamp(blocks, unlikeStepZ*unlikeStepZ*variance)
	first, last := (edge(best.from)+edge(best.from+1))/2, (edge(best.to)+edge(best.to+1))/2
	before, third := best.level+values[first]-smooth[first], (last-first)/3
	creep = &Creep{first, last, before, before + best.rise, rankZ(smooth[:first+third], smooth[last-third:])}
	if creep.Strength < confirmZ || math.Abs(best.rise) < 2*machineDrift*math.Abs(before) {
		return nil, changes
	}
	return creep, slices.DeleteFunc(slices.Clone(changes), func(c ChangePoint) bool {
		within := edge(best.from-1) <= c.Index && c.Index <= edge(best.to+2)
		return c.Confirmed && within && !sharp[c.Index]
	})
}

// withoutSharpSteps takes out the large steps that show between the few values beside them, and returns their indexes too.
func withoutSharpSteps(values []float64, changes []ChangePoint) (smooth []float64, sharp map[int]bool) {
	differences := make([]float64, len(values)-1)
	floats.SubTo(differences, values[1:], values[:len(values)-1])
	between := summarize(differences)
	low, high := math.Inf(1), math.Inf(-1)
	for _, c := range changes {
		if c.Confirmed {
			low, high = min(low, c.Before, c.After), max(high, c.Before, c.After)
		}
	}
	const beside = 2 * shortestLevel
	least := max(3*between.spread/math.Sqrt2+2*beside*math.Abs(between.median)/3, ownShare*(high-low))
	smooth, sharp = slices.Clone(values), map[int]bool{}
	for _, c := range changes {
		jump := stats.Median(values[c.Index:min(c.Index+beside, len(values))]) - stats.Median(values[max(0, c.Index-beside):c.Index])
		if c.Confirmed && math.Abs(jump) > least {
			floats.AddConst(-jump, smooth[c.Index:])
			sharp[c.Index] = true
		}
	}
	return smooth, sharp
}

// ramp is flat up to from, rises evenly, and is flat from to on. Its misfit is a sum of squares.
type ramp struct {
	from, to            int
	level, rise, misfit float64
}

// bestRamp returns the one of least misfit, to which each flat end adds a cost.
func bestRamp(values []float64, flatEnd float64) ramp {
	best, shape := ramp{misfit: math.Inf(1)}, make([]float64, len(values))
	for from := range values {
		for to := from + shortestCreep; to < len(values); to++ {
			for i := range shape {
				shape[i] = min(max(float64(i-from)/float64(to-from), 0), 1)
			}
			r := ramp{from: from, to: to}
			r.level, r.rise = stat.LinearRegression(shape, values, nil, false)
			for i, v := range values {
				off := v - r.level - r.rise*shape[i]
				r.misfit += off * off
			}
			r.misfit += flatEnd * float64(min(from, 1)+min(len(values)-1-to, 1))
			if r.misfit < best.misfit {
				best = r
			}
		}
	}
	return best
}

// stepMisfits returns the least sums of squares that one step and two steps leave.
func stepMisfits(values []float64) (one, two float64) {
	one, two = math.Inf(1), math.Inf(1)
	for i := 1; i < len(values); i++ {
		head := misfitOf(values[:i])
		one = min(one, head+misfitOf(values[i:]))
		for j := i + 1; j < len(values); j++ {
			two = min(two, head+misfitOf(values[i:j])+misfitOf(values[j:]))
		}
	}
	return one, two
}

// misfitOf is the sum of squares around the mean.
func misfitOf(values []float64) float64 { return stat.PopVariance(values, nil) * float64(len(values)) }
