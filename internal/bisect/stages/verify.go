package stages

import (
	"cmp"
	"slices"
	"sort"

	"bisectd/internal/bisect"
	"bisectd/internal/stats"
)

// verify runs the newer end with every culprit reverted, and reports whether it
// is left unexplained, so that the bisection should go on with them reverted.
func (p *planner) verify(round *search, named []*finding) (unexplained, ok bool) {
	var live []*finding
	for _, f := range named {
		if f.live() && p.revertible(f) {
			live = append(live, f)
		}
	}
	hidden := p.loneHidden()
	if hidden != nil {
		live = append(live, hidden)
	}
	switch {
	case len(named) > 0 && !slices.ContainsFunc(named, (*finding).live):
		return true, true // they were all reverted since
	case len(live) == 0 || p.NoVerify || p.PlainOnly:
		return false, true
	}
	base := baseline{reverted: live, began: len(p.runs)}
	shows := func(f *finding) bool { return round.newestLevel() >= p.orientation.rise(f.measured().change.Effect)/2 }
	if p.orientation.passFail && !slices.ContainsFunc(live, shows) {
		p.note("A revert at the %[4]s cannot check %[1]s: there %[2]s, and on the commits from %[1]s on, %[3]s.",
			live[0].where(), p.counted(round.candidate(round.last)).failed(), live[0].AfterRuns.failed(), p.orientation.newer())
		return false, true
	}

	c := p.newCheck(round.line, p.undoable())
	if hidden != nil {
		c = c.undoingAll(hidden)
	}
	if p.record(c.candidate).conflict != "" {
		if c.candidate, _, ok = p.pastDocuments(c.candidate); !ok {
			return false, false
		}
		p.spared = slices.Concat(c.candidate.Spared, p.spared)
	}
	if runs := p.record(c.candidate).runs; len(runs) > 0 {
		base.began = runs[0]
	}
	readings, overall := p.readAll(live, base, c)
	if overall.verdict == bisect.Bad && overall.wanted == 0 {
		if base.drift, ok = p.drift(round, c, live[0], base.began); !ok {
			return false, false
		}
		readings, overall = p.readAll(live, base, c)
	}
	if p.orientation.verdict(overall.verdict) == bisect.Bad && overall.wanted == 0 {
		switch breaks, ok := p.breaks(c.candidate); {
		case !ok:
			p.showCheck(c, live[0], reading{verdict: bisect.Undecided, wanted: 1})
			p.decision.Leader, p.decision.Range = live[0].leader(), live[0].span()
			return false, false
		case breaks:
			overall.verdict = bisect.Skipped
		}
	}
	switch p.showCheck(c, live[0], overall); {
	case overall.wanted > 0 && !p.spent():
		return false, p.awaitCheck(c, live[0], overall)
	case overall.verdict == bisect.Skipped:
		for _, f := range append(p.undoable(), live...) {
			f.unchecked = f.live() && f.Setting == nil
		}
		p.noteUnchecked(c)
		return false, true
	}
	for i, f := range live {
		if verdict := readings[i].verdict; verdict == bisect.Good || verdict == bisect.Bad {
			f.Verified, f.contradicted, f.checked = new(verdict == bisect.Good), verdict == bisect.Bad, c
		}
	}
	switch contradicted := slices.IndexFunc(live, func(f *finding) bool { return f.contradicted }); {
	case overall.verdict == bisect.Good:
		for _, f := range p.undoable() {
			f.checked = c
		}
		return false, p.verifyEach(round, live, base)
	case contradicted >= 0 && hidden != nil:
		// Later code often relies on one of several commits, so a search with them reverted would blame it.
		_, ok = p.revertsWork(hidden, base)
		return false, ok
	case contradicted >= 0:
		return p.revertsWork(live[contradicted], base)
	}
	p.noteUnchecked(c)
	return false, true
}

// loneHidden returns the only culprit, if untestable commits hide it and they are few enough to revert.
func (p *planner) loneHidden() *finding {
	if len(p.findings) != 1 || len(p.findings[0].Suspects) == 1 || len(p.findings[0].Suspects) > mostReverts || slices.ContainsFunc(p.findings[0].Suspects, p.settings.replaced) {
		return nil
	}
	return p.findings[0]
}

