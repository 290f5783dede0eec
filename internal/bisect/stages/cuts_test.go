package stages

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/bisect"
)

var cutSeeds = flag.Uint64("cut-seeds", 1, "how often to play each case of cut runs; with -v, more than once shows the time that cuts save")

func mayCut(s *Settings) { s.MayCut = true }

// lasts gives durations that start at some seconds, and which each commit multiplies by its factor.
func (w *world) lasts(seconds float64, factors map[string]float64) *world {
	return w.slows(factors).except(func(_ tree, _ *rand.Rand, run *Run) {
		run.Value *= seconds / 2.5
		run.Seconds = run.Value
	})
}

func (h played) seconds() (total float64) {
	for _, run := range h.runs {
		total += run.Seconds
	}
	return total
}

func (h played) named() string {
	var commits []string
	for _, c := range h.Culprits {
		commits = append(commits, c.Suspects...)
	}
	slices.Sort(commits)
	return strings.Join(commits, " ")
}

func TestCutRunsHideNoCulprit(t *testing.T) {
	slow := func(factors map[string]float64) *world { return newWorld(100).lasts(0.04, factors) }
	sometimes := func(share, factor float64, where func(tree) bool) func(tree, *rand.Rand, *Run) {
		return func(t tree, rng *rand.Rand, run *Run) {
			if where(t) && rng.Float64() < share {
				run.Value *= factor
				run.Seconds = run.Value
			}
		}
	}
	for _, c := range []struct {
		name   string
		world  *world
		change func(*Settings)
		// after holds the level from each culprit on.
		after map[string]float64
	}{
		{"40 ms, then 2 minutes", slow(map[string]float64{"m37": 3000}), mayCut, map[string]float64{"m37": 120}},
		{"the same, trusted", slow(map[string]float64{"m37": 3000}), deterministic, map[string]float64{"m37": 120}},
		{"the same, on 4 slots", slow(map[string]float64{"m37": 3000}), func(s *Settings) { s.Slots = 4 }, map[string]float64{"m37": 120}},
		{"the same, in a merged branch", topic(true).lasts(0.04, map[string]float64{"b5": 3000}), mayCut, map[string]float64{"b5": 120}},
		{"2 minutes, then 40 ms", newWorld(100).lasts(120, map[string]float64{"m37": 1.0 / 3000}), findFix, map[string]float64{"m37": 0.04}},
		{"10 s, then 60 s", newWorld(100).lasts(10, map[string]float64{"m37": 6}), mayCut, map[string]float64{"m37": 60}},
		{"40 ms, 20 s, then 2 minutes", slow(map[string]float64{"m23": 500, "m71": 6}), mayCut, map[string]float64{"m23": 20, "m71": 120}},
		{"40 ms, 2 minutes, then 30% more", slow(map[string]float64{"m23": 3000, "m71": 1.3}), mayCut, map[string]float64{"m23": 120, "m71": 156}},
		{"40 ms, 2 minutes, then 15% more", slow(map[string]float64{"m23": 3000, "m71": 1.15}), minEffect(0.07), map[string]float64{"m23": 120, "m71": 138}},
		{"40 ms with stalls of 4 s, then 2 minutes", slow(map[string]float64{"m37": 3000}).except(sometimes(0.1, 100, func(t tree) bool { return !t["m37"] })), mayCut, map[string]float64{"m37": 120}},
	} {
		var seconds, right [2]float64
		for seed := range *cutSeeds {
			for i, cuts := range []bool{false, true} {
				s := metric(c.change)
				if s.MayCut = cuts; *cutSeeds > 1 {
					s.Confidence = bisect.DefaultConfidence
				} else if !cuts {
					continue
				}
				h := c.world.play(t, s, 1+seed)
				seconds[i] += h.seconds() / float64(*cutSeeds)
				if len(h.Culprits) == len(c.after) && !slices.ContainsFunc(h.Culprits, func(found Culprit) bool {
					return !(math.Abs(found.Effect.After/c.after[found.Suspects[0]]-1) < 0.1)
				}) {
					right[i] += 100 / float64(*cutSeeds)
				}
				checkCuts(t, h)
			}
		}
		t.Logf("| %s | %.0f → %.0f | %.0f%% → %.0f%% |", c.name, seconds[0], seconds[1], right[0], right[1])
		if right[1] < 90 {
			t.Errorf("%s: %.0f%% are right", c.name, right[1])
		}
	}
}

// checkCuts holds that no cut run is shown as a value or a failure, and that each culprit has had a whole run.
func checkCuts(t *testing.T, h played) {
	t.Helper()
	for _, tested := range h.Commits {
		for _, value := range tested.Values {
			if !slices.ContainsFunc(h.runs, func(run Run) bool { return run.Value == value }) {
				t.Errorf("%s is shown with %v, which no run gave", tested.Commit, value)
			}
		}
		if tested.Failures > 0 || len(tested.Values) == 0 && slices.Contains(strings.Fields(h.named()), tested.Commit) {
			t.Errorf("%s is shown as %+v", tested.Commit, tested)
		}
	}
}

func TestFewSlowRunsAreWaitedOut(t *testing.T) {
	h := newWorld(60).lasts(0.05, map[string]float64{"m23": 200}).play(t, metric(mayCut), 1)
	whole := slices.DeleteFunc(slices.Clone(h.runs), func(run Run) bool { return run.Value < 5 })
	if h.summary() != "m23 verified" || len(whole) > 3 || h.CouldMiss != 0 || h.Culprits[0].AfterRuns.Runs != len(whole) {
		t.Errorf("%s after %d whole slow runs: %+v", h.summary(), len(whole), h.Culprits)
	}
}

func TestRunsThatWouldTimeOutAreCutToo(t *testing.T) {
	h := newWorld(60).lasts(0.05, nil).except(func(t tree, _ *rand.Rand, run *Run) {
		if t["m23"] {
			run.Sample = bisect.Sample{TimedOut: true, Seconds: 60}
		}
	}).play(t, metric(mayCut), 1)
	if h.summary() != "m23 verified" || !h.Culprits[0].Effect.AtLeast || h.seconds() > 4*60 {
		t.Errorf("%s after %.0f s: %+v", h.summary(), h.seconds(), h.Culprits)
	}
}

// A commit that is slow and then gives no value is no culprit, though its cut runs look like one's.
func TestACutRunAloneConvictsNobody(t *testing.T) {
	h := newWorld(60).lasts(0.05, map[string]float64{"m23": 200}).except(func(t tree, _ *rand.Rand, run *Run) {
		if t["m20"] && !t["m22"] {
			*run = Run{Skip: true, Sample: bisect.Sample{Seconds: 30}}
		}
	}).play(t, metric(mayCut, noVerify), 1)
	if h.summary() != "m23" {
		t.Errorf("got %s", h.summary())
	}
}
