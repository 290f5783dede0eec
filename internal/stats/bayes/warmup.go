package bayes

import (
	"math"

	"gonum.org/v1/gonum/floats"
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
	addSteps := func(varies float64) (scale float64) {
		return warmed.scales.at(warmed.overScales(noisePriors.warmUp, func(g *grid) []model {
			coldScale := math.Hypot(g.scale, varies)
			fits := g.product(calm.likelihood(warmValues, g.levels, g.scale), calm.likelihood(coldValues, g.levels, coldScale))
			c := warmed.chain(g.ladder, fits, g.segment)
			c.warmUp = warmed.warmUp
			return []model{c.weighed(g.logPrior + logPrior(coldScale))}
		}, 0, warmed.scales.index(warmed.closest())))
	}
	scale := addSteps(0)
	addSteps(excess / 2)
	// Without its creep, a warm-up would explain a slope as a row of culprits.
	warmed.addCreeps(scale, math.Log(noisePriors.warmUp)+logPrior(scale))
	m.models, m.best = warmed.models, warmed.best
}

// excessOf estimates how much slower the cold runs are than the warm ones of their
// sites. The estimate is as good as one from some pairs of runs.
func (m *metric) excessOf(isCold []bool) (excess, pairs float64) {
	sites := make([]struct{ cold, warm moments }, len(m.bySite))
	for i, r := range m.Runs {
		if isCold[i] {
			sites[r.Site].cold.add(r.Value)
		} else {
			sites[r.Site].warm.add(r.Value)
		}
	}
	for _, s := range sites {
		if weight := 2 * s.cold.n * s.warm.n / (s.cold.n + s.warm.n); weight > 0 {
			pairs += weight
			excess += (s.cold.mean - s.warm.mean - excess) * weight / pairs
		}
	}
	return excess, pairs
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
