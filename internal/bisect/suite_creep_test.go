package bisect_test

import (
	"math"
	"slices"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/simulate"
	"bisectd/internal/measure"
)

// creepingIn makes the logarithm of one metric worse by a total, evenly along the line.
func creepingIn(w simulate.World, metric int, total float64) simulate.World {
	m := w.Evidence.Metrics[metric]
	if m.Worse == measure.Lower {
		total = -total
	}
	return w.Then(func(r *bisect.Run, _ int) {
		r.Values[m.Name] *= math.Exp(total * float64(r.At) / float64(w.Evidence.Last))
	})
}

// surveyed has had a run at every third commit already, which makes a search short.
func surveyed(w simulate.World) simulate.World {
	for n := range w.Evidence.Last / 3 {
		w.Evidence.Runs = append(w.Evidence.Runs, w.Run(n*8%(w.Evidence.Last/3)*3, n))
	}
	return w
}

func logSize(size float64) float64 { return math.Abs(math.Log1p(size)) }

func unplacedNames(d bisect.Decision) (names []string) {
	for _, m := range d.Unplaced {
		names = append(names, m.Name)
	}
	return names
}

func TestAMetricThatOnlyCreepsIsToldOfAndNotPutUnderACulprit(t *testing.T) {
	for name, c := range map[string]struct {
		minEffect float64
		budget    int
	}{"to the end": {0.06, 0}, "until the budget is spent": {0.02, 50}} {
		w := surveyed(creepingIn(suiteOf(2, 8, simulate.AnyMetric, simulate.Moves{1: 0.15}), 2, 0.3).Caring(c.minEffect))
		w.Settings.MaxRuns = c.budget
		d := simulate.Play(w).Last
		if moved := movedAt(d); len(moved) != 1 || !slices.Equal(moved[w.Culprits[0]], []string{"m1"}) {
			t.Errorf("%s: %v moved, want m1 at %d", name, moved, w.Culprits[0])
		}
		if !slices.Equal(unplacedNames(d), []string{"m2"}) || math.Abs(logSize(*d.Unplaced[0].Effect.Size)-0.3) > 0.1 {
			t.Fatalf("%s: of a creep of 0.3 in m2 it says %+v", name, d.Unplaced)
		}
		levels := d.Unplaced[0].Levels
		if len(levels) < 10 || slices.ContainsFunc(levels, func(l bisect.Point) bool {
			return math.Abs(logSize(l.Level/levels[0].Level-1)-0.3*float64(l.At)/64) > 0.08
		}) {
			t.Errorf("%s: its levels are %v", name, levels)
		}
	}
}

func TestEveryMetricThatCreepsIsToldOf(t *testing.T) {
	d := simulate.Play(creepingIn(creepingIn(suiteOf(1, 8, simulate.AnyMetric), 2, 0.3), 5, 0.2)).Last
	told := slices.Sorted(slices.Values(append(unplacedNames(d), d.Metric)))
	if !d.Gradual || !slices.Equal(told, []string{"m2", "m5"}) {
		t.Errorf("%s, telling of %v", d.Reason, told)
	}
}

func TestAMetricsOwnWarmUpIsNotPartOfItsStep(t *testing.T) {
	for seed := range uint64(4) {
		w, warm := suiteOf(seed, 8, 0, simulate.Moves{0: 0.1}), map[int]bool{}
		cold := map[measure.Direction]float64{measure.Higher: 1.5, measure.Lower: 1 / 1.5}[w.Evidence.Metrics[0].Worse]
		d := playRight(t, w.Then(func(r *bisect.Run, _ int) {
			if !warm[r.At] {
				r.Values["m0"], warm[r.At] = r.Values["m0"]*cold, true
			}
		})).Last
		if size := logSize(*d.Culprits[0].Effect.Size); math.Abs(size-0.1) > 0.06 {
			t.Errorf("seed %d: a step of 0.1 is given as %.3f", seed, size)
		}
	}
}

func TestAStepInACreepIsMeasuredWithoutTheCreep(t *testing.T) {
	const seeds = 4
	bias := 0.0
	for seed := range uint64(seeds) {
		d := playRight(t, surveyed(creepingIn(suiteOf(seed, 8, 0, simulate.Moves{0: 0.1}), 0, 0.3))).Last
		bias += (logSize(*d.Culprits[0].Effect.Size) - 0.1) / seeds
	}
	if math.Abs(bias) > 0.012 {
		t.Errorf("a step of 0.1 is off by %.3f on average", bias)
	}
}
