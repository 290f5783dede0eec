package compare_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/compare"
	"bisectd/internal/bisect/simulate"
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
