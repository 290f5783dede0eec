package bayes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// The models of drift are exact, but know only normal noise and two steps. Where the runs plainly show a trend in
// time, a shift or members that differ, that is taken off the values, and every other model gets the rest.

// Steadied returns a metric's runs, at so many sites, as a steady machine would have given them.
func Steadied(runs []Run, sites int) []Run {
	if sites < 2 {
		return runs
	}
	m := newMetric(&Line{Shares: make([]float64, sites-1), Runs: runs})
	if steadied, _ := m.steadied(); steadied != nil {
		return steadied.Runs
	}
	return runs
}

// steadied returns nil for a machine that is steady already. logPrior is that of what was taken off.
func (m *metric) steadied() (steadied *metric, logPrior float64) {
	fit := newRepeats(m).bestFit()
	if fit == nil || len(fit.terms) == 0 {
		return nil, 0
	}
	return m.less(m.offsetsOf(fit)), fit.logPrior
}

// addSteadied adds every kind of noise again, for the steadied values.
func (m *metric) addSteadied() {
	if steadied, logPrior := m.steadied(); steadied != nil {
		m.addAssuming(steadied, logPrior, func() { steadied.addNoises() })
	}
}

// addAssuming adds the models that fill gives to another reading of the runs, which has a prior of its own.
func (m *metric) addAssuming(reading *metric, logPrior float64, fill func()) {
	reading.models, reading.best = nil, m.best-logPrior
	fill()
	for _, a := range reading.models {
		m.add(assuming{a, logPrior})
	}
}

// assuming is a model that holds only if something else does.
type assuming struct {
	model
	logPrior float64
}

func (a assuming) logWeight() float64 { return a.model.logWeight() + a.logPrior }

// offsetsOf returns what the machine added to each run, beyond what it added to the latest ones.
func (m *metric) offsetsOf(fit *machineFit) []float64 {
	offsets := make([]float64, len(m.Runs))
	for j, t := range fit.terms {
		floats.AddScaled(offsets, fit.sizes[j], t.shares)
	}
	for j, t := range fit.terms {
		if t.movable {
			floats.AddScaled(offsets, -fit.sizes[j], t.shares)
			floats.AddScaled(offsets, fit.sizes[j], shiftShares(len(offsets), m.smoothestShift(offsets, fit.sizes[j], fit.scale)))
		}
	}
	latest := offsets[len(offsets)-m.members():]
	floats.AddConst(-floats.Sum(latest)/float64(len(latest)), offsets)
	return offsets
}

// smoothestShift places a shift so that neighbours along the line agree best. Repeats
// alone cannot place it among the commits that were run only once.
func (m *metric) smoothestShift(offsets []float64, size, scale float64) (at int) {
	order := make([]int, len(m.Runs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return m.Runs[a].Site - m.Runs[b].Site })
	density := func(difference float64) float64 { return spiky.density(math.Abs(difference) / (math.Sqrt2 * scale)) }
	// gains holds how the fit changes as the shift moves past each run.
	gains := make([]float64, len(order))
	for k := range order[1:] {
		early, late := min(order[k], order[k+1]), max(order[k], order[k+1])
		rise := m.Runs[late].Value - offsets[late] - (m.Runs[early].Value - offsets[early])
		gain := math.Log(density(rise-size) / density(rise))
		gains[early] += gain
		gains[late] -= gain
	}
	return 1 + floats.MaxIdx(floats.CumSum(gains, gains)[:len(gains)-1])
}
