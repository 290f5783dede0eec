package bisect_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/simulate"
	"bisectd/internal/measure"
)

// suiteOf has metrics that share a noise of 3%, and have 0.5% of their own. min_effect is about 5%.
func suiteOf(seed uint64, metrics, judged int, changes ...simulate.Moves) simulate.World {
	rng := rand.New(rand.NewPCG(seed, 7))
	rows := simulate.OnMachine(rng, metrics, simulate.Normal(rng, 0.03), simulate.Normal(rng, 0.005))
	return simulate.Suite(rng, 64, rows, judged, 0.1, changes...)
}

// movedAt gives the names of each culprit's metrics, by its commit.
func movedAt(d bisect.Decision) map[int][]string {
	moved := map[int][]string{}
	for _, c := range d.Culprits {
		for _, m := range c.Metrics {
			moved[c.Last] = append(moved[c.Last], m.Name)
		}
	}
	return moved
}

func TestEachCulpritListsTheMetricsThatGotWorseThere(t *testing.T) {
	w := suiteOf(1, 30, simulate.AnyMetric, simulate.Moves{1: 0.15, 2: 0.6, 3: -0.2}, simulate.Moves{4: 0.3})
	d := simulate.Play(w).Last
	if want := (map[int][]string{w.Culprits[0]: {"m2", "m1"}, w.Culprits[1]: {"m4"}}); !reflect.DeepEqual(movedAt(d), want) {
		t.Fatalf("the culprits are %v, want %v", movedAt(d), want)
	}
	top := d.Culprits[0]
	if step := math.Abs(math.Log1p(*top.Effect.Size)); math.Abs(step-0.6) > 0.05 || !reflect.DeepEqual(top.Effect, top.Metrics[0].Effect) {
		t.Errorf("the largest step, of 0.6, is %+v", top)
	}
	for _, c := range d.Commits {
		if bad := c.At >= slices.Min(w.Culprits); bad != (c.Verdict == bisect.Bad) {
			t.Errorf("with culprits %v there is %+v", w.Culprits, c)
		}
	}
}

func TestOnlyTheJudgedMetricConvicts(t *testing.T) {
	others := func(step float64) simulate.Moves { return simulate.Moves{1: step, 2: step, 3: step, 4: step} }
	all := others(0.15)
	all[0] = 0.15
	for name, changes := range map[string][]simulate.Moves{
		"the others speed up": {others(-0.15)}, "the others slow down": {others(0.15)}, "all slow down": {all},
		"the others speed up elsewhere": {others(-0.15), {0: 0.15}},
	} {
		o := simulate.Play(suiteOf(2, 5, 0, changes...))
		if o.Grade != simulate.Right || len(o.Last.Improvements) > 0 {
			t.Errorf("where %s, the decision is %+v", name, o.Last)
		}
	}
}

func TestMetricsMayBeZeroNegativeOrAbsent(t *testing.T) {
	w := suiteOf(3, 6, simulate.AnyMetric)
	for _, name := range []string{"allocations", "score", "added", "removed", "never"} {
		w.Evidence.Metrics = append(w.Evidence.Metrics, bisect.SuiteMetric{Name: name, Worse: measure.Higher, Judged: true})
	}
	reporting := func(allocationsFrom, scoreFrom int) simulate.World {
		return w.Then(func(r *bisect.Run, n int) {
			r.Values["allocations"], r.Values["score"] = 0, -5+0.01*float64(n%3)
			if r.At >= allocationsFrom {
				r.Values["allocations"] = 2
			}
			if r.At >= scoreFrom {
				r.Values["score"] += 6
			}
			r.Values[map[bool]string{true: "added", false: "removed"}[r.At > 30]] = 7
		})
	}
	if d := simulate.Play(reporting(99, 99)).Last; d.State != bisect.NoRegression {
		t.Errorf("where nothing changes, the decision is %+v", d)
	}
	d := simulate.Play(reporting(20, 45)).Last
	if want := (map[int][]string{20: {"allocations"}, 45: {"score"}}); !reflect.DeepEqual(movedAt(d), want) {
		t.Fatalf("the culprits are %v, want %v", movedAt(d), want)
	}
	if e := d.Culprits[0].Effect; e.Before != 0 || e.After != 2 || e.Size != nil {
		t.Errorf("the step from 0 to 2 is %+v", e)
	}
}

