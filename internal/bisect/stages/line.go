package stages

import (
	"cmp"
	"slices"

	"bisectd/internal/bisect"
)

// place locates a commit in history: its position on the main line, then its
// position on each merged branch, from the outside in.
type place []int

// compare orders places by history, in which a merge follows its branch.
func (p place) compare(q place) int {
	for i := range min(len(p), len(q)) {
		if p[i] != q[i] {
			return cmp.Compare(p[i], q[i])
		}
	}
	return cmp.Compare(len(q), len(p))
}

// line is what one search sees: a stretch of the main line or a merged branch,
// with some culprits undone. Its positions are those of Stage.
//
// Undoing a commit on itself gives its parent's tree, so such a position is a
// hole. The search numbers the other positions from 0; those are its indexes.
type line struct {
	source      *Line
	first, last int
	// outer is set for a branch, and holds its merge at position merge.
	outer *line
	merge int
	// undone holds the culprits to revert, the newest first.
	undone []*finding
	holes  []int
	// spared is what their reverts leave in place.
	spared []Selection
	// plain forbids reverts, so the commits that need one cannot be tested.
	plain bool
	// settings end the main line.
	settings settingLine
	// vary, if set, gives the candidates of a line inside a culprit.
	vary func(at int) Candidate
	// noun says what the suspects are, unless they are commits.
	noun string
}

func (p *planner) mainLine(first int, undone []*finding) *line {
	l := &line{source: &p.history.Main, first: first, last: len(p.history.Main.Commits) - 1, plain: p.PlainOnly, settings: p.settings, spared: p.spared}
	if settings := len(p.settings.settings); settings > 0 {
		l.noun = map[bool]string{true: "setting", false: "suspect"}[settings == l.last-l.first]
	}
	l.undone = newestFirst(undone)
	l.findHoles()
	return l
}

func newestFirst(findings []*finding) []*finding {
	return slices.SortedFunc(slices.Values(findings), func(a, b *finding) int { return b.place.compare(a.place) })
}

// branchLine runs from the merge's first parent to the merge, which stands for
// the branch's tip if it is clean.
func (l *line) branchLine(merge int, branch Branch) *line {
	inner := &line{source: &branch.Line, last: len(branch.Commits), outer: l, merge: merge, undone: l.undone, settings: l.settings, spared: l.spared}
	if !branch.Clean {
		inner.last++
	}
	inner.findHoles()
	return inner
}

func (l *line) findHoles() {
	for _, f := range slices.Backward(l.undone) {
		if at := f.place[len(f.place)-1]; at > l.first && slices.Equal(f.place, l.placeOf(at)) {
			l.holes = append(l.holes, at)
		}
	}
}

// offset is the position of the source's first commit.
func (l *line) offset() int {
	if l.outer != nil {
		return 1
	}
	return 0
}

// borrowed reports whether the position's commit belongs to the outer line.
func (l *line) borrowed(at int) bool {
	return l.outer != nil && (at == 0 || at > len(l.source.Commits))
}

// outerPosition is where the outer line has the tree of either end of a branch.
func (l *line) outerPosition(at int) int {
	if at == 0 {
		return l.merge - 1
	}
	return l.merge
}

func (l *line) commit(at int) string {
	if l.borrowed(at) {
		return l.outer.commit(l.outerPosition(at))
	}
	return l.source.Commits[at-l.offset()]
}

func (l *line) placeOf(at int) place {
	switch {
	case l.outer == nil:
		return place{at}
	case l.borrowed(at):
		return l.outer.placeOf(l.outerPosition(at))
	}
	return append(l.outer.placeOf(l.merge), at)
}

// mergeCommit is the merge whose branch this is, or empty for the main line.
func (l *line) mergeCommit() string {
	if l.outer == nil {
		return ""
	}
	return l.outer.commit(l.merge)
}