// revertsWork is the control for a revert that did not help. The culprit,
// reverted on itself, has its parent's files. If that is bad too, the command
// goes by something else, such as an image built for the commit, and a search
// with the culprit reverted would blame each following commit in turn. Documents
// that the revert left in place stay here too, which shows whether they are the cause.
func (p *planner) revertsWork(f *finding, base baseline) (work, ok bool) {
	spared := f.checked.candidate.Spared
	if len(spared) == 0 && (len(f.HiddenBy) > 0 || len(f.Suspects) > 1) || f.Setting != nil {
		return true, true // it was found by means of one, leads to no further search, or is not in the checkout
	}
	s := f.measured()
	c := check{unchanged: s.candidate(s.position(s.change.Last)), reverts: f.Suspects, title: "Revert " + f.where() + " on itself, to check that the command tests its checkout"}
	c.candidate = c.unchanged
	c.candidate.Reverts = slices.Concat(f.undoing(), c.unchanged.Reverts)
	if c.candidate = sparing(c.candidate, slices.Concat(spared, c.unchanged.Spared)); len(spared) > 0 {
		c.title = "Revert " + f.where() + " on itself but for the files that conflict, to check that they do not matter"
	}
	c.reason = "Reverting " + f.where() + " on " + f.checked.at + " did not help. Checking that a revert reaches what the command tests."
	base.reverted = nil
	r := p.read(p.levels(f, base), c.candidate)
	if p.showCheck(c, f, r); r.wanted > 0 && !p.spent() {
		return false, p.awaitCheck(c, f, r)
	}
	if r.verdict != bisect.Bad {
		return true, true
	}
	if len(spared) > 0 {
		p.documentsMatter, p.spared = true, nil
		for _, each := range p.findings {
			if each.contradicted && len(each.checked.candidate.Spared) > 0 {
				each.Verified, each.contradicted, each.unchecked = nil, false, each.Setting == nil
			}
		}
		p.note("The revert of %s conflicts in %s on %s, and does not work if that is left as it is.", f.where(), list(p.documentsLeft(f.checked.candidate)), f.checked.at)
		return false, true
	}
	for _, each := range p.findings {
		each.Verified, each.unchecked = nil, false
	}
	p.ignoresCheckout = true
	p.note("Reverting %s changes nothing even on itself, so the command seems to test something other than the files of its checkout, "+
		"such as an image built for the commit. Nothing can be verified that way; --no-verify saves these runs.", f.where())
	return false, true
}

// readAll reads one candidate against each finding's step. The overall reading
// is Good only if every one is, and waits for all of them.
func (p *planner) readAll(findings []*finding, base baseline, c check) (readings []reading, overall reading) {
	overall.verdict = bisect.Good
	for _, f := range findings {
		r := p.read(p.levels(f, base), c.candidate)
		readings = append(readings, r)
		overall.wanted, overall.likely = max(overall.wanted, r.wanted), max(overall.likely, r.likely)
		overall.instead = cmp.Or(overall.instead, r.instead)
		if overall.verdict == bisect.Good || r.verdict != bisect.Good && r.verdict != bisect.Bad {
			overall.verdict = r.verdict
		}
	}
	return readings, overall
}

// drift is how much worse the machine has got since the search. A check that
// seems to fail is followed by fresh runs of the newer end, to compare it with.
func (p *planner) drift(round *search, c check, f *finding, began int) (drift float64, ok bool) {
	newer := round.candidate(round.last)
	r := p.record(newer)
	if p.Kind != bisect.Metric || p.Deterministic || p.untestable(newer, r) || p.skips(r) || p.lacks(r, f.metric()) {
		return 0, true
	}
	l, since := p.levels(f, baseline{began: began}), r.runs[sort.SearchInts(r.runs, began):]
	heights := l.of(since)
	if missing := p.leastChecks() - len(heights); missing > 0 {
		if p.spent() || len(since) >= checkPatience {
			return 0, true
		}
		again := reading{verdict: bisect.Undecided, wanted: missing, likely: missing}
		p.showCheck(c, f, again)
		c.candidate, c.reason = newer, "The revert does not seem to help. Running the "+p.orientation.newer()+" again, in case the machine has changed."
		return 0, p.awaitCheck(c, f, again)
	}
	// The best of the first few runs, so that neither a spike nor a later run moves it.
	now := slices.Min(heights[:p.leastChecks()])
	if len(l.with) == 0 || now == timeoutHeight {
		return 0, true
	}
	drift = now - stats.Median(l.with) - p.in(f.metric()).riseAfter(f, nil)
	return max(drift, 0), true
}

