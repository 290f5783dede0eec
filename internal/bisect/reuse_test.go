package bisect_test

import (
	"slices"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/simulate"
)

// reusing gives a world the runs of a search in another.
func reusing(t *testing.T, earlier, now simulate.World) simulate.World {
	t.Helper()
	now.Evidence.Runs = playRight(t, earlier).Runs
	for i := range now.Evidence.Runs {
		now.Evidence.Runs[i].Reused = true
	}
	return now
}

func TestReusedRunsCountOnlyWhileFreshOnesAgree(t *testing.T) {
	eachMode(t, func(t *testing.T, deterministic bool) {
		fails, slows := bisect.Settings{Deterministic: deterministic}, bisect.Settings{Kind: bisect.Metric, Deterministic: deterministic}
		slow := func(culprit int, machine float64) simulate.World {
			return measuring(slows, 100, stepAt(culprit, 2*machine, 3*machine), culprit)
		}
		gone := breaking(fails, 100, 101)
		gone.Culprits = nil
		for name, test := range map[string]struct {
			earlier, now simulate.World
			want         bisect.Reuse
		}{
			"the same failure":     {breaking(fails, 100, 40), breaking(fails, 100, 40), ""},
			"the same slowdown":    {slow(40, 1), slow(40, 1), ""},
			"another failure":      {breaking(fails, 100, 40), breaking(fails, 100, 70), bisect.Stale},
			"the failure has gone": {breaking(fails, 100, 40), gone, bisect.Stale},
			"another slowdown":     {slow(40, 1), slow(70, 1), bisect.Stale},
			"a slower machine":     {slow(40, 1), slow(40, 1.2), bisect.Stale},
		} {
			o := playRight(t, reusing(t, test.earlier, test.now))
			if o.Last.Reuse != test.want || o.Cost < 2 || test.want == "" && o.Cost > 5 {
				t.Errorf("%s: the reused runs are %q after %v fresh ones", name, o.Last.Reuse, o.Cost)
			}
		}
	})
}

func TestOneFreshRunThatDisagreesIsRepeated(t *testing.T) {
	w := measuring(metric, 100, stepAt(40, 2, 3), 40)
	w = reusing(t, w, w)
	e := w.Evidence
	e.Runs = append(playRight(t, w).Runs, bisect.Run{At: 100, Sample: bisect.Sample{Value: 9}})
	if d := bisect.Decide(w.Settings, e); d.Reuse != bisect.Doubted || !slices.Equal(d.Next, []int{100}) || d.Culprits != nil {
		t.Errorf("the reused runs are %q, and next is %v", d.Reuse, d.Next)
	}
	e.Spent = true
	if d := bisect.Decide(w.Settings, e); d.Reuse != bisect.Doubted || d.State != bisect.Found {
		t.Errorf("with no budget, the reused runs are %q and the state is %s", d.Reuse, d.State)
	}
	e.Runs[len(e.Runs)-1].Borrowed = true
	if d := bisect.Decide(w.Settings, e); d.Reuse != "" {
		t.Errorf("another commit's run makes the reused ones %q", d.Reuse)
	}
}
