package stages

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/measure"
)

// reports gives twelve metrics, a to l, that share most of their noise. Each commit multiplies some by its factors.
func (w *world) reports(judged string, moves map[string]map[string]float64) *world {
	names := strings.Split("abcdefghijkl", "")
	for _, name := range names {
		w.evidence.Metrics = append(w.evidence.Metrics, bisect.SuiteMetric{Name: name, Worse: measure.Higher, Judged: judged == "*" || judged == name})
	}
	w.act = func(t tree, rng *rand.Rand) Run {
		machine, values := 0.03*rng.NormFloat64(), map[string]float64{}
		for _, name := range names {
			values[name] = 2.5 * math.Exp(machine+0.008*rng.NormFloat64())
		}
		for commit, factors := range moves {
			for name, factor := range factors {
				if t[commit] {
					values[name] *= factor
				}
			}
		}
		return Run{Sample: bisect.Sample{Values: values}}
	}
	return w
}

func TestEachCulpritIsCheckedInItsOwnMetric(t *testing.T) {
	type moves = map[string]map[string]float64
	for name, test := range map[string]struct {
		world    *world
		settings Settings
		want     string
		checks   int
	}{
		"two culprits": {
			newWorld(100).reports("*", moves{"m31": {"c": 1.2, "j": 1.1}, "m50": {"f": 0.8}, "m77": {"h": 1.15}}), metric(),
			"m31 verified and m77 verified: [c j] [h]", 6,
		},
		"a step as small as the shared noise": {newWorld(60).reports("d", moves{"m23": {"d": 1.03}}), metric(), "m23 verified: [d]", 6},
		"in a branch":                         {topic(true).reports("*", moves{"b5": {"e": 1.3}}), metric(), "b5 in m21 verified: [e]", 6},
		"a fix":                               {newWorld(40).reports("*", moves{"m9": {"b": 1.3}, "m29": {"k": 0.8}}), metric(findFix), "m29 verified: [k]", 6},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range max(*seeds/2, 1) {
				h := test.world.play(t, test.settings, seed)
				got, checks := h.summary()+":", 0
				for _, c := range h.Culprits {
					var names []string
					for _, m := range c.Metrics {
						names = append(names, m.Name)
					}
					got += fmt.Sprint(" ", names)
				}
				for _, run := range h.runs {
					checks += min(len(run.Candidate.Reverts), 1)
				}
				if t.Logf("%d runs, %d of them with a revert", h.spent, checks); got != test.want || checks > test.checks {
					t.Errorf("seed %d: got %s after %d runs with a revert, want %s; notes: %q", seed, got, checks, test.want, h.Notes)
				}
			}
		})
	}
}

func TestFewRunsGoToCommitsThatLackTheMetric(t *testing.T) {
	omitting := func(omits func(tree, *rand.Rand) bool) *world {
		return newWorld(60).slows(map[string]float64{"m40": 1.4}).except(func(t tree, rng *rand.Rand, run *Run) {
			if omits(t, rng) {
				*run = Run{Silent: true, Omits: true}
			}
		})
	}
	vanishes := newWorld(60).reports("*", map[string]map[string]float64{"m15": {"c": 1.4}}).except(func(t tree, _ *rand.Rand, run *Run) {
		if t["m25"] {
			delete(run.Values, "c")
		}
	})
	// The ends of that range cannot show the step.
	vanishes.evidence.Runs = slices.Repeat([]Run{{Candidate: Candidate{Commit: "m20"}}}, 4)
	for i := range vanishes.evidence.Runs {
		vanishes.evidence.Runs[i].Sample = vanishes.act(tree{"m15": true}, rand.New(rand.NewPCG(uint64(i), 0))).Sample
	}
	for _, test := range []struct {
		planted
		wasted func(Run) bool
		most   int
	}{
		{planted{name: "it appears", world: omitting(func(t tree, _ *rand.Rand) bool { return !t["m15"] }), want: "m40 verified"}, func(r Run) bool { return r.Silent }, 12},
		{planted{name: "it is left out at times", world: omitting(func(_ tree, rng *rand.Rand) bool { return rng.Float64() < 0.4 }), want: "m40 verified"}, func(r Run) bool { return r.Silent }, 50},
		{planted{name: "it vanishes", world: vanishes, want: "m15 verified at m24", says: "does not report c"}, func(r Run) bool { return len(r.Candidate.Reverts) > 0 && r.Values["c"] == 0 }, 12},
	} {
		t.Run(test.name, func(t *testing.T) {
			for seed := range *seeds {
				h := test.world.play(t, metric(), seed)
				wasted := len(slices.DeleteFunc(h.runs, func(r Run) bool { return !test.wasted(r) }))
				if t.Logf("%d runs, %d without the metric", h.spent, wasted); h.summary() != test.want || wasted > test.most || !strings.Contains(fmt.Sprint(h.Notes), test.says) {
					t.Errorf("seed %d: got %s with %d runs that lack the metric, want %s; notes: %q", seed, h.summary(), wasted, test.want, h.Notes)
				}
			}
		})
	}
}