func TestASuiteKeepsWorkingInEveryCircumstance(t *testing.T) {
	for name, alter := range map[string]func(w simulate.World) simulate.World{
		"slots": func(w simulate.World) simulate.World { return w.With(func(s *bisect.Settings) { s.Slots = 4 }) },
		"trust": func(w simulate.World) simulate.World {
			return w.With(func(s *bisect.Settings) { s.Deterministic, s.MinEffect = true, 0.2 })
		},
		"timeouts": func(w simulate.World) simulate.World {
			return w.Then(func(r *bisect.Run, _ int) {
				if r.At >= w.Culprits[0] {
					r.Sample = bisect.Sample{TimedOut: true}
				}
			})
		},
		"skips": func(w simulate.World) simulate.World {
			return w.Then(func(r *bisect.Run, _ int) {
				if r.At%8 == 0 && r.At%64 != 0 {
					*r = bisect.Run{At: r.At, Skip: true}
				}
			})
		},
		"reused runs of a slower machine, some with one metric": func(w simulate.World) simulate.World {
			for n := range 12 {
				r := w.Run(64*(n%2), n)
				for _, m := range w.Evidence.Metrics {
					r.Values[m.Name] *= map[measure.Direction]float64{measure.Higher: 1.2, measure.Lower: 1 / 1.2}[m.Worse]
				}
				maps.DeleteFunc(r.Values, func(name string, _ float64) bool { return n < 4 && name != "m1" })
				r.Reused = true
				w.Evidence.Runs = append(w.Evidence.Runs, r)
			}
			return w
		},
	} {
		for _, judged := range []int{0, simulate.AnyMetric} {
			if o := simulate.Play(alter(suiteOf(4, 8, judged, simulate.Moves{0: 0.5}))); o.Grade != simulate.Right || o.Cost > 40 {
				t.Errorf("with %s, judging %d, %v runs give %+v", name, judged, o.Cost, o.Last)
			}
		}
	}
}

func TestAStepAgainstTheSuiteIsNotNamedOnASpentBudget(t *testing.T) {
	// The step is plain beside the others, and a tenth of the machine's noise.
	rng := rand.New(rand.NewPCG(5, 7))
	rows := simulate.OnMachine(rng, 8, simulate.Normal(rng, 0.2), simulate.Normal(rng, 0.001))
	w := simulate.Suite(rng, 64, rows, 0, 0.02, simulate.Moves{0: 0.02}).With(func(s *bisect.Settings) { s.MaxRuns = 50 })
	d := simulate.Play(w).Last
	if d.State != bisect.Inconclusive || d.Why != bisect.BudgetSpent || d.Range != (bisect.Span{First: w.Culprits[0], Last: w.Culprits[0]}) {
		t.Errorf("with a step at %d the decision is %+v", w.Culprits[0], d)
	}
}

