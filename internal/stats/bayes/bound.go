package bayes

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// leastStep is the resolution of StepRuledOut.
const leastStep = 1e-9

// StepRuledOut returns the upper bound, at a confidence, of the step from site 0
// to site 1, or infinity if the runs give none. It needs three runs or more.
//
// A step is ruled out if site 1 ranks lower once that step is taken off its runs.
// Ranks make it hold for any shape of noise, and no prior favours a step of zero.
func StepRuledOut(runs []Run, confidence float64) float64 {
	m := newMetric(&Line{Shares: []float64{1}, Runs: runs})
	drifts := append(m.drifts(), drift{prior: 1})
	ruledOut := func(step float64) bool { return ranksLower(runs, step, drifts) >= confidence }
	high := m.sorted[len(m.sorted)-1] - m.sorted[0] + leastStep
	if !ruledOut(high) {
		return math.Inf(1)
	}
	for low := -high; high-low > leastStep; {
		if middle := (low + high) / 2; ruledOut(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	if math.Abs(high) <= leastStep {
		return 0
	}
	return high
}

// ranksLower is the probability that site 1, less a step, ranks below site 0. It
// averages a regression of the ranks over what may have happened to the machines.
func ranksLower(runs []Run, step float64, drifts []drift) float64 {
	ranked, sorted := &Line{Shares: []float64{1}, Runs: slices.Clone(runs)}, make([]float64, len(runs))
	for i, r := range runs {
		sorted[i] = r.Value - step*float64(r.Site)
		ranked.Runs[i].Value = sorted[i]
	}
	slices.Sort(sorted)
	for i, r := range ranked.Runs {
		above := sort.Search(len(sorted), func(j int) bool { return sorted[j] > r.Value })
		ranked.Runs[i].Value = float64(sort.SearchFloat64s(sorted, r.Value)+above) / 2
	}

	freedom := float64(len(runs) - 2)
	weights, lower := make([]float64, len(drifts)), make([]float64, len(drifts))
	for i, d := range drifts {
		w := d.whiten(ranked, float64(len(runs))/2)
		rise, precision, squares := w.change(1)
		squares = max(squares, leastStep) // Exact values leave none.
		weights[i] = math.Log(d.prior) - (w.logDeterminant+math.Log(w.self[0]*precision)+freedom*math.Log(squares))/2
		lower[i] = distuv.StudentsT{Sigma: 1, Nu: freedom}.CDF(-rise / math.Sqrt(squares/freedom/precision))
	}
	normalizeLogs(weights)
	return floats.Dot(weights, lower)
}
