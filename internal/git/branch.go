package git

import (
	"context"
	"errors"
	"slices"
)

// Branch returns the commits that a merge brought in, the oldest first, and
// whether merging them gives the merge's tree. Anything but a merge of two
// parents has none.
func (m *Mirror) Branch(ctx context.Context, merge string) (commits []Commit, clean bool, err error) {
	c, err := m.commit(ctx, merge)
	if err != nil || len(c.Parents) != 2 {
		return nil, false, err
	}
	if commits, err = m.beyond(ctx, c.Parents[0], c.Parents[1]); err != nil {
		return nil, false, err
	}
	slices.Reverse(commits)
	merged, err := m.Assemble(ctx, Recipe{Commit: c.Parents[1], Onto: c.Parents[:1]})
	if _, conflict := errors.AsType[*ConflictError](err); err != nil && !conflict {
		return nil, false, err
	}
	tree, err := m.treeOf(ctx, merge)
	return commits, merged.Hash == tree, err
}
