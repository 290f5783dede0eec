package regression

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/measure"
)

// mostly fails unless a claim holds in this share of the worlds.
func mostly(t *testing.T, share float64, holds func(w *world) bool) {
	t.Helper()
	var short []*world
	runs := 0
	for seed := range *seeds {
		w := newWorld(t, seed)
		if !holds(w) {
			short = append(short, w)
		}
		runs += w.runs
	}
	t.Logf("holds in %d of %d worlds, with %.1f runs of rechecks in each", *seeds-len(short), *seeds, float64(runs)/float64(*seeds))
	if float64(*seeds-len(short)) < share*float64(*seeds) {
		t.Errorf("falls short in %d of %d worlds, such as: %v", len(short), *seeds, short[:min(len(short), 3)])
	}
}

func TestAStepIsRaisedAndBisectedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		kind  Kind
		law   law
		share float64
	}{
		"large":           {Metric, noisy(map[int]float64{304: 1.25}), 0.9},
		"small":           {Metric, noisy(map[int]float64{304: 1.08}), 0.8},
		"among spikes":    {Metric, spiky(0.05, noisy(map[int]float64{304: 1.25})), 0.8},
		"a broken test":   {Test, failing(0, 304, 1), 1},
		"a new flake":     {Test, failing(0, 304, 0.6), 0.75},
		"a flake, broken": {Test, failing(0.1, 304, 1), 0.8},
	} {
		t.Run(name, func(t *testing.T) {
			mostly(t, c.share, func(w *world) bool {
				w.add(1, c.kind, c.law)
				w.culprits = []int{304}
				w.nights(0, 90)
				return w.foundOnce() && len(w.with(Confirmed)) == 1
			})
		})
	}
}

func TestALargeStepIsConfirmedOnItsFirstNight(t *testing.T) {
	mostly(t, 0.9, func(w *world) bool {
		w.add(1, Metric, noisy(map[int]float64{304: 1.25}))
		w.culprits, w.slowness = []int{304}, 0
		w.nights(0, 31)
		return slices.Equal(w.bisected, []span{{Commit{"300", 300}, Commit{"310", 310}}})
	})
}

func TestResultsInAnyOrderMakeOneRegression(t *testing.T) {
	mostly(t, 0.9, func(w *world) bool {
		w.add(1, Metric, noisy(map[int]float64{304: 1.25}))
		w.culprits = []int{304}
		for _, night := range w.r.Perm(50) {
			w.nights(night, night)
		}
		w.nights(50, 60)
		return w.foundOnce()
	})
}

func TestStepsThatFollowCloselyAreTwo(t *testing.T) {
	for _, second := range []int{324, 344, 384} {
		mostly(t, 0.75, func(w *world) bool {
			w.add(1, Metric, noisy(map[int]float64{304: 1.25, second: 1.4}))
			w.culprits = []int{304, second}
			w.nights(0, 60)
			return w.foundOnce()
		})
	}
}

// inCIOnly multiplies what CI reports from first to last.
func inCIOnly(first, last int, factor float64, usual law) law {
	return func(r *rand.Rand, position int, inCI bool) float64 {
		if inCI && first <= position && position <= last {
			return factor * usual(r, position, inCI)
		}
		return usual(r, position, inCI)
	}
}

func TestABadNightIsOneRefutedSuspect(t *testing.T) {
	for _, recheck := range []bool{true, false} {
		mostly(t, 1, func(w *world) bool {
			w.settings.Recheck = recheck
			w.add(20, Metric, inCIOnly(300, 300, 80, noisy(nil)))
			w.history(30)
			w.nights(30, 36)
			return w.raised == 0 && w.regressions[0].Status == Refuted && len(w.regressions[0].Shifts) >= 19
		})
	}
}

func TestASpikeDoesNotHideTheStepAfterIt(t *testing.T) {
	mostly(t, 0.9, func(w *world) bool {
		w.add(1, Metric, inCIOnly(300, 300, 1.25, noisy(map[int]float64{304: 1.25})))
		w.culprits = []int{304}
		w.nights(0, 50)
		return w.foundOnce()
	})
}

func TestASlowerCIMachineBlamesNobody(t *testing.T) {
	mostly(t, 0.9, func(w *world) bool {
		w.add(5, Metric, inCIOnly(304, 1e6, 1.3, noisy(nil)))
		w.history(30)
		w.nights(30, 70)
		return w.raised == 0 && strings.Contains(w.regressions[0].Reason, "outside the repository") && len(w.regressions[0].Tasks) <= 2
	})
}

