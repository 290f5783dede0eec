package regression

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// onSharedMachines adds eight metrics with 2% noise of their own, and 8% that is the night's machine.
// From night 60 on, the first is multiplied by one factor and the others by another.
func (w *world) onSharedMachines(first, others float64) {
	machines := make([]float64, 100)
	for night := range machines {
		machines[night] = math.Exp(0.08 * w.r.NormFloat64())
	}
	for _, factor := range append([]float64{first}, slices.Repeat([]float64{others}, 7)...) {
		w.add(1, Metric, func(r *rand.Rand, position int, _ bool) float64 {
			value := machines[position/perNight] * math.Exp(0.02*r.NormFloat64())
			if position >= 60*perNight {
				value *= factor
			}
			return value
		})
	}
	w.settings.Recheck, w.settings.Bisect = false, false
	w.history(60)
}

func TestSharedNoiseIsCancelled(t *testing.T) {
	for name, c := range map[string]struct {
		first, others float64
		nights        int
		// moved is how many series the one open regression holds, at least.
		moved int
		share float64
	}{
		"one slows":                 {1.15, 1, 3, 1, 0.6},
		"one slows, and stays open": {1.15, 1, 10, 1, 0.9},
		"all slow":                  {1.3, 1.3, 12, 6, 0.9},
		"the others improve":        {1, 0.85, 10, 0, 0.9},
		"none moves":                {1, 1, 10, 0, 0.9},
	} {
		t.Run(name, func(t *testing.T) {
			mostly(t, c.share, func(w *world) bool {
				w.onSharedMachines(c.first, c.others)
				w.nights(60, 59+c.nights)
				open := slices.Concat(w.with(Suspect), w.with(Confirmed))
				if c.moved == 0 {
					return w.raised == 0 && len(w.regressions) <= 1
				}
				return len(open) == 1 && len(open[0].Shifts) >= c.moved && open[0].span().holds(60*perNight)
			})
		})
	}
}

func TestTheClosestPeersAreNotOutvoted(t *testing.T) {
	mostly(t, 1, func(w *world) bool {
		// All eight share the machine's noise, and the first two as much again.
		machines, pairs := make([]float64, 60), make([]float64, 60)
		for night := range machines {
			machines[night], pairs[night] = 0.06*w.r.NormFloat64(), 0.06*w.r.NormFloat64()
		}
		for metric := range 8 {
			w.add(1, Metric, func(r *rand.Rand, position int, _ bool) float64 {
				night := position / perNight
				value := math.Exp(machines[night] + 0.01*r.NormFloat64())
				if metric < 2 {
					value *= math.Exp(pairs[night])
				}
				return value
			})
		}
		w.history(60)
		own := analyzeAll(w.series)[0].own
		return own != nil && own.noise < 0.03
	})
}

func TestASuspectsRangeHoldsItsStep(t *testing.T) {
	mostly(t, 1, func(w *world) bool {
		// The step's first night happens to be quick, and lies just under half way.
		w.add(1, Metric, func(r *rand.Rand, position int, _ bool) float64 {
			switch night := position / perNight; {
			case night == 60:
				return 1.045
			case night > 60:
				return 1.1
			}
			return 1 + 0.03*float64(position/perNight%3-1) + 0.001*r.NormFloat64()
		})
		w.settings.Recheck, w.settings.Bisect = false, false
		w.history(60)
		w.nights(60, 63)
		return len(w.regressions) == 1 && w.regressions[0].span().holds(60*perNight)
	})
}

func TestANewFlakeIsRaisedAmongOldOnes(t *testing.T) {
	for _, recheck := range []bool{false, true} {
		mostly(t, 1, func(w *world) bool {
			order := w.r.Perm(32)
			w.add(1, Test, func(r *rand.Rand, position int, inCI bool) float64 {
				night := position / perNight
				if night >= 28 && (inCI && order[night-28] < 12 || !inCI && r.IntN(32) < 12) {
					return 1
				}
				return 0
			})
			w.add(8, Test, failing(0.2, 0, 0.2))
			w.add(300, Test, failing(0, 0, 0))
			w.settings.Recheck, w.settings.Bisect = recheck, false
			w.history(28)
			w.slowness = 0
			w.nights(28, 59)
			return slices.ContainsFunc(w.with(Confirmed), func(r Regression) bool { return r.Shifts[0].Series == 1 && r.span().holds(28*perNight) })
		})
	}
}
