package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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
	return c.createFurnished(ctx)
}

// Touch gives the tracked files of a checkout, and of its submodules, the present time.
func (m *Mirror) Touch(ctx context.Context, dir, commit, tree string) error {
	c, err := m.newCheckout(ctx, dir, commit, tree)
	if err != nil {
		return err
	}
	return c.touch(ctx)
}

// Refresh tells a checkout that was copied which of its files are unchanged, so that no Switch writes them again.
func (m *Mirror) Refresh(ctx context.Context, dir, commit, tree string) error {
	c, err := m.newCheckout(ctx, dir, commit, tree)
	if err != nil {
		return err
	}
	return c.refresh(ctx)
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
	if err := m.writeSparseFolder(); err != nil {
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
func (c checkout) create(ctx context.Context, furnish func(checkout, context.Context) error) error {
	if err := removeAll(c.path); err != nil {
		return err
	}
	if err := c.fill(ctx, furnish); err != nil {
		return err
	}
	return c.eachSubmodule(ctx, func(sub checkout) error { return sub.create(ctx, furnish) })
}

func (c checkout) createFurnished(ctx context.Context) error { return c.create(ctx, checkout.furnish) }

func (c checkout) fill(ctx context.Context, furnish func(checkout, context.Context) error) error {
	if err := c.writeGitFolder(); err != nil {
		return err
	}
	if err := c.readTree(ctx); err != nil {
		return err
	}
	// This comes last, since a partial clone has only now fetched the files.
	return furnish(c, ctx)
}

// furnish makes the checkout's own git work as it does in the user's clone.
func (c checkout) furnish(ctx context.Context) error {
	content, err := c.setup(ctx).contentConfig()
	err = errors.Join(err,
		os.WriteFile(c.gitPath("config"), []byte(c.config()+content), 0o644),
		copyOrRemove(filepath.Join(c.dir, "info", "attributes"), c.gitPath("info/attributes")),
		c.lendObjects(ctx),
	)
	if err != nil {
		return err
	}
	return c.seal(ctx)
}

func (c checkout) touch(ctx context.Context) error {
	tracked, err := c.tracked(ctx)
	if err != nil {
		return err
	}
	// One time for all, so that no generated file that is tracked seems older than its source.
	now := unix.NsecToTimespec(time.Now().UnixNano())
	for _, name := range tracked {
		err := unix.UtimesNanoAt(unix.AT_FDCWD, filepath.Join(c.path, name), []unix.Timespec{now, now}, unix.AT_SYMLINK_NOFOLLOW)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENOTDIR) { // The build may have removed it.
			return &fs.PathError{Op: "touch", Path: name, Err: err}
		}
	}
	if err := c.refreshOwn(ctx); err != nil {
		return err
	}
	return c.eachFilledSubmodule(ctx, func(sub checkout) error { return sub.touch(ctx) })
}

func (c checkout) refresh(ctx context.Context) error {
	if err := c.refreshOwn(ctx); err != nil {
		return err
	}
	return c.eachFilledSubmodule(ctx, func(sub checkout) error { return sub.refresh(ctx) })
}

func (c checkout) refreshOwn(ctx context.Context) error {
	if _, err := c.run(ctx, c.command(ctx), "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil {
		return err
	}
	return c.shareIndex()
}

func (c checkout) gitPath(name string) string { return filepath.Join(c.path, ".git", name) }

// command works on the checkout's files and index, but with the mirror's
// configuration, which no run has touched. What it fetches lands in the mirror.
func (c checkout) command(ctx context.Context) command {
	return c.withLFS(ctx, c.withSparse(command{
		dir:      c.path,
		env:      []string{"GIT_WORK_TREE=" + c.path, "GIT_INDEX_FILE=" + c.gitPath(indexFile)},
		settings: []setting{{"checkout.workers", "0"}},
	}))
}

func (c checkout) readTree(ctx context.Context) error {
	if _, err := c.run(ctx, c.command(ctx), "read-tree", "--reset", "-u", c.tree); err != nil {
		return fmt.Errorf("cannot check out %s: %w", plain.Short(c.head), err)
	}
	return nil
}

// config is for a run's own git, to which a file must not seem changed because its time of reading was set.
func (c checkout) config() string {
	return formatOf(c.head).config(false) + fmt.Sprintf("[core]\n\thooksPath = %s\n\tfsmonitor = false\n\ttrustCtime = false\n\tsparseCheckout = %t\n\tsparseCheckoutCone = %t\n[gc]\n\tauto = 0\n",
		os.DevNull, c.source.Sparse != "", c.source.Sparse.isCone())
}

func (c checkout) writeGitFolder() error {
	if err := writeGitFolder(c.gitPath(""), c.config(), c.head); err != nil {
		return err
	}
	return errors.Join(
		os.MkdirAll(c.gitPath("info"), 0o755),
		copyOrRemove(filepath.Join(c.dir, c.sparseFolder(), "info", "sparse-checkout"), c.gitPath("info/sparse-checkout")),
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
