package stages

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/bisect"
)

// reusing gives a world the runs of an earlier bisection, and one from elsewhere.
func (w *world) reusing(earlier played) *world {
	runs := append(slices.Clone(earlier.runs), Run{ID: 9999, Candidate: Candidate{Commit: "elsewhere"}, Sample: bisect.Sample{Value: 77, Failed: true}})
	for i := range runs {
		runs[i].Reused = true
	}
	return w.knowing(Evidence{Runs: runs})
}

func TestReusedRuns(t *testing.T) {
	slow := func(commit string) *world { return newWorld(100).slows(map[string]float64{commit: 1.15}) }
	machine := func(factor float64) func(tree, *rand.Rand, *Run) {
		return func(_ tree, _ *rand.Rand, run *Run) { run.Value *= factor }
	}
	flaky := func() *world { return newWorld(40).fails(rateWith("m23", 0.5)) }
	for name, test := range map[string]struct {
		earlier, now *world
		settings     Settings
		want         string
		setAside     bool
		runs         float64
	}{
		"nothing changed":      {slow("m30"), slow("m30"), metric(), "m30 verified", false, 9},
		"a shorter range":      {slow("m30"), newWorld(90).slows(map[string]float64{"m30": 1.15}), metric(), "m30 verified", false, 15},
		"the same failure":     {newWorld(100).breaks("m30"), newWorld(100).breaks("m30"), passFail(), "m30 verified", false, 6},
		"the same flake":       {flaky(), flaky(), passFail(surely), "m23 verified", false, 15},
		"the same branch":      {topic(true).breaks("b5"), topic(true).breaks("b5"), passFail(), "b5 in m21 verified", false, 10},
		"a slower machine":     {slow("m30"), slow("m30").except(machine(1.4)), metric(), "m30 verified", true, 35},
		"another culprit":      {newWorld(100).breaks("m30"), newWorld(100).breaks("m70"), passFail(), "m70 verified", true, 22},
		"another, trusted":     {newWorld(100).breaks("m30"), newWorld(100).breaks("m70"), passFail(deterministic), "m70 verified", true, 12},
		"the failure has gone": {newWorld(100).breaks("m30"), newWorld(100).breaks(), passFail(minEffect(0.3)), "no_regression", true, 40},
	} {
		t.Run(name, func(t *testing.T) {
			runs, most, plays := 0.0, 0, max(4, *seeds) // A flake's cost has a long tail.
			for seed := range plays {
				h := test.now.reusing(test.earlier.play(t, test.settings, seed+1000)).play(t, test.settings, seed)
				said := strings.Contains(strings.Join(h.Notes, " "), "no longer counted")
				if h.summary() != test.want || said != test.setAside || len(h.SetAside) > 0 != said || len(h.Reused) > 0 == said {
					t.Errorf("seed %d: %s, with %d reused and %d no longer counted; notes: %q", seed, h.summary(), len(h.Reused), len(h.SetAside), h.Notes)
				}
				if h.spent == 0 || slices.Contains(slices.Concat(h.Reused, h.SetAside), 9999) {
					t.Errorf("seed %d: %d fresh runs; reused %v", seed, h.spent, h.Reused)
				}
				runs, most = runs+float64(h.spent)/float64(plays), max(most, h.spent)
			}
			if t.Logf("%.1f runs, at most %d", runs, most); runs > test.runs {
				t.Errorf("%.1f fresh runs on average, want at most %.0f", runs, test.runs)
			}
		})
	}
}