func TestChangesOfTheMachineHideNoLaterStep(t *testing.T) {
	mostly(t, 0.9, func(w *world) bool {
		w.add(1, Metric, inCIOnly(304, 1e6, 1.3, inCIOnly(374, 1e6, 1.3, noisy(map[int]float64{444: 1.3}))))
		w.culprits = []int{444}
		w.history(30)
		w.nights(30, 60)
		return w.foundOnce()
	})
}

func TestAMachineThatKeepsSlowingTakesFewRechecks(t *testing.T) {
	mostly(t, 0.9, func(w *world) bool {
		w.add(1, Metric, func(r *rand.Rand, position int, inCI bool) float64 {
			return inCIOnly(300, 1e6, 1+float64(position-300)/1000, noisy(nil))(r, position, inCI)
		})
		w.history(30)
		w.nights(30, 70)
		return w.runs < 100
	})
}

func TestSeriesThatMoveTogetherAreOneRegression(t *testing.T) {
	mostly(t, 0.9, func(w *world) bool {
		for i := range 25 {
			w.add(2, Metric, noisy(map[int]float64{304: 1.06 + 0.01*float64(i)}))
		}
		w.add(30, Metric, noisy(nil))
		w.culprits = []int{304}
		w.history(30)
		w.nights(30, 42)
		confirmed := w.with(Confirmed)
		return w.foundOnce() && len(confirmed[0].Shifts) >= 42 && confirmed[0].Shifts[0].Series > 16
	})
}

func TestASeriesThatNoCulpritMovedLeavesTheRegression(t *testing.T) {
	mostly(t, 0.9, func(w *world) bool {
		w.add(1, Metric, noisy(map[int]float64{304: 1.5}))
		w.add(1, Metric, inCIOnly(304, 1e6, 1.25, noisy(nil)))
		w.culprits = []int{304}
		w.history(30)
		w.nights(30, 50)
		confirmed := w.with(Confirmed)
		return len(confirmed) == 1 && len(confirmed[0].Shifts) == 1 && confirmed[0].Shifts[0].Series == 1
	})
}

func TestRevertingOneOfTwoCulpritsRecoversNothing(t *testing.T) {
	mostly(t, 0.9, func(w *world) bool {
		w.add(1, Metric, noisy(map[int]float64{304: 1.5, 384: 1 / 1.5}))
		w.add(1, Metric, noisy(map[int]float64{306: 1.25, 484: 0.8}))
		w.culprits = []int{304, 306}
		w.nights(0, 46)
		stayed := len(w.with(Confirmed)) == 1
		w.nights(47, 58)
		return stayed && len(w.with(Confirmed)) == 0
	})
}

func TestARevertRecoversAndTheNextStepIsNew(t *testing.T) {
	mostly(t, 0.9, func(w *world) bool {
		w.add(1, Metric, noisy(map[int]float64{304: 1.25, 384: 0.8, 504: 1.25}))
		w.culprits = []int{304, 504}
		w.nights(0, 44)
		recovered := len(w.with(Recovered)) == 1 && len(w.with(Confirmed)) == 0
		w.nights(45, 70)
		return recovered && w.foundOnce()
	})
}

func TestWhatPeopleClosedIsNotRaisedAgain(t *testing.T) {
	for _, status := range []Status{Accepted, Dismissed} {
		mostly(t, 0.9, func(w *world) bool {
			w.settings.Recheck = false
			w.add(2, Metric, noisy(map[int]float64{304: 1.3}))
			w.history(31)
			w.nights(31, 31)
			w.regressions[0].Status = status
			w.nights(32, 110)
			return w.raised == 0 && w.regressions[0].Status == status
		})
	}
}

func TestADismissedSpikeHidesNoLaterStep(t *testing.T) {
	for _, c := range []struct{ spike, step float64 }{{1.3, 1.6}, {1.6, 1.6}, {2, 1.3}} {
		for _, culprit := range []int{324, 334, 394, 444} {
			mostly(t, 0.9, func(w *world) bool {
				w.settings.Recheck = false
				w.add(1, Metric, inCIOnly(310, 310, c.spike, noisy(map[int]float64{culprit: c.step})))
				w.culprits = []int{culprit}
				w.history(31)
				w.nights(31, 31)
				w.regressions[0].Status = Dismissed
				w.nights(32, 60)
				return w.foundOnce()
			})
		}
	}
}

