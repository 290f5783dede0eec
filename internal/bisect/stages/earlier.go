package stages

import (
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// In real history a revert seldom applies far from its commit. Where it conflicts only in documents, or other files that
// no run sees, those are left as they are. Where it still conflicts, does not build or breaks later code,
// it is checked on the newest commit where it works.

// pastDocuments returns a candidate whose reverts leave alone the documents in which they conflict, and says whether they then apply.
func (p *planner) pastDocuments(c Candidate) (_ Candidate, applies, ok bool) {
	plain := c
	plain.Spared = nil
	if len(p.record(plain).runs) > 0 {
		return plain, true, true
	}
	undoing, known := p.history.Undoings[plain.Key()]
	switch {
	case !known:
		p.decision.Need.Undoing = &plain
		return c, false, false
	case undoing.Conflict != "" || p.documentsMatter && len(undoing.Spared) > 0:
		return c, false, true
	}
	plain.Spared = undoing.Spared
	return plain, true, true
}

// documentsLeft lists those that a candidate's reverts leave as they are.
func (p *planner) documentsLeft(c Candidate) []string {
	if len(c.Spared) == 0 {
		return nil
	}
	c.Spared = nil
	return p.history.Undoings[c.Key()].Documents
}

// sparing returns a candidate whose reverts leave in place what some selections hold of them.
func sparing(c Candidate, spared []Selection) Candidate {
	c.Spared = nil
	for _, commit := range c.Reverts {
		if i := slices.IndexFunc(spared, func(s Selection) bool { return s.Last == commit }); i >= 0 {
			c.Spared = append(c.Spared, spared[i])
		}
	}
	return c
}

// undoing lists the suspects in the order in which they are reverted.
func (c Culprit) undoing() []string {
	suspects := slices.Clone(c.Suspects)
	slices.Reverse(suspects)
	return suspects
}

// checkEarlier verifies the findings that the newer end could not. It reports
// whether the revert of a newly named one did not help, so that the bisection should go on.
func (p *planner) checkEarlier(named []*finding) (unexplained, ok bool) {
	for {
		i := slices.IndexFunc(p.findings, func(f *finding) bool { return f.unchecked && !f.other })
		if i < 0 {
			return unexplained, true
		}
		f := p.findings[i]
		f.unchecked = false
		c, rise, ok := p.newestCheck(f)
		if !ok {
			return false, false
		}
		if c.reverts == nil {
			if !p.spent() && len(p.after(f)) > 1 {
				p.note("No commit was found after %s on which it can be reverted and tested.", f.where())
			}
			continue
		}
		verdict, ok := p.readEarlier(f, c, baseline{drift: rise})
		if !ok {
			return false, false
		}
		if verdict != bisect.Good && verdict != bisect.Bad {
			continue
		}
		f.Verified, f.contradicted, f.checked = new(verdict == bisect.Good), verdict == bisect.Bad, c
		if f.contradicted {
			work, ok := p.revertsWork(f, baseline{})
			if !ok {
				return false, false
			}
			if work && p.revertible(f) && slices.Contains(named, f) {
				unexplained, p.spared = true, slices.Concat(c.candidate.Spared, p.spared)
			}
		}
	}
}

// readEarlier says what a revert does on an earlier commit. It takes the change away only if that commit has it.
func (p *planner) readEarlier(f *finding, c check, base baseline) (verdict bisect.Verdict, ok bool) {
	r := p.read(p.levels(f, base), c.candidate)
	if r.verdict == bisect.Bad {
		drift, ok := p.drift(f.trail[0].search, c, f, p.record(c.candidate).runs[0])
		if !ok {
			return "", false
		}
		base.drift += drift
		r = p.read(p.levels(f, base), c.candidate)
	}
	awaited := c
	if r.verdict == bisect.Good {
		inPlace := p.read(p.levels(f, base), c.unchanged)
		if inPlace.verdict != bisect.Bad {
			r, r.verdict = inPlace, bisect.Undecided
		}
		awaited.candidate, awaited.reason = c.unchanged, "Checking that "+c.at+" has the change while "+f.where()+" is in place."
	}
	if p.showCheck(c, f, r); r.wanted > 0 && !p.spent() {
		return "", p.awaitCheck(awaited, f, r)
	}
	return r.verdict, true
}

// newestCheck finds the newest commit after a finding on which its revert works, and how far the level has risen
// since the finding. The check has no reverts if there is none.
func (p *planner) newestCheck(f *finding) (c check, rise float64, ok bool) {
	later := p.after(f)
	applies := func(i int) (applies, ok bool) {
		c, applies, ok = p.checkAt(f, later[i])
		return applies, ok
	}
	works := func(i int) (works, ok bool) {
		if applies, ok := applies(i); !applies {
			return false, ok
		}
		works, known := p.testableIn(f.metric(), c.candidate)
		if !known && !p.spent() {
			p.showCheck(c, f, reading{verdict: bisect.Undecided, wanted: 1})
			p.decision.Leader, p.decision.Range = f.leader(), f.span()
			return false, p.askOnce(c.candidate, "Looking for the newest commit on which "+f.where()+" can be reverted and tested.")
		}
		return works && !p.failsOtherwise(c.candidate), true
	}
	// A conflict may pass, so git is asked from the newest commit back. That costs no run.
	stride, newest := len(later)/revertStrides+1, len(later)-1
	for ; newest >= 0; newest -= stride {
		if applies, ok := applies(newest); !ok {
			return c, 0, false
		} else if applies {
			break
		}
	}
	if newest, ok = lastThat(max(newest, -1), min(newest+stride, len(later)), applies); ok && newest >= 0 {
		var found bool
		if found, ok = works(newest); ok && !found {
			newest, ok = lastThat(-1, newest, works)
		}
	}
	if !ok || newest < 0 {
		return check{}, 0, ok
	}
	if v := later[newest]; p.Kind != bisect.PassFail {
		rise = p.in(f.metric()).riseAfter(f, v.placeOf(v.at))
	}
	c, _, ok = p.checkAt(f, later[newest])
	return c, rise, ok
}

// position is a commit on the line of a search.
type position struct {
	*search
	at int
}

// after lists the commits that follow a finding and may be testable: those of its branch, and then those of the lines around that.
func (p *planner) after(f *finding) (later []position) {
	for depth, s := range slices.Backward(f.trail) {
		broken := map[int]bool{}
		for _, v := range s.visits {
			broken[v.at] = p.untestable(v.candidate, v.record) || p.skips(v.record)
		}
		first, last := s.change.Last, s.evidence.Last
		if depth == len(f.trail)-1 {
			first++
		}
		if s.outer != nil {
			last-- // It is the merge.
		}
		for index := first; index <= last; index++ {
			at := s.position(index)
			if here := s.placeOf(at); p.settings.index(s.commit(at)) >= 0 || f.reliedOnAt != nil && here.compare(f.reliedOnAt) >= 0 {
				return later
			}
			if !broken[at] && !p.skipped[s.commit(at)] {
				later = append(later, position{s.search, at})
			}
		}
	}
	return later
}

// checkAt reverts a finding on a later commit, with the culprits that would hide what that does.
func (p *planner) checkAt(f *finding, v position) (c check, applies, ok bool) {
	undone := slices.Clone(v.undone)
	for _, other := range p.undoable() {
		if p.orientation.passFail && other.place.compare(f.place) > 0 {
			undone = append(undone, other)
		}
	}
	c.unchanged = v.candidate(v.at)
	c.unchanged.Reverts = nil
	for _, each := range newestFirst(append(undone, f)) {
		if !each.inEffectAt(v.placeOf(v.at)) || slices.Contains(c.reverts, each.Suspects[0]) {
			continue
		}
		if c.reverts = append(c.reverts, each.undoing()...); each != f {
			c.unchanged.Reverts = append(c.unchanged.Reverts, each.undoing()...)
		}
	}
	c.candidate, c.at = c.unchanged, plain.Short(c.unchanged.Commit)
	if c.candidate.Reverts = c.reverts; v.outer == nil && v.at == v.last {
		c.at = "the " + p.orientation.newer()
	}
	c.candidate, applies, ok = p.pastDocuments(c.candidate)
	c.unchanged = sparing(c.unchanged, c.candidate.Spared)
	return c.worded(), applies, ok
}

// lastThat halves its way from a number of which something holds to the last such before one of which it does not.
func lastThat(yes, no int, holds func(int) (holds, ok bool)) (int, bool) {
	for yes+1 < no {
		middle := (yes + no + 1) / 2
		switch holds, ok := holds(middle); {
		case !ok:
			return 0, false
		case holds:
			yes = middle
		default:
			no = middle
		}
	}
	return yes, true
}

// testable says whether a candidate gives results, if that is known.
func (p *planner) testable(c Candidate) (testable, known bool) {
	r := p.record(c)
	if r.claimed = true; p.untestable(c, r) || p.skips(r) {
		return false, true
	}
	testable = slices.ContainsFunc(r.runs, func(i int) bool { return !p.runs[i].Silent })
	return testable, testable
}

// testableIn is testable for one metric of a suite. One run that omits it leaves that open.
func (p *planner) testableIn(metric string, c Candidate) (testable, known bool) {
	r := p.record(c)
	if testable, known = p.testable(c); testable && len(r.runs) == 1 && p.in(metric).orientation.omits(p.runs[r.runs[0]]) {
		return false, false
	}
	return testable && !p.lacks(r, metric), known
}

// askOnce stops the bisection for one run that shows whether a candidate can be tested.
func (p *planner) askOnce(c Candidate, reason string) bool {
	runs := 1 + p.leastChecks()
	return p.ask(slices.Repeat([]Candidate{c}, max(1-p.record(c).inFlight, 0)), reason, bisect.Forecast{Runs: 2 * runs, Low: 1, High: 4 * runs})
}
