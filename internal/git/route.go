package git

import (
	"context"
	"errors"
	"regexp"
	"slices"
)

// Route leads from one commit to another along first parents: back to where their histories part, and then forward.
type Route struct {
	Commits []Commit
	// Turn is the position of the oldest commit. The step to each position up to it takes away the commit before.
	Turn int
	// Undone holds the steps that later ones undo.
	Undone []Revert
}

// Route returns the way between two commits, of which either may be the older, or neither.
func (m *Mirror) Route(ctx context.Context, from, to string) (Route, error) {
	up, err := m.since(ctx, from, to)
	if err != nil {
		return Route{}, err
	}
	down, err := m.since(ctx, up[0].Hash, from)
	if err != nil {
		return Route{}, err
	}
	r := Route{Commits: slices.Clone(down[1:]), Turn: len(down) - 1}
	slices.Reverse(r.Commits)
	r.Commits = append(r.Commits, up...)

	made, errUp := m.Reverts(ctx, up)
	left, errDown := m.Reverts(ctx, down)
	for _, revert := range made {
		r.Undone = append(r.Undone, Revert{Of: r.Turn + revert.Of, By: r.Turn + revert.By, Commit: revert.Commit})
	}
	for _, revert := range left {
		if revert.Commit == "" && revert.Of > 0 {
			r.Undone = append(r.Undone, Revert{Of: r.Turn + 1 - revert.By, By: r.Turn + 1 - revert.Of})
		}
	}
	if err := errors.Join(errUp, errDown); err != nil || len(up) == 1 || len(down) == 1 {
		return r, err
	}
	// What a release branch got from the main line, or gave to it, is lost on the way back and gained again.
	gained, errUp := m.brought(ctx, up)
	lost, errDown := m.brought(ctx, down)
	again := map[int]int{}
	for change, at := range lost {
		again[at] = max(again[at], gained[change])
	}
	for at := len(down) - 1; at > 0; at-- {
		if again[at] > 0 {
			r.Undone = append(r.Undone, Revert{Of: r.Turn + 1 - at, By: r.Turn + again[at]})
		}
	}
	return r, errors.Join(errUp, errDown)
}

// since returns head's first-parent line from the newest commit that base contains.
func (m *Mirror) since(ctx context.Context, base, head string) ([]Commit, error) {
	found, err := m.Range(ctx, base, head, 0)
	if errors.Is(err, ErrEmptyRange) || errors.Is(err, ErrReversedRange) {
		return m.Commits(ctx, head)
	}
	return found.Commits, err
}

// backportMarks matches what a subject gains when its commit is picked for another branch.
var backportMarks = regexp.MustCompile(`^\s*\[[^\]]*\]\s*|(\s*\([^()]*#\d+\))+$`)

// brought says at which position a line gains each change, which it names by its author and its subject.
func (m *Mirror) brought(ctx context.Context, line []Commit) (map[string]int, error) {
	all, err := m.log(ctx, []string{line[len(line)-1].Hash, "^" + line[0].Hash})
	unseen := make(map[string]Commit, len(all))
	for _, c := range all {
		unseen[c.Hash] = c
	}
	positions := map[string]int{}
	for at, head := range line {
		for pending := []string{head.Hash}; len(pending) > 0; {
			c, fresh := unseen[pending[0]]
			delete(unseen, pending[0])
			if pending = append(pending[1:], c.Parents...); fresh && !c.IsMerge() {
				positions[c.Author+"\n"+backportMarks.ReplaceAllString(c.Subject, "")] = at
			}
		}
	}
	return positions, err
}
