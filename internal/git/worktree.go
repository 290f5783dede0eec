package git

import (
	"context"
	"path/filepath"
	"strings"
)

// WorkTree is a user's own checkout, which bisectd only reads.
type WorkTree struct {
	Root string
	// Blobs gives the id of each tracked file, by its path from the root.
	Blobs map[string]string
}

// ReadWorkTree returns the work tree that holds a folder, if one does.
func ReadWorkTree(ctx context.Context, folder string) (WorkTree, bool) {
	top, err := inRepo(folder).run(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return WorkTree{}, false
	}
	tree := WorkTree{Blobs: map[string]string{}}
	if tree.Root, err = filepath.EvalSymlinks(strings.TrimSuffix(top, "\n")); err != nil {
		return tree, false
	}
	list := inRepo(tree.Root)
	list.each = func(record []byte) {
		entry, name, _ := strings.Cut(string(record), "\t")
		if fields := strings.Fields(entry); len(fields) == 3 && strings.HasPrefix(fields[0], "100") {
			tree.Blobs[name] = fields[1]
		}
	}
	_, err = list.run(ctx, "ls-files", "-z", "--stage", "--recurse-submodules")
	return tree, err == nil
}

// OtherWorkTrees returns the roots of those that `git worktree` has made of the same clone.
func (t WorkTree) OtherWorkTrees(ctx context.Context) (roots []string) {
	listed, _ := inRepo(t.Root).run(ctx, "worktree", "list", "--porcelain") // Then there are none.
	for _, line := range lines(listed) {
		if folder, ok := strings.CutPrefix(line, "worktree "); ok {
			if root, err := filepath.EvalSymlinks(folder); err == nil && root != t.Root {
				roots = append(roots, root)
			}
		}
	}
	return roots
}

// Location returns the path or the URL that the mirror is of.
func (m *Mirror) Location() string { return m.source.Location }
