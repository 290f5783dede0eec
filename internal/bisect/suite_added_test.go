package bisect_test

import (
	"reflect"
	"strings"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/simulate"
)

// reportedIn leaves a metric out of the runs of all commits but some.
func reportedIn(w simulate.World, name string, commits bisect.Span) simulate.World {
	return w.Then(func(r *bisect.Run, _ int) {
		if r.At < commits.First || r.At > commits.Last {
			delete(r.Values, name)
		}
	})
}

func TestAMetricIsSearchedFromTheCommitThatAddedIt(t *testing.T) {
	for _, seed := range []uint64{0, 2, 3} {
		w := suiteOf(seed, 8, simulate.AnyMetric, simulate.Moves{3: 0.2})
		w.Settings.Slots = 1 + int(seed%2)*2
		at := w.Culprits[0]
		for _, added := range []int{(at + 1) / 2, at - 1} {
			d := simulate.Play(reportedIn(w, "m3", bisect.Span{First: added, Last: 64})).Last
			if want := (map[int][]string{at: {"m3"}}); !reflect.DeepEqual(movedAt(d), want) {
				t.Errorf("seed %d, added at %d: %v moved, want %v: %s", seed, added, movedAt(d), want, d.Reason)
			}
			if d.Ends[0].At != added || d.Ends[0].Level == nil {
				t.Errorf("seed %d, added at %d: the older end is %+v", seed, added, d.Ends[0])
			}
		}
	}
}

func TestAnAllClearCountsTheMetricsThatBothEndsReport(t *testing.T) {
	for name, commits := range map[string]bisect.Span{"added": {First: 10, Last: 64}, "added last": {First: 64, Last: 64}, "removed": {Last: 40}} {
		o := simulate.Play(reportedIn(suiteOf(1, 8, simulate.AnyMetric), "m3", commits))
		if !cleared(o.Last) || !strings.Contains(o.Last.Reason, "each of 7 metrics") || o.Cost > 30 {
			t.Errorf("%s: after %v runs: %s", name, o.Cost, o.Last.Reason)
		}
	}
	trusted := suiteOf(1, 8, simulate.AnyMetric).With(func(s *bisect.Settings) { s.Deterministic, s.MinEffect = true, 0.3 })
	if d := simulate.Play(reportedIn(trusted, "m3", bisect.Span{First: 10, Last: 64})).Last; !cleared(d) || !strings.Contains(d.Reason, " 7 metrics") {
		t.Errorf("where results are trusted: %s", d.Reason)
	}
}

func TestLookingForWhereAMetricWasAddedEnds(t *testing.T) {
	added := reportedIn(suiteOf(2, 8, simulate.AnyMetric), "m3", bisect.Span{First: 50, Last: 64})
	for name, w := range map[string]simulate.World{
		"among commits that do not build": added.Then(func(r *bisect.Run, _ int) {
			if r.At > 5 && r.At < 50 {
				*r = bisect.Run{At: r.At, Skip: true}
			}
		}),
		"with the budget": added.With(func(s *bisect.Settings) { s.MaxRuns = 9 }),
		"where only some runs report it": added.Then(func(r *bisect.Run, n int) {
			if n%3 == 2 {
				delete(r.Values, "m3")
			}
		}),
	} {
		if o := simulate.Play(w); o.Last.State == bisect.Found || o.Cost > 50 {
			t.Errorf("%s: after %v runs: %s", name, o.Cost, o.Last.Reason)
		}
	}
}
