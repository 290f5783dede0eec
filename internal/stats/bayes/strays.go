package bayes

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// One spike rules out every model of drift, whose noise is normal, long before the repeats can steady the
// machine. A slow member could then pass for a step. So the drifts are also tried with the spikes left out.

// addDriftsWithStrays looks for strays above the levels that spiky noise of a grid's scale gives.
func (m *metric) addDriftsWithStrays(g *grid) {
	s := m.chain(g.ladder, spiky.likelihood(m.bySite, g.levels, g.scale), g.segment).solve()
	levels := s.draw(floats.MaxIdx(s.lastSegment), rand.New(rand.NewPCG(0, 0))) //nolint:gosec // Reproducible by design.
	excesses := make([]float64, len(m.Runs))
	for i, r := range m.Runs {
		excesses[i] = r.Value - levels.LevelAt(r.Site)
	}
	// The nearer strays may be the machine's doing, so they are also left in.
	near, far := Apart*g.scale, Apart*Apart*g.scale
	if slices.ContainsFunc(excesses, func(excess float64) bool { return excess > near && excess <= far }) {
		m.addDriftsUpTo(near, excesses, g.scale)
	}
	if floats.Max(excesses) > far {
		m.addDriftsUpTo(far, excesses, g.scale)
	}
}

// addDriftsUpTo takes for strays the runs that lie more than so far above their levels.
func (m *metric) addDriftsUpTo(most float64, excesses []float64, scale float64) {
	offsets, logPrior := make([]float64, len(m.Runs)), math.Log(noisePriors.irregular)
	for i, excess := range excesses {
		if excess > most {
			offsets[i] = excess
			logPrior += math.Log(spiky.stray(excess/scale) / scale)
		} else {
			logPrior += math.Log1p(-spiky.above)
		}
	}
	rest := m.less(offsets)
	for i, offset := range offsets {
		rest.Runs[i].stray = offset > 0
	}
	m.addAssuming(rest, logPrior, rest.addDrifts)
}
