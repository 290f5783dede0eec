package stages

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"bisectd/internal/bisect"
)

func (w *world) nominating(commits ...string) *world {
	w.evidence.Nominees = commits
	return w
}

// With -v and -seeds, this gives the figures in docs/causes.md.
func TestAProxySavesRunsAndConvictsNobody(t *testing.T) {
	const last = 400
	slower := func(sigmas float64) func(string) *world {
		return func(c string) *world { return newWorld(last).slows(map[string]float64{c: math.Exp(0.03 * sigmas)}) }
	}
	for _, change := range []struct {
		name  string
		kind  bisect.Kind
		plant func(culprit string) *world
		// dear ones are played only for the figures.
		dear bool
	}{
		{"breaks", bisect.PassFail, func(c string) *world { return newWorld(last).breaks(c) }, false},
		{"7 sigma", bisect.Metric, slower(7), false},
		{"3 sigma", bisect.Metric, slower(3), true},
		{"flakes", bisect.PassFail, func(c string) *world { return newWorld(last).fails(rateWith(c, 0.4)) }, true},
	} {
		if change.dear && *seeds < 10 {
			continue
		}
		median := map[string]int{}
		for _, proxy := range []struct {
			name string
			off  []int
		}{{"right", []int{0}}, {"one early", []int{-1}}, {"one late", []int{1}}, {"blind", nil}} {
			var runs []int
			var sum, wrong, few int
			for seed := range *seeds {
				at := 2 + rand.New(rand.NewPCG(seed, 2)).IntN(last-2)
				w := change.plant(m(at))
				for _, off := range proxy.off {
					w.nominating(m(at + off))
				}
				got := w.play(t, Settings{Settings: bisect.Settings{Kind: change.kind}}, seed)
				if runs, sum = append(runs, got.spent), sum+got.spent; got.spent <= 10 {
					few++
				}
				if len(got.Culprits) != 1 || !slices.Equal(got.Culprits[0].Suspects, []string{m(at)}) {
					wrong++
				}
			}
			slices.Sort(runs)
			median[proxy.name] = runs[(len(runs)-1)/2]
			t.Logf("%-8s %-10s %5.1f runs, at most 10 in %d, wrong in %d of %d", change.name, proxy.name, float64(sum)/float64(len(runs)), few, wrong, len(runs))
			if wrong > (len(runs)+9)/10 {
				t.Errorf("%s, with a proxy that is %s: %d of %d answers are wrong", change.name, proxy.name, wrong, len(runs))
			}
		}
		if median["right"] >= median["blind"] {
			t.Errorf("%s: a right proxy takes %d runs, and a blind one %d", change.name, median["right"], median["blind"])
		}
	}
}

func TestWhatAProxyDoesNotSeeIsFound(t *testing.T) {
	both := map[string]float64{"m120": 1.3, "m310": 1.6}
	unbuildable := func(commit, next string) func(tree, *rand.Rand, *Run) {
		return func(t tree, _ *rand.Rand, run *Run) { run.Skip = t[commit] && !t[next] }
	}
	for name, c := range map[string]struct {
		w    *world
		s    Settings
		want string
	}{
		"a later culprit":      {newWorld(400).slows(both).nominating("m120"), metric(), "m310 verified and m120 verified"},
		"an earlier one":       {newWorld(400).slows(both).nominating("m310"), metric(), "m310 verified and m120 verified"},
		"one of two is wrong":  {newWorld(400).slows(map[string]float64{"m120": 1.3}).nominating("m120", "m310"), metric(), "m120 verified"},
		"a second failure":     {newWorld(400).breaks("m120", "m310").nominating("m120"), passFail(surely), "m120 verified and m310 verified"},
		"nothing":              {newWorld(400).slows(nil).nominating("m120"), metric(minEffect(0.1)), "no_regression"},
		"trusted":              {newWorld(400).breaks("m121").nominating("m120"), passFail(deterministic), "m121 verified"},
		"in a branch":          {topic(true).breaks("b5").nominating("m21", "b4"), passFail(surely), "b5 in m21 verified"},
		"an untestable parent": {newWorld(400).breaks("m120").except(unbuildable("m119", "m120")).nominating("m120"), passFail(surely), "m119..m120 verified"},
		"an untestable end":    {newWorld(400).breaks("m120").except(unbuildable("m0", "m1")).nominating("m120"), passFail(surely), "m120 verified"},
		"four slots":           {newWorld(400).slows(both).nominating("m120"), metric(func(s *Settings) { s.Slots = 4 }), "m310 verified and m120 verified"},
	} {
		if got := c.w.play(t, c.s, 1); got.summary() != c.want {
			t.Errorf("%s: got %s in %d runs, want %s", name, got.summary(), got.spent, c.want)
		}
	}
}
