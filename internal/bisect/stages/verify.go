package stages

import (
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/stats"
)

// A culprit is doubted if its revert did not help, and nothing behind it says why.
const (
	// doubtedShare is the part of the usual doubt that is left to it. A wrong
	// culprit always fails that way and a right one about once in ten times, so
	// the search must be that much surer.
	doubtedShare = 0.1
	// doubtedRuns at its parent show a fault of every other run 98 times in 100.
	doubtedRuns = 6
)

// verify runs the newer end with every culprit reverted, and reports whether it
// is left unexplained, so that the hunt should look behind them.
func (h *hunter) verify(round *search, named []*finding) (unexplained, ok bool) {
	var live []*finding
	for _, f := range named {
		if f.live() && len(f.Suspects) == 1 {
			live = append(live, f)
		}
	}
	hidden := h.loneHidden()
	if hidden != nil {
		live = append(live, hidden)
	}
	switch {
	case len(named) > 0 && !slices.ContainsFunc(named, (*finding).live):
		return true, true // they were all reverted since
	case len(live) == 0 || h.NoVerify || h.PlainOnly:
		return false, true
	}
	base := baseline{good: h.heightWithout(round, live), began: len(h.runs)}
	shows := func(f *finding) bool { return round.newestLevel() >= h.lens.rise(f.measured().change.Effect)/2 }
	if h.lens.passFail && !slices.ContainsFunc(live, shows) {
		h.note("A revert at the newer end cannot check %s: there %s, and on the commits from %[1]s on, %[3]s.",
			live[0].where(), h.counted(round.candidate(round.last)).failed(), live[0].AfterRuns.failed())
		return false, true
	}

	c := h.newCheck(round.line, h.undoable())
	if hidden != nil {
		c = c.undoingAll(hidden)
	}
	if runs := h.record(c.candidate).runs; len(runs) > 0 {
		base.began = runs[0]
	}
	readings, overall := h.readAll(live, base, c)
	if overall.verdict == bisect.Bad && overall.wanted == 0 {
		if base.drift, ok = h.drift(round, c, live[0], base.began); !ok {
			return false, false
		}
		readings, overall = h.readAll(live, base, c)
	}
	h.showCheck(c, overall)
	if overall.wanted > 0 && !h.spent() {
		return false, h.awaitCheck(c, live[0], overall)
	}
	for i, f := range live {
		if verdict := readings[i].verdict; verdict == bisect.Good || verdict == bisect.Bad {
			f.Verified, f.doubted, f.checked = new(verdict == bisect.Good), verdict == bisect.Bad, c
		}
	}
	switch doubted := slices.IndexFunc(live, func(f *finding) bool { return f.doubted }); {
	case overall.verdict == bisect.Good:
		for _, f := range h.undoable() {
			f.checked = c
		}
		return false, h.verifyEach(round, live, base)
	case doubted >= 0 && hidden != nil:
		// Later code often relies on one of several commits, so a search behind them would blame it.
		return false, true
	case doubted >= 0:
		return h.revertsWork(live[doubted], base)
	}
	h.noteUnchecked(c)
	return false, true
}

// loneHidden returns the only culprit, if untestable commits hide it and they are few enough to revert.
func (h *hunter) loneHidden() *finding {
	const mostReverts = 32
	if len(h.findings) != 1 || len(h.findings[0].Suspects) == 1 || len(h.findings[0].Suspects) > mostReverts {
		return nil
	}
	return h.findings[0]
}

