package bayes

import (
	"math"

	"bisectd/internal/stats"
)

// terms hold a number for each of the exponentials whose sum is the prior of a step's size.
type terms [4]float64

// A stepPrior is the prior of steps. It rises from the smallest culprit to a broad peak, and thins out slowly from there.
type stepPrior struct {
	// least is the smallest culprit, and slight the largest rise that is none.
	// No step lies between them, so that one near the line does not cost endless runs.
	least, slight float64
	// sizes are the means of the exponentials, by which a step exceeds its bound.
	sizes terms
	// worse is the share of the culprits.
	worse float64
}

// flatSteps is as good as even over all steps, in either direction.
var flatSteps = stepPrior{sizes: terms{100, 100, 100, 100}, worse: 0.5}

// newStepPrior takes the smallest culprit, and the unit by which culprits usually exceed it.
func newStepPrior(least, unit float64) stepPrior {
	// Two sizes follow the unit, and two are about a quarter and a sevenfold slowdown.
	return stepPrior{least, least / 2, terms{unit / 2, 1.2 * unit, max(0.25, 10*unit), max(2, 20*unit)}, culpritShare}
}

// unsaidSteps is the prior where the user names no smallest effect, and so leaves no margin.
func unsaidSteps(least float64) stepPrior { return newStepPrior(least, 2*least) }

// beyond returns the density of an excess over a bound, averaged over a normal error.
func (p *stepPrior) beyond(excess, spread float64) float64 {
	mass := normalBelow(excess / spread)
	if mass < stats.Tiny {
		return leastLikelihood
	}
	density := 0.0
	for k, size := range p.sizes {
		density += stepShares[k] / (size + spread) * math.Exp(-max(0, excess)/(size+spread))
	}
	return mass*density + leastLikelihood
}

func normalBelow(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }

// around returns the prior density of culprits, and of other changes, averaged
// over an estimate of the step with a normal error.
func (p *stepPrior) around(step, spread float64) (culprit, other float64) {
	return p.worse * p.beyond(step-p.least, spread), (1 - p.worse) * p.beyond(p.slight-step, spread)
}

// ladder puts the prior on levels, which are the rising whole numbers in cells times spacing.
func (p *stepPrior) ladder(cells []float64, spacing float64) *ladder {
	var decay terms
	for k, size := range p.sizes {
		decay[k] = spacing / size
	}
	start := make([]float64, len(cells))
	for l := range start {
		start[l] = spacing // Flat: a value's unit means nothing.
	}
	rise, fall := max(1, math.Round(p.least/spacing+0.5)), min(0, 1-math.Floor(p.slight/spacing))
	return &ladder{
		start:   start,
		second:  furtherOdds,
		culprit: newTail(cells, +1, rise, decay, p.worse),
		other:   newTail(cells, -1, fall, decay, 1-p.worse),
	}
}
