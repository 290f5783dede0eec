package stages

import (
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// The searches count any failure, so that text can never clear a range. Only
// then is a culprit's failure compared with that of the bad commit.

// failuresAt returns the failures of a candidate whose output is known.
func (p *planner) failuresAt(c Candidate) failures { return p.failuresOf(p.record(c).runs) }

func (p *planner) failuresOf(runs []int) (found failures) {
	for _, i := range runs {
		if run := p.runs[i]; run.speaks() && run.Failed && len(run.Messages) > 0 {
			found = append(found, run.Messages)
		}
	}
	return found
}

// ends returns the good and the bad commit.
func (p *planner) ends() (good, bad Candidate) {
	commits := p.history.Main.Commits
	good, bad = Candidate{Commit: commits[p.history.Start]}, p.settings.candidate(commits[len(commits)-1])
	if p.FindFix {
		return bad, good
	}
	return good, bad
}

// failingSide is the candidate that fails beside a finding.
func (p *planner) failingSide(f *finding) Candidate {
	s := f.measured()
	if p.FindFix {
		return s.candidate(s.position(s.change.First - 1))
	}
	return s.candidate(s.position(s.change.Last))
}

// looksOther says that the failures so far beside a finding are not those of the bad commit.
func (p *planner) looksOther(f *finding) bool {
	_, bad := p.ends()
	return p.failuresAt(p.failingSide(f)).differ(p.failuresAt(bad))
}

// sampleFailures has candidates run until each has failed often enough to
// compare them, and reports whether each has.
func (p *planner) sampleFailures(candidates ...Candidate) (enough, ok bool) {
	var next []Candidate
	wanted := 0
	for _, c := range candidates {
		r, missing := p.record(c), telling-len(p.failuresAt(c))
		if missing <= 0 {
			continue
		}
		if p.spent() || p.untestable(c, r) || p.skips(r) || p.tally(r).Failures >= 2*telling || len(r.runs) >= telling*checkPatience {
			return false, true
		}
		wanted, next = wanted+missing, append(next, slices.Repeat([]Candidate{c}, max(missing-r.inFlight, 0))...)
	}
	if wanted == 0 {
		return true, true
	}
	return false, p.ask(next, "Two commits fail with different output. Running them again shows whether that is chance.",
		bisect.Forecast{Runs: wanted, Low: wanted, High: 2 * wanted})
}

// isOther says that a finding's failure is not the bad commit's, once enough runs show it.
func (p *planner) isOther(f *finding) (other, ok bool) {
	if p.FindFix || !p.looksOther(f) {
		return false, true
	}
	_, bad := p.ends()
	return p.sampleFailures(p.failingSide(f), bad)
}

// variesByCommit says that no two commits fail alike, as when the output quotes
// the commit. Its marks then tell nothing.
func (p *planner) variesByCommit(sought marks) bool {
	var others []failures
	showing := 0
	for commit := range p.locateOn(p.mainLine(0, nil)) {
		switch own := p.failuresAt(p.settings.candidate(commit)); {
		case len(own) == 0:
		case slices.ContainsFunc(own, func(messages []string) bool { return 2*sought.in(messages) > len(sought) }):
			showing++
		default:
			others = append(others, own)
		}
	}
	for i, a := range others {
		if slices.ContainsFunc(others[:i], func(b failures) bool { return !a.differ(b) }) {
			return false
		}
	}
	return showing < 2 && len(others) > 1
}

// newAtBadCommit returns the marks of the bad commit's failure, where the good
// commit always fails too, and never with them.
func (p *planner) newAtBadCommit() marks {
	good, bad := p.ends()
	if fresh, reused := p.count(p.record(good)); p.tally(p.record(good)).Failures < fresh+reused {
		return nil
	}
	if sought := p.failuresAt(bad).marksAgainst(p.failuresAt(good)); len(sought) > 0 && !p.variesByCommit(sought) {
		return sought
	}
	return nil
}

// overlookOldFailure counts only the bad commit's failure, if the good commit
// has another in every run. It reports false if it needs runs to tell.
func (p *planner) overlookOldFailure() bool {
	sought := p.newAtBadCommit()
	if sought == nil {
		return true
	}
	good, bad := p.ends()
	if enough, ok := p.sampleFailures(good, bad); !enough {
		if !ok {
			s := p.gather(p.mainLine(p.history.Start, nil), nil)
			s.State = bisect.Running
			p.show(MainStage, "Bisect the range", s)
		}
		return ok
	}
	old, asked := p.failuresAt(good), p.failuresAt(bad)
	p.note("The good commit %s fails too, but in another way, so only runs with “%s” count as failures.", plain.Short(good.Commit), asked.message(old))
	if old.differ(asked) {
		p.note("A run that ends on the other failure, “%s”, may never reach this one.", old.message(asked))
	}
	p.runs = slices.Clone(p.runs)
	for i, run := range p.runs {
		p.runs[i].Failed = sought.shownBy(run)
	}
	return true
}

// lookPastOther follows culprits that no revert on the bad commit has checked.
// If all of them fail in another way than it does, they leave it unexplained.
func (p *planner) lookPastOther(round *search, named []*finding) (unexplained, ok bool) {
	if slices.ContainsFunc(p.findings, func(f *finding) bool {
		return f.live() && !f.other && (f.Verified != nil || !p.revertible(f) || !p.looksOther(f))
	}) {
		return false, true
	}
	for _, f := range named {
		if !f.live() {
			continue
		}
		other, ok := p.isOther(f)
		if other {
			other, ok = p.endsBeforeSought(round, f)
		}
		if !other {
			return false, ok
		}
		unexplained = true
	}
	return unexplained, true
}

// endsBeforeSought finds where the bad commit's failure first shows. If it is still there with the finding
// reverted, or the finding's had ended by then, the finding is another failure, to be reverted only on the commits that have it.
func (p *planner) endsBeforeSought(round *search, f *finding) (other, ok bool) {
	_, bad := p.ends()
	sought := p.failuresAt(bad).marksAgainst(p.failuresAt(p.failingSide(f)))
	if f.place[0] == round.last {
		return false, true
	}
	s := p.gather(p.mainLine(f.place[0], nil), nil)
	for i, origin := range s.origins {
		s.evidence.Runs[i].Failed = sought.shownBy(p.runs[origin])
	}
	s = p.decided(*s, p.errorRate())
	p.show(MainStage, "Find where the bad commit's failure first shows", s)
	if s.State == bisect.Running {
		return false, p.await(s)
	}
	if s.State != bisect.Found || p.variesByCommit(sought) {
		return false, true
	}
	change := slices.MinFunc(s.Culprits, func(a, b bisect.Change) int { return a.Last - b.Last })
	first, mended := change.Last, 0
	for _, run := range s.evidence.Runs {
		if run.At < first && run.Failed {
			return false, true // It is one failure, whose text varies.
		}
	}
	for _, v := range slices.Backward(s.visits) {
		if s.index(v.at) < first && p.tally(v.record).Failures > 0 {
			break
		}
		if s.index(v.at) <= first && len(v.runs) > 0 {
			mended = v.at
		}
	}
	later, ended := s.candidate(s.position(first)), p.counted(s.candidate(s.position(change.First-1))).Failures == 0
	switch verdict, ok := p.revertAt(f, later, !ended); {
	case !ok || verdict == bisect.Good:
		return false, ok
	case verdict != bisect.Bad && !ended:
		f.rewordedAt = later.Commit // New words alone blame no commit.
		return false, true
	}
	f.other, f.until = true, place{max(mended, f.place[0]+1)}
	return true, true
}

// revertAt says whether a later commit is good once a finding is reverted, whatever the text of its failure. A revert
// that is forced through its conflicts may undo a fault of the later commit too, so it can only show that one is left.
func (p *planner) revertAt(f *finding, later Candidate, force bool) (verdict bisect.Verdict, ok bool) {
	if p.PlainOnly {
		return bisect.Skipped, true
	}
	c := check{unchanged: later, candidate: p.settings.reverting(later, f.Suspects...), reverts: f.Suspects}
	c.candidate.Forced = force && p.record(c.candidate).conflict != ""
	c.title = "Revert " + f.where() + " on " + plain.Short(later.Commit)
	c.reason = "Checking whether the failure that first shows at " + plain.Short(later.Commit) + " is that of " + f.where() + " in other words."
	r := p.read(p.levels(f, baseline{}), c.candidate)
	if r.verdict == bisect.Bad && p.failsOtherwise(c.candidate) {
		r.verdict = bisect.Skipped
	}
	switch p.showCheck(c, f, r); {
	case r.wanted > 0 && !p.spent():
		return "", p.awaitCheck(c, f, r)
	case r.verdict == bisect.Good && c.candidate.Forced:
		return bisect.Undecided, true
	case r.verdict == bisect.Good:
		p.note("The failure's text changes at %s, but with %s reverted there, %s.", plain.Short(later.Commit), f.where(), p.counted(c.candidate).failed())
	}
	return r.verdict, true
}

// revertWithMender has another failure's commit reverted wherever the commit
// that ended it is, since undoing that one brings it back.
func (p *planner) revertWithMender(named []*finding) {
	for i, f := range p.findings {
		if f.other && f.until != nil && !p.PlainOnly && slices.ContainsFunc(named, func(mender *finding) bool { return mender.place[0] == f.until[0] }) {
			// The searches so far hold the finding as it was.
			again := *f
			again.until, p.findings[i] = nil, &again
		}
	}
}

// setOthersApart moves the findings whose failure is not the bad commit's out of
// the culprits. Text alone does not clear one: another culprit must fail as the
// bad commit does, or a revert must have shown that this one is not the cause.
func (p *planner) setOthersApart() bool {
	explained := slices.ContainsFunc(p.findings, func(f *finding) bool { return f.live() && !f.other && !p.looksOther(f) })
	for _, f := range p.findings {
		if !f.other && (explained || f.contradicted) {
			var ok bool
			if f.other, ok = p.isOther(f); !ok {
				return false
			}
		}
	}
	_, bad := p.ends()
	for _, f := range slices.Clone(p.findings) {
		own, asked := p.failuresAt(p.failingSide(f)), p.failuresAt(bad)
		switch {
		case f.other:
			p.drop(f)
			f.Verified, f.Message, p.decision.Message = nil, own.message(asked), asked.message(own)
			p.others, p.decision.OtherFailures = append(p.others, f), append(p.decision.OtherFailures, f.Culprit)
		case f.rewordedAt != "":
			p.note("The failure began at %s as “%s”, and reads “%s” from %s on. No run could show that this is a second fault; if it is, name yours with --failure-pattern.",
				f.where(), own.message(asked), asked.message(own), plain.Short(f.rewordedAt))
		case len(own) > 1 && len(asked) > 1 && own.differ(asked) && (p.FindFix || f.Verified == nil):
			p.note("Beside %s the failure reads “%s”, and at the bad commit “%s”. If those are two faults, name yours with --failure-pattern.", f.where(), own.message(asked), asked.message(own))
		}
	}
	return true
}

func (p *planner) isCulprit(commit string) bool {
	return slices.ContainsFunc(p.findings, func(f *finding) bool { return f.Suspects[0] == commit })
}

// clearOthers corrects the commits that have only another failure, and lie before every culprit.
func (p *planner) clearOthers() {
	if len(p.others) == 0 || len(p.findings) == 0 {
		return
	}
	first := slices.MinFunc(p.findings, func(a, b *finding) int { return a.place.compare(b.place) })
	for i, t := range p.tested {
		if t.place.compare(first.place) < 0 && !slices.Contains(first.Suspects, t.Commit) {
			p.tested[i].PBad = min(t.PBad, 1-first.Probability)
			if t.Verdict == bisect.Bad {
				p.tested[i].Verdict = bisect.Undecided
			}
		}
	}
}
