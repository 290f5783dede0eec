package simulate

import (
	"math"
	"math/rand/v2"
	"slices"

	"bisectd/internal/bisect"
)

// Noise gives the error in the logarithm of the nth run, at a commit.
type Noise func(at, n int) float64

// Normal is independent noise with a standard deviation.
func Normal(rng *rand.Rand, sigma float64) Noise {
	return func(int, int) float64 { return sigma * rng.NormFloat64() }
}

// Steps is a metric whose logarithm takes each step, in order, at a random
// commit. The user is taken to care for half of the smallest.
func Steps(rng *rand.Rand, last int, noise Noise, steps ...float64) World {
	var places []int
	for len(places) < len(steps) {
		if at := 1 + rng.IntN(last); !slices.Contains(places, at) {
			places = append(places, at)
		}
	}
	slices.Sort(places)
	base := math.Pow(10, rng.Float64()*12-6)
	w := World{Settings: bisect.Settings{Kind: bisect.Metric}, Evidence: bisect.Evidence{Last: last}}
	smallest, total := math.Inf(1), 0.0
	for i, step := range steps {
		smallest, total = min(smallest, math.Abs(step)), total+step
		if step > 0 {
			w.Culprits = append(w.Culprits, places[i])
		}
	}
	if len(steps) > 0 {
		w.Settings.MinEffect = math.Expm1(smallest / 2)
	}
	if len(steps) == 1 && total > 0 {
		w.Effect = math.Expm1(total)
	}
	w.Threshold = base * math.Exp(total/2)
	w.Run = func(at, n int) bisect.Run {
		level := noise(at, n)
		for i, place := range places {
			if at >= place {
				level += steps[i]
			}
		}
		return bisect.Run{At: at, Sample: bisect.Sample{Value: base * math.Exp(level)}}
	}
	return w
}

// Rates is a test whose failure rate changes at a random commit.
func Rates(rng *rand.Rand, last int, before, after float64) World {
	place := 1 + rng.IntN(last)
	w := World{Settings: bisect.Settings{Kind: bisect.PassFail}, Evidence: bisect.Evidence{Last: last}}
	if after > before {
		w.Culprits, w.Effect = []int{place}, after-before
	}
	w.Run = func(at, _ int) bisect.Run {
		rate := before
		if at >= place {
			rate = after
		}
		return bisect.Run{At: at, Sample: bisect.Sample{Failed: rng.Float64() < rate}}
	}
	return w
}

// Creeping makes the logarithm of a metric rise by a total as well, along a curve
// that goes from 0 to 1 as the share of the range does.
func (w World) Creeping(total float64, curve func(share float64) float64) World {
	w.Gradual = len(w.Culprits) == 0
	return w.Then(func(r *bisect.Run, _ int) { r.Value *= math.Exp(total * curve(float64(r.At)/float64(w.Evidence.Last))) })
}

// Scattering is a metric whose noise grows by a factor at a random commit. The user cares for twice as much.
func Scattering(rng *rand.Rand, last int, noise Noise, factor float64) World {
	place := 1 + rng.IntN(last)
	w := Steps(rng, last, func(at, n int) float64 {
		if at >= place {
			return factor * noise(at, n)
		}
		return noise(at, n)
	})
	if w.Settings = (bisect.Settings{Kind: bisect.Spread, MinEffect: 1}); factor > 1 {
		w.Culprits, w.Effect = []int{place}, factor-1
	}
	return w
}

// Caring sets the smallest effect that the user cares for; 0 leaves it unsaid.
func (w World) Caring(minEffect float64) World {
	w.Settings.MinEffect = minEffect
	return w
}

// With changes the settings.
func (w World) With(change func(s *bisect.Settings)) World {
	change(&w.Settings)
	return w
}

// Then alters each run after it is made.
func (w World) Then(alter func(r *bisect.Run, n int)) World {
	run := w.Run
	w.Run = func(at, n int) bisect.Run {
		r := run(at, n)
		alter(&r, n)
		return r
	}
	return w
}

// Vague says that the culprit's effect has no one size to check an interval against.
func (w World) Vague() World {
	w.Effect = 0
	return w
}
