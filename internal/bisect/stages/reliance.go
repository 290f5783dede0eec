package stages

import (
	"math"
	"slices"

	"bisectd/internal/bisect"
)

// Later code may rely on a culprit. With the culprit reverted that code breaks, or gets slow, through no
// fault of its own. So a commit that showed only with a revert is named only if the revert is not the cause.

// failsOtherwise says that a changed tree fails, but not as the bad commit does, nor as any commit has as it stands.
func (p *planner) failsOtherwise(c Candidate) bool {
	own := p.failuresAt(c)
	if len(own) == 0 {
		return false
	}
	var unchanged []int
	for i, run := range p.runs {
		if len(run.Candidate.Reverts) == 0 && run.Candidate.Only == nil {
			unchanged = append(unchanged, i)
		}
	}
	_, bad := p.ends()
	return own.unlike(p.failuresAt(bad), p.failuresOf(unchanged))
}

// breaks is failsOtherwise, once enough runs show it.
func (p *planner) breaks(c Candidate) (breaks, ok bool) {
	if !p.failsOtherwise(c) {
		return false, true
	}
	_, bad := p.ends()
	_, ok = p.sampleFailures(c, bad)
	return ok, ok
}

// otherwise words how a candidate's failure differs from the bad commit's.
func (p *planner) otherwise(c Candidate) string {
	_, bad := p.ends()
	return "in another way (“" + p.failuresAt(c).message(p.failuresAt(bad)) + "”)"
}

// clearReliant lets go of the findings that only a revert brought about, and checks what was reverted on the commit before.
func (p *planner) clearReliant() bool {
	for _, f := range slices.Clone(p.findings) {
		var hiders []*finding
		for _, each := range p.findings {
			if each.live() && !each.other && slices.Contains(f.HiddenBy, each.Suspects[0]) {
				hiders = append(hiders, each)
			}
		}
		if p.FindFix || !f.live() || len(f.HiddenBy) == 0 {
			continue
		}
		why, ok := p.reliance(f, hiders)
		if !ok {
			return false
		}
		if why == "" {
			continue
		}
		p.drop(f)
		p.note("With %s reverted, things get worse at %s, but %s. That code may only need what was reverted, so it is not named.%s", list(f.HiddenBy), f.where(), why, p.orLimit(f, hiders))
		for _, each := range hiders {
			if each.Setting == nil && (each.reliedOnAt == nil || f.place.compare(each.reliedOnAt) < 0) {
				each.reliedOnAt, each.unchecked, each.Verified, each.contradicted = f.place, true, nil, false
			}
		}
	}
	_, ok := p.checkEarlier(nil)
	return ok
}

// reliance gives the evidence that a finding came of reverting others, if there is any.
func (p *planner) reliance(f *finding, hiders []*finding) (why string, ok bool) {
	failing := p.failingSide(f)
	switch breaks, ok := p.breaks(failing); {
	case breaks:
		return "it fails " + p.otherwise(failing), true
	case !ok || len(hiders) == 0 || p.showsAtBadCommit(f, hiders):
		return "", ok
	case slices.ContainsFunc(hiders, p.hidesAll):
		return p.tryNarrowRevert(f, hiders)
	case p.Kind == bisect.Metric || p.hidesAll(f):
		return p.tryUnreverted(f, hiders)
	}
	return "", true
}

// hidesAll says that every run from a finding on fails or times out, so that nothing can show beside it.
func (p *planner) hidesAll(f *finding) bool {
	return f.Effect.AtLeast || p.orientation.passFail && f.AfterRuns.Failures == f.AfterRuns.Runs
}

// showsAtBadCommit says that the bad commit's output has what sets a finding's failure apart from those that hid it.
func (p *planner) showsAtBadCommit(f *finding, hiders []*finding) bool {
	var theirs failures
	for _, each := range hiders {
		theirs = append(theirs, p.failuresAt(p.failingSide(each))...)
	}
	_, bad := p.ends()
	own := p.failuresAt(p.failingSide(f)).marksAgainst(theirs)
	return slices.ContainsFunc(p.failuresAt(bad), func(messages []string) bool { return 2*own.in(messages) > len(own) })
}

