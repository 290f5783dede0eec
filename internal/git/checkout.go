package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"bisectd/internal/plain"
)

// Checkout makes dir hold exactly a tree, with its submodules and LFS content.
// Whatever dir held is removed. It is a working git checkout, detached at
// commit, that needs nothing outside itself and has no remote to push to. An
// empty tree means the commit's own.
func (m *Mirror) Checkout(ctx context.Context, dir, commit, tree string) error {
	c, err := m.newCheckout(ctx, dir, commit, tree)
	if err != nil {
		return err
	}
	return c.create(ctx, func(each checkout) error { return each.furnish(ctx) })
}

// Restore makes the tracked files of a checkout those of the tree again, and
// says whether any differed. It leaves untracked files, such as a build's.
func (m *Mirror) Restore(ctx context.Context, dir, commit, tree string) (changed bool, err error) {
	c, err := m.newCheckout(ctx, dir, commit, tree)
	if err != nil {
		return false, err
	}
	return c.restore(ctx)
}

// Touch gives the tracked files of a checkout, and of its submodules, the present time.
func (m *Mirror) Touch(ctx context.Context, dir, commit, tree string) error {
	c, err := m.newCheckout(ctx, dir, commit, tree)
	if err != nil {
		return err
	}
	return c.touch(ctx)
}

// Untracked lists the files of a checkout that git does not track, and whole
// folders of them with a slash at the end. Ignored ones are listed only if asked.
func (m *Mirror) Untracked(ctx context.Context, dir string, ignored bool) ([]string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	args := []string{"ls-files", "-z", "--others", "--directory"}
	if !ignored {
		args = append(args, "--exclude-standard")
	}
	out, err := m.run(ctx, checkout{Mirror: m, path: dir}.command(ctx), args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// checkout is a folder and what it should hold.
type checkout struct {
	*Mirror
	path, head, tree string
	// uninitialised marks a submodule that the user's clone does without, as it does without those in it.
	uninitialised bool
}

func (m *Mirror) newCheckout(ctx context.Context, dir, commit, tree string) (checkout, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return checkout{}, err
	}
	for _, precious := range []string{m.source.Location, m.dir} {
		if below, err := filepath.Rel(dir, precious); err == nil && filepath.IsLocal(below) {
			return checkout{}, fmt.Errorf("a checkout in %s would replace %s", dir, precious)
		}
	}
	if err := m.Ensure(ctx, commit); err != nil {
		return checkout{}, err
	}
	if tree == "" {
		tree, err = m.treeOf(ctx, commit)
	} else if !fullHash.MatchString(tree) {
		err = fmt.Errorf("%q is not the hash of a tree", tree)
	}
	return checkout{Mirror: m, path: dir, head: commit, tree: tree}, err
}

// create makes the checkout anew; furnish gives its git the objects.
func (c checkout) create(ctx context.Context, furnish func(checkout) error) error {
	// Updating in place would miss files whose attributes changed, and would
	// need a second process to clean.
	if err := removeAll(c.path); err != nil {
		return err
	}
	if err := c.writeGitFolder(); err != nil {
		return err
	}
	if err := c.readTree(ctx); err != nil {
		return err
	}
	// This comes last, since a partial clone has only now fetched the files.
	if err := furnish(c); err != nil {
		return err
	}
	return c.eachSubmodule(ctx, func(sub checkout) error { return sub.create(ctx, furnish) })
}

// furnish makes the checkout's own git work as it does in the user's clone.
func (c checkout) furnish(ctx context.Context) error {
	content, err := c.setup(ctx).contentConfig()
	return errors.Join(err,
		os.WriteFile(c.gitPath("config"), []byte(c.config()+content), 0o644),
		os.MkdirAll(c.gitPath("info"), 0o755),
		copyOrRemove(filepath.Join(c.dir, "info", "attributes"), c.gitPath("info/attributes")),
		c.lendObjects(ctx),
	)
}

func (c checkout) touch(ctx context.Context) error {
	tracked, err := c.run(ctx, c.command(ctx), "ls-files", "-z")
	if err != nil {
		return err
	}
	// One time for all, so that no generated file that is tracked seems older than its source.
	now := unix.NsecToTimespec(time.Now().UnixNano())
	for _, name := range records(tracked) {
		err := unix.UtimesNanoAt(unix.AT_FDCWD, filepath.Join(c.path, name), []unix.Timespec{now, now}, unix.AT_SYMLINK_NOFOLLOW)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENOTDIR) { // The build may have removed it.
			return &fs.PathError{Op: "touch", Path: name, Err: err}
		}
	}
	if _, err := c.run(ctx, c.command(ctx), "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil {
		return err
	}
	return c.eachSubmodule(ctx, func(sub checkout) error { return sub.touch(ctx) })
}

func (c checkout) restore(ctx context.Context) (changed bool, err error) {
	if head, _ := os.ReadFile(c.gitPath("HEAD")); string(head) != c.head+"\n" {
		if err := errors.Join(removeAll(c.gitPath("")), c.writeGitFolder(), c.furnish(ctx)); err != nil {
			return false, err
		}
	}
	_, err = c.run(ctx, c.command(ctx), "diff", "--quiet", "--no-ext-diff", "--no-textconv", "--no-renames", "--ignore-submodules=dirty", c.tree, "--")
	if changed = exited(err, statusNo, statusFatal); changed {
		if err = c.readTree(ctx); exited(err, statusFatal) { // The run may have damaged the index.
			err = errors.Join(os.RemoveAll(c.gitPath("index")), c.readTree(ctx))
		}
	}
	if err != nil {
		return changed, err
	}
	err = c.eachSubmodule(ctx, func(sub checkout) error {
		subChanged, err := sub.restore(ctx)
		changed = changed || subChanged
		return err
	})
	return changed, err
}

func (c checkout) gitPath(name string) string { return filepath.Join(c.path, ".git", name) }

// command works on the checkout's files and index, but with the mirror's
// configuration, which no run has touched. What it fetches lands in the mirror.
func (c checkout) command(ctx context.Context) command {
	return c.withLFS(ctx, command{
		dir:      c.path,
		env:      []string{"GIT_WORK_TREE=" + c.path, "GIT_INDEX_FILE=" + c.gitPath("index")},
		settings: []setting{{"checkout.workers", "0"}},
	})
}

func (c checkout) readTree(ctx context.Context) error {
	// A git that was killed with its run leaves its lock.
	if err := os.RemoveAll(c.gitPath("index.lock")); err != nil {
		return err
	}
	if _, err := c.run(ctx, c.command(ctx), "read-tree", "--reset", "-u", c.tree); err != nil {
		return fmt.Errorf("cannot check out %s: %w", plain.Short(c.head), err)
	}
	return nil
}

func (c checkout) config() string {
	return formatOf(c.head).config(false) + "[core]\n\thooksPath = " + os.DevNull + "\n\tfsmonitor = false\n[gc]\n\tauto = 0\n"
}

func (c checkout) writeGitFolder() error {
	if err := writeGitFolder(c.gitPath(""), c.config(), c.head); err != nil {
		return err
	}
	return errors.Join(
		copyOrRemove(filepath.Join(c.dir, "packed-refs"), c.gitPath("packed-refs")),
		copyOrRemove(filepath.Join(c.dir, "shallow"), c.gitPath("shallow")),
	)
}

// RemoveCheckout removes a checkout, with any folders that its runs made read-only.
func RemoveCheckout(dir string) error { return removeAll(dir) }

func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
