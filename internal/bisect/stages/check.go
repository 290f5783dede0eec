package stages

import (
	"cmp"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/stats"
)

// check is a stage that runs one candidate: a commit with some culprits reverted.
type check struct {
	candidate, unchanged Candidate
	reverts              []string
	title, reason        string
	// columns names the unchanged candidate and the other, where that is no revert.
	columns []string
	// on is the line whose newer end is run, if it is that.
	on *line
	// at names the commit on which a culprit is verified.
	at string
}

// newCheck reverts culprits on the newer end.
func (p *planner) newCheck(main *line, undone []*finding) check {
	l := p.mainLine(main.first, undone)
	c := check{on: l, candidate: l.candidate(l.last), unchanged: p.settings.candidate(l.commit(l.last)), at: "the " + p.orientation.newer()}
	for _, f := range l.undone {
		if f.inEffectAt(l.placeOf(l.last)) {
			c.reverts = append(c.reverts, f.Suspects[0])
		}
	}
	return c.worded()
}

// undoingAll reverts every suspect of a hidden culprit, the newest first.
func (c check) undoingAll(hidden *finding) check {
	c.reverts = hidden.undoing()
	c.candidate = c.on.settings.reverting(c.unchanged, c.reverts...)
	return c.worded()
}

func (c check) worded() check {
	c.title = "Revert " + list(c.reverts) + " on " + c.at
	c.reason = "Checking the answer: " + c.at + " is run with " + list(c.reverts) + " reverted."
	return c
}

func (p *planner) awaitCheck(c check, f *finding, r reading) bool {
	p.decision.Leader, p.decision.Range = f.leader(), f.span()
	candidate := *cmp.Or(r.instead, &c.candidate)
	if r.instead != nil {
		p.limitBeside(candidate)
	}
	next := slices.Repeat([]Candidate{candidate}, max(r.wanted-p.record(candidate).inFlight, 0))
	return p.ask(next, c.reason, bisect.Forecast{Runs: r.likely, Low: r.wanted, High: 2*r.likely - r.wanted})
}

// noteUnchecked says why a check gave no answer.
func (p *planner) noteUnchecked(c check) {
	r := p.record(c.candidate)
	lacked := slices.IndexFunc(p.findings, func(f *finding) bool { return f.metric() != "" && p.lacks(r, f.metric()) })
	why := "its runs did not settle the matter (" + p.said(c.candidate) + ")"
	switch {
	case r.conflict != "":
		why = r.conflict
	case lacked >= 0:
		why = "that tree does not report " + p.findings[lacked].metric()
	case p.untestable(c.candidate, r) || p.skips(r):
		why = "that tree cannot be tested"
	case p.failsOtherwise(c.candidate):
		why = "it then fails " + p.otherwise(c.candidate) + ", as it may where later code needs what was reverted"
	case p.spent():
		why = "the budget ended"
	}
	p.note("The %s was not checked with %s reverted: %s.", p.orientation.newer(), list(c.reverts), why)
}

// showCheck adds a verification stage, in the metric of a finding.
func (p *planner) showCheck(c check, f *finding, r reading) {
	stage := Stage{Kind: VerifyStage, Title: c.title, Columns: c.columns, State: bisect.Found, Reverts: c.reverts, Metric: f.metric(), Span: bisect.Span{Last: 1}, Range: bisect.Span{First: 1, Last: 1}}
	switch {
	case r.wanted > 0 && !p.spent():
		stage.State = bisect.Running
	case r.verdict == bisect.Good:
		stage.Outcome = p.orientation.say("it is good", "it is bad") + " (" + p.said(c.candidate) + ")"
	case r.verdict == bisect.Bad:
		stage.Outcome = p.orientation.say("it is still bad", "it is still good") + " (" + p.said(c.candidate) + ")"
	default:
		stage.State, stage.Outcome = bisect.Inconclusive, "not settled"
		switch {
		case p.record(c.candidate).conflict != "" && c.candidate.Only == nil:
			stage.Outcome = "the revert conflicts"
		case r.verdict == bisect.Skipped && p.failsOtherwise(c.candidate):
			stage.Outcome = "it fails in another way"
		case r.verdict == bisect.Skipped:
			stage.Outcome = "it cannot be tested"
		}
	}
	for at, candidate := range []Candidate{c.unchanged, c.candidate} {
		v := visit{at: at, candidate: candidate, record: p.record(candidate)}
		stage.Points = append(stage.Points, p.point(v, p.orientation.verdict([]bisect.Verdict{bisect.Bad, r.verdict}[at]), p.in(f.metric()).ownLevel(v.record)))
	}
	p.decision.Stages = append(p.decision.Stages, stage)
}

// ownLevel is the failure rate of a candidate's runs, or their median value.
func (p *planner) ownLevel(r *record) float64 {
	tally := p.tally(r)
	switch fresh, reused := p.count(r); {
	case p.orientation.passFail && fresh+reused > 0:
		return float64(tally.Failures) / float64(fresh+reused)
	case len(tally.Values) > 0:
		return stats.Median(tally.Values)
	}
	return 0
}
