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

const (
	// A shape is tabulated to shapeReach scales each way, shapeDetail times a scale.
	shapeReach  = 16
	shapeDetail = 32
	// strayKnee is the distance, in scales, beyond which strays thin out.
	strayKnee = 6
)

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
)

func newShape(freedom, above, below float64) *shape {
	s := &shape{above: above, below: below, near: make([]float64, 2*shapeReach*shapeDetail+1)}
	core := distuv.StudentsT{Sigma: 1, Nu: freedom}
	for i := range s.near {
		z := float64(i)/shapeDetail - shapeReach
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
		return s.near[int((z+shapeReach)*shapeDetail+0.5)]
	}
	return s.stray(z)
}

// The prior of the noise's scale: a few percent is typical, but its logarithm
// has heavy tails, since counts can be exact and a loaded machine wild.
var scalePrior = distuv.StudentsT{Mu: math.Log(0.025), Sigma: 1.2, Nu: 3}

// logScalePrior is scalePrior.LogProb without the cost of its constant.
func logScalePrior(logScale float64) float64 {
	z := (logScale - scalePrior.Mu) / scalePrior.Sigma
	return scalePriorPeak - (scalePrior.Nu+1)/2*math.Log1p(z*z/scalePrior.Nu)
}

var scalePriorPeak = scalePrior.LogProb(scalePrior.Mu)
