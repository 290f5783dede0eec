package changepoint

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestACreepIsToldFromSteps(t *testing.T) {
	const nights, worlds = 365, 20
	from := func(night, i int) float64 { return indicator(i >= night) }
	for name, c := range map[string]struct {
		level       func(i int) float64
		noise, rise float64
		steps       int
	}{
		"all year":        {func(i int) float64 { return 20 * float64(i) / nights }, 3, 20, 0},
		"the last months": {func(i int) float64 { return 15 * max(float64(i-245), 0) / 120 }, 2, 15, 0},
		"downwards":       {func(i int) float64 { return -20 * float64(i) / nights }, 1, -20, 0},
		"beside a step":   {func(i int) float64 { return 15*float64(i)/nights + 30*from(200, i) }, 1, 15, 1},
		"without noise":   {func(i int) float64 { return float64(i / 20) }, 0, 18, 0},
		"steady":          {func(int) float64 { return 0 }, 3, 0, 0},
		"a small step":    {func(i int) float64 { return 5 * from(170, i) }, 3, 0, 1},
		"two small steps": {func(i int) float64 { return 6*from(100, i) + 6*from(250, i) }, 3, 0, 2},
		"three steps":     {func(i int) float64 { return 10 * float64(i/92) }, 1, 0, 3},
	} {
		right := 0
		for seed := range uint64(worlds) {
			values := generate(seed, nights, func(i int, r *rand.Rand) float64 { return 100 + c.level(i) + c.noise*r.NormFloat64() })
			creep, others := FindCreep(values, Detect(values))
			rise, steps := 0.0, 0
			if creep != nil {
				rise = creep.After - creep.Before
			}
			for _, other := range others {
				steps += int(indicator(other.Confirmed))
			}
			right += int(indicator(math.Abs(rise-c.rise) <= math.Abs(c.rise)/4 && steps == c.steps))
		}
		if right < worlds-2 {
			t.Errorf("%s: right in %d of %d series", name, right, worlds)
		}
	}
}
