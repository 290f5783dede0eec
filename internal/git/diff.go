package git

import "context"

// Diff returns the patch with which git apply makes a tree from a commit.
func (m *Mirror) Diff(ctx context.Context, commit, tree string) ([]byte, error) {
	patch, err := m.run(ctx, command{}, "diff-tree", "--patch", "--binary", "--full-index", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", commit+"^{tree}", tree)
	return []byte(patch), err
}
