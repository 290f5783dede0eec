package bisect_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/simulate"
)

// count plays a kind of world with several seeds, and counts the searches of which something holds.
func count(trials int, build func(*rand.Rand) simulate.World, holds func(bisect.Decision) bool) (n int) {
	for seed := range uint64(trials) {
		if holds(simulate.Play(build(seeded(seed))).Last) {
			n++
		}
	}
	return n
}

func cleared(d bisect.Decision) bool { return d.State == bisect.NoRegression }

func TestARiseOfTheSmallestEffectIsSeldomRuledOut(t *testing.T) {
	build := func(rng *rand.Rand) simulate.World { return simulate.Rates(rng, 1, 0.1, 0.5).Caring(0.4) }
	// At 5%, more than ten come once in a hundred times.
	if n := count(100, build, cleared); n > 10 {
		t.Errorf("%d of 100 searches cleared it", n)
	}
}

func TestARangeWithoutAChangeIsRunMostlyAtItsEnds(t *testing.T) {
	var atEnds, all int
	for seed := range uint64(20) {
		rng := seeded(seed)
		for _, run := range simulate.Play(simulate.Steps(rng, 200, simulate.Normal(rng, 0.03)).Caring(0.045)).Runs {
			if all++; run.At%200 == 0 {
				atEnds++
			}
		}
	}
	if float64(atEnds) < 0.85*float64(all) {
		t.Errorf("%d of %d runs were at the ends, which alone can clear a range", atEnds, all)
	}
}

func TestWhatIsRuledOutComesFromTheRuns(t *testing.T) {
	steady := measuring(bisect.Settings{Kind: bisect.Metric, MinEffect: 0.5}, 50, stepAt(20, 2, 2.1))
	if d := simulate.Play(steady).Last; !cleared(d) || d.RuledOut < 0.045 || d.RuledOut > 0.1 {
		t.Errorf("a rise of 5%% in 1%% of noise: %s", d.Reason)
	}
	o := simulate.Play(breaking(bisect.Settings{MinEffect: 0.2}, 50, 51))
	if want := 1 - math.Pow(0.05, 1/float64(runsAt(o, 50))); math.Abs(o.Last.RuledOut-want) > 1e-6 || want > 0.2 {
		t.Errorf("%d passes rule out %v, not %v", runsAt(o, 50), want, o.Last.RuledOut)
	}
}

func TestQuickRunsRuleOutRareFailures(t *testing.T) {
	for name, c := range map[string]struct {
		settings    bisect.Settings
		quick       int
		least, most int
	}{
		"quick":                  {passFail, 6000, 149, 149},
		"too slow to get there":  {passFail, 100, 3, 40},
		"a small budget":         {bisect.Settings{MaxRuns: 80}, 6000, 60, 80},
		"the user gave the size": {bisect.Settings{MinEffect: 0.3}, 6000, 3, 40},
	} {
		w := breaking(c.settings, 50, 51)
		w.Evidence.QuickRuns = c.quick
		if o := simulate.Play(w); !cleared(o.Last) || runsAt(o, 50) < c.least || runsAt(o, 50) > c.most {
			t.Errorf("%s: %s after %d runs at the newer end", name, o.Last.State, runsAt(o, 50))
		}
	}
}

func TestLevelsLieAmongTheRuns(t *testing.T) {
	for culprit, want := range map[int]float64{0: 1, 51: 0} {
		for _, c := range simulate.Play(breaking(passFail, 50, culprit)).Last.Commits {
			if c.Level != want {
				t.Errorf("where every run gave %v, the level is %v", want, c.Level)
			}
		}
	}
	e := bisect.Evidence{Last: 1}
	for _, value := range slices.Repeat([]float64{160, 100, 150, 170}, 6) {
		e.Runs = append(e.Runs, bisect.Run{Sample: bisect.Sample{Value: 100}}, bisect.Run{At: 1, Sample: bisect.Sample{Value: value}})
	}
	if d := bisect.Decide(metric, e); len(d.Culprits) != 1 || d.Culprits[0].Effect.Before != 100 || commitAt(t, d, 0).Level != 100 {
		t.Errorf("a side whose runs all gave 100 is reported as %+v and %+v", d.Commits, d.Culprits)
	}
}