func TestThousandsOfMetricsNameNoFalseCulpritOrMetric(t *testing.T) {
	if d := simulate.Play(suiteOf(6, 2000, simulate.AnyMetric)).Last; d.State != bisect.NoRegression {
		t.Errorf("where nothing changes, the decision is %+v", d)
	}
	w := suiteOf(6, 2000, simulate.AnyMetric, simulate.Moves{1234: 0.1})
	if got, want := movedAt(simulate.Play(w).Last), (map[int][]string{w.Culprits[0]: {"m1234"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("the culprits are %v, want %v", got, want)
	}
}

func TestAPlainStepInOneOfThousandsIsNotTakenForTheLuckOfThreeBuilds(t *testing.T) {
	s, e := bisect.Settings{Kind: bisect.Metric, MinEffect: 0.05}, bisect.Evidence{Last: 64, Among: 20000}
	e.Runs = []bisect.Run{{At: 61, Sample: bisect.Sample{Value: 100}}}
	rng := seeded(1)
	for n := range 40 {
		e.Runs = append(e.Runs, bisect.Run{At: n % 2 * 64, Sample: bisect.Sample{Value: float64(100+n%2*10) + 0.5*rng.NormFloat64()}})
	}
	if d := bisect.Decide(s, e); d.State != bisect.Running || len(d.Next) != 1 || d.Next[0] == 0 || d.Next[0] == 64 {
		t.Errorf("the search is %s, with %v next: %s", d.State, d.Next, d.Reason)
	}
}

func TestASlowRunShortOfTheBadEndKeepsASuiteOpen(t *testing.T) {
	w := suiteOf(1, 10, simulate.AnyMetric)
	e := w.Evidence
	for n, at := range []int{0, 64, 0, 64, 0, 64, 0, 64, 0, 64, 64, 64, 20, 20, 20} {
		e.Runs = append(e.Runs, w.Run(at, n))
	}
	if d := bisect.Decide(w.Settings, e); !cleared(d) {
		t.Fatalf("without it: %s", d.Reason)
	}
	e.Runs[13].Values["m3"] *= map[measure.Direction]float64{measure.Higher: 1.5, measure.Lower: 1 / 1.5}[e.Metrics[3].Worse]
	if d := bisect.Decide(w.Settings, e); d.State != bisect.Running {
		t.Errorf("with it: %s", d.Reason)
	}
}

func TestWithoutSharedNoiseKeepsTheUnitAndTheOwnNoise(t *testing.T) {
	w := suiteOf(7, 10, 0)
	var runs []bisect.Run
	for n := range 40 {
		runs = append(runs, w.Run(n%2, n))
	}
	var raw, quiet []float64
	for i, r := range bisect.WithoutSharedNoise(w.Evidence.Metrics[0], w.Evidence.Metrics, runs) {
		raw, quiet = append(raw, math.Log(runs[i].Values["m0"])), append(quiet, math.Log(r.Value))
	}
	if mean, noise := stat.MeanStdDev(quiet, nil); math.Abs(mean-stat.Mean(raw, nil)) > 0.015 || noise > 0.008 {
		t.Errorf("the logarithms are %.3f ± %.4f, and were %.3f ± 0.03", mean, noise, stat.Mean(raw, nil))
	}
}

func TestAnyRunsOfASuiteGiveASoundDecision(t *testing.T) {
	odd := []float64{0, -1, 1, 1, 2, 1e300, -1e300, 1e-300, math.NaN(), math.Inf(1)}
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 8))
		s := bisect.Settings{Kind: bisect.Metric, MinEffect: float64(rng.IntN(3)) * 0.6, Slots: 1 + rng.IntN(3), MaxRuns: 10 + rng.IntN(60)}
		e := bisect.Evidence{Last: 1 + rng.IntN(8)}
		for j := range 2 + rng.IntN(4) {
			e.Metrics = append(e.Metrics, bisect.SuiteMetric{Name: fmt.Sprint(j), Worse: []measure.Direction{measure.Higher, measure.Lower}[rng.IntN(2)], Judged: rng.IntN(2) == 0})
		}
		oddness := math.Pow(rng.Float64(), 4)
		for range rng.IntN(50) {
			r, machine := bisect.Run{At: rng.IntN(e.Last + 1), Skip: rng.Float64() < oddness/4}, 0.1*rng.NormFloat64()
			r.Sample = bisect.Sample{Values: map[string]float64{}, TimedOut: rng.Float64() < oddness/4, Reused: rng.Float64() < oddness, Member: fmt.Sprint(rng.IntN(2))}
			for j, m := range e.Metrics {
				if r.Values[m.Name] = math.Exp(machine + 0.01*rng.NormFloat64() + 0.3*float64(r.At/(2+j))); rng.Float64() < oddness {
					r.Values[m.Name] = odd[rng.IntN(len(odd))]
				}
			}
			e.Runs = append(e.Runs, r)
		}
		d := bisect.Decide(s, e)
		if _, err := json.Marshal(d); err != nil || d.State == bisect.Running == (len(d.Next) == 0) || len(d.Next) > s.Slots || d.State == bisect.Found == (len(d.Culprits) == 0) {
			t.Errorf("seed %d gives %+v (%v)", seed, d, err)
		}
		if again := bisect.Decide(s, e); !reflect.DeepEqual(d, again) {
			t.Errorf("seed %d gives %+v, and then %+v", seed, d, again)
		}
	}
}

// BenchmarkSuite decides on the runs of a long search: 200 of them, on a faint step.
func BenchmarkSuite(b *testing.B) {
	for _, metrics := range []int{40, 2000} {
		for _, judged := range []int{0, simulate.AnyMetric} {
			rng := rand.New(rand.NewPCG(1, 9))
			rows := simulate.OnMachine(rng, metrics, simulate.Normal(rng, 0.03), simulate.Normal(rng, 0.02))
			w := simulate.Suite(rng, 256, rows, judged, 0.02, simulate.Moves{0: 0.02})
			e := w.Evidence
			for n := range 200 {
				at := w.Culprits[0] + int(rng.NormFloat64()*256/float64(1+n/2))
				e.Runs = append(e.Runs, w.Run(max(0, min(256, []int{0, 256, at}[min(n, 2)])), n))
			}
			b.Run(fmt.Sprintf("metrics=%d/judged=%d", metrics, len(bisect.Judged(e.Metrics))), func(b *testing.B) {
				for b.Loop() {
					bisect.Decide(w.Settings, e)
				}
			})
		}
	}
}
