package bayes

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// twoCulprits has steps of 6 and 4 scales into sites 2 and 4, and a machine that adds to the nth run.
func twoCulprits(runs, members int, machine func(n int, rng *rand.Rand) float64) *Line {
	const scale = 0.03
	rng := rand.New(rand.NewPCG(1, 2))
	line := &Line{Shares: slices.Repeat([]float64{0.2}, 5), Odds: 4, MinEffect: 2 * scale, Negligible: 0.004}
	for n := range runs {
		site := n
		if n >= 6 {
			site = rng.IntN(6)
		}
		level := []float64{0, 0, 6, 6, 10, 10}[site]
		line.Runs = append(line.Runs, Run{Site: site, Member: n % members, Value: scale * (level + machine(n, rng) + rng.NormFloat64())})
	}
	return line
}

func TestTheMachineHidesNoStepAndFeignsNone(t *testing.T) {
	spike := func(n int, rng *rand.Rand) float64 { return float64(n%7/6) * 40 * rng.Float64() }
	for name, line := range map[string]*Line{
		"a trend with spikes":       twoCulprits(60, 1, func(n int, rng *rand.Rand) float64 { return float64(n)/4 + spike(n, rng) }),
		"a shift with spikes":       twoCulprits(60, 1, func(n int, rng *rand.Rand) float64 { return float64(n/30*9) + spike(n, rng) }),
		"a slow member with spikes": twoCulprits(60, 3, func(n int, rng *rand.Rand) float64 { return float64(n%3/2*9) + spike(n, rng) }),
		"a machine that wanders":    twoCulprits(30, 1, func(n int, _ *rand.Rand) float64 { return float64(min(n%20, 20-n%20)) }),
	} {
		for gap, p := range InferLevels(line).Culprit {
			near(t, name, p, float64(gap%2), 0.05)
		}
	}
}

func TestRepeatsGiveEachTermItsSize(t *testing.T) {
	line := twoCulprits(120, 1, func(n int, _ *rand.Rand) float64 { return float64(n)/10 - float64(n/80*20) })
	m := newMetric(line)
	offsets := m.offsetsOf(newRepeats(m).bestFit())
	near(t, "the first run's offset", offsets[0]/0.03, 20-11.9, 1)
	near(t, "the shift", (offsets[80]-offsets[79])/0.03, -20, 1)

	steady := newMetric(twoCulprits(120, 1, func(int, *rand.Rand) float64 { return 0 }))
	if fit := newRepeats(steady).bestFit(); len(fit.terms) > 0 {
		t.Errorf("a steady machine has terms of the sizes %v", fit.sizes)
	}
}
