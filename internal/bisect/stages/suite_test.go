package stages

import (
	"fmt"
	"math"
	"math/rand/v2"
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
