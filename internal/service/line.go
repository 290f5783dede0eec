package service

import (
	"context"
	"slices"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/record"
)

// Line is the commits or other suspects that a stage searches, in order. On the main line, position 0 is the older of the ends.
type Line struct {
	Commits []string
	// Zero indexes the commit at position 0.
	Zero int
	// FirstValue names position 0 where the line is one variable's values, on one commit.
	FirstValue string
}

// Line returns a bisection's main line, the branch that a commit merged, or a line inside a culprit.
func (s Service) Line(ctx context.Context, id int64, name string) (Line, error) {
	_, history, err := s.bisection(ctx, id)
	return lineOf(history, name), err
}

// Commits describes some commits of an inquiry's repository, by hash.
func (s Service) Commits(ctx context.Context, id int64, hashes []string) (map[string]api.Commit, error) {
	inquiry, err := s.instance.Store.Inquiry(ctx, id)
	if err != nil {
		return nil, err
	}
	names, err := s.Names(ctx, inquiry, hashes)
	commits := make(map[string]api.Commit, len(hashes))
	for _, hash := range hashes {
		commits[hash] = names.Of(hash)
	}
	return commits, err
}

func lineOf(history record.History, name string) Line {
	if inner, known := history.Lines[name]; known {
		return Line{Commits: inner.Commits}
	}
	main := Line{history.Suspects(), history.Start, firstValue(history)}
	branch, known := history.Branches[name]
	if !known {
		return main
	}
	commits := slices.Concat([]string{before(history, name)}, branch.Commits)
	if !branch.Clean {
		commits = append(commits, name)
	}
	return Line{Commits: commits}
}

func firstValue(history record.History) string {
	settings := history.Settings
	if len(settings) == 0 || history.Start < len(history.Main.Commits)-1 || settings[0].Before == nil ||
		slices.ContainsFunc(settings, func(s stages.Setting) bool { return s.Name != settings[0].Name }) {
		return ""
	}
	return settings[0].Name + "=" + *settings[0].Before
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

// Within returns the line's commits in a span, by position.
func (l Line) Within(span bisect.Span) map[int]string {
	commits := map[int]string{}
	for at := max(span.First, -l.Zero); at <= min(span.Last, len(l.Commits)-1-l.Zero); at++ {
		commits[at] = l.Commits[l.Zero+at]
	}
	return commits
}

// Position says where a commit lies, if it is on the line.
func (l Line) Position(commit string) (int, bool) {
	at := slices.Index(l.Commits, commit)
	return at - l.Zero, at >= 0
}

// At returns the commit at a position, or nothing beyond the line's ends.
func (l Line) At(position int) string {
	return l.Within(bisect.Span{First: position, Last: position})[position]
}
