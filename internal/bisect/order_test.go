package bisect_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/simulate"
)

// leaking has each run test the commit that served picks, given its own and those that ran before.
func leaking(w simulate.World, served func(at int, before []int) int) simulate.World {
	var before []int
	run := w.Run
	w.Run = func(at, n int) bisect.Run {
		r := run(at, n)
		if n > 0 {
			r = run(served(at, before), n)
		}
		r.At, before = at, append(before, at)
		return r
	}
	return w
}

func TestStateThatLeaksNeitherClearsNorBlames(t *testing.T) {
	leaks := map[string]func(at int, before []int) int{
		"the last run's daemon answers": func(_ int, before []int) int { return before[len(before)-1] },
		"the newest build stays": func(at int, before []int) int {
			for _, earlier := range before {
				at = max(at, earlier)
			}
			return at
		},
	}
	worlds := map[string]func(*rand.Rand) simulate.World{
		"a break": func(rng *rand.Rand) simulate.World { return simulate.Rates(rng, 40, 0, 1) },
		"in slots": func(rng *rand.Rand) simulate.World {
			w := simulate.Rates(rng, 40, 0, 1)
			w.Settings.Slots = 4
			return w
		},
		"exact": func(rng *rand.Rand) simulate.World {
			return simulate.Steps(rng, 40, simulate.Normal(rng, 0), 0.3).Caring(0)
		},
		"noisy": func(rng *rand.Rand) simulate.World { return simulate.Steps(rng, 40, simulate.Normal(rng, 0.02), 0.3) },
		"size unsaid": func(rng *rand.Rand) simulate.World {
			return simulate.Steps(rng, 40, simulate.Normal(rng, 0.02), 0.3).Caring(0)
		},
	}
	const trials = 5
	for leak, served := range leaks {
		for name, world := range worlds {
			build := func(rng *rand.Rand) simulate.World { return leaking(world(rng), served) }
			if n := count(trials, build, func(d bisect.Decision) bool { return d.OrderDependent && d.State == bisect.Inconclusive }); n < trials {
				t.Errorf("%s, %s: %d of %d searches said so", leak, name, n, trials)
			}
		}
	}
}

func TestWhatBothEndsShareIsStillCleared(t *testing.T) {
	for name, factor := range map[string]func(n int, switched bool) float64{
		"a machine that slows down": func(n int, _ bool) float64 { return math.Pow(1.02, float64(n)) },
		"a machine that shifts":     func(n int, _ bool) float64 { return stepAt(4, 1, 1.4)(n) },
		"a cold first run":          func(n int, _ bool) float64 { return stepAt(1, 2, 1)(n) },
		"a cold run at each switch": func(_ int, switched bool) float64 { return map[bool]float64{true: 1.3, false: 1}[switched] },
	} {
		build := func(rng *rand.Rand) simulate.World {
			previous := -1
			return simulate.Steps(rng, 40, simulate.Normal(rng, 0.01)).Caring(0.1).Then(func(r *bisect.Run, n int) {
				r.Value, previous = r.Value*factor(n, r.At != previous), r.At
			})
		}
		if n := count(5, build, cleared); n < 5 {
			t.Errorf("%s: %d of 5 searches cleared the range", name, n)
		}
	}
}