func TestADismissedFailureHidesNoLaterBreak(t *testing.T) {
	for _, culprit := range []int{334, 394} {
		w := newWorld(t, 0)
		w.settings.Recheck = false
		w.add(1, Test, failing(0, 310, 1))
		w.culprits = []int{culprit}
		w.history(31)
		w.nights(31, 31)
		w.regressions[0].Status, w.laws[0] = Dismissed, failing(0, culprit, 1)
		if w.nights(32, 60); !w.foundOnce() {
			t.Errorf("%d: %v", culprit, w)
		}
	}
}

func TestAnAcceptedStepThatWasRevertedHidesNoLaterOne(t *testing.T) {
	mostly(t, 0.9, func(w *world) bool {
		w.settings.Recheck = false
		w.add(1, Metric, noisy(map[int]float64{304: 1.25, 334: 0.8, 404: 1.5}))
		w.culprits = []int{404}
		w.history(31)
		w.nights(31, 31)
		w.regressions[0].Status = Accepted
		w.nights(32, 60)
		return w.foundOnce()
	})
}

func TestWithoutRunsTheSeriesConfirms(t *testing.T) {
	mostly(t, 0.9, func(w *world) bool {
		w.settings.Recheck, w.settings.Bisect = false, false
		w.add(1, Metric, noisy(map[int]float64{304: 0.75}))
		w.series[0].Worse = measure.Lower
		w.nights(0, 32)
		suspected := len(w.with(Suspect)) == 1 && w.raised == 0
		w.nights(33, 38)
		confirmed := w.with(Confirmed)
		return suspected && len(confirmed) == 1 && confirmed[0].span().holds(304) && len(confirmed[0].Tasks) == 0 &&
			confirmed[0].Shifts[0].After < confirmed[0].Shifts[0].Before
	})
}

func TestWhatIsNoRegression(t *testing.T) {
	for name, play := range map[string]func(w *world){
		"an improvement": func(w *world) {
			w.add(1, Metric, noisy(map[int]float64{304: 0.7}))
			w.nights(0, 50)
		},
		"less than min_effect": func(w *world) {
			w.settings.MinEffect.Size = 0.3
			w.add(1, Metric, noisy(map[int]float64{304: 1.15}))
			w.nights(0, 50)
		},
		"less than an amount": func(w *world) {
			w.settings.MinEffect.Size, w.settings.MinEffect.Unit = 200, "B"
			w.add(1, Metric, func(_ *rand.Rand, position int, _ bool) float64 { return 100 + float64(min(position/304, 1)*150) })
			w.nights(0, 50)
		},
		"a few more bytes": func(w *world) {
			w.add(1, Metric, func(_ *rand.Rand, position int, _ bool) float64 { return 1e7 + float64(position/100*64) })
			w.nights(0, 50)
		},
		"old steps in an import": func(w *world) {
			w.add(10, Metric, noisy(map[int]float64{104: 1.3, 304: 1.3, 424: 1.3}))
			w.history(50)
			w.nights(50, 55)
		},
		"one commit on both levels": func(w *world) {
			w.add(1, Metric, noisy(nil))
			w.history(30)
			w.nights(30, 30)
			w.laws[0] = noisy(map[int]float64{0: 1.5})
			for range 10 {
				w.nights(30, 30)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			mostly(t, 0.9, func(w *world) bool {
				play(w)
				return w.raised == 0
			})
		})
	}
}

func TestASpentBudgetDefersWork(t *testing.T) {
	w := newWorld(t, 0)
	w.add(1, Metric, noisy(map[int]float64{304: 1.3}))
	w.culprits, w.settings.Budget.Spent = []int{304}, 295
	w.history(31)
	w.nights(31, 38)
	if r := w.regressions[0]; r.Status != Confirmed || len(r.Tasks) > 0 || !strings.Contains(r.Waiting, "auto_runs") {
		t.Fatalf("with the budget spent: %v", w)
	}
	w.settings.Budget.Spent = 260
	w.review()
	if r := w.regressions[0]; !w.foundOnce() || r.Waiting != "" || r.Tasks[0].MaxRuns != 40 {
		t.Fatalf("with 40 runs left: %v", w)
	}
}

func TestFailedWorkIsNotOrderedAgain(t *testing.T) {
	w := newWorld(t, 0)
	w.slowness = 1000
	w.add(1, Metric, noisy(map[int]float64{304: 1.3}))
	w.history(31)
	for night := 31; night < 50; night++ {
		w.nights(night, night)
		tasks := w.regressions[0].Tasks
		tasks[len(tasks)-1].Finding = Void
	}
	if r := w.regressions[0]; r.Status != Confirmed || len(r.Tasks) != 2 {
		t.Fatalf("want one recheck and one bisection: %v", w)
	}
}

