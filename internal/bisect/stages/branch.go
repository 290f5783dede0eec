package stages

import (
	"math"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// The doubt that a merge leaves over goes to the search of its branch, in whole
// parts of doubtParts, so that a wobble outside does not change the question
// inside. The branch gets at least branchParts.
const (
	doubtParts  = 8
	branchParts = 2
)

// descend follows a culprit at a position into the branch that it merged, if any.
func (h *hunter) descend(f *finding, l *line, at int) ([]*finding, bool) {
	commit := l.commit(at)
	f.Suspects = []string{commit}
	f.RevertedBy, f.until = l.undoer(at, commit)
	if original := l.restores(at); original != "" {
		h.note("%s brings back %s, which had been reverted.", plain.Short(commit), plain.Short(original))
	}
	// What is inside a merge that was reverted whole is not worth a run.
	if !l.isMerge(at) || h.FirstParent || !f.live() {
		return []*finding{f}, true
	}
	branch, known := h.history.Branches[commit]
	if !known {
		h.decision.NeedBranch = commit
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
		return h.descend(f, inner, inner.position(1))
	case h.PlainOnly:
		h.note("The hunt stops at the merge %s, since this runner cannot test its branch as merged.", plain.Short(commit))
		return []*finding{f}, true
	}
	return h.searchBranch(f, inner)
}

// searchBranch looks for the commit of a branch that explains its merge.
func (h *hunter) searchBranch(merge *finding, branch *line) ([]*finding, bool) {
	name := plain.Short(branch.mergeCommit())
	doubt, ok := h.doubtLeft(merge)
	if !ok {
		return nil, false
	}
	s := h.decided(*h.gather(branch, merge.measured().pooled(branch)), doubt)
	h.show(BranchStage, "Search the branch that "+name+" merged", s)
	switch {
	case s.State == bisect.Running:
		return nil, h.await(s)
	case s.State == bisect.Inconclusive && h.spent():
		h.note("The budget ended inside the branch that %s merged, so the merge is named. %s", name, h.whereLeft(s))
	case s.State != bisect.Found || merge.Probability*s.Culprits[0].Probability < h.Confidence:
		h.note("No commit of the branch that %s merged explains the change by itself, so the merge is named.", name)
	case !slices.ContainsFunc(s.Culprits, s.reachesMerge):
		return h.follow(s, merge.trail, merge.Probability)
	case slices.ContainsFunc(s.Culprits, func(c bisect.Change) bool { return s.reachesMerge(c) && c.First < c.Last }):
		h.note("The last commits of the branch that %s merged cannot be tested as merged, so the merge is named.", name)
	default:
		h.note("The merge %s is named for what it changes itself, beyond the commits of its branch.", name)
	}
	return []*finding{merge}, true
}

// reachesMerge reports whether a change in a branch may lie in the merge itself.
func (s *search) reachesMerge(change bisect.Change) bool {
	return s.borrowed(s.position(change.Last))
}

// doubtLeft is the doubt that a branch may add to its merge's. Where the merge
// leaves too little, it is made surer first.
func (h *hunter) doubtLeft(merge *finding) (float64, bool) {
	parts := func() float64 { return math.Floor(doubtParts * (1 - (1-merge.Probability)/h.doubt())) }
	if parts() < branchParts {
		if _, ok := h.makeSure(merge, h.doubt()/2); !ok {
			return 0, false
		}
	}
	return h.doubt() * min(max(parts(), branchParts), doubtParts-1) / doubtParts, true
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
// leave at most the given doubt, and reports whether they do.
func (h *hunter) makeSure(f *finding, doubt float64) (sure, ok bool) {
	probability := 1.0
	for _, step := range f.trail {
		s := h.decided(*step.search, doubt/float64(len(f.trail)))
		if s.State == bisect.Running {
			h.show(s.kind(), "Make sure of "+f.where(), s)
			return false, h.await(s)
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
		return BehindStage
	}
	return MainStage
}
