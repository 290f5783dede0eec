package stages

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/bisect"
)

func (h played) run(id int64) Run {
	return h.runs[slices.IndexFunc(h.runs, func(r Run) bool { return r.ID == id })]
}

func (h played) commit(t *testing.T, commit string) Tested {
	t.Helper()
	i := slices.IndexFunc(h.Commits, func(c Tested) bool { return c.Commit == commit })
	if i < 0 {
		t.Fatalf("%s is not among %+v", commit, h.Commits)
	}
	return h.Commits[i]
}

func TestStagesTellTheWholeBisection(t *testing.T) {
	h := topic(true).breaks("b5", "m27").play(t, passFail(deterministic), 1)
	var transcript []string
	for _, stage := range h.Stages {
		transcript = append(transcript, fmt.Sprintf("%s %d-%d: %s: %s", stage.Kind, stage.Span.First, stage.Span.Last, stage.Title, stage.Outcome))
		for _, point := range stage.Points {
			for _, id := range point.Runs {
				if h.run(id).Candidate.Key() != point.Candidate.Key() {
					t.Errorf("%s: run %d is not of %s", stage.Title, id, point.Candidate.Key())
				}
			}
		}
	}
	want := []string{
		"main 0-31: Bisect the range: points to m21",
		"branch 0-8: Bisect the branch that m21 merged: points to b5",
		"verify 0-1: Revert b5 on the bad commit: it is still bad (1 of 1 run failed)",
		"verify 0-1: Revert b5 on itself, to check that the command tests its checkout: it is good (0 of 1 run failed)",
		"behind 0-31: Bisect again with b5 reverted: points to m27",
		"verify 0-1: Revert m27 and b5 on the bad commit: it is good (0 of 1 run failed)",
		"verify 0-1: Revert m27 on the bad commit, leaving b5: it is still bad (1 of 1 run failed)",
	}
	if !slices.Equal(transcript, want) {
		t.Errorf("stages:\n%s", strings.Join(transcript, "\n"))
	}
	if second := h.Culprits[1]; !slices.Equal(second.HiddenBy, []string{"b5"}) || h.run(second.GoodRun).Failed || !h.run(second.BadRun).Failed {
		t.Errorf("the second culprit: %+v", second)
	}
}

func TestCommitsAreListedOnceInTheOrderOfHistory(t *testing.T) {
	w := topic(true).breaks("b5", "m27").conflicting(func(c Candidate) bool { return c.Commit == "b2" || c.Commit == "b3" })
	h := w.knowing(Evidence{Hints: [][]string{{"b3", "m21"}}}).play(t, passFail(), 1)
	for i := 1; i < len(h.Commits); i++ {
		// The branch counts as following m20, onto which it is merged.
		if earlier, later := h.Commits[i-1].Commit, h.Commits[i].Commit; earlier == later || !w.ancestors(later, "m20")[earlier] {
			t.Errorf("%s is listed before %s", earlier, later)
		}
	}
	for commit, verdict := range map[string]bisect.Verdict{"m20": bisect.Good, "b3": bisect.Skipped, "b4": bisect.Good, "b5": bisect.Bad, "m21": bisect.Bad} {
		if got := h.commit(t, commit); got.Verdict != verdict {
			t.Errorf("%+v, want %s", got, verdict)
		}
	}
	if past := h.commit(t, "m26"); past.PBad < 0.9 {
		t.Errorf("a commit after the first culprit: %+v", past)
	}
}

func TestAFixIsReportedTheRightWayRound(t *testing.T) {
	h := newWorld(50).failsIf(func(t tree) bool { return !t["m29"] }).play(t, passFail(findFix), 1)
	fix, parent, own := h.Culprits[0], h.commit(t, "m28"), h.commit(t, "m29")
	if e := fix.Effect; e.Before < 0.8 || e.After > 0.2 || *e.Size > -0.6 || e.SizeInterval.High >= 0 || e.AfterInterval.Low > e.After {
		t.Errorf("effect %+v", e)
	}
	if parent.Verdict != bisect.Bad || parent.PBad < 0.9 || parent.Failures != parent.Runs || own.Verdict != bisect.Good || own.PBad > 0.1 {
		t.Errorf("the fix is %+v, and its parent %+v", own, parent)
	}
	if h.run(fix.GoodRun).Failed || !h.run(fix.BadRun).Failed {
		t.Errorf("good run %+v, bad run %+v", h.run(fix.GoodRun), h.run(fix.BadRun))
	}

	h = newWorld(50).slows(map[string]float64{"m29": 0.8}).play(t, metric(findFix), 1)
	if size := *h.Culprits[0].Effect.Size; math.Abs(size+0.2) > 0.05 || h.commit(t, "m28").Verdict != bisect.Bad {
		t.Errorf("a metric's effect is %v, and the fix's parent %+v", size, h.commit(t, "m28"))
	}
}

func TestTheEndOfTheBudgetLeavesARangeThatHoldsTheCulprit(t *testing.T) {
	w := newWorld(1000).breaks("m613")
	h := w.play(t, passFail(maxRuns(9)), 1)
	if r := h.Range; r == nil || r.Commits == 1000 || w.ancestors(w.parents[r.First]...)["m613"] || !w.ancestors(r.Last)["m613"] {
		t.Errorf("%s, range %+v", h.State, r)
	}
}

func TestRunsInFlightHoldBackTheAnswerButNotTheNextStage(t *testing.T) {
	w := newWorld(30).breaks("m17")
	runs := w.play(t, passFail(), 1).runs
	s, boundary := passFail(), []Candidate{{Commit: "m16"}}
	s.Slots = 2
	w.answer(&w.history, Question{Commit: "m17"})
	if d := Decide(s, w.history, Evidence{Runs: runs, InFlight: boundary}); d.State != bisect.Running || len(d.Next) > 0 || d.Leader.Commit != "m17" {
		t.Errorf("with all done but a run in flight: %+v", d)
	}
	unchecked := slices.DeleteFunc(slices.Clone(runs), func(r Run) bool { return len(r.Candidate.Reverts) > 0 })
	if d := Decide(s, w.history, Evidence{Runs: unchecked, InFlight: boundary}); len(d.Next) != 1 || d.Next[0].Key() != "m30+-m17" {
		t.Errorf("with the check to do: %+v", d)
	}
}

func TestNewEvidenceOverturnsAFinishedStage(t *testing.T) {
	w := newWorld(30).breaks("m17")
	runs := w.play(t, passFail(), 1).runs
	for range 3 {
		runs = append(runs, Run{Candidate: Candidate{Commit: "m16"}, Sample: bisect.Sample{Failed: true}})
	}
	if d := Decide(passFail(), w.history, Evidence{Runs: runs}); d.State != bisect.Running || len(d.Stages) != 1 {
		t.Errorf("after the culprit's parent failed three times: %+v", d)
	}
}

func TestAContradictedCulpritIsNotNamedOnFewRuns(t *testing.T) {
	w := newWorld(60).breaks("m17", "m41")
	firstAnswer := w.play(t, passFail(noVerify), 1).spent
	h := w.play(t, passFail(maxRuns(firstAnswer+2)), 1)
	if h.State != bisect.Inconclusive || h.Leader == nil || h.Leader.Commit != "m17" {
		t.Errorf("%s, with the leader %+v; notes: %q", h.summary(), h.Leader, h.Notes)
	}
}