func TestARewrittenBranchClosesItsRegressions(t *testing.T) {
	updates := Review(Settings{}, nil, []Regression{{ID: 1, Status: Confirmed, Rewritten: true, Shifts: []Shift{{Series: 1}}}})
	if len(updates) != 1 || updates[0].Status != Dismissed || updates[0].Order != nil {
		t.Fatalf("got %+v", updates)
	}
}

func TestAMetricWithoutNoise(t *testing.T) {
	for _, levels := range [][2]float64{{5, 6}, {0, 1}, {-3, -2}} {
		w := newWorld(t, 1)
		w.add(1, Metric, func(_ *rand.Rand, position int, _ bool) float64 { return levels[min(position/304, 1)] })
		w.culprits = []int{304}
		w.nights(0, 45)
		if !w.foundOnce() {
			t.Errorf("%v: %v", levels, w)
		}
	}
}

// Whatever the series, the reviews settle, no range is empty, and little is run for one regression.
func TestAnySeriesKeepsTheRules(t *testing.T) {
	levels := []float64{0, 1, 2, 3, -4, 1e-300, 1e300}
	for seed := range 4 * *seeds {
		w := newWorld(t, seed)
		for range 4 {
			steps, noise := w.r.Perm(40), float64(w.r.IntN(3))/10
			every := 10 + w.r.IntN(100)
			w.add(1, Metric, func(r *rand.Rand, position int, _ bool) float64 {
				return levels[steps[position/every%len(steps)]%len(levels)] * (1 + noise*r.NormFloat64())
			})
			w.add(1, Test, failing(w.r.Float64()/4, w.r.IntN(400), w.r.Float64()))
		}
		for night := range 50 {
			late := max(0, night-w.r.IntN(3))
			w.nights(late, late)
		}
		for _, r := range w.regressions {
			bisections := slices.DeleteFunc(slices.Clone(r.Tasks), func(t Task) bool { return t.Purpose != Bisection })
			if len(bisections) > 1 || len(r.Tasks) > 3 {
				t.Fatalf("too much work: %v", w)
			}
		}
	}
}

// crowd adds metrics of which 1% of runs are spikes, and tests of which a tenth fail one run in 50.
func (w *world) crowd(metrics, tests int) {
	w.add(metrics, Metric, spiky(0.01, noisy(nil)))
	w.add(tests/10, Test, failing(0.02, 0, 0.02))
	w.add(tests-tests/10, Test, failing(0, 0, 0))
}

func TestManySeriesDoNotCryWolf(t *testing.T) {
	w := newWorld(t, 0)
	w.crowd(300, 300)
	w.history(40)
	w.nights(40, 69)
	if len(w.regressions) > 5 || w.raised > 0 {
		t.Fatalf("in 30 steady nights: %v", w)
	}
}

// BenchmarkCrowd plays 100 steady nights of 1,000 metrics and 1,000 tests, and then a step of 25% in one metric.
func BenchmarkCrowd(b *testing.B) {
	var worlds, suspects, raised, nights, runs float64
	for b.Loop() {
		w := newWorld(b, 4*int(worlds))
		w.crowd(1000, 1000)
		w.add(1, Metric, noisy(map[int]float64{1994: 1.25}))
		w.culprits = []int{1994}
		w.history(100)
		w.nights(100, 199)
		worlds, suspects, raised, runs = worlds+1, suspects+float64(len(w.regressions)), raised+float64(w.raised), runs+float64(w.runs)
		for night := 200; night < 220 && !slices.ContainsFunc(w.bisected, func(s span) bool { return s.holds(1994) }); night++ {
			w.nights(night, night)
			nights++
		}
	}
	b.ReportMetric(suspects/worlds, "false-suspects")
	b.ReportMetric(raised/worlds, "false-alarms")
	b.ReportMetric(runs/worlds, "recheck-runs")
	b.ReportMetric(nights/worlds, "nights-to-bisect")
}

// BenchmarkReview reviews 5,000 metrics of 100 points.
func BenchmarkReview(b *testing.B) {
	w := newWorld(b, 0)
	w.crowd(5000, 0)
	w.history(99)
	w.measure(99, false)
	for b.Loop() {
		Review(w.settings, w.series, nil)
	}
}
