package bayes

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"bisectd/internal/stats"
)

// A warmUp makes a cold run slower than a warm one of the same commit, since it compiles or fills a cache.
type warmUp struct {
	excess float64
	// isWarm says which sites the next run would find warm.
	isWarm []bool
}

// excessAt is what the next run at a probe would take beyond its level.
func (w *warmUp) excessAt(probe Probe) float64 {
	if site, isSite := probe.site(); isSite && w.isWarm[site] {
		return 0
	}
	return w.excess
}

// addWarmUps adds the models in which each commit's first run is cold, and those
// in which every run is that follows another commit's.
func (m *metric) addWarmUps() {
	first, switched := make([]bool, len(m.Runs)), make([]bool, len(m.Runs))
	seen, latest := make([]bool, len(m.bySite)), make([]int, m.members())
	for i, r := range m.Runs {
		first[i], switched[i] = !seen[r.Site], !seen[r.Site] || latest[r.Member] != r.Site
		seen[r.Site], latest[r.Member] = true, r.Site
	}
	m.addWarmUp(first, seen)
	staying := make([]bool, len(m.bySite))
	staying[latest[m.nextMember()]] = true
	m.addWarmUp(switched, staying)
}

// addWarmUp adds the models in which some runs are cold: slower always by as much, or by more or less.
func (m *metric) addWarmUp(isCold, isWarm []bool) {
	excess, pairs := m.excessOf(isCold)
	if excess < m.scales.anchor {
		return
	}
	offsets := make([]float64, len(m.Runs))
	warmValues, coldValues := make([][]float64, len(m.bySite)), make([][]float64, len(m.bySite))
	for i, r := range m.Runs {
		values := warmValues
		if isCold[i] {
			offsets[i], values = excess, coldValues
		}
		values[r.Site] = append(values[r.Site], r.Value-offsets[i])
	}
	warmed := m.less(offsets)
	warmed.warmUp = &warmUp{excess, isWarm}
	// The excess was read from the runs, as the distance between two modes is.
	logPrior := func(coldScale float64) float64 { return min(0, split{excess, pairs, pairs}.logPrior(coldScale)) }
	addSteps := func(s *shape, varies float64) (scale float64) {
		return warmed.scales.at(warmed.overScales(noisePriors.warmUp, func(g *grid) []model {
			coldScale := math.Hypot(g.scale, varies)
			fits := g.product(s.likelihood(warmValues, g.levels, g.scale), s.likelihood(coldValues, g.levels, coldScale))
			c := warmed.chain(g.ladder, fits, g.segment)
			c.warmUp = warmed.warmUp
			return []model{c.weighed(g.logPrior + logPrior(coldScale))}
		}, 0, warmed.scales.index(warmed.closest())))
	}
	scale := addSteps(calm, 0)
	addSteps(calm, excess/2)
	core := addSteps(spiky, 0)
	// Without its creep, a warm-up would explain a slope as a row of culprits.
	prior := math.Log(noisePriors.warmUp) + logPrior(scale)
	warmed.addCreeps(scale, prior)
	m.models, m.best = warmed.models, warmed.best
	m.addAssuming(warmed, prior, func() {
		warmed.addLuck(warmed.scales.index(scale))
		warmed.addDrifts()
		warmed.addDriftsWithStrays(warmed.grid(warmed.scales.index(core)))
	})
}

// excessOf estimates how much slower the cold runs are than the warm ones of their
// sites. The estimate is as good as one from some pairs of runs.
func (m *metric) excessOf(isCold []bool) (excess, pairs float64) {
	sites := make([]struct{ cold, warm []float64 }, len(m.bySite))
	for i, r := range m.Runs {
		if s := &sites[r.Site]; isCold[i] {
			s.cold = append(s.cold, r.Value)
		} else {
			s.warm = append(s.warm, r.Value)
		}
	}
	var differences []stats.Weighted
	for _, s := range sites {
		if cold, warm := float64(len(s.cold)), float64(len(s.warm)); cold*warm > 0 {
			weight := 2 * cold * warm / (cold + warm)
			differences, pairs = append(differences, stats.Weighted{Value: stats.Median(s.cold) - stats.Median(s.warm), Weight: weight}), pairs+weight
		}
	}
	if pairs == 0 {
		return 0, 0
	}
	return stats.Quantiles(differences, 0.5)[0], pairs
}

// product is the likelihood of two sets of runs together.
func (g *grid) product(a, b likelihood) likelihood {
	other := make([]float64, len(g.levels))
	return func(site int, row []float64) float64 {
		logFactor := a(site, row) + b(site, other)
		floats.Mul(row, other)
		return logFactor
	}
}

// warmed gives a draw the warm-up that was taken off the values, if any.
func (m *metric) warmed(draw Draw) Draw {
	draw.warmUp = m.warmUp
	return draw
}
