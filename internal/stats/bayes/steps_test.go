package bayes

import (
	"math"
	"testing"
)

// One of its terms is negative, and the sum must be a distribution all the same.
func TestThePriorOfStepsIsADistributionOnEveryGrid(t *testing.T) {
	for _, minEffect := range []float64{0.001, 0.016, 0.05, 3} {
		prior := newStepPrior(minEffect, max(minEffect, 0.032))
		for _, spacing := range []float64{prior.least / 20, prior.least, 30 * prior.least} {
			cells := make([]float64, int(10*prior.sizes[3]/spacing))
			for i := range cells {
				cells[i] = float64(i)
			}
			steps, sum := prior.ladder(cells, spacing).culprit, 0.0
			for to := range cells {
				p := steps.step(0, to)
				if sum += p; p < 0 {
					t.Fatalf("min_effect %v, spacing %v: a step of %d cells has the probability %v", minEffect, spacing, to, p)
				}
			}
			if math.Abs(sum-culpritShare) > 0.001 {
				t.Errorf("min_effect %v, spacing %v: the culprits' mass is %v", minEffect, spacing, sum)
			}
		}
	}
}

func TestThePriorOfStepsExpectsNoOneSize(t *testing.T) {
	prior := newStepPrior(0.05, 0.05)
	density := func(step float64) float64 {
		culprit, _ := prior.around(step, 0.001)
		return culprit
	}
	for _, times := range []float64{1.1, 1.5, 3, 4} {
		if ratio := density(times*0.05) / density(2*0.05); ratio < 0.25 || ratio > 4 {
			t.Errorf("%v times min_effect is %.2f times as likely as twice min_effect", times, ratio)
		}
	}
}

// Else the search hunts for further culprits in the noise, for dozens of runs.
func TestAFineMinEffectDoesNotMakeTinyStepsLikely(t *testing.T) {
	const scale = 0.03
	m := metric{Line: &Line{MinEffect: scale / 2}, rise: 3 * scale}
	prior := m.stepPrior(scale)
	tiny, _ := prior.around(0.7*scale, 0.001)
	whole, _ := prior.around(m.rise, 0.001)
	if prior.least != m.MinEffect || tiny > whole {
		t.Errorf("culprits start at %v; one within the noise has the density %v, and the whole rise %v", prior.least, tiny, whole)
	}
}
