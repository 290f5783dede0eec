package changepoint

import (
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// onsetZ confirms an onset. It is below confirmZ since few places are tried, and those are paid for.
	onsetZ = 3.3
	// mostStrays is how many failures may come before an onset.
	mostStrays = 3
	// fewestStreaks of failures tell a flaky stretch from a breakage or two.
	fewestStreaks = 4
)

// addOnsets splits the levels of a series of 0 and 1 where failures set in or die out.
// Such a change has few places to be, so it takes less evidence than a step anywhere.
func addOnsets(points []float64, bounds []int, strengths []float64) ([]int, []float64) {
	for i := 1; i < len(bounds); {
		level := slices.Clone(points[bounds[i-1]:bounds[i]])
		at, strength := onsetOf(level)
		slices.Reverse(level)
		if fromEnd, ceasing := onsetOf(level); ceasing > strength {
			at, strength = len(level)-fromEnd, ceasing
		}
		if strength < onsetZ {
			i++
			continue
		}
		bounds, strengths = slices.Insert(bounds, i, bounds[i-1]+at), slices.Insert(strengths, i, strength)
	}
	return bounds, strengths
}

// onsetOf returns the one of the first few failures that comes most surprisingly late, with a z score.
func onsetOf(level []float64) (at int, strength float64) {
	var failures []int
	for i, v := range level {
		if v == 1 {
			failures = append(failures, i)
		}
	}
	for strays := 0; strays <= min(mostStrays, len(failures)-shortestLevel); strays++ {
		before, after := level[:failures[strays]], level[failures[strays]:]
		if len(before) < shortestLevel || meanOf(after) <= meanOf(before) || streaksOf(failures[strays:]) < fewestStreaks {
			continue
		}
		// The places share one error rate: 1/2 + 1/6 + 1/12 + … = 1.
		p := distuv.UnitNormal.Survival(countZ(before, after)) * float64((strays+1)*(strays+2))
		if z := zScore(p); z > strength {
			at, strength = len(before), z
		}
	}
	return at, strength
}

// streaksOf counts the stretches of consecutive indexes.
func streaksOf(indexes []int) (streaks int) {
	for i, index := range indexes {
		if i == 0 || index > indexes[i-1]+1 {
			streaks++
		}
	}
	return streaks
}
