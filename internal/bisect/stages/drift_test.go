package stages

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestTheMachineChangesNeitherTheCulpritsNorTheirSizes(t *testing.T) {
	const seeds = 4
	factors := map[string]float64{"m11": 1.2, "m28": 1.13}
	for name, machine := range map[string]func(n int, run *Run){
		"slowing":     func(n int, run *Run) { run.Value *= math.Exp(0.008 * float64(n)) },
		"speeding up": func(n int, run *Run) { run.Value *= math.Exp(-0.008 * float64(n)) },
		"a slow member": func(n int, run *Run) {
			run.Member, run.Value = strconv.Itoa(n%3), run.Value*(1+0.15*float64(n%3/2))
		},
	} {
		right := 0
		for seed := range uint64(seeds) {
			n := 0
			w := newWorld(40).slows(factors).except(func(_ tree, _ *rand.Rand, run *Run) { n++; machine(n, run) })
			p := w.play(t, metric(func(s *Settings) { s.MinEffect = 0.06 }), seed)
			for _, c := range p.Culprits {
				if c.Verified != nil && *c.Verified && math.Abs(1+*c.Effect.Size-factors[c.Suspects[0]]) < 0.06 {
					right++
				}
			}
		}
		if right < 2*seeds-1 {
			t.Errorf("%s: %d of %d culprits are verified, with their sizes", name, right, 2*seeds)
		}
	}
}
