package stages

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"bisectd/internal/bisect"
)

// tangled makes a random history with merges, nested merges and reverts, and
// returns it with all of its commits.
func tangled(rng *rand.Rand) (*world, []string) {
	last := 2 + rng.IntN(40)
	w := newWorld(last)
	commits := slices.Clone(w.history.Main.Commits[1:])
	taken := map[string]bool{}
	free := func(commit string) bool {
		defer func() { taken[commit] = true }()
		return !taken[commit]
	}
	for branch := range rng.IntN(6) {
		if merge, name := commits[rng.IntN(len(commits))], fmt.Sprintf("b%d-", branch); free(merge) {
			w.merge(merge, name, "m0", 1+rng.IntN(5), rng.IntN(4) > 0)
			commits = append(commits, w.branches[merge].Commits...)
		}
	}
	for range rng.IntN(3) {
		if of, by := 1+rng.IntN(last), 1+rng.IntN(last); of < by && free(m(by)) && free(m(of)) {
			w.revert(m(by), m(of))
		}
	}
	// A clean merge and a revert bring nothing of their own.
	return w, slices.DeleteFunc(commits, func(c string) bool { return w.branches[c].Clean || w.undoes[c] != "" })
}

// Whatever the history, the settings and the trouble on the way, a bisection ends and
// keeps the promises that world.play checks, and it seldom names an innocent commit.
func TestTangledHistories(t *testing.T) {
	bisections, wrong, named := 75**seeds, 0, 0
	for seed := range bisections {
		rng := rand.New(rand.NewPCG(seed, 3))
		w, commits := tangled(rng)
		guilty := []string{commits[rng.IntN(len(commits))], commits[rng.IntN(len(commits))]}[:1+rng.IntN(2)]
		maybe := func() bool { return rng.IntN(5) == 0 }
		s := Settings{FirstParent: maybe(), NoVerify: maybe(), PlainOnly: rng.IntN(20) == 0}
		s.Slots, s.MaxRuns, s.MinRuns = 1+rng.IntN(3), []int{5, 15, 25, 150, 150}[rng.IntN(5)], rng.IntN(3)
		if s.Kind, s.Deterministic = bisect.PassFail, maybe(); rng.IntN(2) == 0 {
			w.breaks(guilty...)
		} else {
			s.Kind, s.Deterministic, s.MinEffect = bisect.Metric, false, 0.1
			w.slows(map[string]float64{guilty[0]: 1.5, guilty[len(guilty)-1]: 1.25})
		}
		if broken := commits[rng.IntN(len(commits))]; maybe() {
			w.conflicting(func(c Candidate) bool { return c.Commit == broken && len(c.Onto)+len(c.Reverts) > 0 })
		} else if maybe() {
			w.knowing(Evidence{Skipped: []string{broken}})
		}
		if maybe() {
			w.except(func(_ tree, rng *rand.Rand, run *Run) { run.Silent = rng.Float64() < 0.2 })
		}

		h := w.play(t, s, seed)
		for _, culprit := range h.Culprits {
			named++
			if !slices.ContainsFunc(culprit.Suspects, func(suspect string) bool {
				return slices.ContainsFunc(w.brought(suspect), func(c string) bool { return slices.Contains(guilty, c) })
			}) {
				t.Logf("seed %d: named %s, but planted %v; %+v", seed, h.summary(), guilty, s)
				wrong++
			}
		}
	}
	t.Logf("%d bisections named %d culprits, %d of them wrongly", bisections, named, wrong)
	if named < int(bisections)/2 || float64(wrong) > (1-bisect.DefaultConfidence)/2*float64(named) {
		t.Errorf("%d bisections named %d culprits, %d of them wrongly", bisections, named, wrong)
	}
}

func TestTheMemoChangesNothing(t *testing.T) {
	w := topic(true).slows(map[string]float64{"b2": 1.3, "m27": 1.2})
	history, runs := w.history, w.play(t, metric(), 1).runs
	history.Branches = w.branches
	var memo Memo
	for n := range len(runs) + 1 {
		e := Evidence{Runs: runs[:n]}
		if remembered, afresh := memo.Decide(metric(), history, e), Decide(metric(), history, e); !reflect.DeepEqual(remembered, afresh) {
			t.Fatalf("after %d runs:\n%+v\n%+v", n, remembered, afresh)
		}
	}
}

// kubernetes has the shape of kubernetes/kubernetes issue 60589, and draws from
// the latencies that its participants measured on each level.
func kubernetes() *world {
	good := []float64{2.594, 2.663, 2.579, 2.316, 2.304, 2.247, 2.715, 2.477, 2.522, 2.745, 2.763, 2.561, 2.553, 2.665, 2.696, 2.661, 2.865, 2.412, 2.902, 2.939, 3.047}
	first := []float64{3.499, 2.984, 3.285, 3.269, 2.646, 3.151, 3.113}
	second := []float64{3.635, 3.657, 3.626, 3.747, 3.641, 3.687, 3.770, 3.429}
	w := newWorld(442).revert("m197", "m148")
	w.act = func(t tree, rng *rand.Rand) Run {
		values := good
		if t["m205"] {
			values = second
		} else if t["m148"] {
			values = first
		}
		return Run{Sample: bisect.Sample{Value: values[rng.IntN(len(values))] * math.Exp(0.015*rng.NormFloat64())}}
	}
	return w
}

