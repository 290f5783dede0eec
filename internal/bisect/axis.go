package bisect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"bisectd/internal/measure"
)

// An axis maps samples to numbers that are higher when worse, have no unit, and
// on which a step of the same factor is the same distance everywhere.
type axis struct {
	kind Kind
	// worse is +1 or -1.
	worse float64
	// unit is a typical magnitude. sign is that of all values, or 0 if they
	// hold zeros or both signs, which have no logarithm.
	unit, sign float64
	// minEffect is the user's, as a distance on the axis.
	minEffect float64
	// A timeout is placed at about timeout, well beyond every value, and
	// scattered like them so that timeouts do not pass for exact values.
	timeout, scatter float64
	// worst is the worst value that was seen.
	worst float64
}

func newAxis(s Settings, sites []site) axis {
	a := axis{kind: s.Kind, worse: 1, unit: 1, sign: 1, minEffect: s.MinEffect}
	if s.Kind == PassFail {
		return a
	}
	if s.Worse == measure.Lower {
		a.worse = -1
	}
	var values, magnitudes []float64
	oldest := 0 // The number of values at the oldest commit that has any.
	for _, site := range sites {
		for _, sample := range site.samples {
			if !sample.TimedOut {
				values = append(values, sample.Value)
			}
			if !sample.TimedOut && sample.Value != 0 {
				magnitudes = append(magnitudes, math.Abs(sample.Value))
			}
		}
		if oldest == 0 {
			oldest = len(values)
		}
	}
	if len(magnitudes) > 0 {
		a.unit = middleOf(magnitudes)
	}
	if len(values) == 0 {
		return a
	}
	if slices.Max(values) < 0 {
		a.sign = -1
	} else if slices.Min(values) <= 0 {
		a.sign = 0
	}
	a.minEffect = a.distance(middleOf(values[:oldest]), s.MinEffect)
	if s.Kind == Spread {
		a.minEffect = math.Log1p(s.MinEffect) // Twice as much, or half.
	}
	a.placeTimeouts(values)
	return a
}

// distance is how far it is from a value to one that is worse by a share of it.
func (a *axis) distance(from, share float64) float64 {
	if a.sign*a.worse < 0 {
		share = min(share, 0.99) // No share takes a positive value to zero or beyond.
	}
	return min(farthest, a.to(from+a.worse*share*math.Abs(from))-a.to(from))
}

// placeTimeouts takes the values in the order of their commits.
func (a *axis) placeTimeouts(values []float64) {
	a.worst = slices.Max(values)
	if a.worse < 0 {
		a.worst = slices.Min(values)
	}
	differences := make([]float64, len(values)-1)
	for i := range differences {
		differences[i] = math.Abs(a.to(values[i+1]) - a.to(values[i]))
	}
	if len(differences) > 0 {
		a.scatter = middleOf(differences)
	}
	// A timeout lies at least ten scales of noise, and a quarter, beyond the worst value.
	a.timeout = a.to(a.worst) + max(10*a.scatter, 2*a.minEffect, 0.25)
}

// place puts the nth sample on the axis.
func (a *axis) place(s Sample, n int) float64 {
	switch {
	case a.kind == PassFail && (s.Failed || s.TimedOut):
		return 1
	case a.kind == PassFail:
		return 0
	case s.TimedOut:
		return a.timeout + a.scatter*evenNormal(n)
	}
	return a.to(s.Value)
}

// evenNormal returns the nth of a row of numbers that are spread as normal noise is.
func evenNormal(n int) float64 {
	// Multiples of the golden ratio fall evenly between 0 and 1.
	_, even := math.Modf(float64(n+1) * math.Phi)
	return distuv.UnitNormal.Quantile(even)
}

func (a *axis) to(value float64) float64 {
	position := math.Asinh(value / a.unit)
	if a.sign != 0 {
		position = a.sign * math.Log(math.Abs(value/a.unit))
	}
	return a.worse * math.Round(max(-farthest, min(farthest, position))/grain) * grain
}

// from returns the value or failure rate at a position.
func (a *axis) from(position float64) float64 {
	if a.kind == PassFail {
		return position
	}
	position *= a.worse
	value := a.unit * math.Sinh(position)
	if a.sign != 0 {
		value = a.sign * a.unit * math.Exp(a.sign*position)
	}
	return max(-math.MaxFloat64, min(math.MaxFloat64, value))
}

// seen returns the range of what some samples gave. A timeout stands at the worst value of all.
func (a *axis) seen(samples []Sample) Interval {
	seen := Interval{math.Inf(1), math.Inf(-1)}
	for _, s := range samples {
		value := s.Value
		if a.kind == PassFail {
			value = a.place(s, 0)
		} else if s.TimedOut {
			value = a.worst
		}
		seen = Interval{min(seen.Low, value), max(seen.High, value)}
	}
	return seen
}

// size returns the effect of going from one value to another, if it has one.
func (a *axis) size(before, after float64) (float64, bool) {
	if a.kind == PassFail {
		return after - before, true
	}
	size := after/before - 1
	return size, !math.IsNaN(size) && !math.IsInf(size, 0)
}

// middleOf returns the lower median, which is always one of the values.
func middleOf(values []float64) float64 {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return sorted[(len(sorted)-1)/2]
}
