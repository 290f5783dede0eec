package bayes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// InferLevels returns the posterior for a metric.
func InferLevels(line *Line) *Posterior {
	m := newMetric(line)
	core := m.addNoises()
	m.addSteadied()
	m.addDrifts()
	m.addDriftsWithStrays(core)
	if !m.flat {
		m.addWidenings()
	}
	return weigh(line, m.models)
}

// addNoises adds the models of every kind of noise on a steady machine. It returns the grid that suits spiky noise best.
func (m *metric) addNoises() *grid {
	priors := &noisePriors
	// Each kind of noise starts from the scales that suit the kinds most like it.
	wide := m.overScales(priors.calm, m.shaped(calm), m.scales.starts...)
	m.overScales(priors.normal, m.normal, wide)
	core := m.overScales(priors.irregular, m.shaped(spiky), 0, wide)
	mode := m.overScales(priors.twoModes, m.twoModes, 0, core, core-1, m.scales.index(m.closest()))
	m.overScales(priors.stalling, m.shaped(stalling), core, mode)
	m.overScales(priors.irregular, m.anyShape(), mode)
	if !m.flat {
		// Between two sites, these are steps like any other.
		m.overScales(priors.intermittent, m.intermittent, core, mode, mode-1)
		lucky := priors.luck / priors.normal
		m.overScales(priors.irregular*lucky, withLuck(m.shaped(spiky)), core)
		m.overScales(priors.twoModes*lucky, withLuck(m.twoModes), mode)
	}
	m.addLuck(wide)
	m.addWarmUps()
	m.addCreeps(m.scales.at(core), 0)
	if narrow := m.scales.at(mode); 2*narrow < m.scales.at(wide) {
		m.addCreepsWithModes(narrow)
	}
	return m.grid(core)
}

// metric collects the noise models of a line's values.
type metric struct {
	*Line
	bySite [][]float64
	sites  []moments
	sorted []float64
	// anchors are the rising values near which a level may lie.
	anchors []float64
	// rise is the distance between the medians of the outermost sites.
	rise   float64
	scales scales
	grids  map[int]*grid
	// crossings are rising differences between runs late on the line and early ones.
	crossings []float64
	// warmUp and modes are set where they have been taken off the values.
	warmUp *warmUp
	modes  []float64

	models []model
	best   float64
}

func newMetric(line *Line) *metric {
	m := &metric{Line: line, bySite: line.valuesBySite(), grids: map[int]*grid{}, best: math.Inf(-1)}
	m.sorted = slices.Concat(m.bySite...)
	m.crossings = crossings(m.sorted)
	slices.Sort(m.sorted)
	m.scales = newScales(m.bySite, m.sorted)
	m.sites = make([]moments, len(m.bySite))
	for site, values := range m.bySite {
		for _, value := range values {
			m.sites[site].add(value)
		}
		// Strays cannot be a site's level, and each would add levels of its own.
		values = slices.Sorted(slices.Values(values))
		if site == 0 {
			m.rise -= values[len(values)/2]
		} else if site == len(m.bySite)-1 {
			m.rise += values[(len(values)-1)/2]
		}
		m.anchors = append(m.anchors, values[len(values)/8:len(values)-len(values)/4]...)
	}
	slices.Sort(m.anchors)
	return m
}

// less returns the metric with an offset taken off each run. It starts from the models so far.
func (m *metric) less(offsets []float64) *metric {
	line := *m.Line
	line.Runs = slices.Clone(m.Runs)
	for i, offset := range offsets {
		line.Runs[i].Value -= offset
	}
	rest := newMetric(&line)
	rest.models, rest.best = m.models, m.best
	return rest
}

func (m *metric) add(a model) {
	m.models = append(m.models, a)
	m.best = max(m.best, a.logWeight())
}

// normal gives the model of purely normal noise. Those of luck, drift and creep are normal
// too, and without this one they would win a long search by their shape alone.
func (m *metric) normal(g *grid) []model {
	variance := g.scale * g.scale
	logWidth := math.Log(2*math.Pi*variance) / 2
	likelihood := func(i int, row []float64) (logFactor float64) {
		site := m.sites[i]
		for l, level := range g.levels {
			row[l] = math.Exp(-site.n*(site.mean-level)*(site.mean-level)/variance/2) + leastLikelihood
		}
		return -site.n*logWidth - site.squares/variance/2
	}
	return []model{m.chain(g.ladder, likelihood, g.segment).weighed(g.logPrior)}
}

// shaped gives the model in which noise has one shape around the level.
func (m *metric) shaped(s *shape) func(g *grid) []model {
	return func(g *grid) []model {
		return []model{m.chainOn(g, s.likelihood(m.bySite, g.levels, g.scale), g.segment).weighed(g.logPrior)}
	}
}

func (s *shape) likelihood(bySite [][]float64, levels []float64, scale float64) likelihood {
	inverse := 1 / scale
	return likelihoodOf(bySite, scale, func(row []float64, value float64) {
		for l, level := range levels {
			row[l] *= s.density((value - level) * inverse)
		}
	})
}

// likelihoodOf multiplies a site's runs into its row, with a factor taken out to
// keep them from underflowing.
func likelihoodOf(bySite [][]float64, scale float64, multiply func(row []float64, value float64)) likelihood {
	logScale := math.Log(scale)
	return func(site int, row []float64) (logFactor float64) {
		for l := range row {
			row[l] = 1
		}
		for i, value := range bySite[site] {
			multiply(row, value)
			if i%rescaleEvery == rescaleEvery-1 {
				logFactor += math.Log(normalize(row))
				floats.AddConst(leastLikelihood, row)
			}
		}
		return logFactor - float64(len(bySite[site]))*logScale
	}
}
