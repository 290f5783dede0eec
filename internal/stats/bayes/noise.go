package bayes

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// A shape is the density of noise, in units of its scale: a bell, and a share
// of strays whose distance is spread over orders of magnitude.
type shape struct {
	// above and below are the shares of runs that stray each way.
	above, below float64
	near         []float64
}

var (
	// calm noise is nearly normal.
	calm = newShape(15, 0.004, 0.002)
	// bell has hardly a stray: one commit that is far off for good is a change.
	bell = newShape(15, 1e-7, 1e-7)
	// spiky noise is that of a busy machine, which slows runs and seldom speeds one.
	spiky = newShape(5, 0.13, 0.015)
	// stalling noise has a sharp floor and anything above it, such as many modes.
	stalling = newShape(15, 0.4, 0.004)
	// inMode is the noise around one of two modes. Where there are two, there may be a third.
	inMode = newShape(15, 0.04, 0.002)
	// nearRun is how a run lies to an earlier one: beside it, or on a mode that none has shown.
	nearRun = newShape(15, 0.06, 0.06)
)

func newShape(freedom, above, below float64) *shape {
	s := &shape{above: above, below: below, near: make([]float64, 4*shapeReach*shapeReach+1)}
	core := distuv.StudentsT{Sigma: 1, Nu: freedom}
	for i := range s.near {
		z := float64(i)/(2*shapeReach) - shapeReach
		s.near[i] = (1-above-below)*core.Prob(z) + s.stray(z)
	}
	return s
}

// stray falls off as the distance to the power of -1.5.
func (s *shape) stray(z float64) float64 {
	share := s.above
	if z < 0 {
		share = s.below
	}
	far := 1 + math.Abs(z)/strayKnee
	return share / (2 * strayKnee * far * math.Sqrt(far))
}

func (s *shape) density(z float64) float64 {
	if z > -shapeReach && z < shapeReach {
		return s.near[int((z+shapeReach)*(2*shapeReach)+0.5)]
	}
	return s.stray(z)
}

func normalDensity(z float64) float64 {
	return math.Exp(-z*z/2)/(math.Sqrt2*math.SqrtPi) + leastLikelihood
}

// UsualNoise is the scale that is expected before any run.
func UsualNoise() float64 { return math.Exp(scalePrior.Mu) }

// logScalePrior is scalePrior.LogProb without the cost of its constant.
func logScalePrior(logScale float64) float64 {
	z := (logScale - scalePrior.Mu) / scalePrior.Sigma
	return scalePriorPeak - (scalePrior.Nu+1)/2*math.Log1p(z*z/scalePrior.Nu)
}

var scalePriorPeak = scalePrior.LogProb(scalePrior.Mu)
