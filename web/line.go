package web

import (
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/record"
)

// line is the commits along a picture's axis; zero indexes the one at position 0.
type line struct {
	commits []string
	zero    int
}

// lineOf returns the main line, or the branch that a commit merged.
func lineOf(history record.History, merge string) line {
	main := line{history.Main.Commits, history.Start}
	branch, known := history.Branches[merge]
	if !known {
		return main
	}
	commits := slices.Concat([]string{before(history, merge)}, branch.Commits)
	if !branch.Clean {
		commits = append(commits, merge)
	}
	return line{commits: commits}
}

// before returns the commit that precedes one on its line.
func before(history record.History, commit string) string {
	if at := slices.Index(history.Main.Commits, commit); at > 0 {
		return history.Main.Commits[at-1]
	}
	for merge, branch := range history.Branches {
		if at := slices.Index(branch.Commits, commit); at > 0 {
			return branch.Commits[at-1]
		} else if at == 0 {
			return before(history, merge)
		}
	}
	return ""
}

// within returns the line's commits in a span, by position.
func (l line) within(span bisect.Span) map[int]string {
	commits := map[int]string{}
	for at := max(span.First, -l.zero); at <= min(span.Last, len(l.commits)-1-l.zero); at++ {
		commits[at] = l.commits[l.zero+at]
	}
	return commits
}

func (l line) position(commit string) (int, bool) {
	at := slices.Index(l.commits, commit)
	return at - l.zero, at >= 0
}

// at returns the commit at a position, or nothing beyond the line's ends.
func (l line) at(position int) string {
	return l.within(bisect.Span{First: position, Last: position})[position]
}
