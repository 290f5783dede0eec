package simulate

import (
	"math"
	"math/rand/v2"

	"bisectd/internal/bisect"
)

func spikes(r *rand.Rand) Noise {
	return func(int, int) float64 {
		if r.IntN(6) == 0 {
			return math.Log1p(4 * r.Float64() * r.Float64())
		}
		return sigma * r.NormFloat64()
	}
}

// modes puts shares of the runs on a second and a third mode.
func modes(r *rand.Rand, second, third float64) Noise {
	distance := 10.0
	if third > 0 {
		distance = 8
	}
	return func(int, int) float64 {
		z := r.NormFloat64()
		if u := r.Float64(); u < second {
			z += distance
		} else if u < second+third {
			z += 20
		}
		return sigma * z
	}
}

// luck gives each build a lasting offset beside each run's own, both in sigmas.
func luck(r *rand.Rand, build, run float64) Noise {
	salt := r.Uint64()
	return func(at, _ int) float64 { return sigma * (build*own(salt, at).NormFloat64() + run*r.NormFloat64()) }
}

// own returns a generator that always gives the same for one commit.
func own(salt uint64, at int) *rand.Rand {
	return rand.New(rand.NewPCG(salt, uint64(at))) //nolint:gosec // Reproducible by design.
}

// cold slows each commit's first run by from least to most sigmas. If it forgets, a run is cold after every other commit's.
func cold(r *rand.Rand, least, most float64, forgets bool) Noise {
	warm := map[int]bool{}
	return func(at, _ int) float64 {
		z := r.NormFloat64()
		if !warm[at] {
			z += least + (most-least)*r.Float64()
		}
		if forgets {
			clear(warm)
		}
		warm[at] = true
		return sigma * z
	}
}

func shift(r *rand.Rand) Noise {
	when, by := 1+r.IntN(15), float64(10*r.IntN(2)-5)
	return func(_, n int) float64 {
		if n >= when {
			return sigma * (by + r.NormFloat64())
		}
		return sigma * r.NormFloat64()
	}
}

func drift(r *rand.Rand) Noise {
	return func(_, n int) float64 { return sigma * (float64(n)/4 + r.NormFloat64()) }
}

// slowing adds a drift to a world's own noise.
func slowing(w World) World {
	return w.Then(func(run *bisect.Run, n int) { run.Value *= math.Exp(sigma * float64(n) / 4) })
}

func load(r *rand.Rand) Noise {
	const keep = 0.8
	z := r.NormFloat64()
	return func(int, int) float64 {
		z = keep*z + math.Sqrt(1-keep*keep)*r.NormFloat64()
		return sigma * z
	}
}

func sum(a, b Noise) Noise {
	return func(at, n int) float64 { return a(at, n) + b(at, n) }
}