// verifyEach follows a newer end that is good with all culprits reverted. That
// does not show that each of several has a part in it: one may be a fluke, or
// have been mended since. Leaving it in place alone tells. A culprit that was
// found by itself with the others reverted has passed that test already, and so
// has one that was checked in a metric which no other moves.
func (p *planner) verifyEach(round *search, latest []*finding, base baseline) bool {
	for _, f := range p.undoable() {
		if !f.live() || f.other || len(latest) == 1 && f == latest[0] {
			continue
		}
		others := slices.DeleteFunc(p.undoable(), func(other *finding) bool { return other == f })
		if !slices.ContainsFunc(others, (*finding).live) {
			continue
		}
		if slices.Contains(latest, f) && !slices.ContainsFunc(others, func(other *finding) bool { return other.moves(f.metric()) }) {
			continue
		}
		c := p.newCheck(round.line, others)
		c.title += ", leaving " + f.where()
		c.reason = "Checking that " + f.where() + " has an effect of its own: the " + p.orientation.newer() + " is run with the other culprits reverted."
		l := p.levels(f, base)
		l.acquits = true
		r := p.read(l, c.candidate)
		if r.verdict == bisect.Good && p.Kind == bisect.Metric && c.at == f.checked.at {
			if !p.repeatControl(c, f) {
				return false
			}
			r = p.read(p.besideControl(l, c.candidate, f.checked.candidate), c.candidate)
		}
		if p.showCheck(c, f, r); r.wanted > 0 && !p.spent() {
			return p.awaitCheck(c, f, r)
		}
		switch {
		case r.verdict == bisect.Bad:
			f.Verified, f.contradicted = new(true), false
		case r.verdict == bisect.Good:
			if f.other, f.Verified = p.looksOther(f) && len(p.failuresAt(p.failingSide(f))) > 1, nil; f.other {
				continue
			}
			p.drop(f)
			p.note("Things seemed to change at %s too, but it is not named: left in place on the %s, it showed no effect (%s).", f.where(), p.orientation.newer(), p.said(c.candidate))
		case f.contradicted:
			f.Verified = nil
			p.noteUnchecked(c)
		}
	}
	return true
}

// repeatControl has the newer end run again with all culprits reverted, after a check that would let one go.
// The check then lies between the control's runs, so a machine that has got faster acquits nobody.
func (p *planner) repeatControl(c check, f *finding) bool {
	own, control := p.record(c.candidate), p.record(f.checked.candidate)
	missing := p.leastChecks() - len(control.runs[sort.SearchInts(control.runs, own.runs[0]):])
	if missing <= 0 || p.Deterministic || p.spent() {
		return true
	}
	again := reading{verdict: bisect.Undecided, wanted: missing, likely: missing}
	p.showCheck(c, f, again)
	c.candidate, c.reason = f.checked.candidate, f.where()+" seems to have no effect of its own. Reverting all culprits again, in case the machine has changed."
	return p.awaitCheck(c, f, again)
}

func (p *planner) drop(f *finding) {
	p.findings = slices.DeleteFunc(p.findings, func(other *finding) bool { return other == f })
}

// nothingFurther takes in that the line has no step left once the culprits are
// reverted. Where that rules out half of a culprit's effect, it is the better
// check, as it compares runs made side by side, whatever the machine did since.
func (p *planner) nothingFurther(round, further *search) {
	for _, f := range p.findings {
		size := f.measured().change.Effect.Size
		if f.contradicted && len(round.Improvements) == 0 && size != nil && further.RuledOut <= max(*size, -*size)/2 {
			f.Verified, f.contradicted = new(true), false
		}
	}
	if !slices.ContainsFunc(p.findings, (*finding).live) {
		p.note("With %s reverted, the ends do not differ in these runs (%s).", list(further.reverts()), p.said(further.candidate(further.last)))
	}
}

// reconsider keeps a culprit whose revert did not help only if the searches are
// sure of it all the same.
func (p *planner) reconsider() bool {
	for _, f := range slices.Clone(p.findings) {
		if !f.contradicted {
			continue
		}
		if !p.repeatParent(f) {
			return false
		}
		sure, ok := p.makeSure(f, p.errorRate()*contradictedShare)
		switch {
		case !ok:
			return false
		case !sure:
			p.drop(f)
			p.decision.Leader, p.decision.Range = f.leader(), nil
			p.note("The runs pointed to %s, but reverting %s on %s did not take the change away (%s), and they are too few to name a culprit all the same.", f.where(), f.pronoun(), f.checked.at, p.said(f.checked.candidate))
		case f.Verified != nil:
			p.note("Things changed at %s, but reverting %s on %s does not take that away (%s). Later commits may have the same effect, or build on it.", f.where(), f.pronoun(), f.checked.at, p.said(f.checked.candidate))
		}
	}
	return true
}

// repeatParent has the parent of a contradicted culprit run contradictedRuns times. The
// likeliest mistake is that it is bad too, but only now and then, which a model
// fitted to few runs does not expect.
func (p *planner) repeatParent(f *finding) bool {
	s := f.measured()
	parent := s.candidate(s.position(s.change.First - 1))
	r := p.record(parent)
	fresh, reused := p.count(r)
	missing := contradictedRuns - fresh - reused
	if missing <= 0 || p.Deterministic || p.spent() || p.untestable(parent, r) || p.skips(r) {
		return true
	}
	again := *s.search
	again.State = bisect.Running
	p.show(s.kind(), "Make sure of "+f.where(), &again)
	p.decision.Leader, p.decision.Range = f.leader(), f.span()
	return p.ask(slices.Repeat([]Candidate{parent}, max(missing-r.inFlight, 0)),
		"Reverting "+f.where()+" did not help, so its parent is run again.", bisect.Forecast{Runs: missing, Low: missing, High: 2 * missing})
}
