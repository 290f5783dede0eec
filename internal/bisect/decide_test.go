package bisect_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/simulate"
	"bisectd/internal/measure"
)

var (
	passFail = bisect.Settings{Kind: bisect.PassFail}
	metric   = bisect.Settings{Kind: bisect.Metric}
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// breaking is a test that always fails from the culprit on.
func breaking(s bisect.Settings, last, culprit int) simulate.World {
	return simulate.World{
		Settings: s, Evidence: bisect.Evidence{Last: last}, Culprits: []int{culprit},
		Run: func(at, _ int) bisect.Run { return bisect.Run{At: at, Sample: bisect.Sample{Failed: at >= culprit}} },
	}
}

// measuring is a metric with a level for each commit, and 1% of noise.
func measuring(s bisect.Settings, last int, level func(at int) float64, culprits ...int) simulate.World {
	rng := seeded(1)
	return simulate.World{
		Settings: s, Evidence: bisect.Evidence{Last: last}, Culprits: culprits,
		Run: func(at, _ int) bisect.Run {
			return bisect.Run{At: at, Sample: bisect.Sample{Value: level(at) * (1 + rng.NormFloat64()/100)}}
		},
	}
}

func stepAt(culprit int, before, after float64) func(int) float64 {
	return func(at int) float64 {
		if at >= culprit {
			return after
		}
		return before
	}
}

func skipping(w simulate.World, broken ...bisect.Span) simulate.World {
	return w.Then(func(r *bisect.Run, _ int) {
		if slices.ContainsFunc(broken, func(s bisect.Span) bool { return s.First <= r.At && r.At <= s.Last }) {
			*r = bisect.Run{At: r.At, Skip: true}
		}
	})
}

func playRight(t *testing.T, w simulate.World) simulate.Outcome {
	t.Helper()
	o := simulate.Play(w)
	if o.Grade != simulate.Right {
		t.Fatalf("want culprits %v, got %s %+v after runs %v", w.Culprits, o.Last.State, o.Last.Culprits, o.Runs)
	}
	return o
}

func commitAt(t *testing.T, d bisect.Decision, at int) bisect.Tested {
	t.Helper()
	i := slices.IndexFunc(d.Commits, func(c bisect.Tested) bool { return c.At == at })
	if i < 0 {
		t.Fatalf("commit %d was not tested", at)
	}
	return d.Commits[i]
}

func runsAt(o simulate.Outcome, at int) int {
	return len(slices.DeleteFunc(slices.Clone(o.Runs), func(r bisect.Run) bool { return r.At != at }))
}

func eachMode(t *testing.T, test func(t *testing.T, deterministic bool)) {
	t.Helper()
	t.Run("statistical", func(t *testing.T) { test(t, false) })
	t.Run("deterministic", func(t *testing.T) { test(t, true) })
}

func TestFindsTheCulpritAnywhereInAnyRange(t *testing.T) {
	eachMode(t, func(t *testing.T, deterministic bool) {
		for _, last := range []int{1, 2, 30, 10_000_000} {
			for _, culprit := range []int{1, last/3 + 1, last} {
				d := playRight(t, breaking(bisect.Settings{Deterministic: deterministic}, last, culprit)).Last
				parent, own := commitAt(t, d, culprit-1), commitAt(t, d, culprit)
				if parent.Verdict != bisect.Good || own.Verdict != bisect.Bad || parent.PBad > 0.1 || own.PBad < 0.9 {
					t.Errorf("%d of %d: the culprit is %+v and its parent %+v", culprit, last, own, parent)
				}
				if e := d.Culprits[0].Effect; e.Before != 0 || e.After != 1 {
					t.Errorf("%d of %d: the rates are %v and %v", culprit, last, e.Before, e.After)
				}
			}
		}
	})
}

func TestDeterministicTakesTheRunsOfGitBisectAndTheEnds(t *testing.T) {
	for culprit := 1; culprit <= 100; culprit++ {
		for _, w := range []simulate.World{
			breaking(passFail, 100, culprit),
			measuring(metric, 100, stepAt(culprit, 2, 3), culprit),
			measuring(bisect.Settings{Kind: bisect.Metric, Worse: measure.Lower}, 100, stepAt(culprit, 3, 2), culprit),
		} {
			w.Settings.Deterministic = true
			if runs := len(playRight(t, w).Runs); runs > 7+2 {
				t.Errorf("%+v: %d runs for culprit %d", w.Settings, runs, culprit)
			}
		}
	}
}

func TestEndsThatDoNotWorsenAreNoRegression(t *testing.T) {
	careful := bisect.Settings{Kind: bisect.Metric, MinEffect: 0.1}
	eachMode(t, func(t *testing.T, deterministic bool) {
		for name, w := range map[string]simulate.World{
			"all pass":     breaking(passFail, 50, 51),
			"all fail":     breaking(passFail, 50, 0),
			"a fix":        breaking(passFail, 50, 20).Then(func(r *bisect.Run, _ int) { r.Failed = !r.Failed }),
			"steady":       measuring(careful, 50, stepAt(20, 2, 2)),
			"all zero":     measuring(metric, 50, stepAt(20, 0, 0)),
			"faster":       measuring(metric, 50, stepAt(20, 3, 2)),
			"a small rise": measuring(careful, 50, stepAt(20, 2, 2.06)),
		} {
			w.Settings.Deterministic = deterministic
			o := simulate.Play(w)
			if o.Last.State != bisect.NoRegression || len(o.Last.Culprits) > 0 || deterministic && len(o.Runs) != 2 {
				t.Errorf("%s: %s after %d runs", name, o.Last.State, len(o.Runs))
			}
		}
	})
}

func TestNoRegressionSaysWhatItRulesOut(t *testing.T) {
	if d := simulate.Play(measuring(metric, 50, stepAt(1, 2, 2))).Last; d.RuledOut <= 0 || d.RuledOut > 0.03 {
		t.Errorf("with 1%% of noise it rules out %v: %s", d.RuledOut, d.Reason)
	}
	if d := simulate.Play(breaking(passFail, 50, 51)).Last; d.RuledOut < 0.03 || d.RuledOut > 0.3 {
		t.Errorf("with no failure it rules out %v: %s", d.RuledOut, d.Reason)
	}
}

func TestSeveralCulpritsComeLargestFirstAndAnImprovementApart(t *testing.T) {
	level := func(at int) float64 { return stepAt(15, 1, 2)(at) * stepAt(40, 1, 0.7)(at) * stepAt(62, 1, 1000)(at) }
	d := playRight(t, measuring(bisect.Settings{Kind: bisect.Metric, Confidence: 0.995}, 80, level, 15, 62)).Last
	if first := d.Culprits[0]; first.First != 62 || math.Abs(*first.Effect.Size-999) > 50 {
		t.Errorf("the first culprit is %+v", first)
	}
	if len(d.Improvements) != 1 || d.Improvements[0].First > 40 || d.Improvements[0].Last < 40 {
		t.Errorf("the improvements are %+v", d.Improvements)
	}
}

func TestExactValuesAreReportedExactly(t *testing.T) {
	for _, levels := range [][2]float64{{1000000, 1000001}, {0, 3}, {-5, -4}, {-1, 1}} {
		w := breaking(metric, 64, 23).Then(func(r *bisect.Run, _ int) { r.Value = stepAt(23, levels[0], levels[1])(r.At) })
		e := playRight(t, w).Last.Culprits[0].Effect
		if e.Before != levels[0] || e.After != levels[1] || (e.Size == nil) != (levels[0] == 0) {
			t.Errorf("%v: the effect is %+v", levels, e)
		}
	}
}

func TestOneSideMayBeExactAndTheOtherNoisy(t *testing.T) {
	for _, levels := range [][2]float64{{0, 3}, {-3, 0}} {
		if runs := len(playRight(t, measuring(metric, 64, stepAt(23, levels[0], levels[1]), 23)).Runs); runs > 30 {
			t.Errorf("%v: %d runs", levels, runs)
		}
	}
}

func TestAPlainStepIsReportedAmongItsValues(t *testing.T) {
	e := playRight(t, measuring(metric, 20, stepAt(9, 100, 200), 9)).Last.Culprits[0].Effect
	if math.Abs(e.Before-100) > 2 || math.Abs(e.After-200) > 4 {
		t.Errorf("the effect is %+v", e)
	}
}

func TestAPlainStepHasANarrowInterval(t *testing.T) {
	effect := playRight(t, measuring(metric, 8, stepAt(5, 100, 285), 5)).Last.Culprits[0].Effect
	if size := effect.SizeInterval; size.Low < 1.6 || size.Low > 1.85 || size.High < 1.85 || size.High > 2.1 {
		t.Errorf("+185%% at 1%% of noise is given as %+v", *size)
	}
}

func TestANomineeWithAPlainStepTakesFewRuns(t *testing.T) {
	const searches = 40
	few := 0
	for seed := range uint64(searches) {
		rng := seeded(seed)
		w := simulate.Steps(rng, 400, simulate.Normal(rng, 0.03), 0.22).Caring(0)
		if w.Evidence.Nominees = w.Culprits; len(playRight(t, w).Runs) <= 7 {
			few++
		}
	}
	if few < searches*9/10 {
		t.Errorf("%d of %d searches took at most 7 runs", few, searches)
	}
}

func TestTimeoutsAreWorseThanAnyValue(t *testing.T) {
	eachMode(t, func(t *testing.T, deterministic bool) {
		for _, worse := range []measure.Direction{measure.Higher, measure.Lower} {
			w := measuring(bisect.Settings{Kind: bisect.Metric, Worse: worse, Deterministic: deterministic}, 64, stepAt(23, 2, 0), 23)
			w = w.Then(func(r *bisect.Run, _ int) { r.TimedOut = r.At >= 23 })
			if e := playRight(t, w).Last.Culprits[0].Effect; !e.AtLeast || math.Abs(e.After-2) > 0.1 {
				t.Errorf("worse %s: the effect is %+v", worse, e)
			}
		}
	})
}

func TestACommitWhoseRunsDisagreeIsFlaky(t *testing.T) {
	o := playRight(t, simulate.Rates(seeded(3), 40, 0, 0.4).With(func(s *bisect.Settings) { s.Confidence = 0.995 }))
	for _, c := range o.Last.Commits {
		has := func(failed bool) bool {
			return slices.ContainsFunc(o.Runs, func(r bisect.Run) bool { return r.At == c.At && r.Failed == failed })
		}
		if (has(true) && has(false)) != (c.Verdict == bisect.Flaky) {
			t.Errorf("commit %d is %s", c.At, c.Verdict)
		}
	}

	w := measuring(bisect.Settings{Kind: bisect.Metric, MinRuns: 4}, 40, stepAt(0, 2, 2), 17).Then(func(r *bisect.Run, n int) {
		if r.At >= 17 && n%3 > 0 {
			r.Value *= 2
		}
	})
	d := playRight(t, w).Last
	if own, parent := commitAt(t, d, 17), commitAt(t, d, 16); own.Verdict != bisect.Flaky || parent.Verdict != bisect.Good {
		t.Errorf("a culprit that is slow in two runs of three is %s, and its parent %s", own.Verdict, parent.Verdict)
	}
}

func TestSkippedCommitsStaySuspects(t *testing.T) {
	eachMode(t, func(t *testing.T, deterministic bool) {
		w, broken := breaking(bisect.Settings{Deterministic: deterministic}, 40, 16), bisect.Span{First: 14, Last: 18}
		d := playRight(t, skipping(w, broken)).Last
		if got := d.Culprits[0].Span; got != (bisect.Span{First: 14, Last: 19}) || commitAt(t, d, 16).Verdict != bisect.Skipped {
			t.Errorf("the suspects are %v", got)
		}
		w.Evidence.Untestable = []bisect.Span{broken}
		o := playRight(t, skipping(w, broken))
		if slices.ContainsFunc(o.Runs, func(r bisect.Run) bool { return r.Skip }) {
			t.Errorf("an untestable commit was run: %v", o.Runs)
		}
	})
}

func TestALongBrokenStretchIsSteppedAround(t *testing.T) {
	eachMode(t, func(t *testing.T, deterministic bool) {
		w := breaking(bisect.Settings{Deterministic: deterministic}, 1000, 850)
		if runs := len(playRight(t, skipping(w, bisect.Span{First: 200, Last: 800})).Runs); runs > 25 {
			t.Errorf("%d runs", runs)
		}
	})
}

func TestALongBrokenEndIsOnlySampled(t *testing.T) {
	eachMode(t, func(t *testing.T, deterministic bool) {
		s, broken := bisect.Settings{Deterministic: deterministic, MinEffect: 0.5}, bisect.Span{First: 300, Last: 1000}
		if o := simulate.Play(skipping(breaking(s, 1000, 600), broken)); o.Last.State != bisect.Inconclusive || o.Last.Range != broken || len(o.Runs) > 100 {
			t.Errorf("%s in %v after %d runs", o.Last.State, o.Last.Range, len(o.Runs))
		}
		if runs := len(playRight(t, skipping(breaking(s, 1000, 299), broken)).Runs); runs > 100 {
			t.Errorf("a culprit just before it took %d runs", runs)
		}
	})
}

func TestSkippedEnds(t *testing.T) {
	ends := []bisect.Span{{First: 0, Last: 9}, {First: 95, Last: 100}}
	eachMode(t, func(t *testing.T, deterministic bool) {
		s := bisect.Settings{Deterministic: deterministic, MinEffect: 0.5}
		for _, culprit := range []int{11, 50, 94} {
			playRight(t, skipping(breaking(s, 100, culprit), ends...))
		}
		d := simulate.Play(skipping(breaking(s, 100, 97), ends[1])).Last
		if d.State != bisect.Inconclusive || d.Range != ends[1] {
			t.Errorf("a culprit in a broken end gives %s in %v", d.State, d.Range)
		}
		if d := simulate.Play(skipping(breaking(s, 9, 5), ends[0])).Last; d.State != bisect.Inconclusive {
			t.Errorf("a range that is all broken gives %s", d.State)
		}
	})
}

func TestASpentBudgetNamesARangeAndNobody(t *testing.T) {
	eachMode(t, func(t *testing.T, deterministic bool) {
		o := simulate.Play(breaking(bisect.Settings{MaxRuns: 7, Slots: 3, Deterministic: deterministic}, 1000, 400))
		d := o.Last
		if d.State != bisect.Inconclusive || len(d.Culprits) > 0 || len(o.Runs) != 7 || d.Range.First > 400 || d.Range.Last < 400 {
			t.Errorf("%s in %v after %d runs", d.State, d.Range, len(o.Runs))
		}
		e := bisect.Evidence{Last: 1000, Runs: o.Runs, Spent: true, InFlight: []int{300}}
		if d := bisect.Decide(bisect.Settings{Deterministic: deterministic}, e); d.State != bisect.Running || len(d.Next) > 0 {
			t.Errorf("with a last run in flight: %s, next %v", d.State, d.Next)
		}
	})
}

func TestABrokenStretchOverMostOfTheRangeIsNotWalkedThrough(t *testing.T) {
	if o := playRight(t, skipping(breaking(passFail, 100, 90), bisect.Span{First: 0, Last: 70})); len(o.Runs) > 25 {
		t.Errorf("it took %d runs", len(o.Runs))
	}
}

func TestOwedRunsShareARound(t *testing.T) {
	runs := []bisect.Run{{At: 0, Sample: bisect.Sample{Value: 100}}, {At: 1, Sample: bisect.Sample{Value: 1000}}}
	d := bisect.Decide(bisect.Settings{Kind: bisect.Metric, Slots: 8}, bisect.Evidence{Last: 1, Runs: runs})
	if len(d.Next) < 2 || !slices.Contains(d.Next, 0) || !slices.Contains(d.Next, 1) {
		t.Errorf("next %v: %s", d.Next, d.Reason)
	}
}

func TestTheConfidenceSetsHowSureAnAnswerIs(t *testing.T) {
	for _, confidence := range []float64{0.8, 0.95, 0.999} {
		o := playRight(t, measuring(bisect.Settings{Kind: bisect.Metric, Confidence: confidence}, 100, stepAt(40, 100, 200), 40))
		if risk := 1 - o.Last.Culprits[0].Probability; risk > 0.4*(1-confidence) || min(runsAt(o, 39), runsAt(o, 40)) < 2 {
			t.Errorf("at %v the risk is %v, after %d and %d runs of the pair", confidence, risk, runsAt(o, 39), runsAt(o, 40))
		}
	}
}

func TestAnAnswerSaysWhatItCouldHaveMissed(t *testing.T) {
	w := measuring(bisect.Settings{Kind: bisect.Metric, MinEffect: 0.1}, 100, stepAt(40, 100, 130), 40)
	if d := playRight(t, w).Last; d.CouldMiss < 0.005 || d.CouldMiss > 0.06 {
		t.Errorf("in 1%% of noise it could have missed %v", d.CouldMiss)
	}
	if d := playRight(t, breaking(passFail, 100, 1)).Last; d.CouldMiss != 0 {
		t.Errorf("among commits that always fail it could have missed %v", d.CouldMiss)
	}
}

func TestTheForecastGrowsWhenASearchOverrunsIt(t *testing.T) {
	w := measuring(bisect.Settings{Kind: bisect.Metric, MinEffect: 0.1}, 100, stepAt(40, 100, 130), 40)
	left := func(runs int) int {
		e := bisect.Evidence{Last: 100}
		for n := range runs {
			e.Runs = append(e.Runs, w.Run(n%2*100, n))
		}
		return bisect.Decide(w.Settings, e).Forecast.Runs
	}
	if early, late := left(10), left(100); late < 2*early {
		t.Errorf("%d runs are left after 10 that placed nothing, and %d after 100", early, late)
	}
}

func TestACleanBreakKeepsAMarginForAFlakyTest(t *testing.T) {
	for culprit := 1; culprit <= 200; culprit += 7 {
		if p := playRight(t, breaking(passFail, 200, culprit)).Last.Culprits[0].Probability; p < 0.96 {
			t.Errorf("commit %d was named at %.3f", culprit, p)
		}
	}
}

func TestMinRunsRepeatsEveryTestedCommit(t *testing.T) {
	eachMode(t, func(t *testing.T, deterministic bool) {
		counts := map[int]int{}
		for _, r := range playRight(t, breaking(bisect.Settings{MinRuns: 3, Deterministic: deterministic}, 50, 20)).Runs {
			counts[r.At]++
		}
		for at, n := range counts {
			if n < 3 {
				t.Errorf("commit %d ran %d times", at, n)
			}
		}
	})
}

func TestRunsInFlight(t *testing.T) {
	s := bisect.Settings{Slots: 2}
	e := bisect.Evidence{Last: 100, Runs: playRight(t, breaking(passFail, 100, 40)).Runs, InFlight: []int{39}}
	if d := bisect.Decide(s, e); d.State != bisect.Running || len(d.Next) > 0 {
		t.Errorf("with a run in flight at the parent: %s, next %v", d.State, d.Next)
	}
	e.Runs, e.InFlight = e.Runs[:2], []int{50}
	if d := bisect.Decide(s, e); len(d.Next) != 1 || d.Next[0] > 42 && d.Next[0] < 58 {
		t.Errorf("with a run in flight in the middle, next is %v", d.Next)
	}
}

func TestHintsSaveRunsOrCostThem(t *testing.T) {
	eachMode(t, func(t *testing.T, deterministic bool) {
		w := breaking(bisect.Settings{Deterministic: deterministic}, 400, 271)
		plain := len(playRight(t, w).Runs)
		w.Evidence.Hints = [][]int{{271}}
		if runs := len(playRight(t, w).Runs); runs > 9 {
			t.Errorf("%d runs after a right hint", runs)
		}
		var odd []int
		for at := 1; at < 200; at += 2 {
			odd = append(odd, at)
		}
		w.Evidence.Hints, w.Evidence.Leads = nil, []bisect.Lead{{Span: bisect.Span{First: 268, Last: 275}, Weight: 1}}
		if runs := len(playRight(t, w).Runs); runs >= plain {
			t.Errorf("%d runs after a right lead, and %d without", runs, plain)
		}
		w.Evidence.Leads = nil
		for _, hint := range [][]int{{1}, {270}, {272}, {400}, odd} {
			w.Evidence.Hints = [][]int{hint}
			if runs := len(playRight(t, w).Runs); runs > plain+6 {
				t.Errorf("%d runs after the wrong hint %v, and %d without", runs, hint, plain)
			}
		}
	})
}

func TestRevertedWindowsAreAvoidedUnlessTheyHideTheCulprit(t *testing.T) {
	window := bisect.Span{First: 20, Last: 70}
	inside := func(r bisect.Run) bool { return window.First <= r.At && r.At <= window.Last }
	eachMode(t, func(t *testing.T, deterministic bool) {
		s := bisect.Settings{Deterministic: deterministic}
		w := breaking(s, 100, 76).Then(func(r *bisect.Run, _ int) { r.Failed = r.Failed || inside(*r) })
		w.Evidence.Reverted = []bisect.Span{window}
		if o := playRight(t, w); slices.ContainsFunc(o.Runs, inside) {
			t.Errorf("ran inside the window: %v", o.Runs)
		}
		w = breaking(s, 100, 45)
		w.Evidence.Reverted = []bisect.Span{window}
		playRight(t, w)
	})
}
