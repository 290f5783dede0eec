package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// rewrite undoes what runs have made dirty, and makes the changes by which the tree has moved.
func (c checkout) rewrite(ctx context.Context, dirty, moved []change) (changed []string, err error) {
	for _, each := range moved {
		if each.before.mode == submoduleMode && !each.movesSubmodule() { // git would leave its files.
			if err := c.remove(each.path); err != nil {
				return nil, err
			}
		}
	}
	var before map[string]string
	if slices.ContainsFunc(moved, func(each change) bool { return path.Base(each.path) == ".gitattributes" }) {
		if before, err = c.conversions(ctx); err != nil {
			return nil, err
		}
	}
	if c.canPatch(ctx, dirty, moved) {
		err = c.patchFiles(ctx, dirty, moved)
	} else {
		err = c.readTree(ctx)
	}
	shows := c.source.Sparse.Shows()
	changed = slices.DeleteFunc(changedPaths(slices.Concat(dirty, moved)), func(name string) bool { return !shows(name) })
	if err != nil || before == nil {
		return changed, err
	}
	// git itself leaves a file as its old attributes made it.
	after, err := c.conversions(ctx)
	var converted []string
	for name, attributes := range after {
		if old, known := before[name]; known && old != attributes {
			converted, err = append(converted, name), errors.Join(err, c.remove(name))
		}
	}
	return append(changed, converted...), errors.Join(err, c.writeFiles(ctx, converted))
}

// canPatch says that the changed files can be written one by one. That takes a third of the time in which
// read-tree goes through a large tree, but only read-tree mends folders, fetches in bulk and knows every pattern.
func (c checkout) canPatch(ctx context.Context, dirty, moved []change) bool {
	if sparse := c.source.Sparse; sparse != "" && !sparse.isCone() || slices.ContainsFunc(dirty, func(each change) bool { return each.after.mode == "" }) {
		return false
	}
	shows := c.source.Sparse.Shows()
	var blobs []string
	for _, each := range moved {
		if each.before.mode == submoduleMode || each.after.mode == submoduleMode {
			return false
		}
		if each.after.mode != "" && shows(each.path) {
			blobs = append(blobs, each.after.hash)
		}
	}
	lacked, err := c.missing(ctx, blobs)
	return err == nil && len(lacked) == 0
}

func (c checkout) patchFiles(ctx context.Context, dirty, moved []change) error {
	var gone, placed, written, hidden []string
	shows, removed := c.source.Sparse.Shows(), map[string]bool{}
	for _, each := range moved {
		if each.after.mode == "" {
			gone, removed[each.path] = append(gone, fmt.Sprintf("0 %s\t%s", each.before.hash, each.path)), true
			if err := c.removeWithEmptyFolders(each.path); err != nil {
				return err
			}
			continue
		}
		if placed = append(placed, fmt.Sprintf("%s %s\t%s", each.after.mode, each.after.hash, each.path)); shows(each.path) {
			written = append(written, each.path)
		} else {
			hidden = append(hidden, each.path)
		}
	}
	for _, each := range dirty {
		if !removed[each.path] {
			written = append(written, each.path)
		}
	}
	if err := c.feed(ctx, append(gone, placed...), "update-index", "-z", "--add", "--replace", "--index-info"); err != nil {
		return err
	}
	if err := c.feed(ctx, hidden, "update-index", "-z", "--skip-worktree", "--stdin"); err != nil {
		return err
	}
	return c.writeFiles(ctx, slices.Compact(slices.Sorted(slices.Values(written))))
}

func (c checkout) writeFiles(ctx context.Context, names []string) error {
	return c.feed(ctx, names, "checkout-index", "--force", "--index", "-z", "--stdin")
}

// feed runs git on some records, if there are any.
func (c checkout) feed(ctx context.Context, records []string, args ...string) error {
	if len(records) == 0 {
		return nil
	}
	_, err := c.run(ctx, c.command(ctx).reading(records), args...)
	return err
}

// conversions returns, for each file that is checked out, the attributes that decide its bytes.
func (c checkout) conversions(ctx context.Context) (map[string]string, error) {
	shown, err := c.tracked(ctx)
	if err != nil || len(shown) == 0 {
		return map[string]string{}, err
	}
	out, err := c.run(ctx, c.command(ctx).reading(shown), "check-attr", "-z", "--stdin", "--cached", "text", "crlf", "eol", "ident", "filter", "working-tree-encoding")
	attributes := map[string]string{}
	for fields := range slices.Chunk(strings.Split(out, "\x00"), 3) {
		if len(fields) == 3 {
			attributes[fields[0]] += fields[2] + " "
		}
	}
	return attributes, err
}

// remove takes a path out of the checkout, unless a link on the way there leads elsewhere.
func (c checkout) remove(name string) error {
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if !isFolder(filepath.Join(c.path, folder)) {
			return nil
		}
	}
	return removeAll(filepath.Join(c.path, name))
}

func (c checkout) removeWithEmptyFolders(name string) error {
	if !isPresent(filepath.Join(c.path, name)) {
		return nil
	}
	err := c.remove(name)
	for folder := path.Dir(name); folder != "." && isFolder(filepath.Join(c.path, folder)) && os.Remove(filepath.Join(c.path, folder)) == nil; {
		folder = path.Dir(folder)
	}
	return err
}

func isFolder(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.IsDir()
}
