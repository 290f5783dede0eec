package git

import (
	"context"
	"errors"
	"slices"

	"bisectd/internal/bisect/stages"
)

// Line returns a first-parent chain, oldest first, as a bisection sees it: with its
// merges, and the pairs in which one commit undoes another.
func (m *Mirror) Line(ctx context.Context, commits []Commit) (stages.Line, error) {
	line := stages.Line{Commits: make([]string, len(commits))}
	for i, c := range commits {
		line.Commits[i] = c.Hash
		if c.isMerge() {
			line.Merges = append(line.Merges, i)
		}
	}
	if len(commits) < 2 {
		return line, nil
	}
	err := m.Ensure(ctx, commits[len(commits)-1].Hash)
	if err == nil {
		line.Reverts, err = m.reverts(ctx, commits)
	}
	return line, err
}

// Branch returns what a merge brought in, and those commits, the oldest first.
// Anything but a merge of two parents has an empty branch.
func (m *Mirror) Branch(ctx context.Context, merge string) (stages.Branch, []Commit, error) {
	c, err := m.commit(ctx, merge)
	if err != nil || len(c.Parents) != 2 {
		return stages.Branch{}, nil, err
	}
	commits, err := m.beyond(ctx, c.Parents[0], c.Parents[1])
	if err != nil {
		return stages.Branch{}, nil, err
	}
	slices.Reverse(commits)
	line, err := m.Line(ctx, commits)
	if err != nil {
		return stages.Branch{}, nil, err
	}
	merged, err := m.Assemble(ctx, Recipe{Commit: c.Parents[1], Onto: c.Parents[:1]})
	if _, conflict := errors.AsType[*ConflictError](err); err != nil && !conflict {
		return stages.Branch{}, nil, err
	}
	tree, err := m.treeOf(ctx, merge)
	return stages.Branch{Line: line, Clean: merged.Hash == tree}, commits, err
}
