package stages

import (
	"math"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// descend follows a culprit at a position into the branch that it merged, if any.
func (p *planner) descend(f *finding, l *line, at int) ([]*finding, bool) {
	commit := l.commit(at)
	f.Suspects = []string{commit}
	f.RevertedBy, f.until = l.undoer(at, commit)
	if original := l.restores(at); original != "" {
		p.note("%s brings back %s, which had been reverted.", plain.Short(commit), plain.Short(original))
	}
	// What is inside a merge that was reverted whole is not worth a run.
	if !l.isMerge(at) || p.FirstParent || !f.live() {
		return []*finding{f}, true
	}
	branch, known := p.history.Branches[commit]
	if !known {
		p.decision.Need.Branch = commit
		return nil, false
	}
	inner := l.branchLine(at, branch)
	switch {
	case len(branch.Commits) == 0:
		return []*finding{f}, true
	case inner.index(inner.last) == 0:
		return nil, true // all of it is undone already
	case inner.index(inner.last) == 1 && !inner.borrowed(inner.position(1)):
		f.Merge = inner.mainMerge()
		if len(inner.holes) > 0 {
			f.place = inner.placeOf(inner.position(1))
		}
		return p.descend(f, inner, inner.position(1))
	case p.PlainOnly:
		p.note("The bisection stops at the merge %s, since this runner cannot test its branch as merged.", plain.Short(commit))
		return []*finding{f}, true
	}
	return p.searchBranch(f, inner)
}

// searchBranch looks for the commit of a branch that explains its merge.
func (p *planner) searchBranch(merge *finding, branch *line) ([]*finding, bool) {
	name := plain.Short(branch.mergeCommit())
	errorRate, ok := p.errorRateLeft(merge)
	if !ok {
		return nil, false
	}
	s := p.decided(*p.gather(branch, merge.measured().pooled(branch)), errorRate)
	p.show(BranchStage, "Bisect the branch that "+name+" merged", s)
	switch {
	case s.State == bisect.Running:
		return nil, p.await(s)
	case s.State == bisect.Inconclusive && p.spent():
		p.note("The budget ended inside the branch that %s merged, so the merge is named. %s", name, p.whereLeft(s))
	case s.State != bisect.Found || merge.Probability*s.Culprits[0].Probability < p.Confidence:
		p.note("No commit of the branch that %s merged explains the change by itself, so the merge is named.", name)
	case !slices.ContainsFunc(s.Culprits, s.reachesMerge):
		return p.follow(s, merge.trail, merge.Probability)
	case slices.ContainsFunc(s.Culprits, func(c bisect.Change) bool { return s.reachesMerge(c) && c.First < c.Last }):
		p.note("The last commits of the branch that %s merged cannot be tested as merged, so the merge is named.", name)
	default:
		p.note("The merge %s is named for what it changes itself, beyond the commits of its branch.", name)
	}
	return []*finding{merge}, true
}

// reachesMerge reports whether a change in a branch may lie in the merge itself.
func (s *search) reachesMerge(change bisect.Change) bool {
	return s.borrowed(s.position(change.Last))
}

// errorRateLeft is the error rate that a branch may add to its merge's. Where the merge
// leaves too little, it is made surer first.
func (p *planner) errorRateLeft(merge *finding) (float64, bool) {
	parts := func() float64 { return math.Floor(errorParts * (1 - (1-merge.Probability)/p.errorRate())) }
	if parts() < branchParts {
		if _, ok := p.makeSure(merge, p.errorRate()/2); !ok {
			return 0, false
		}
	}
	return p.errorRate() * min(max(parts(), branchParts), errorParts-1) / errorParts, true
}

// pooled gives a branch the runs on the levels before and after its merge, as
// runs of its two ends. It so starts out knowing both levels and the noise.
func (s step) pooled(branch *line) map[int]int {
	before, after := s.sides(s.change.Span)
	pooled := map[int]int{}
	for _, i := range before {
		pooled[s.origins[i]] = 0
	}
	for _, i := range after {
		pooled[s.origins[i]] = branch.index(branch.last)
	}
	return pooled
}

// makeSure asks the searches that led to a finding again, until together they
// leave at most the given error rate, and reports whether they do.
func (p *planner) makeSure(f *finding, errorRate float64) (sure, ok bool) {
	probability := 1.0
	for _, step := range f.trail {
		s := p.decided(*step.search, errorRate/float64(len(f.trail)))
		if s.State == bisect.Running {
			p.show(s.kind(), "Make sure of "+f.where(), s)
			return false, p.await(s)
		}
		same := slices.IndexFunc(s.Culprits, func(c bisect.Change) bool { return c.Span == step.change.Span })
		if same < 0 {
			return false, true
		}
		probability *= s.Culprits[same].Probability
	}
	f.Probability = probability
	return true, true
}

func (l *line) kind() StageKind {
	switch {
	case l.outer != nil:
		return BranchStage
	case len(l.undone) > 0:
		return RevertedStage
	}
	return MainStage
}