func (l *line) isMerge(at int) bool {
	return !l.borrowed(at) && slices.Contains(l.source.Merges, at-l.offset())
}

// onto lists the first parents of the merges around this line. A branch that
// starts with a merge has that merge's parent outside, where it adds nothing.
func (l *line) onto() []string {
	switch {
	case l.outer == nil:
		return nil
	case l.outer.borrowed(l.merge - 1):
		return l.outer.onto()
	}
	return append([]string{l.commit(0)}, l.outer.onto()...)
}

// candidate is the tree to test at a position. Positions with equal trees give
// equal candidates, so every stage shares their runs.
func (l *line) candidate(at int) Candidate {
	if l.vary != nil {
		return l.vary(at)
	}
	for slices.Contains(l.holes, at) {
		at--
	}
	if l.outer != nil && (at == 0 || at == l.last) {
		return l.outer.candidate(l.outerPosition(at))
	}
	return l.own(at)
}

// own is a position's candidate by its own commit, even where a merge has the same tree.
func (l *line) own(at int) Candidate {
	candidate := l.settings.candidate(l.commit(at))
	candidate.Onto = l.onto()
	return sparing(l.settings.reverting(candidate, l.undoneAt(at)...), l.spared)
}

// undoneAt lists the culprits that are reverted at a position.
func (l *line) undoneAt(at int) (undone []string) {
	for _, f := range l.undone {
		if !l.plain && f.inEffectAt(l.placeOf(at)) {
			undone = append(undone, f.Suspects[0])
		}
	}
	return undone
}

// reverts lists the commits that the line undoes somewhere.
func (l *line) reverts() []string {
	var commits []string
	for _, f := range l.undone {
		commits = append(commits, f.Suspects[0])
	}
	return commits
}

// index is the search's number for a position; a hole has its parent's.
func (l *line) index(at int) int {
	holes, _ := slices.BinarySearch(l.holes, at+1)
	return at - l.first - holes
}

// position is the inverse of index.
func (l *line) position(index int) int {
	at := l.first + index
	for _, hole := range l.holes {
		if hole <= at {
			at++
		}
	}
	return at
}

func (l *line) indexes(positions bisect.Span) bisect.Span {
	return bisect.Span{First: l.index(positions.First-1) + 1, Last: l.index(positions.Last)}
}

func (l *line) positions(indexes bisect.Span) bisect.Span {
	return bisect.Span{First: l.position(indexes.First), Last: l.position(indexes.Last)}
}

// windows are the stretches from a commit to the one before its revert.
func (l *line) windows() []bisect.Span {
	var windows []bisect.Span
	for _, revert := range l.source.Reverts {
		window := bisect.Span{First: revert.Of + l.offset(), Last: revert.By + l.offset() - 1}
		if window.First > l.first && window.First <= window.Last {
			windows = append(windows, window)
		}
	}
	return windows
}

// restores returns the commit whose revert the one at a position reverts, if any.
func (l *line) restores(at int) string {
	for _, second := range l.source.Reverts {
		if second.By+l.offset() != at {
			continue
		}
		for _, first := range l.source.Reverts {
			if first.By == second.Of {
				return cmp.Or(first.Commit, l.source.Commits[first.Of])
			}
		}
	}
	return ""
}

// undoer finds the first commit, on this line or around it, that reverts the
// commit at a position. The commit may lie deeper, in a branch merged there.
func (l *line) undoer(at int, commit string) (by string, where place) {
	earliest := -1
	for _, revert := range l.source.Reverts {
		undoes := revert.Of+l.offset() == at && (revert.Commit == "" || revert.Commit == commit)
		if position := revert.By + l.offset(); undoes && (earliest < 0 || position < earliest) {
			earliest = position
		}
	}
	switch {
	case earliest >= 0:
		return l.commit(earliest), l.placeOf(earliest)
	case l.outer != nil:
		return l.outer.undoer(l.merge, commit)
	}
	return "", nil
}
