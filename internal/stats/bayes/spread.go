package bayes

import (
	"math"

	"bisectd/internal/stats"
)

// InferSpread returns the posterior for the scatter of a metric. A run's value is
// the log of its deviation over stats.MedianDeviation, so that a level is the log of a
// standard deviation. Both are multiplied by sign, which is -1 if less scatter is worse.
func InferSpread(line *Line, sign float64) *Posterior {
	m := newMetric(line)
	// One run tells as much of a log scale as of a level whose noise has this scale.
	g := m.newGrid(1 / math.Sqrt2)
	inverses := make([]float64, len(g.levels))
	for l, level := range g.levels {
		inverses[l] = math.Exp(-sign * level)
	}
	for _, kind := range []struct {
		*shape
		prior float64
	}{{calm, noisePriors.normal + noisePriors.calm}, {spiky, noisePriors.irregular}, {stalling, noisePriors.stalling}} {
		likelihood := likelihoodOf(m.bySite, 1, func(row []float64, value float64) {
			deviation := stats.MedianDeviation * math.Exp(sign*value)
			for l, inverse := range inverses {
				z := min(1/stats.Tiny, deviation*inverse)
				row[l] *= max(stats.Tiny, z*(kind.density(z)+kind.density(-z)))
			}
		})
		m.add(m.chain(g.ladder, likelihood, g.segment).weighed(math.Log(kind.prior)))
	}
	return weigh(line, m.models)
}
