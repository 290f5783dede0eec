package bisect_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/simulate"
)

// creeping gets 0.4% worse with each of 90 commits, which is 43% in all.
func creeping(rng *rand.Rand, noise, minEffect float64, steps ...float64) simulate.World {
	w := simulate.Steps(rng, 90, simulate.Normal(rng, noise), steps...).Caring(minEffect)
	w.Settings.MaxRuns = 70
	return w.Creeping(90*math.Log(1.004), func(share float64) float64 { return share })
}

func TestCreepEndsEarlyWithItsTotalAndItsLevels(t *testing.T) {
	for _, noise := range []float64{0, 0.02} {
		for _, minEffect := range []float64{0, 0.1, 0.3} {
			d := playRight(t, creeping(seeded(1), noise, minEffect)).Last
			if size := *d.Creep.Effect.Size; d.Why != bisect.Creeping || math.Abs(size-0.43) > 0.08 || d.Range.Last-d.Range.First < 60 {
				t.Errorf("noise %v, smallest effect %v: %v in %v: %s", noise, minEffect, size, d.Range, d.Reason)
			}
			for _, p := range d.Creep.Levels {
				if rise := p.Level / d.Creep.Effect.Before; math.Abs(math.Log(rise)-0.004*float64(p.At)) > 0.08 {
					t.Errorf("noise %v, smallest effect %v: commit %d is %v times the first", noise, minEffect, p.At, rise)
				}
			}
		}
	}
}

func TestAStepInsideACreepIsACulprit(t *testing.T) {
	d := playRight(t, creeping(seeded(1), 0.02, 0.1, 0.15)).Last
	if step := *d.Culprits[0].Effect.Size; d.Creep == nil || math.Abs(*d.Creep.Effect.Size-0.43) > 0.1 || math.Abs(step-0.16) > 0.06 {
		t.Errorf("a step of %v in the creep %+v", step, d.Creep)
	}
	if d := playRight(t, measuring(metric, 90, stepAt(40, 100, 115), 40)).Last; d.Creep != nil {
		t.Errorf("a lone step lies in the creep %+v", d.Creep)
	}
}

func TestACreepOfJustMinEffectEndsBeforeTheBudget(t *testing.T) {
	for seed := range uint64(6) {
		w := creeping(seeded(seed), 0.1, 0.44)
		w.Settings.MaxRuns = 200
		if o := simulate.Play(w); o.Last.Why == bisect.BudgetSpent {
			t.Errorf("seed %d, after %d runs: %s", seed, len(o.Runs), o.Last.Reason)
		}
	}
}

func TestACreepWellUnderMinEffectIsClearedWithItsBound(t *testing.T) {
	w := creeping(seeded(1), 0.03, 0.6)
	w.Settings.MaxRuns = 150
	if d := simulate.Play(w).Last; d.State != bisect.NoRegression || d.RuledOut < 0.4 || d.RuledOut > 0.6 {
		t.Errorf("a rise of 43%% gave: %s", d.Reason)
	}
}
