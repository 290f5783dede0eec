package bayes

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// A regression is the model in which the machine drifts and noise is normal.
// It allows one change, whose size and the first level are integrated exactly;
// the priors of the size and the scale are taken at their best fit.
type regression struct {
	*whitened
	origin   float64
	byMember bool
	// fits holds one for each site at which the change may be, and none at 0.
	fits []fit
	// weights holds each fit's probability.
	weights []float64
	weight  float64
}

type fit struct {
	scale float64
	// step is the least-squares estimate, and spread its standard error.
	step, spread float64
	steps        stepPrior
	// culprit is the probability that the step is one.
	culprit float64
}

// leastFreedom is the number of runs beyond the fitted levels that a regression
// needs, if the prior of the scale is to be flat beside its likelihood.
const leastFreedom = 2

func (m *metric) regress(d *drift) model {
	origin := m.sorted[len(m.sorted)/2]
	w := d.whiten(m.Line, origin)
	r := &regression{whitened: w, origin: origin, byMember: d.byMember, fits: make([]fit, len(w.self)), weights: make([]float64, len(w.self))}
	freedom := float64(len(m.Runs) - 1)
	squares := w.squares - w.values[0]*w.values[0]/w.self[0]
	r.fits[0].scale, r.weights[0] = m.scales.fit(squares, freedom)
	for site := 1; site < len(r.fits); site++ {
		step, precision, left := w.change(site)
		f := &r.fits[site]
		f.step = step
		f.scale, r.weights[site] = m.scales.fit(left, freedom-1)
		f.spread, f.steps = f.scale/math.Sqrt(precision), m.stepPrior(f.scale)
		culprit, other := f.steps.around(f.step, f.spread)
		f.culprit = culprit / (culprit + other)
		r.weights[site] += math.Log(metricOdds.first * m.Shares[site-1] * (culprit + other) / math.Sqrt(precision))
	}
	r.weight = math.Log(d.prior) + normalizeLogs(r.weights) - (w.logDeterminant+math.Log(w.self[0]))/2
	return r
}

// change fits one step at a site, and returns its precision and the squares that it leaves.
func (w *whitened) change(site int) (step, precision, squares float64) {
	precision = max(1e-12, w.self[site]-w.constant[site]*w.constant[site]/w.self[0])
	step = (w.values[site] - w.constant[site]*w.values[0]/w.self[0]) / precision
	return step, precision, w.squares - w.values[0]*w.values[0]/w.self[0] - step*step*precision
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
	s := solution{culprit: slices.Clone(r.weights[1:]), other: slices.Clone(r.weights[1:]), lastSegment: r.weights, draw: r.draw}
	for gap, f := range r.fits[1:] {
		s.culprit[gap] *= f.culprit
		s.other[gap] *= 1 - f.culprit
	}
	return s
}

func (r *regression) draw(site int, rng *rand.Rand) Draw {
	f := &r.fits[site]
	culprit, step := rng.Float64() < f.culprit, 0.0
	if culprit {
		step = f.step + f.spread*normalAbove((f.steps.least-f.step)/f.spread, rng)
	} else if site > 0 {
		step = f.step - f.spread*normalAbove((f.step-f.steps.slight)/f.spread, rng)
	}
	level := (r.values[0]-step*r.constant[site])/r.self[0] + rng.NormFloat64()*f.scale/math.Sqrt(r.self[0])
	offset := r.nextValue - level*r.nextColumns[0] - step*r.nextColumns[site]
	next := Predictive{Centre: r.origin + level + offset, Scale: f.scale * math.Sqrt(1+r.nextVariance)}
	// Levels are those of the machine as it is now, or of the average member.
	first := Segment{Level: next.Centre, Next: next}
	if r.byMember {
		first.Level -= offset
	}
	if site == 0 {
		return Draw{Segments: []Segment{first}}
	}
	next.Centre += step
	return Draw{Segments: []Segment{first, {site, first.Level + step, culprit, next}}}
}

// normalAbove draws from the standard normal distribution, above a bound.
func normalAbove(bound float64, rng *rand.Rand) float64 {
	tail := distuv.UnitNormal.CDF(-bound) * (1 - rng.Float64())
	if tail < 1e-300 || tail >= 1 {
		return max(0, bound)
	}
	return -distuv.UnitNormal.Quantile(tail)
}
