package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Everything is the path that stands for all of a checkout's files.
const Everything = "."

// Switch moves a checkout to another tree as git checkout does: it writes only the files that
// differ, or that a run has changed, and returns their paths. It leaves untracked files. A folder
// that is no checkout, or is past repair, is made anew and empty of those; its path is Everything.
func (m *Mirror) Switch(ctx context.Context, dir, commit, tree string) (changed []string, err error) {
	c, err := m.newCheckout(ctx, dir, commit, tree)
	if err != nil {
		return nil, err
	}
	return c.move(ctx, checkout.createFurnished)
}

// Restore makes the tracked files of a checkout those of the tree again, and
// says whether any differed. It leaves untracked files, such as a build's.
func (m *Mirror) Restore(ctx context.Context, dir, commit, tree string) (changed bool, err error) {
	c, err := m.newCheckout(ctx, dir, commit, tree)
	if err != nil {
		return false, err
	}
	paths, err := c.move(ctx, checkout.overwrite)
	return len(paths) > 0, err
}

// Differing returns the paths of the files and submodules in which two trees or commits differ.
func (m *Mirror) Differing(ctx context.Context, a, b string) ([]string, error) {
	changes, err := m.differences(ctx, command{}, "diff-tree", "-r", "--ignore-submodules=none", a, b)
	return changedPaths(changes), err
}

// move brings the checkout and its submodules to their trees, and leaves to anew each that it cannot.
func (c checkout) move(ctx context.Context, anew func(checkout, context.Context) error) ([]string, error) {
	var changed, filled []string
	was, err := c.readRecord()
	if err == nil {
		filled = c.filledSubmodules(ctx, was.Tree)
		changed, err = c.moveOwn(ctx, was)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return []string{Everything}, anew(c, ctx)
	}
	err = c.eachSubmodule(ctx, func(sub checkout) error {
		below, err := sub.move(ctx, anew)
		changed = append(changed, c.fromRoot(sub, below)...)
		filled = slices.DeleteFunc(filled, func(at string) bool { return filepath.Join(c.path, at) == sub.path })
		return err
	})
	for _, at := range filled {
		if err == nil && c.isFilled(at) { // A new checkout would leave it empty.
			err = errors.Join(c.remove(at), os.Mkdir(filepath.Join(c.path, at), 0o777))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(changed))), err
}

// overwrite writes every tracked file over whatever the folder holds.
func (c checkout) overwrite(ctx context.Context) error {
	if err := removeAll(c.gitPath("")); err != nil {
		return err
	}
	if err := c.fill(ctx, checkout.furnish); err != nil {
		return err
	}
	return c.eachSubmodule(ctx, func(sub checkout) error { return sub.overwrite(ctx) })
}

func (c checkout) moveOwn(ctx context.Context, was record) ([]string, error) {
	if was.Form != c.form(ctx) {
		return nil, errors.New("the checkout was made in another way")
	}
	// A git that was killed leaves its lock.
	if err := os.RemoveAll(c.gitPath(indexFile + ".lock")); err != nil {
		return nil, err
	}
	began := time.Now()
	dirty, err := c.differences(ctx, c.command(ctx), "diff", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty")
	if err != nil {
		return nil, err
	}
	dirty = slices.DeleteFunc(dirty, change.movesSubmodule)
	var moved []change
	if was.Tree != c.tree {
		if moved, err = c.differences(ctx, command{}, "diff-tree", "-r", "--ignore-submodules=none", was.Tree, c.tree); err != nil {
			return nil, err
		}
	}
	head, _ := os.ReadFile(c.gitPath("HEAD"))
	inPlace := was.Head == c.head && was.Tree == c.tree && string(head) == c.head+"\n"
	if inPlace && len(dirty) == 0 {
		c.trustUpTo(began)
		return nil, c.shareIndex()
	}
	if err := os.Remove(c.gitPath(recordFile)); err != nil {
		return nil, err
	}
	changed, err := c.rewrite(ctx, dirty, moved)
	if err != nil {
		return nil, err
	}
	if inPlace {
		return changed, c.seal(ctx)
	}
	if err := c.renewGitFolder(); err != nil {
		return nil, err
	}
	return changed, c.furnish(ctx)
}

// trustUpTo spares later checks the reading of files that were just found unchanged.
// git reads each file that is not older, by whole seconds, than the index.
func (c checkout) trustUpTo(checked time.Time) {
	checked = checked.Add(-time.Second) // The clock that stamps files lags.
	if info, err := os.Stat(c.gitPath(indexFile)); err == nil && info.ModTime().Before(checked) {
		_ = os.Chtimes(c.gitPath(indexFile), checked, checked) // Otherwise they are read again.
	}
}

// fromRoot turns paths in a submodule into those in the checkout.
func (c checkout) fromRoot(sub checkout, names []string) []string {
	for i, name := range names {
		names[i] = strings.TrimSuffix(strings.TrimPrefix(sub.path, c.path+"/")+"/"+name, "/"+Everything)
	}
	return names
}
