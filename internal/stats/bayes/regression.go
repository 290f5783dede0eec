package bayes

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"bisectd/internal/stats"
)

// A regression is a model with normal noise, part of which runs share. It allows
// one change, whose size and the first level are integrated exactly; the priors
// of the size and the scale are taken at their best fit.
type regression struct {
	*whitened
	// fits holds one for each site at which the change may be, and none at 0.
	fits []fit
	// weights holds each fit's log weight, and once weighed its probability.
	weights []float64
	weight  float64
	creeps  bool
	// complete draws all but the step, which it is given.
	complete func(site int, step, scale float64, rng *rand.Rand) Draw
}

type fit struct {
	scale float64
	// step is the least-squares estimate, and spread its standard error.
	step, spread float64
	steps        stepPrior
	// culprit is the probability that the step is one.
	culprit float64
}

// canRegress says that so many runs fit two levels, and leave as many to fit the scale.
func canRegress(runs int) bool { return runs >= 2*2 }

// regress fits a change, which has some prior odds, at each site in turn.
func (m *metric) regress(w *whitened, odds float64, prior func(scale float64) stepPrior) *regression {
	r := &regression{whitened: w, fits: make([]fit, len(w.self)), weights: make([]float64, len(w.self))}
	squares := w.squares - w.values[0]*w.values[0]/w.self[0]
	r.fits[0].scale, r.weights[0] = m.scales.fit(squares, w.runs-1)
	for site := 1; site < len(r.fits); site++ {
		c, f := w.change(site), &r.fits[site]
		f.step = c.step
		f.scale, r.weights[site] = m.scales.fit(c.squares, w.runs-2)
		f.spread, f.steps = f.scale/math.Sqrt(c.precision), prior(f.scale)
		culprit, other := f.steps.around(f.step, f.spread)
		f.culprit = culprit / (culprit + other)
		r.weights[site] += math.Log(odds * m.Shares[site-1] * (culprit + other) / math.Sqrt(c.precision))
	}
	return r
}

func (r *regression) weighed(logPrior float64) *regression {
	r.weight = logPrior + normalizeLogs(r.weights) - r.logFactor()
	return r
}

// logFactor is what the drift and the first level cost every fit.
func (w *whitened) logFactor() float64 { return (w.logDeterminant + math.Log(w.self[0])) / 2 }

// A change is one fitted step, with its precision and the squares that it leaves.
type change struct{ step, precision, squares float64 }

func (w *whitened) change(site int) change {
	precision := max(stats.Tiny, w.self[site]-w.constant[site]*w.constant[site]/w.self[0])
	step := (w.values[site] - w.constant[site]*w.values[0]/w.self[0]) / precision
	return change{step, precision, w.squares - w.values[0]*w.values[0]/w.self[0] - step*step*precision}
}

// fit returns the best scale for a sum of squares, and the log likelihood of
// the squares with the scale integrated out by Laplace's method.
func (s *scales) fit(squares, freedom float64) (scale, logLikelihood float64) {
	squares = max(0, squares)
	scale = max(s.floor, math.Sqrt(squares/freedom))
	logScale := math.Log(scale)
	logLikelihood = -freedom*(logScale+math.Log(2*math.Pi)/2) - squares/(2*scale*scale)
	return scale, logLikelihood + logScalePrior(logScale) + math.Log(math.Pi/freedom)/2
}

func (r *regression) logWeight() float64 { return r.weight }

func (r *regression) solve() solution {
	s := solution{culprit: slices.Clone(r.weights[1:]), other: slices.Clone(r.weights[1:]), lastSegment: r.weights, draw: r.draw, creeps: r.creeps}
	for gap, f := range r.fits[1:] {
		s.culprit[gap] *= f.culprit
		s.other[gap] *= 1 - f.culprit
	}
	return s
}

func (r *regression) draw(site int, rng *rand.Rand) Draw {
	f := &r.fits[site]
	step, culprit := f.draw(rng)
	draw := r.complete(site, step, f.scale, rng)
	if site > 0 {
		draw.Segments = append(draw.Segments, draw.Segments[0].stepped(site, step, culprit))
	}
	return draw
}

// draw gives no step for the fit without one.
func (f *fit) draw(rng *rand.Rand) (step float64, culprit bool) {
	// Where only strays lie on one side, nothing but the prior bounds the step.
	switch spread := min(f.spread, f.steps.sizes[len(f.steps.sizes)-1]); {
	case rng.Float64() < f.culprit:
		return f.step + spread*normalAbove((f.steps.least-f.step)/spread, rng), true
	case spread > 0:
		return f.step - spread*normalAbove((f.step-f.steps.slight)/spread, rng), false
	}
	return 0, false
}

// normalAbove draws from the standard normal distribution, above a bound.
func normalAbove(bound float64, rng *rand.Rand) float64 {
	tail := distuv.UnitNormal.CDF(-bound) * (1 - rng.Float64())
	if tail < 1e-300 || tail >= 1 {
		return max(0, bound)
	}
	return -distuv.UnitNormal.Quantile(tail)
}
