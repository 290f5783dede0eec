package git

import (
	"context"
	"errors"
	"slices"
	"sort"
	"strconv"

	"bisectd/internal/plain"
	"bisectd/internal/refusal"
)

// MaxRange is the most commits that a range may hold.
const MaxRange = 1_000_000

// The ways in which two commits make no range.
var (
	ErrEmptyRange    = errors.New("both ends are the same commit")
	ErrReversedRange = errors.New("the range begins after its last commit")
	ErrUnrelated     = errors.New("the ends share no history")
)

// deepen is the remedy for a shallow clone.
const deepen = "run git fetch --unshallow (in GitHub Actions set fetch-depth: 0, in GitLab GIT_DEPTH: 0)"

// Range is a stretch of a first-parent line.
type Range struct {
	// Commits is oldest first, and ends on the newer end.
	Commits []Commit
	// Start is the position of the older end, or of the newest commit of the
	// line that the older end contains. The commits before it widen the range.
	Start int
}

// Range returns the first-parent line of newer back to older, and up to widen
// commits beyond. No commit's date has a say in it.
func (m *Mirror) Range(ctx context.Context, older, newer string, widen int) (Range, error) {
	if err := m.Ensure(ctx, older, newer); err != nil {
		return Range{}, err
	}
	if older == newer {
		return Range{}, ErrEmptyRange
	}
	if m.has("shallow") { // The user may have deepened it since.
		if err := m.Fetch(ctx); err != nil {
			return Range{}, err
		}
	}
	line, err := m.beyond(ctx, older, newer)
	if err != nil {
		return Range{}, err
	}
	if len(line) == 0 {
		return Range{}, ErrReversedRange
	}
	start := line[len(line)-1].firstParent()
	if start == "" {
		if err := m.checkRelated(ctx, older, line); err != nil {
			return Range{}, err
		}
		slices.Reverse(line)
		return Range{Commits: line}, nil
	}
	before, err := m.chain(ctx, start, "", 1+min(max(widen, 0), MaxRange-len(line)))
	if err != nil {
		return Range{}, err
	}
	line = append(line, before...)
	slices.Reverse(line)
	return Range{Commits: line, Start: len(before) - 1}, nil
}

// checkRelated judges a line, newest first, that ran out before it met older.
// It stands where older came in with a history of its own, as a subtree does.
func (m *Mirror) checkRelated(ctx context.Context, older string, line []Commit) error {
	newer, edge := line[0].Hash, m.shallowEdge()
	_, err := m.git(ctx, "merge-base", older, newer)
	unrelated := exited(err, statusNo)
	switch {
	case slices.Contains(edge, line[len(line)-1].Hash), unrelated && len(edge) > 0:
		return refusal.Invalid("repo", "%s is a shallow clone that lacks the history between %s and %s; %s", m.name(), plain.Short(older), plain.Short(newer), deepen)
	case unrelated:
		return ErrUnrelated
	}
	return err
}

// beyond returns the commits of head's first-parent line that base does not
// contain, the newest first.
func (m *Mirror) beyond(ctx context.Context, base, head string) ([]Commit, error) {
	line := m.walk(ctx, head, base, maxGoGitCommits)
	if next(line, head) == base {
		return line, nil
	}
	line, err := m.log(ctx, []string{head, "^" + base}, "--first-parent", "--max-count="+strconv.Itoa(MaxRange))
	if err != nil || next(line, head) == base || len(line) == 0 {
		return line, err
	}
	// Where clocks were wrong, git lists commits that base contains. They are the
	// oldest, so a binary search finds them, and one question shows there are none.
	contained := func(i int) bool {
		ok, failure := m.IsAncestor(ctx, line[i].Hash, base)
		err = errors.Join(err, failure)
		return ok
	}
	if contained(len(line) - 1) {
		line = line[:sort.Search(len(line)-1, contained)]
	}
	if len(line) == MaxRange {
		return nil, refusal.TooLarge("good", "the range from %s to %s holds more than %d commits; choose ends that are closer", plain.Short(base), plain.Short(head), MaxRange)
	}
	return line, err
}

// next returns the commit that follows a walk from head, or "" after a root.
func next(line []Commit, head string) string {
	if len(line) == 0 {
		return head
	}
	return line[len(line)-1].firstParent()
}

// walk follows first parents with go-git, for as long as that works, and stops
// before stopAt.
func (m *Mirror) walk(ctx context.Context, head, stopAt string, limit int) []Commit {
	var line []Commit
	m.withGoGit(ctx, head, func(r commitReader) {
		for hash := head; hash != "" && hash != stopAt && len(line) < limit; hash = next(line, head) {
			c, err := r.read(hash)
			if err != nil {
				return
			}
			line = append(line, c)
		}
	})
	return line
}

// chain returns up to limit commits of head's first-parent line, the newest
// first, and stops before stopAt.
func (m *Mirror) chain(ctx context.Context, head, stopAt string, limit int) ([]Commit, error) {
	line := m.walk(ctx, head, stopAt, min(limit, maxGoGitCommits))
	// Batches grow, so the work stays in proportion to the answer.
	for from := next(line, head); from != "" && from != stopAt && len(line) < limit; from = next(line, head) {
		batch := min(limit-len(line), max(maxGoGitCommits, 8*len(line)))
		more, err := m.log(ctx, []string{from}, "--first-parent", "--max-count="+strconv.Itoa(batch))
		if err != nil || len(more) == 0 {
			return line, err
		}
		if stop := slices.IndexFunc(more, func(c Commit) bool { return c.Hash == stopAt }); stop >= 0 {
			more = more[:stop]
		}
		line = append(line, more...)
	}
	return line, nil
}

// FirstParents returns the first-parent line that ends on head, the oldest
// first: the commits after stopAt, and of those the newest limit. A limit of 0
// means MaxRange. Unless the first commit's first parent is stopAt, the line
// did not reach it; stopAt may be empty, or a commit that is long gone.
func (m *Mirror) FirstParents(ctx context.Context, head, stopAt string, limit int) ([]Commit, error) {
	if err := m.Ensure(ctx, head); err != nil {
		return nil, err
	}
	if limit <= 0 || limit > MaxRange {
		limit = MaxRange
	}
	line, err := m.chain(ctx, head, stopAt, limit)
	slices.Reverse(line)
	return line, err
}
