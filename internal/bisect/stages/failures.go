package stages

import (
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// The searches count any failure, so that text can never clear a range. Only
// then is a culprit's failure compared with that of the bad commit.

// telling is how many failures at each of two commits it takes to call them different.
const telling = 3

// failuresAt returns the failures of a candidate whose output is known.
func (h *hunter) failuresAt(c Candidate) (found failures) {
	for _, i := range h.record(c).runs {
		if run := h.runs[i]; run.speaks() && run.Failed && len(run.Messages) > 0 {
			found = append(found, run.Messages)
		}
	}
	return found
}

// ends returns the good and the bad commit.
func (h *hunter) ends() (good, bad Candidate) {
	commits := h.history.Main.Commits
	good, bad = Candidate{Commit: commits[h.history.Start]}, Candidate{Commit: commits[len(commits)-1]}
	if h.FindFix {
		return bad, good
	}
	return good, bad
}

// failingSide is the candidate that fails beside a finding.
func (h *hunter) failingSide(f *finding) Candidate {
	s := f.measured()
	if h.FindFix {
		return s.candidate(s.position(s.change.First - 1))
	}
	return s.candidate(s.position(s.change.Last))
}

// looksOther says that the failures so far beside a finding are not those of the bad commit.
func (h *hunter) looksOther(f *finding) bool {
	_, bad := h.ends()
	return h.failuresAt(h.failingSide(f)).differ(h.failuresAt(bad))
}

// sampleFailures has candidates run until each has failed often enough to
// compare them, and reports whether each has.
func (h *hunter) sampleFailures(candidates ...Candidate) (enough, ok bool) {
	var next []Candidate
	wanted := 0
	for _, c := range candidates {
		r, missing := h.record(c), telling-len(h.failuresAt(c))
		if missing <= 0 {
			continue
		}
		if h.spent() || h.untestable(c, r) || h.skips(r) || h.tally(r).Failures >= 2*telling || len(r.runs) >= telling*gaugePatience {
			return false, true
		}
		wanted, next = wanted+missing, append(next, slices.Repeat([]Candidate{c}, max(missing-r.inFlight, 0))...)
	}
	if wanted == 0 {
		return true, true
	}
	return false, h.ask(next, "Two commits fail with different output. Running them again shows whether that is chance.",
		bisect.Forecast{Runs: wanted, Low: wanted, High: 2 * wanted})
}

// isOther says that a finding's failure is not the bad commit's, once enough runs show it.
func (h *hunter) isOther(f *finding) (other, ok bool) {
	if h.FindFix || !h.looksOther(f) {
		return false, true
	}
	_, bad := h.ends()
	return h.sampleFailures(h.failingSide(f), bad)
}

// variesByCommit says that no two commits fail alike, as when the output quotes
// the commit. Its marks then tell nothing.
func (h *hunter) variesByCommit(sought marks) bool {
	var others []failures
	showing := 0
	for commit := range h.locateOn(h.mainLine(0, nil)) {
		switch own := h.failuresAt(Candidate{Commit: commit}); {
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
func (h *hunter) newAtBadCommit() marks {
	good, bad := h.ends()
	if fresh, reused := h.count(h.record(good)); h.tally(h.record(good)).Failures < fresh+reused {
		return nil
	}
	if sought := h.failuresAt(bad).marksAgainst(h.failuresAt(good)); len(sought) > 0 && !h.variesByCommit(sought) {
		return sought
	}
	return nil
}

// overlookOldFailure counts only the bad commit's failure, if the good commit
// has another in every run. It reports false if it needs runs to tell.
func (h *hunter) overlookOldFailure() bool {
	sought := h.newAtBadCommit()
	if sought == nil {
		return true
	}
	good, bad := h.ends()
	if enough, ok := h.sampleFailures(good, bad); !enough {
		if !ok {
			s := h.gather(h.mainLine(h.history.Start, nil), nil)
			s.State = bisect.Running
			h.show(MainStage, "Search the range", s)
		}
		return ok
	}
	old, asked := h.failuresAt(good), h.failuresAt(bad)
	h.note("The good commit %s fails too, but in another way, so only runs with “%s” count as failures.", plain.Short(good.Commit), asked.message(old))
	if old.differ(asked) {
		h.note("A run that ends on the other failure, “%s”, may never reach this one.", old.message(asked))
	}
	h.runs = slices.Clone(h.runs)
	for i, run := range h.runs {
		h.runs[i].Failed = sought.shownBy(run)
	}
	return true
}

// lookPastOther follows culprits that no revert on the bad commit has checked.
// If all of them fail in another way than it does, they leave it unexplained.
func (h *hunter) lookPastOther(round *search, named []*finding) (unexplained, ok bool) {
	if slices.ContainsFunc(h.findings, func(f *finding) bool {
		return f.live() && !f.other && (f.Verified != nil || len(f.Suspects) > 1 || !h.looksOther(f))
	}) {
		return false, true
	}
	for _, f := range named {
		if !f.live() {
			continue
		}
		other, ok := h.isOther(f)
		if other {
			other, ok = h.endsBeforeSought(round, f)
		}
		if !other {
			return false, ok
		}
		unexplained = true
	}
	return unexplained, true
}

// endsBeforeSought finds where the bad commit's failure first shows. Unless
// reverting the finding there takes it away, the finding is another failure,
// to be reverted only on the commits that have it.
func (h *hunter) endsBeforeSought(round *search, f *finding) (other, ok bool) {
	_, bad := h.ends()
	sought := h.failuresAt(bad).marksAgainst(h.failuresAt(h.failingSide(f)))
	if f.place[0] == round.last {
		return false, true
	}
	s := h.gather(h.mainLine(f.place[0], nil), nil)
	for i, origin := range s.origins {
		s.evidence.Runs[i].Failed = sought.shownBy(h.runs[origin])
	}
	s = h.decided(*s, h.doubt())
	h.show(MainStage, "Find where the bad commit's failure first shows", s)
	if s.State == bisect.Running {
		return false, h.await(s)
	}
	if s.State != bisect.Found || h.variesByCommit(sought) {
		return false, true
	}
	first := slices.MinFunc(s.Culprits, func(a, b bisect.Change) int { return a.Last - b.Last }).Last
	mended := 0
	for _, run := range s.evidence.Runs {
		if run.At < first && run.Failed {
			return false, true // It is one failure, whose text varies.
		}
	}
	for _, v := range slices.Backward(s.visits) {
		if s.index(v.at) < first && h.tally(v.record).Failures > 0 {
			break
		}
		if s.index(v.at) <= first && len(v.runs) > 0 {
			mended = v.at
		}
	}
	if reworded, ok := h.explains(f, s.candidate(s.position(first))); reworded || !ok {
		return false, ok
	}
	f.other, f.until = true, place{max(mended, f.place[0]+1)}
	return true, true
}

// explains says that reverting a finding takes away a later commit's failure, whatever its text.
func (h *hunter) explains(f *finding, later Candidate) (explains, ok bool) {
	if h.PlainOnly {
		return false, true
	}
	c := check{unchanged: later, candidate: Candidate{Commit: later.Commit, Reverts: f.Suspects}, reverts: f.Suspects}
	c.title = "Revert " + f.where() + " on " + plain.Short(later.Commit)
	c.reason = "Checking whether the failure that first shows at " + plain.Short(later.Commit) + " is that of " + f.where() + " in other words."
	var base baseline
	base.good, _ = h.fittedStep(f.measured())
	r := h.read(h.gauge(f, base), c.candidate)
	if h.showCheck(c, r); r.wanted > 0 && !h.spent() {
		return false, h.awaitCheck(c, f, r)
	}
	if r.verdict == bisect.Good {
		h.note("The failure's text changes at %s, but with %s reverted there, %s.", plain.Short(later.Commit), f.where(), h.counted(c.candidate).failed())
	}
	return r.verdict == bisect.Good, true
}

// revertWithMender has another failure's commit reverted wherever the commit
// that ended it is, since undoing that one brings it back.
func (h *hunter) revertWithMender(named []*finding) {
	for i, f := range h.findings {
		if f.other && f.until != nil && !h.PlainOnly && slices.ContainsFunc(named, func(mender *finding) bool { return mender.place[0] == f.until[0] }) {
			// The searches so far hold the finding as it was.
			again := *f
			again.until, h.findings[i] = nil, &again
		}
	}
}

// setOthersApart moves the findings whose failure is not the bad commit's out of
// the culprits. Text alone does not clear one: another culprit must fail as the
// bad commit does, or a revert must have shown that this one is not the cause.
func (h *hunter) setOthersApart() bool {
	explained := slices.ContainsFunc(h.findings, func(f *finding) bool { return f.live() && !f.other && !h.looksOther(f) })
	for _, f := range h.findings {
		if !f.other && (explained || f.doubted) {
			var ok bool
			if f.other, ok = h.isOther(f); !ok {
				return false
			}
		}
	}
	_, bad := h.ends()
	for _, f := range slices.Clone(h.findings) {
		own, asked := h.failuresAt(h.failingSide(f)), h.failuresAt(bad)
		switch {
		case f.other:
			h.drop(f)
			f.Verified, f.Message, h.decision.Message = nil, own.message(asked), asked.message(own)
			h.others, h.decision.OtherFailures = append(h.others, f), append(h.decision.OtherFailures, f.Culprit)
			if len(f.Behind) > 0 {
				h.note("The other failure, at %s, was seen with %s reverted. That code may only need what was reverted.", f.where(), list(f.Behind))
			}
		case len(own) > 1 && len(asked) > 1 && own.differ(asked) && (h.FindFix || f.Verified == nil):
			h.note("Beside %s the failure reads “%s”, and at the bad commit “%s”. If those are two faults, name yours with --failure-pattern.", f.where(), own.message(asked), asked.message(own))
		}
	}
	return true
}

func (h *hunter) isCulprit(commit string) bool {
	return slices.ContainsFunc(h.findings, func(f *finding) bool { return f.Suspects[0] == commit })
}

// clearOthers corrects the commits that have only another failure, and lie before every culprit.
func (h *hunter) clearOthers() {
	if len(h.others) == 0 || len(h.findings) == 0 {
		return
	}
	first := slices.MinFunc(h.findings, func(a, b *finding) int { return a.place.compare(b.place) })
	for i, t := range h.tested {
		if t.place.compare(first.place) < 0 && !slices.Contains(first.Suspects, t.Commit) {
			h.tested[i].PBad = min(t.PBad, 1-first.Probability)
			if t.Verdict == bisect.Bad {
				h.tested[i].Verdict = bisect.Undecided
			}
		}
	}
}