// revertsWork is the control for a revert that did not help. The culprit,
// reverted on itself, has its parent's files. If that is bad too, the command
// goes by something else, such as an image built for the commit, and a search
// behind the culprit would blame each following commit in turn.
func (h *hunter) revertsWork(f *finding, base baseline) (work, ok bool) {
	if len(f.Behind) > 0 {
		return true, true // it was found by means of one
	}
	s := f.measured()
	c := check{unchanged: s.candidate(s.position(s.change.Last)), reverts: f.Suspects, title: "Revert " + f.where() + " on itself, as a control"}
	c.candidate = c.unchanged
	c.candidate.Reverts = slices.Concat(f.Suspects, c.unchanged.Reverts)
	c.reason = "Reverting " + f.where() + " on the newer end did not help. Checking that a revert reaches what the command tests."
	base.good, _ = h.fittedStep(s)
	r := h.read(h.gauge(f, base), c.candidate)
	if h.showCheck(c, r); r.wanted > 0 && !h.spent() {
		return false, h.awaitCheck(c, f, r)
	}
	if r.verdict != bisect.Bad {
		return true, true
	}
	for _, each := range h.findings {
		each.Verified = nil
	}
	h.note("Reverting %s changes nothing even on itself, so the command seems to test something other than the files of its checkout, "+
		"such as an image built for the commit. Nothing can be verified that way; --no-verify saves these runs.", f.where())
	return false, true
}

// heightWithout is where the newer end should lie with the findings reverted.
func (h *hunter) heightWithout(round *search, findings []*finding) float64 {
	height := h.lens.height(round.newestLevel())
	for _, f := range findings {
		from, to := h.fittedStep(f.measured())
		height -= to - from
	}
	return height
}

// readAll reads one candidate against each finding's step. The overall reading
// is Good only if every one is, and waits for all of them.
func (h *hunter) readAll(findings []*finding, base baseline, c check) (readings []reading, overall reading) {
	overall.verdict = bisect.Good
	for _, f := range findings {
		r := h.read(h.gauge(f, base), c.candidate)
		readings = append(readings, r)
		overall.wanted, overall.likely = max(overall.wanted, r.wanted), max(overall.likely, r.likely)
		if overall.verdict == bisect.Good || r.verdict != bisect.Good && r.verdict != bisect.Bad {
			overall.verdict = r.verdict
		}
	}
	return readings, overall
}

// drift is how much worse the machine has got since the search. A check that
// seems to fail is followed by fresh runs of the newer end, to compare it with.
func (h *hunter) drift(round *search, c check, f *finding, began int) (drift float64, ok bool) {
	newer := round.candidate(round.last)
	r := h.record(newer)
	if h.lens.passFail || h.Deterministic || h.untestable(newer, r) || h.skips(r) {
		return 0, true
	}
	var heights []float64
	for _, i := range r.runs {
		if i > began && h.runs[i].speaks() {
			heights = append(heights, h.lens.heightOf(h.lens.sample(h.runs[i])))
		}
	}
	if missing := h.leastChecks() - len(heights); missing > 0 {
		if h.spent() {
			return 0, true
		}
		again := reading{verdict: bisect.Undecided, wanted: missing, likely: missing}
		h.showCheck(c, again)
		c.candidate, c.reason = newer, "The revert does not seem to help. Running the newer end again, in case the machine has changed."
		return 0, h.awaitCheck(c, f, again)
	}
	_, then := h.latestHeights(f.measured(), began)
	_, fitted := h.fittedStep(f.measured())
	// The best of the first few runs, so that neither a spike nor a later run moves it.
	now := slices.Min(heights[:h.leastChecks()])
	if len(then) == 0 || now == timeoutHeight {
		return 0, true
	}
	drift = now - stats.Median(then) - (h.lens.height(round.newestLevel()) - fitted)
	return max(drift, 0), true
}