// tryNarrowRevert runs a finding with only those parts of the others reverted that show their own change.
func (p *planner) tryNarrowRevert(f *finding, hiders []*finding) (why string, ok bool) {
	c := check{unchanged: p.failingSide(f), columns: []string{"With all of it reverted", "With only its fault reverted"}}
	c.candidate = c.unchanged
	c.candidate.Reverts = slices.Clone(c.unchanged.Reverts)
	var spared []Selection
	for _, each := range hiders {
		if each.Setting != nil || !p.hidesAll(each) {
			continue
		}
		t, ok := p.splitOf(each)
		if !ok {
			if p.decision.Reason != "" {
				p.decision.Reason = "Finding the fault within " + each.where() + ", to tell whether " + f.where() + " only needs the rest of it. " + p.decision.Reason
			}
			return "", false
		}
		faulty := hunksOf(t.kept, t.rest)
		if sound := t.diff.allBut(faulty); len(faulty) > 0 && len(sound) > 0 {
			// A branch of one commit is split as its merge.
			c.candidate.Reverts[slices.Index(c.candidate.Reverts, each.Suspects[0])] = t.stretch.Last
			spared = append(spared, t.diff.Select(t.stretch, sound))
		}
	}
	if len(spared) == 0 {
		return "", true
	}
	c.candidate = sparing(c.candidate, append(spared, c.unchanged.Spared...))
	c.title = "Run " + f.where() + " with only the fault of " + list(f.HiddenBy) + " reverted"
	c.reason = "Checking whether " + f.where() + " has a fault of its own, or only needs what was reverted."
	return p.acquit(f, c, p.levels(f, baseline{}), "not if only the part that has the fault is")
}

// tryUnreverted looks for a finding's change in history as it is, on top of what the others do.
func (p *planner) tryUnreverted(f *finding, hiders []*finding) (why string, ok bool) {
	c := check{unchanged: p.failingSide(f), columns: []string{"With the revert", "As it is"}}
	c.candidate = c.unchanged
	q, theirs := p.in(f.metric()), 0.0
	for _, each := range hiders {
		theirs += q.riseAt(each.measured().change)
		c.candidate.Reverts = slices.DeleteFunc(slices.Clone(c.candidate.Reverts), func(commit string) bool { return commit == each.Suspects[0] })
	}
	if c.candidate = sparing(c.candidate, c.unchanged.Spared); c.candidate.Key() == c.unchanged.Key() {
		return "", true
	}
	l := p.levels(f, baseline{drift: theirs})
	if effect := f.measured().change.Effect; q.orientation.logarithmic && !effect.AtLeast {
		// Slowdowns may add up rather than multiply, which gives less.
		own := q.orientation.rise(effect)
		l.with = p.moved(l.with, min(math.Log(math.Exp(own)+math.Exp(theirs)-1)-own-theirs, 0))
	} else if p.orientation.passFail {
		l.with = p.levels(f, baseline{}).with
	}
	c.title = "Run " + f.where() + " as it is"
	c.reason = "Checking whether " + f.where() + " makes things worse without the revert too."
	return p.acquit(f, c, l, "not in history as it is")
}

// acquit runs a check that lets a finding go if it is good, for the given reason.
func (p *planner) acquit(f *finding, c check, l levels, reason string) (why string, ok bool) {
	l.acquits = true
	r := p.read(l, c.candidate)
	switch p.showCheck(c, f, r); {
	case r.wanted > 0 && !p.spent():
		return "", p.awaitCheck(c, f, r)
	case r.wanted > 0:
		p.note("The budget ended before it was checked whether %s only needs what was reverted.", f.where())
	case r.verdict == bisect.Good:
		return reason + " (" + p.said(c.candidate) + ")", true
	}
	return "", true
}
