package bayes

import (
	"math"
	"slices"

	"bisectd/internal/stats"
)

// scales is a geometric grid for the scale of the noise.
type scales struct {
	// Index 0 is the anchor, and each next index is larger by the factor e^stride.
	anchor, stride float64
	floor          float64
	lowest         int
	highest        int
	// starts are the indexes near which the likelihood may peak.
	starts []int
	// differences are those between neighbours along the line, rising.
	differences []float64
}

func newScales(bySite [][]float64, sorted []float64) scales {
	floor := scaleFloor(bySite, sorted)
	// Most neighbours along the line share a level, so their differences are noise.
	inOrder := slices.Concat(bySite...)
	differences := make([]float64, len(inOrder)-1)
	var all moments
	for i, value := range inOrder {
		all.add(value)
		if i > 0 {
			differences[i-1] = math.Abs(value - inOrder[i-1])
		}
	}
	slices.Sort(differences)
	// The lower third of a normal difference ends at 0.61 standard deviations.
	noise := max(floor, differences[len(differences)/3]/0.61)
	spread := max(floor, math.Sqrt(all.squares/all.n))

	s := scales{differences: differences, anchor: noise, floor: floor, stride: min(0.7, max(0.15, gridSpacing/math.Sqrt(2*all.n)))}
	typical := max(floor, UsualNoise())
	s.lowest, s.highest = s.index(max(floor, min(noise/30, typical/8))), s.index(8*max(spread, noise, typical))
	s.starts = []int{0, max(s.lowest, s.index(spread))}
	if len(sorted) < 6 {
		s.starts = append(s.starts, s.index(typical))
	}
	return s
}

// scaleFloor returns the smallest scale that the values' ties allow.
func scaleFloor(bySite [][]float64, sorted []float64) float64 {
	// steps holds the distances between distinct values; commonest indexes the
	// value with the most ties, which lies between steps commonest-1 and commonest.
	var steps []float64
	commonest, most, ties := 0, 0, 0
	for i := 1; i < len(sorted); i++ {
		if step := sorted[i] - sorted[i-1]; step > stats.Tiny/1000 {
			steps, ties = append(steps, step), 0
		} else if ties++; ties > most {
			commonest, most = len(steps), ties
		}
	}
	switch {
	case len(steps) == 0:
		return unvaryingScale
	case most == 0:
		return stats.Tiny
	}
	resolution := slices.Min(steps[max(0, commonest-1):min(len(steps), commonest+1)])
	// One value may repeat, as a cap or a zero does, while the others are not rounded at all.
	resolution = min(resolution, 2*slices.Sorted(slices.Values(steps))[(len(steps)-1)/2])
	if looksRounded(bySite, steps) {
		return max(stats.Tiny, roundedScale*resolution)
	}
	return max(stats.Tiny, exactScale*resolution)
}

// looksRounded says that tied values are noisy all the same: a site disagrees
// with itself, or three values are about evenly spaced.
func looksRounded(bySite [][]float64, steps []float64) bool {
	for i := 1; i < len(steps); i++ {
		if ratio := steps[i] / steps[i-1]; ratio > 0.75 && ratio < 1/0.75 {
			return true
		}
	}
	return slices.ContainsFunc(bySite, func(values []float64) bool { return slices.Max(values) > slices.Min(values) })
}

func (s *scales) holds(index int) bool { return s.lowest <= index && index <= s.highest }

func (s *scales) at(index int) float64 { return s.anchor * math.Exp(float64(index)*s.stride) }

// logPrior gives the lowest scale the mass of all below it too.
func (s *scales) logPrior(index int) float64 {
	at := math.Log(s.at(index))
	if index == s.lowest {
		return math.Log(scalePrior.CDF(at + s.stride/2))
	}
	return logScalePrior(at) + math.Log(s.stride)
}

func (s *scales) index(scale float64) int {
	return int(math.Round(math.Log(max(scale, s.floor)/s.anchor) / s.stride))
}
