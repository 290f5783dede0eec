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

// givesWay says that a large checkout's tracked files should go on to the next tree: they take longer to
// write than its build took, or their times are on record, so that the build loses nothing by it.
func (s stored) givesWay() bool {
	files := git.CountFiles(filepath.Join(s.path, contentDir))
	return files >= largeTree && (s.Seconds < float64(files)*secondsPerCheckedOut || s.knowsTimes())
}

// recycle makes the checkout a clean one out of another's tracked files. It says whether it could.
func (c *checkout) recycle(ctx context.Context) bool {
	c.recycled = c.takeTracked(ctx) && c.switchTree(ctx) == nil && c.prune(ctx, nil, nil) == nil
	return c.recycled
}

// takeTracked moves a large checkout of the family here, less its build. It says whether it could.
func (c *checkout) takeTracked(ctx context.Context) bool {
	kin := c.family.own
	if c.site == c.lease { // An order that keeps files may run on a clean build.
		kin = c.family.clean
	}
	for _, donor := range c.others(kin) {
		if donor.Parked || !donor.givesWay() {
			continue
		}
		held, err := c.runner.takeStored(&donor, c.launch.Name)
		if err != nil {
			continue
		}
		// Without a build, what the command has compiled is worth keeping.
		fit := donor.Layout == layout && !donor.Parked && (c.launch.Order.Build != "" || !c.holdsBinary(ctx, held.join(contentDir)))
		fit = fit && c.takeOver(donor, true) == nil
		if held.release(); fit {
			return true
		}
	}
	return false
}

// takeOver moves the files of a checkout that it holds here. With park, a build's stay behind.
func (c *checkout) takeOver(donor stored, park bool) error {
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
	donor.Parked = true
	return donor.save(donor.path)
}

// copyParked adds the kept files of a parked build.
func (c *checkout) copyParked(ctx context.Context, source stored) error {
	from, err := os.OpenRoot(filepath.Join(source.path, parkedDir))
	if err != nil {
		return err
	}
	defer from.Close()
	return cloneFiles(ctx, from, c.dir(), func(name string) bool { return !globs(c.launch.Order.Keep).match(name) })
}

// revive makes the checkout what a parked build's was. With take, that build is moved and not copied.
func (c *checkout) revive(ctx context.Context, source stored, take bool) error {
	c.takeTracked(ctx) // Otherwise they are checked out.
	if _, err := c.launch.Mirror.Switch(ctx, c.dir(), source.Recipe.Commit, source.Tree); err != nil {
		return err
	}
	if err := errors.Join(c.prune(ctx, nil, nil), c.restoreTimes(source), source.Edits.apply(filepath.Join(source.path, editsDir), c.dir())); err != nil {
		return err
	}
	if !take {
		return c.copyParked(ctx, source)
	}
	if err := forgetState(source.path); err != nil {
		return err
	}
	return moveAll(source.made(), filepath.Join(source.path, parkedDir), c.dir())
}

// unpark gives a parked build its tracked files back.
func (c *checkout) unpark(ctx context.Context) error {
	if err := forgetState(c.path); err != nil {
		return err
	}
	if err := c.checkOutClean(ctx); err != nil {
		return err
	}
	if err := errors.Join(c.restoreTimes(stored{c.path, c.state}), moveAll(c.state.made(), c.join(parkedDir), c.dir())); err != nil {
		return err
	}
	if c.state.Parked = false; c.state.Tree != c.launch.Order.Tree {
		c.state.Tree, c.state.Conditions = c.launch.Order.Tree, ""
	}
	return c.state.save(c.path)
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
