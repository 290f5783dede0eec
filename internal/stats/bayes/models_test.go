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
	single := w.change(firstBad)
	step, stepPrecision, squares := single.step, single.precision, single.squares
	near(t, "the step", step, fitted.At(1, 0), 1e-9)
	near(t, "the squares left", squares, mat.Inner(values, &precision, values)-mat.Dot(fitted.ColView(0), projected.ColView(0)), 1e-9)
	near(t, "the log determinant", w.logDeterminant+math.Log(w.self[0]*stepPrecision), math.Log(mat.Det(covariance)*mat.Det(&normal)), 1e-9)
}

func TestALearnedShapeGainsWhatTakingTheStepOutDoes(t *testing.T) {
	const step = 1.3
	line := randomLine(60)
	room := tableOf[neighbour](len(line.Runs), len(line.Runs))
	fit := func(line *Line) (logLikelihood float64) {
		for _, run := range (&learned{metric: newMetric(line), scale: 0.5}).nearness(room) {
			logLikelihood += math.Log(run.sum)
		}
		return logLikelihood
	}
	a := &learned{metric: newMetric(line), scale: 0.5}
	for gap, gain := range a.gains(a.nearness(tableOf[neighbour](len(line.Runs), len(line.Runs))), step) {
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

func TestNormalNoiseIsNotTakenForTheLuckOfBuilds(t *testing.T) {
	rng, lucky := rand.New(rand.NewPCG(2, 0)), 0.0
	const lines = 20
	for range lines {
		line := &Line{Shares: []float64{1}, Odds: 4, MinEffect: 0.015, Negligible: 1e-3}
		for i := range 200 {
			line.Runs = append(line.Runs, Run{Site: i % 2, Value: 0.03 * (float64(i%2) + rng.NormFloat64())})
		}
		for _, draw := range InferLevels(line).Draws {
			if draw.again != nil {
				lucky += draw.Weight / lines
			}
		}
	}
	if prior := 3 * noisePriors.luck / (noisePriors.normal + noisePriors.calm); lucky > prior {
		t.Errorf("two builds cannot show luck, but its probability rises from %.3f to %.3f", prior, lucky)
	}
}

func TestAFarModeThatBothEndsHaveIsNoChange(t *testing.T) {
	rng, line := rand.New(rand.NewPCG(3, 0)), &Line{Shares: []float64{1}, Odds: 4, MinEffect: 0.13, Negligible: 1e-3}
	for i := range 16 {
		line.Runs = append(line.Runs, Run{Site: i % 2, Value: 0.05 * rng.NormFloat64()})
	}
	// A thousandth of the usual value, as a wrong unit gives.
	for _, i := range []int{0, 4, 10, 3, 7, 13} {
		line.Runs[i].Value -= 6.9
	}
	if p := InferLevels(line).Culprit[0]; p > 0.25 {
		t.Errorf("a culprit is %.3f likely", p)
	}
}
