package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"bisectd/internal/git"
)

// parkedDir holds a build's files while its checkout has no tracked ones.
const parkedDir = "parked"

// From largeTree files on, a new checkout is dear, so an old one is moved to the new tree.
var largeTree, secondsPerCheckedOut = 10_000, 30e-6

func isLarge(dir string) bool { return git.CountFiles(dir) >= largeTree }

// cheaperThanCheckout says that a large checkout's tracked files take longer to write than its build took.
func (s stored) cheaperThanCheckout() bool {
	files := git.CountFiles(filepath.Join(s.path, contentDir))
	return files >= largeTree && s.Seconds < float64(files)*secondsPerCheckedOut
}

// recycle gets the tracked files from a large checkout of the family, and none of its untracked ones. It says whether it could.
func (c *checkout) recycle(ctx context.Context) bool {
	for _, donor := range c.others(c.family.own) {
		if !donor.cheaperThanCheckout() {
			continue
		}
		held, err := c.runner.takeStored(&donor, c.launch.Name)
		if err != nil {
			continue
		}
		// Without a build, what the command has compiled is worth keeping.
		fit := donor.Layout == layout && !donor.Parked && (c.launch.Order.Build != "" || !c.holdsBinary(ctx, held.join(contentDir)))
		fit = fit && c.takeOver(ctx, donor, true) == nil
		if held.release(); fit {
			c.recycled = c.switchTree(ctx) == nil && c.prune(ctx, nil, nil) == nil
			return c.recycled
		}
	}
	return false
}

// takeOver moves the files of a checkout that it holds here. With park, a build's stay behind, and only the kept ones are copied.
func (c *checkout) takeOver(ctx context.Context, donor stored, park bool) error {
	if err := errors.Join(forgetState(donor.path), git.RemoveCheckout(c.dir()), c.copyRecord(donor, usedFile, sizeFile)); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(donor.path, contentDir), c.dir()); err != nil {
		return err
	}
	c.state.Lineage = donor.Lineage
	_ = os.Remove(filepath.Join(donor.path, sizeFile)) // It may not have been measured.
	if !park || !donor.Built {
		return nil
	}
	parked := filepath.Join(donor.path, parkedDir)
	if err := errors.Join(git.RemoveCheckout(parked), os.Mkdir(parked, 0o777), moveAll(donor.made(), c.dir(), parked)); err != nil {
		return err
	}
	if keep := globs(c.launch.Order.Keep); len(keep) > 0 {
		from, err := os.OpenRoot(parked)
		if err != nil {
			return err
		}
		defer from.Close()
		if err := cloneFiles(ctx, from, c.dir(), func(name string) bool { return !keep.match(name) }); err != nil {
			return err
		}
	}
	donor.Parked = true
	return donor.save(donor.path)
}

// unpark gives a parked build its tracked files back.
func (c *checkout) unpark(ctx context.Context) error {
	if err := forgetState(c.path); err != nil {
		return err
	}
	if err := c.checkOutClean(ctx); err != nil {
		return err
	}
	if err := moveAll(c.state.made(), c.join(parkedDir), c.dir()); err != nil {
		return err
	}
	c.state.Parked = false
	c.state.Tree, c.state.Conditions = c.launch.Order.Tree, ""
	return nil
}

// moveAll moves those of some paths that exist from one folder to another.
func moveAll(names []string, from, to string) error {
	for _, name := range names {
		// A run may have put a link in place of a folder.
		for above := filepath.Dir(name); above != "."; above = filepath.Dir(above) {
			if isLink(filepath.Join(from, above)) || isLink(filepath.Join(to, above)) {
				return &fs.PathError{Op: "move", Path: name, Err: syscall.ENOTDIR}
			}
		}
		err := errors.Join(os.MkdirAll(filepath.Dir(filepath.Join(to, name)), 0o777), os.Rename(filepath.Join(from, name), filepath.Join(to, name)))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
