package compare_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/compare"
	"bisectd/internal/bisect/simulate"
	"bisectd/internal/measure"
)

// gate compares the two commits of a line, whose metrics have a noise of 1% and a min_effect of 5%.
func gate(seed uint64, metrics int, moves simulate.Moves, alter func(r *bisect.Run, n int)) compare.Decision {
	rng := rand.New(rand.NewPCG(seed, 1))
	rows := simulate.OnMachine(rng, metrics, simulate.Normal(rng, 0), simulate.Normal(rng, 0.01))
	w := simulate.Suite(rng, 1, rows, simulate.AnyMetric, 0.1, moves).Then(alter)
	e := compare.Evidence{Metrics: w.Evidence.Metrics}
	for {
		d := compare.Decide(w.Settings, e)
		if d.State != compare.Running {
			return d
		}
		e.Runs = append(e.Runs, w.Run(d.Next[0], len(e.Runs)))
	}
}

func asMade(*bisect.Run, int) {}

func namesIn(d compare.Decision, state compare.State) (names []string) {
	for _, m := range d.Metrics {
		if m.State == state {
			names = append(names, m.Name)
		}
	}
	return names
}

func TestASuiteIsWorseIfAnyMetricIs(t *testing.T) {
	d := gate(1, 20, simulate.Moves{3: 0.1, 7: 0.4, 9: -0.5}, asMade)
	if d.State != compare.Worse || d.Metric != "m7" || !slices.Equal(namesIn(d, compare.Worse), []string{"m7", "m3"}) || !slices.Equal(namesIn(d, compare.Better), []string{"m9"}) {
		t.Errorf("the decision is %+v", d)
	}
	if d := gate(2, 20, simulate.Moves{9: -0.5}, asMade); d.State != compare.Better || len(d.Metrics) != 1 {
		t.Errorf("with one metric better, the decision is %+v", d)
	}
}

func TestAMetricThatOneSideLacksIsLeftOut(t *testing.T) {
	d := gate(3, 5, nil, func(r *bisect.Run, _ int) { delete(r.Values, simulate.MetricName(r.At)) })
	if d.State != compare.Same || len(d.Metrics) > 0 {
		t.Errorf("the decision is %+v", d)
	}
}

func TestTheErrorRateHoldsForAllMetricsTogether(t *testing.T) {
	// At a confidence of 0.6, a metric by itself is called different in about one look in 25.
	const suites, metrics = 20, 100
	s, alone, together := bisect.Settings{Kind: bisect.Metric, Confidence: 0.6}, 0, 0
	differs := func(d compare.Decision) int { return len(namesIn(d, compare.Worse)) + len(namesIn(d, compare.Better)) }
	for seed := range uint64(suites) {
		rng := rand.New(rand.NewPCG(seed, 2))
		w := simulate.Suite(rng, 1, simulate.OnMachine(rng, metrics, simulate.Normal(rng, 0), simulate.Normal(rng, 0.01)), simulate.AnyMetric, 0)
		e := compare.Evidence{Metrics: w.Evidence.Metrics}
		for n := range 16 {
			e.Runs = append(e.Runs, w.Run(n%2, n))
		}
		together += min(1, differs(compare.Decide(s, e)))
		if slices.ContainsFunc(e.Metrics, func(m bisect.SuiteMetric) bool {
			return differs(compare.Decide(s, compare.Evidence{Metrics: []bisect.SuiteMetric{m}, Runs: e.Runs})) > 0
		}) {
			alone++
		}
	}
	if together > suites/5 || alone < suites/2 {
		t.Errorf("of %d equal suites, %d differ; one metric at a time, %d would", suites, together, alone)
	}
}

func TestAWorseMetricDrainsTheSlots(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 1))
	rows := simulate.OnMachine(rng, 3, simulate.Normal(rng, 0), simulate.Normal(rng, 0.05))
	w := simulate.Suite(rng, 1, rows, simulate.AnyMetric, 0.002, simulate.Moves{1: 2}).With(func(s *bisect.Settings) { s.Slots = 3 })
	e := compare.Evidence{Metrics: w.Evidence.Metrics}
	d := compare.Decide(w.Settings, e)
	for ; d.State == compare.Running; d = compare.Decide(w.Settings, e) {
		e.InFlight = append(e.InFlight, d.Next...)
		e.Runs, e.InFlight = append(e.Runs, w.Run(e.InFlight[0], len(e.Runs))), e.InFlight[1:]
	}
	if d.State != compare.Worse || len(e.Runs) > 24 || len(e.InFlight) > 0 {
		t.Errorf("after %d runs the decision is %+v", len(e.Runs), d)
	}
}

// inTurn gives each side some runs of the steady metrics put, get and scan, and then alters B's.
func inTurn(runs int, alter func(values map[string]float64, n int)) (e compare.Evidence) {
	rng := rand.New(rand.NewPCG(5, 1))
	for _, name := range []string{"put", "get", "scan"} {
		e.Metrics = append(e.Metrics, bisect.SuiteMetric{Name: name, Worse: measure.Higher})
	}
	for n := range 2 * runs {
		r := bisect.Run{At: n % 2, Sample: bisect.Sample{Values: map[string]float64{}}}
		for _, m := range e.Metrics {
			r.Values[m.Name] = 100 + rng.NormFloat64()
		}
		if r.At == 1 {
			alter(r.Values, n/2)
		}
		e.Runs = append(e.Runs, r)
	}
	return e
}

var caring = bisect.Settings{Kind: bisect.Metric, MinEffect: 0.05}

func TestEachMetricSaysThatItIsWorseInSomeRuns(t *testing.T) {
	d := compare.Decide(caring, inTurn(80, func(values map[string]float64, n int) {
		if values["get"] *= 1.2; n%3 == 0 {
			values["put"] *= 1.3
		}
	}))
	if !slices.Equal(namesIn(d, compare.Worse), []string{"get", "put"}) || d.Metrics[0].InSomeRuns || !d.Metrics[1].InSomeRuns {
		t.Errorf("the metrics are %+v", d.Metrics)
	}
}

func TestASuiteThatPassesBoundsItsFarRunsAsOneMetricDoes(t *testing.T) {
	for state, scan := range map[compare.State]float64{compare.Same: 1, compare.Better: 0.5} {
		e := inTurn(30, func(values map[string]float64, n int) {
			if values["scan"] *= scan; n == 7 {
				values["put"] = 134
			}
		})
		d, alone := compare.Decide(caring, e), compare.Decide(caring, compare.Evidence{Metrics: e.Metrics[:1], Runs: e.Runs})
		_, bound, said := strings.Cut(alone.RuledOut, " 1 of B's 30 runs")
		if d.State != state || !said || !strings.Contains(d.RuledOut, "In put, 1 of B's 30 runs"+bound) {
			t.Errorf("%s: the suite is %s and says %q; put alone says %q", state, d.State, d.RuledOut, alone.RuledOut)
		}
	}
	d := compare.Decide(caring, inTurn(30, func(map[string]float64, int) {}))
	if !strings.HasPrefix(d.RuledOut, "In each of the 3 metrics that are the same, 0 of B's 30 runs") {
		t.Errorf("with no far run it says %q", d.RuledOut)
	}
}
