package bayes

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func randomLine(runs int) *Line {
	rng := rand.New(rand.NewPCG(1, 0))
	line := &Line{Shares: []float64{0.3, 0.3, 0.4}, Odds: 1, Negligible: 1e-3}
	for i := range runs {
		line.Runs = append(line.Runs, Run{Site: i * i / 2 % 4, Value: rng.NormFloat64()})
	}
	line.Runs[0].Site, line.Runs[1].Site = 1, 3
	return line
}

func TestACreepAgreesWithItsCovarianceMatrix(t *testing.T) {
	const n, firstBad = 11, 2
	m := newMetric(randomLine(n))
	c := &creep{sites: m.sites, along: []float64{0, 0.2, 0.7, 1}, size: 5, wander: 2}
	covariance, design, values := mat.NewDense(n, n, nil), mat.NewDense(n, 2, nil), mat.NewVecDense(n, nil)
	for i, a := range m.Runs {
		for j, b := range m.Runs {
			x, y := c.along[a.Site], c.along[b.Site]
			covariance.Set(i, j, c.size*c.size*x*y+c.wander*c.wander*min(x, y))
		}
		covariance.Set(i, i, covariance.At(i, i)+1)
		design.SetRow(i, []float64{1, float64(a.Site / firstBad)})
		values.SetVec(i, a.Value)
	}
	var precision, normal, projected, fitted mat.Dense
	if err := precision.Inverse(covariance); err != nil {
		t.Fatal(err)
	}
	normal.Product(design.T(), &precision, design)
	projected.Product(design.T(), &precision, values)
	if err := fitted.Solve(&normal, &projected); err != nil {
		t.Fatal(err)
	}

	w, _ := c.whiten(0)
	step, stepPrecision, squares := w.change(firstBad)
	near(t, "the step", step, fitted.At(1, 0), 1e-9)
	near(t, "the squares left", squares, mat.Inner(values, &precision, values)-mat.Dot(fitted.ColView(0), projected.ColView(0)), 1e-9)
	near(t, "the log determinant", w.logDeterminant+math.Log(w.self[0]*stepPrecision), math.Log(mat.Det(covariance)*mat.Det(&normal)), 1e-9)
}

func TestALearnedShapeGainsWhatTakingTheStepOutDoes(t *testing.T) {
	const step = 1.3
	line := randomLine(60)
	fit := func(line *Line) (logLikelihood float64) {
		for _, run := range (&learned{metric: newMetric(line), scale: 0.5}).nearness() {
			logLikelihood += math.Log(run.sum)
		}
		return logLikelihood
	}
	a := &learned{metric: newMetric(line), scale: 0.5}
	for gap, gain := range a.gains(a.nearness(), step) {
		without := *line
		without.Runs = slices.Clone(line.Runs)
		for i, r := range without.Runs {
			if r.Site > gap {
				without.Runs[i].Value -= step
			}
		}
		near(t, "the gain", gain, fit(&without)-fit(line), 1e-6)
	}
}
