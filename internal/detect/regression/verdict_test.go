package regression

import (
	"math/rand/v2"
	"slices"
	"testing"

	"bisectd/internal/job"
)

// holdsOnly says that one regression is confirmed, and holds just these series.
func (w *world) holdsOnly(series ...int64) bool {
	confirmed := w.with(Confirmed)
	return len(confirmed) == 1 && slices.EqualFunc(confirmed[0].Shifts, series, func(s Shift, id int64) bool { return s.Series == id })
}

func TestASpikeDoesNotRefuteTheStepBesideIt(t *testing.T) {
	for name, c := range map[string]struct {
		kind  Kind
		spike law
	}{
		"a little larger": {Metric, inCIOnly(310, 310, 1.4, noisy(nil))},
		"far larger":      {Metric, inCIOnly(310, 310, 9, noisy(nil))},
		"a failure": {Test, func(_ *rand.Rand, position int, inCI bool) float64 {
			return map[bool]float64{true: 1}[inCI && position == 310]
		}},
	} {
		t.Run(name, func(t *testing.T) {
			mostly(t, 0.9, func(w *world) bool {
				w.add(1, c.kind, c.spike)
				w.add(1, Metric, noisy(map[int]float64{304: 1.25}))
				w.culprits, w.slowness = []int{304}, 0
				w.history(31)
				w.nights(31, 31)
				return w.foundOnce() && w.holdsOnly(2)
			})
		})
	}
}

func TestASpikeLeavesWithoutABisection(t *testing.T) {
	mostly(t, 0.9, func(w *world) bool {
		w.add(1, Metric, inCIOnly(310, 310, 1.4, noisy(nil)))
		w.add(1, Metric, noisy(map[int]float64{304: 1.25}))
		w.settings.Bisect, w.slowness = false, 0
		w.history(31)
		w.nights(31, 31)
		return w.holdsOnly(2)
	})
}

func TestManyMetricsAreConfirmedOnTheirFirstNight(t *testing.T) {
	mostly(t, 0.9, func(w *world) bool {
		w.add(60, Metric, inCIOnly(310, 310, 1.3, noisy(nil)))
		w.add(1, Metric, noisy(map[int]float64{304: 1.3}))
		w.culprits, w.slowness = []int{304}, 0
		w.history(31)
		w.nights(31, 31)
		return w.foundOnce() && w.holdsOnly(61)
	})
}

func TestStepsThatShowLaterHaveTheirCulpritAlready(t *testing.T) {
	mostly(t, 0.9, func(w *world) bool {
		w.add(1, Metric, noisy(map[int]float64{304: 1.3}))
		w.add(8, Metric, noisy(map[int]float64{307: 1.08}))
		w.culprits = []int{304, 307}
		w.history(31)
		w.nights(31, 45)
		r := w.regressions[0]
		bisection, _ := r.last(Bisection)
		return w.raised == 1 && len(r.Shifts) > 6 && !slices.ContainsFunc(r.Shifts, func(s Shift) bool { return bisection.on(s) != Worse })
	})
}

func TestASeriesThatWasNotJudgedGetsItsOwnBisection(t *testing.T) {
	for _, late := range []bool{false, true} {
		mostly(t, 0.9, func(w *world) bool {
			w.add(1, Test, failing(0, 304, 1))
			w.add(1, Metric, noisy(map[int]float64{307: map[bool]float64{false: 1.3, true: 1.1}[late]}))
			w.culprits = []int{304, 307}
			w.history(31)
			w.nights(31, 50)
			return w.foundOnce() && len(w.regressions[0].Shifts) == 1
		})
	}
}

func TestBystanders(t *testing.T) {
	w := newWorld(t, 0)
	exact := func(step float64) law {
		return func(_ *rand.Rand, position int, _ bool) float64 { return 1000 + step*float64(min(position/304, 1)) }
	}
	w.add(1, Metric, noisy(map[int]float64{304: 1.3}))
	w.add(1, Metric, noisy(map[int]float64{304: 1.05}))
	w.add(1, Metric, exact(0))
	w.add(1, Metric, exact(1))
	w.add(1, Metric, noisy(map[int]float64{304: 0.7}))
	w.add(1, Metric, func(_ *rand.Rand, position int, _ bool) float64 { return 10 + 3*float64(position/perNight%3) })
	w.add(1, Test, failing(0, 304, 1))
	w.history(32)
	known := []Regression{{ID: 1, Status: Confirmed, Good: Commit{"300", 300}, Bad: Commit{"310", 310}, Shifts: []Shift{{Series: 1}}}}
	for minEffect, want := range map[float64][]int64{0: {2, 6}, 0.04: {2}} {
		if got := Bystanders(job.Effect{Size: minEffect}, w.series, known, 1); !slices.Equal(got, want) {
			t.Errorf("with a min_effect of %v: got %v, want %v", minEffect, got, want)
		}
	}
}