func TestTheKubernetesCase(t *testing.T) {
	s := Settings{Settings: bisect.Settings{Kind: bisect.Metric, MinEffect: 0.1}}
	bisections, right, runs := 10**seeds, uint64(0), 0
	for seed := range bisections {
		h := kubernetes().play(t, s, seed)
		live := slices.DeleteFunc(slices.Clone(h.Culprits), func(c Culprit) bool { return c.RevertedBy != "" })
		if runs += h.spent; len(live) == 1 && slices.Equal(live[0].Suspects, []string{"m205"}) {
			right++
		} else {
			t.Logf("seed %d: %s", seed, h.summary())
		}
	}
	mean := float64(runs) / float64(bisections)
	if t.Logf("right in %d of %d bisections, in %.1f runs", right, bisections, mean); float64(right) < 0.95*float64(bisections) || mean > 26 {
		t.Error("want 95% right, in at most 26 runs")
	}
}

// BenchmarkDecide times the last decision of a bisection through 100,000 commits,
// which has been through a branch, two rounds and their checks.
func BenchmarkDecide(b *testing.B) {
	w := newWorld(100_000).merge("m60000", "b", "m59990", 20, true).breaks("b7", "m80000")
	history, e := w.history, Evidence{Runs: w.play(b, passFail(), 1).runs}
	history.Branches = w.branches
	b.Run("afresh", func(b *testing.B) {
		for b.Loop() {
			Decide(passFail(), history, e)
		}
	})
	b.Run("with a memo", func(b *testing.B) {
		var memo Memo
		for b.Loop() {
			memo.Decide(passFail(), history, e)
		}
	})
}

// A check by revert is itself noisy. It must not talk the bisection out of a right
// culprit, nor into a second one.
func TestVerificationUnderHeavyNoise(t *testing.T) {
	step := func(factor float64) *world { return newWorld(64).slows(map[string]float64{"m23": factor}) }
	sometimes := func(share, factor float64, when string) func(tree, *rand.Rand, *Run) {
		return func(t tree, rng *rand.Rand, run *Run) {
			if t[when] && rng.Float64() < share {
				run.Value *= factor
			}
		}
	}
	for name, test := range map[string]struct {
		world *world
		kind  bisect.Kind
	}{
		"two sigmas":       {step(1.06), bisect.Metric},
		"spikes":           {step(1.12).except(sometimes(0.1, 3, "m0")), bisect.Metric},
		"two modes":        {step(1.15).except(sometimes(0.4, 1.3, "m0")), bisect.Metric},
		"intermittent":     {step(1).except(sometimes(0.5, 1.3, "m23")), bisect.Metric},
		"10% to 60% flaky": {newWorld(64).fails(func(t tree) float64 { return 0.1 + rateWith("m23", 0.5)(t) }), bisect.PassFail},
	} {
		t.Run(name, func(t *testing.T) {
			answers, runs, checks, harmed := map[string]int{}, 0.0, 0.0, uint64(0)
			for seed := range *seeds {
				s := Settings{Settings: bisect.Settings{Kind: test.kind}}
				h := test.world.play(t, s, seed)
				s.NoVerify = true
				unchecked := test.world.play(t, s, seed)
				if unchecked.summary() == "m23" && h.summary() != "m23 verified" {
					harmed++
				}
				answers[h.summary()]++
				runs, checks = runs+float64(h.spent), checks+float64(h.spent-unchecked.spent)
			}
			t.Logf("%.1f runs, %.1f of them for the check, which spoiled %d: %v", runs/float64(*seeds), checks/float64(*seeds), harmed, answers)
			if harmed > max(*seeds/10, 1) {
				t.Errorf("the check spoiled %d right answers: %v", harmed, answers)
			}
		})
	}
}

func TestAMachineThatSlowsBeforeTheCheckRefutesNothing(t *testing.T) {
	for seed := range *seeds {
		slowed := false
		w := newWorld(60).slows(map[string]float64{"m23": 1.3}).except(func(t tree, _ *rand.Rand, run *Run) {
			if slowed = slowed || t["m60"] && !t["m23"]; slowed {
				run.Value *= 1.25
			}
		})
		h := w.play(t, metric(minEffect(0.1)), seed)
		if t.Logf("%d runs", h.spent); h.summary() != "m23 verified" {
			t.Errorf("seed %d: %s after %d runs; notes: %q", seed, h.summary(), h.spent, h.Notes)
		}
	}
}
