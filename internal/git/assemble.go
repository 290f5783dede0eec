package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"bisectd/internal/plain"
	"bisectd/internal/refusal"
)

// Assemble follows a recipe and keeps the tree that it gives. A merge or a
// revert that cannot be made is a *ConflictError.
func (m *Mirror) Assemble(ctx context.Context, r Recipe) (Tree, error) {
	if err := m.Ensure(ctx, slices.Concat([]string{r.Commit}, r.Onto, r.Reverts)...); err != nil {
		return Tree{}, err
	}
	own, err := m.treeOf(ctx, r.Commit)
	if err != nil {
		return Tree{}, err
	}
	tree := Tree{Hash: own}
	for _, step := range []func(context.Context, Recipe, *Tree) error{m.selectOnly, m.mergeOnto, m.revertAll, m.patchAll, m.placeAll, m.amend} {
		if err := step(ctx, r, &tree); err != nil {
			return Tree{}, err
		}
	}
	if tree.Hash != own {
		err = m.pin(tree.Hash)
	}
	return tree, err
}

func (m *Mirror) mergeOnto(ctx context.Context, r Recipe, tree *Tree) (err error) {
	head := r.Commit
	if r.Only != nil && len(r.Onto) > 0 {
		if head, err = m.scratchCommit(ctx, tree.Hash, head); err != nil {
			return err
		}
	}
	for _, onto := range r.Onto {
		merged, conflicts, err := m.merge(ctx, onto, head)
		if err != nil {
			return err
		}
		if merged == "" {
			return conflict(fmt.Sprintf("merging %s onto %s", plain.Short(r.Commit), plain.Short(onto)), "", conflicts)
		}
		tree.Hash = merged
		if head, err = m.scratchCommit(ctx, merged, onto, head); err != nil {
			return err
		}
	}
	return nil
}

func (m *Mirror) revertAll(ctx context.Context, r Recipe, tree *Tree) error {
	heads := append([]string{r.Commit}, r.Onto...)
	for _, target := range r.Reverts {
		contained, err := m.anyContains(ctx, heads, target)
		if err != nil {
			return err
		}
		if !contained {
			continue
		}
		reverted, conflicts, err := m.revert(ctx, r, tree.Hash, target)
		if err != nil {
			return err
		}
		if reverted != "" {
			tree.Hash = reverted
			continue
		}
		// Later changes to its lines make even a revert that was made conflict.
		if undone, err := m.alreadyUndone(ctx, heads, target); err != nil || !undone {
			return cmp.Or(err, conflict(fmt.Sprintf("reverting %s on %s", plain.Short(target), plain.Short(r.Commit)), target, conflicts))
		}
	}
	return nil
}

func (m *Mirror) anyContains(ctx context.Context, heads []string, commit string) (bool, error) {
	for _, head := range heads {
		if ok, err := m.IsAncestor(ctx, commit, head); ok || err != nil {
			return ok, err
		}
	}
	return false, nil
}

// alreadyUndone says whether the heads hold a revert of target, by its message,
// that was not reverted in turn.
func (m *Mirror) alreadyUndone(ctx context.Context, heads []string, target string) (bool, error) {
	later, err := m.log(ctx, append([]string{"^" + target}, heads...), "--topo-order", "--reverse", "--grep=everts")
	undone := false
	for _, c := range later {
		if slices.ContainsFunc(c.Undoes, func(name string) bool { return strings.HasPrefix(target, name) }) {
			target, undone = c.Hash, !undone
		}
	}
	return undone, err
}

// revert undoes target on a tree, by merging that with the tree of target's parent.
func (m *Mirror) revert(ctx context.Context, r Recipe, tree, target string) (reverted string, conflicts []string, err error) {
	c, err := m.commit(ctx, target)
	if err != nil {
		return "", nil, err
	}
	var before string
	switch spared := slices.IndexFunc(r.Spared, func(s Selection) bool { return s.Last == target }); {
	case spared >= 0:
		_, before, err = m.selected(ctx, r.Spared[spared])
	case len(c.Parents) > 0:
		before, err = m.treeOf(ctx, c.Parents[0])
	case slices.Contains(m.shallowEdge(), target):
		err = &ConflictError{Reason: fmt.Sprintf("reverting %s needs its parent, which the shallow clone lacks", plain.Short(target))}
	default:
		before, err = m.writeTree(ctx, formatOf(target), nil)
	}
	if err != nil {
		return "", nil, err
	}
	reverted, conflicts, err = m.mergeOver(ctx, target, tree, before)
	if err != nil || reverted != "" || !slices.Contains(r.Forced, target) {
		return reverted, conflicts, err
	}
	own, err := m.treeOf(ctx, target)
	if err != nil {
		return "", nil, err
	}
	if tree, before, err = m.overrule(ctx, tree, own, before, conflicts); err != nil {
		return "", nil, err
	}
	return m.mergeOver(ctx, target, tree, before)
}