// verifyEach follows a newer end that is good with all culprits reverted. That
// does not show that each of several has a part in it: one may be a fluke, or
// have been mended since. Leaving it in place alone tells. A culprit that was
// found by itself with the others reverted has passed that test already.
func (h *hunter) verifyEach(round *search, latest []*finding, base baseline) bool {
	for _, f := range h.undoable() {
		if !f.live() || f.other || len(latest) == 1 && f == latest[0] {
			continue
		}
		others := slices.DeleteFunc(h.undoable(), func(other *finding) bool { return other == f })
		if !slices.ContainsFunc(others, (*finding).live) {
			continue
		}
		c := h.newCheck(round.line, others)
		c.title += ", leaving " + f.where()
		c.reason = "Checking that " + f.where() + " has an effect of its own: the newer end is run with the other culprits reverted."
		g := h.gauge(f, base)
		g.acquits = true
		r := h.read(g, c.candidate)
		if h.showCheck(c, r); r.wanted > 0 && !h.spent() {
			return h.awaitCheck(c, f, r)
		}
		switch {
		case r.verdict == bisect.Bad:
			f.Verified, f.doubted = new(true), false
		case r.verdict == bisect.Good:
			if f.other, f.Verified = h.looksOther(f) && len(h.failuresAt(h.failingSide(f))) > 1, nil; f.other {
				continue
			}
			h.drop(f)
			h.note("Things seemed to change at %s too, but it is not named: left in place on the newer end, it showed no effect (%s).", f.where(), h.said(c.candidate))
		case f.doubted:
			f.Verified = nil
			h.noteUnchecked(c)
		}
	}
	return true
}

func (h *hunter) drop(f *finding) {
	h.findings = slices.DeleteFunc(h.findings, func(other *finding) bool { return other == f })
}

// nothingBehind takes in that the line has no step left once the culprits are
// reverted. Where that rules out half of a culprit's effect, it is the better
// check, as it compares runs made side by side, whatever the machine did since.
func (h *hunter) nothingBehind(round, behind *search) {
	for _, f := range h.findings {
		size := f.measured().change.Effect.Size
		if f.doubted && len(round.Improvements) == 0 && size != nil && behind.RuledOut <= max(*size, -*size)/2 {
			f.Verified, f.doubted = new(true), false
		}
	}
	if !slices.ContainsFunc(h.findings, (*finding).live) {
		h.note("With %s reverted, the newer end does not differ from the older in these runs (%s).", list(behind.reverts()), h.said(behind.candidate(behind.last)))
	}
}

// reconsider keeps a culprit whose revert did not help only if the searches are
// sure of it all the same.
func (h *hunter) reconsider() bool {
	for _, f := range slices.Clone(h.findings) {
		if !f.doubted {
			continue
		}
		if !h.repeatParent(f) {
			return false
		}
		sure, ok := h.makeSure(f, h.doubt()*doubtedShare)
		switch {
		case !ok:
			return false
		case !sure:
			h.drop(f)
			h.decision.Leader, h.decision.Range = f.leader(), nil
			h.note("The runs pointed to %s, but reverting %s did not take the change away (%s), and they are too few to name a culprit all the same.", f.where(), f.pronoun(), h.said(f.checked.candidate))
		case f.Verified != nil:
			h.note("Things changed at %s, but reverting %s on the newer end does not take that away (%s). Later commits may have the same effect, or build on it.", f.where(), f.pronoun(), h.said(f.checked.candidate))
		}
	}
	return true
}

// repeatParent has the parent of a doubted culprit run doubtedRuns times. The
// likeliest mistake is that it is bad too, but only now and then, which a model
// fitted to few runs does not expect.
func (h *hunter) repeatParent(f *finding) bool {
	s := f.measured()
	parent := s.candidate(s.position(s.change.First - 1))
	r := h.record(parent)
	fresh, reused := h.count(r)
	missing := doubtedRuns - fresh - reused
	if missing <= 0 || h.Deterministic || h.spent() || h.untestable(parent, r) || h.skips(r) {
		return true
	}
	again := *s.search
	again.State = bisect.Running
	h.show(s.kind(), "Make sure of "+f.where(), &again)
	h.decision.Leader, h.decision.Range = f.leader(), f.span()
	return h.ask(slices.Repeat([]Candidate{parent}, max(missing-r.inFlight, 0)),
		"Reverting "+f.where()+" did not help, so its parent is run again.", bisect.Forecast{Runs: missing, Low: missing, High: 2 * missing})
}
