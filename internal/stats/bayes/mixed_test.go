package bayes

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// flatLine has no change, and normal noise of 0.02 beside what further gives, in the same scales.
func flatLine(sites, repeats int, further func(site, n int) float64) *Line {
	rng := rand.New(rand.NewPCG(4, 0))
	line := &Line{Shares: slices.Repeat([]float64{1 / float64(sites-1)}, sites-1), Odds: 4, MinEffect: 0.02, Negligible: 1e-3}
	for n := range sites * repeats {
		site := n % sites
		if n >= sites {
			site = rng.IntN(sites)
		}
		line.Runs = append(line.Runs, Run{Site: site, Value: 0.02 * (rng.NormFloat64() + further(site, n))})
	}
	return line
}

func TestLuckIsSeenBesideOtherNoise(t *testing.T) {
	const sites = 24
	rng, load := rand.New(rand.NewPCG(5, 0)), 0.0
	every := func(period int, excess float64) func(n int) float64 {
		return func(n int) float64 { return excess * float64(n%period/(period-1)) }
	}
	for name, other := range map[string]func(n int) float64{
		"spikes": func(n int) float64 { return every(9, 8+float64(n%50))(n) },
		"modes":  every(3, 9),
		"cold":   func(n int) float64 { return 8 * float64(1-min(1, n/sites)) },
		"load": func(int) float64 {
			load = 0.7*load + rng.NormFloat64()
			return load
		},
	} {
		for build, want := range map[float64]bool{0: false, 0.7: true} {
			load, rng = 0, rand.New(rand.NewPCG(5, 0))
			p := InferLevels(flatLine(sites, 12, func(site, n int) float64 { return build*float64(1-2*(site%2)) + other(n) }))
			if culprits := floats.Sum(p.Culprit); p.Luck() > 0.5 != want || culprits > 0.5 {
				t.Errorf("%s, builds off by %v: luck is %.2f likely, with %.2f culprits", name, build, p.Luck(), culprits)
			}
		}
	}
}

// The culprit is at site 9. Sites 7 and 8 look as bad, but have run only on the slow member.
func TestASpikeDoesNotTurnASlowMemberIntoAStep(t *testing.T) {
	const sites, culprit = 12, 9
	members := []int{0, 1, 2, 0, 1, 0, 1, 2, 2, 0, 1, 2}
	line := flatLine(sites, 1, func(site, _ int) float64 { return 6 * float64(site/culprit+members[site]/2) })
	for site := range line.Runs {
		line.Runs[site].Member = members[site]
	}
	line.Runs = append(line.Runs, Run{Site: 0, Member: 1, Value: 1})
	if p := InferLevels(line).Culprit; floats.MaxIdx(p) != culprit-1 {
		t.Errorf("the gaps hold a culprit with %.2f", p)
	}
}
