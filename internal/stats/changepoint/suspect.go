package changepoint

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// recentPoints is the most values that a suspect can span.
	recentPoints = 12
	// usualPoints is how many earlier values say what is usual.
	usualPoints = 100
	// suspectZ is the z score at which recent values become a suspect.
	suspectZ = 3.5
	// rareShare is the share of earlier stretches that may have strayed as far.
	rareShare = 0.02
	// familiarShare is the share of earlier values above which a level is nothing new.
	familiarShare = 0.2
)

// findSuspect returns where the last values of a level left it, and how strongly, or 0, 0.
func findSuspect(level []float64, isRate bool) (at int, strength float64) {
	for start := len(level) - 1; start >= max(shortestLevel, len(level)-recentPoints); start-- {
		if z := surpriseOf(level[max(0, start-usualPoints):start], level[start:], isRate); z > strength {
			at, strength = start, z
		}
	}
	if at == 0 {
		return 0, 0
	}
	return locate(level, max(0, at-usualPoints), at, len(level)), strength
}

// surpriseOf returns the z score of recent values against the usual ones, or 0
// if they are within the noise, have come back, or are like earlier spikes.
func surpriseOf(usual, recent []float64, isRate bool) float64 {
	base, shift := summarize(usual), summarize(recent).median
	shift -= base.median
	if shift == 0 || importanceOf(usual, recent) < 1 {
		return 0
	}
	// reach is how far a stretch went toward the new level; no value counts for more than all the way.
	reach := func(values []float64) (mean float64) {
		for _, v := range values {
			mean += min(max((v-base.median)/shift, -1), 1) / float64(len(values))
		}
		return mean
	}
	reached := reach(recent)
	if reach(recent[:1]) < 0.5 || reach(recent[len(recent)-1:]) < 0.5 {
		return 0
	}
	n, k := float64(len(usual)), float64(len(recent))
	shareAlike := func(length int) (share float64) {
		for i := 0; i+length <= len(usual); i++ {
			if reach(usual[i:i+length]) >= 0.9*reached {
				share += 1 / n
			}
		}
		return share
	}
	// Where the new level is nothing new, such as a second mode, only a long streak on it is.
	if shareAlike(len(recent)) > rareShare || shareAlike(1) > familiarShare && countZ(usual, recent) < proposeZ {
		return 0
	}
	if isRate {
		return countZ(usual, recent)
	}
	t := reached * math.Abs(shift) / (noiseOf(usual, base, math.Abs(shift)) * math.Sqrt(1/k+1/n))
	if math.IsNaN(t) {
		return 0
	}
	if z := zScore(distuv.StudentsT{Sigma: 1, Nu: n - 1}.CDF(-min(t, 1e9))); z >= suspectZ {
		return z
	}
	return 0
}

// noiseOf is the standard deviation with spikes clipped. It is steadier than the
// spread, which is 0 where values are coarse; there they are clipped at half the shift.
func noiseOf(values []float64, level summary, shift float64) float64 {
	limit := cmp.Or(3*level.spread, shift/2)
	var squares float64
	for _, v := range values {
		share := min(math.Abs(v-level.median)/limit, 1)
		squares += share * share
	}
	return limit * math.Sqrt(squares/float64(len(values)-1))
}