// mergeOver merges two trees as children of a commit, which makes that their
// merge base; git before 2.40 cannot be told the base.
func (m *Mirror) mergeOver(ctx context.Context, base, a, b string) (merged string, conflicts []string, err error) {
	ours, err := m.scratchCommit(ctx, a, base)
	if err != nil {
		return "", nil, err
	}
	theirs, err := m.scratchCommit(ctx, b, base)
	if err != nil {
		return "", nil, err
	}
	return m.merge(ctx, ours, theirs)
}

// scratchCommit writes a commit that serves only to be merged. It is dated
// late, since git looks for merge bases from the newest commit on.
func (m *Mirror) scratchCommit(ctx context.Context, tree string, parents ...string) (string, error) {
	const who = "bisectd <bisectd@invalid> 4000000000 +0000"
	content := fmt.Sprintf("tree %s\nparent %s\nauthor %s\ncommitter %s\n\nCandidate\n", tree, strings.Join(parents, "\nparent "), who, who)
	return m.write(ctx, formatOf(tree), plumbing.CommitObject, []byte(content))
}

// merge returns the tree of two commits merged, or "" and the paths that conflict.
func (m *Mirror) merge(ctx context.Context, ours, theirs string) (tree string, conflicts []string, err error) {
	var out string
	err = m.withMergeAttributes(ctx, ours, func(c command) (err error) {
		out, err = m.run(ctx, c, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories", ours, theirs)
		return err
	})
	fields := records(out)
	switch {
	case len(fields) > 0 && err == nil:
		return fields[0], nil, nil
	case len(fields) > 0 && exited(err, statusNo):
		return "", fields[1:], nil
	case exited(err, statusUsage):
		return m.mergeInIndex(ctx, ours, theirs)
	}
	return "", nil, cmp.Or(err, fmt.Errorf("git merge-tree gave no tree for %s and %s", plain.Short(ours), plain.Short(theirs)))
}

// mergeInIndex is merge for git before 2.38, whose merge-tree writes no tree.
func (m *Mirror) mergeInIndex(ctx context.Context, ours, theirs string) (tree string, conflicts []string, err error) {
	bases, err := m.git(ctx, "merge-base", "--all", ours, theirs)
	if err != nil && !exited(err, statusNo) {
		return "", nil, err
	}
	err = m.withIndex(ctx, ours, func(c command) error {
		_, err := m.run(ctx, c, slices.Concat([]string{"merge-recursive"}, lines(bases), []string{"--", ours, theirs})...)
		if exited(err, statusNo) {
			out, err := m.run(ctx, c, "diff-files", "-z", "--name-only", "--diff-filter=U")
			conflicts = slices.Compact(records(out))
			return err
		}
		if err == nil {
			tree, err = m.run(ctx, c, "write-tree", "--missing-ok")
		}
		return err
	})
	return strings.TrimSpace(tree), conflicts, err
}

// withIndex calls work with a command whose index holds a tree, and whose work
// tree is empty.
func (m *Mirror) withIndex(ctx context.Context, tree string, work func(command) error) error {
	return m.mirrors.inScratch(func(dir string) error {
		c := command{dir: filepath.Join(dir, "files")}
		c.env = []string{"GIT_INDEX_FILE=" + filepath.Join(dir, "index"), "GIT_WORK_TREE=" + c.dir}
		if err := os.Mkdir(c.dir, 0o700); err != nil {
			return err
		}
		if _, err := m.run(ctx, c, "read-tree", tree); err != nil {
			return err
		}
		return work(c)
	})
}

func conflict(step, reverting string, paths []string) error {
	const shown = 3
	reason := step + " conflicts"
	if len(paths) > 0 {
		reason += " in " + text(plain.Line(strings.Join(paths[:min(len(paths), shown)], ", ")))
	}
	if len(paths) > shown {
		reason += fmt.Sprintf(" and %d more", len(paths)-shown)
	}
	return &ConflictError{Reason: reason, Reverting: reverting, Paths: paths}
}

func (m *Mirror) placeAll(ctx context.Context, r Recipe, tree *Tree) error {
	for _, step := range []struct {
		files []File
		how   placement
	}{{r.Overlays, replace}, {r.Scripts, yield}} {
		if len(step.files) == 0 {
			continue
		}
		files, err := cleanFiles(step.files)
		if err != nil {
			return err
		}
		if tree.Hash, err = m.place(ctx, formatOf(tree.Hash), tree.Hash, files, step.how); err != nil {
			return err
		}
	}
	return nil
}

func cleanFiles(files []File) ([]File, error) {
	clean := make([]File, len(files))
	for i, file := range files {
		name, err := CleanPath(file.Path)
		if err != nil {
			return nil, err
		}
		mode := cmp.Or(file.Mode, Regular)
		if mode != Regular && mode != Executable && mode != Link {
			return nil, refusal.Invalid("overlay", "%q has the mode %q; a file's mode is %s, %s or %s", file.Path, mode, Regular, Executable, Link)
		}
		clean[i] = File{name, mode, file.Content}
	}
	return clean, nil
}
