package bisect_test

import (
	"strings"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/simulate"
)

// halfway has commit 40 exactly between the levels of 39 and 41, and runs that show it.
func halfway(buildCost float64, doubledAt int) simulate.World {
	level := func(at int) float64 { return stepAt(doubledAt, 1, 2)(at) * (100 + 2*float64(max(0, min(2, at-39)))) }
	w := measuring(bisect.Settings{Kind: bisect.Metric, MinEffect: 0.03, BuildCost: buildCost}, 100, level)
	for n := range 600 {
		w.Evidence.Runs = append(w.Evidence.Runs, w.Run([]int{40, 39, 40, 41, n / 6, 79 + n/6%2}[n%6], n))
	}
	return w
}

func TestACommitHalfwayBetweenGoodAndBadDoesNotEatTheBudget(t *testing.T) {
	w := halfway(1, 101)
	o := simulate.Play(w)
	if d := o.Last; d.State != bisect.Inconclusive || d.Range != (bisect.Span{First: 40, Last: 41}) || len(o.Runs) > 800 {
		t.Fatalf("%s in %v after %d runs: %s", d.State, d.Range, len(o.Runs), d.Reason)
	}
	w.Settings.Slots = 2
	if d := bisect.Decide(w.Settings, bisect.Evidence{Last: 100, Runs: o.Runs, InFlight: []int{40}}); d.State != bisect.Running || len(d.Next) > 0 {
		t.Errorf("with a run in flight: %s, next %v", d.State, d.Next)
	}
}

func TestAChangeThatCannotBePlacedDoesNotHideOneThatCan(t *testing.T) {
	d := simulate.Play(halfway(0, 80)).Last
	if d.State != bisect.Found || len(d.Culprits) != 1 || d.Culprits[0].Last != 80 || !strings.Contains(d.Reason, "further change") {
		t.Errorf("%s, %+v: %s", d.State, d.Culprits, d.Reason)
	}
}

func TestAnEndThatOnlyLuckMaySetApartDoesNotEatTheBudget(t *testing.T) {
	const last = 100
	for _, c := range []struct {
		end, suspect int
		offset       float64
	}{{0, 1, -1.8}, {last, last, 2.1}} {
		luck, rng := make([]float64, last+1), seeded(3)
		for at := range luck {
			luck[at] = 0.65 * rng.NormFloat64()
		}
		luck[c.end] = c.offset
		w := measuring(bisect.Settings{Kind: bisect.Metric, MinEffect: 0.02}, last, func(at int) float64 { return 100 + luck[at] })
		for n := range 2 * last {
			w.Evidence.Runs = append(w.Evidence.Runs, w.Run([]int{c.end, n / 2}[n%2], n))
		}
		o := simulate.Play(w)
		if d := o.Last; d.Why != bisect.Unplaceable || d.Range != (bisect.Span{First: c.suspect, Last: c.suspect}) || len(o.Runs) > 500 {
			t.Errorf("end %d: %s in %v after %d runs: %s", c.end, d.State, d.Range, len(o.Runs), d.Reason)
		}
	}
}
