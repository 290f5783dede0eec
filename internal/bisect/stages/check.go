package stages

import (
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/stats"
)

// check is a stage that runs one candidate: a commit with some culprits reverted.
type check struct {
	candidate, unchanged Candidate
	reverts              []string
	title, reason        string
	// on is the line whose newer end is run, if it is that.
	on *line
}

// newCheck reverts culprits on the newer end.
func (h *hunter) newCheck(main *line, undone []*finding) check {
	l := h.mainLine(main.first, undone)
	c := check{on: l, candidate: l.candidate(l.last), unchanged: Candidate{Commit: l.commit(l.last)}}
	for _, f := range l.undone {
		if f.inEffectAt(l.placeOf(l.last)) {
			c.reverts = append(c.reverts, f.Suspects[0])
		}
	}
	return c.worded()
}

// undoingAll reverts every suspect of a hidden culprit, the newest first.
func (c check) undoingAll(hidden *finding) check {
	c.reverts = slices.Clone(hidden.Suspects)
	slices.Reverse(c.reverts)
	c.candidate.Reverts = c.reverts
	return c.worded()
}

func (c check) worded() check {
	c.title = "Revert " + list(c.reverts) + " on the newer end"
	c.reason = "Checking the answer: the newer end is run with " + list(c.reverts) + " reverted."
	return c
}

func (h *hunter) awaitCheck(c check, f *finding, r reading) bool {
	h.decision.Leader, h.decision.Range = f.leader(), f.span()
	next := slices.Repeat([]Candidate{c.candidate}, max(r.wanted-h.record(c.candidate).inFlight, 0))
	return h.ask(next, c.reason, bisect.Forecast{Runs: r.likely, Low: r.wanted, High: 2*r.likely - r.wanted})
}

// noteUnchecked says why a check gave no answer.
func (h *hunter) noteUnchecked(c check) {
	r := h.record(c.candidate)
	why := "its runs did not settle the matter (" + h.said(c.candidate) + ")"
	switch {
	case r.conflict != "":
		why = r.conflict
	case h.untestable(c.candidate, r) || h.skips(r):
		why = "that tree cannot be tested"
	case h.spent():
		why = "the budget ended"
	}
	h.note("The newer end was not checked with %s reverted: %s.", list(c.reverts), why)
}

// showCheck adds a verification stage.
func (h *hunter) showCheck(c check, r reading) {
	stage := Stage{Kind: VerifyStage, Title: c.title, State: bisect.Found, Reverts: c.reverts, Span: bisect.Span{Last: 1}, Range: bisect.Span{First: 1, Last: 1}}
	switch {
	case r.wanted > 0 && !h.spent():
		stage.State = bisect.Running
	case r.verdict == bisect.Good:
		stage.Outcome = h.lens.say("it is good", "it is bad") + " (" + h.said(c.candidate) + ")"
	case r.verdict == bisect.Bad:
		stage.Outcome = h.lens.say("it is still bad", "it is still good") + " (" + h.said(c.candidate) + ")"
	default:
		stage.State, stage.Outcome = bisect.Inconclusive, "not settled"
		if h.record(c.candidate).conflict != "" {
			stage.Outcome = "the revert conflicts"
		}
	}
	for at, candidate := range []Candidate{c.unchanged, c.candidate} {
		v := visit{at: at, candidate: candidate, record: h.record(candidate)}
		stage.Points = append(stage.Points, h.point(v, h.lens.verdict([]bisect.Verdict{bisect.Bad, r.verdict}[at]), h.ownLevel(v.record)))
	}
	h.decision.Stages = append(h.decision.Stages, stage)
}

// ownLevel is the failure rate of a candidate's runs, or their median value.
func (h *hunter) ownLevel(r *record) float64 {
	tally := h.tally(r)
	switch fresh, reused := h.count(r); {
	case h.lens.passFail && fresh+reused > 0:
		return float64(tally.Failures) / float64(fresh+reused)
	case len(tally.Values) > 0:
		return stats.Median(tally.Values)
	}
	return 0
}
