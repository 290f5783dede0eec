package local

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/runner/filestat"
	"bisectd/internal/runner/outside"
	"bisectd/internal/runner/script"
)

// lineageDir says, beside a cache, whose tracked files its slot compiled last.
const lineageDir = "lineage"

// renewTimes makes the tracked files newer than all that other trees have built outside the
// checkout, as git checkout does, so that a cache which goes by file times builds them again.
// It spares a checkout that holds its own build while nothing outside has changed, since that
// would be compiled again for nothing.
func (c *checkout) renewTimes(ctx context.Context, places []string, kept, otherInSlot bool) error {
	unbroken, err := c.continuesLineage()
	if err != nil {
		return err
	}
	var files []outside.File
	var stale bool
	if c.state.Incremental {
		// Its answer is checked on clean builds, so only what is certain to mislead is worth a whole build.
		if stale = c.sharing.cargoTurn.alone; stale {
			files = outside.FilesIn(outside.CargoTarget(c.dir(), c.sharing.env))
		}
	} else {
		files = outside.FilesIn(places...)
		stale = c.mayBeMisled(ctx, files, places, kept, otherInSlot, unbroken)
	}
	if !stale {
		return nil
	}
	time.Sleep(untilNewer(files))
	order := c.launch.Order
	return c.launch.Mirror.Touch(ctx, c.dir(), order.Commit, order.Tree)
}

// continuesLineage says that a large checkout's files are the ones that its slot compiled last, so that
// they look to any cache as they would after git checkout. A small one is cheap to make sure of.
func (c *checkout) continuesLineage() (bool, error) {
	if !isLarge(c.dir()) {
		return false, nil
	}
	record := c.sharing.cache.join(lineageDir)
	otherJob, err := follows(c.sharing.folder("job"), c.launch.Conditions)
	if otherJob {
		err = errors.Join(err, os.RemoveAll(record))
	}
	if err != nil || c.state.Built {
		return false, err
	}
	other, err := follows(record, c.state.Lineage)
	return !other, err
}

// mayBeMisled says that a build could take one of these files, or one that the job does not name, for newer than its source.
func (c *checkout) mayBeMisled(ctx context.Context, files []outside.File, places []string, kept, otherInSlot, unbroken bool) bool {
	inCache := func(f outside.File) bool { return outside.Within(f.Path, c.sharing.cache.path) }
	cached := slices.ContainsFunc(files, inCache)
	switch {
	case c.recycled:
		// At a new path, what is outside no longer knows which headers it was made from.
		return cached || !unbroken && !c.state.Built || c.changedSince(files, c.jobBegan().Add(-filestat.Tick))
	case !kept:
		// New files are new enough, unless another tree built while this one waited, or just before.
		return c.changedSince(slices.DeleteFunc(slices.Clone(files), inCache), modified(c.join(holderFile)).Add(-toolTick()))
	}
	since := modified(c.join(usedFile))
	if used, _ := os.ReadFile(c.join(usedFile)); string(used) != key(places...) {
		// Nobody has watched these places. A script that the job names, and that was there before it began, is no product.
		began := c.jobBegan()
		since, files = time.Time{}, slices.DeleteFunc(slices.Clone(files), func(f outside.File) bool {
			return slices.Contains(places, f.Path) && f.Changed.Before(began) && script.Read("", f.Path) != ""
		})
	}
	if c.changedSince(files, since) {
		return true
	}
	// What the job does not name may hold a cache too.
	spared := unbroken || cached && !otherInSlot || c.state.Built && !c.state.Outside.Unseen || c.state.CopySeconds > 0 || c.holdsBinary(ctx, c.dir())
	return !spared
}

// jobBegan is when the first attempt under these conditions did.
func (c *checkout) jobBegan() time.Time {
	return modified(filepath.Join(c.sharing.jobFolder(), turnFile))
}

// changedSince passes over the checkout's own products.
func (c *checkout) changedSince(files []outside.File, since time.Time) bool {
	return slices.ContainsFunc(files, func(f outside.File) bool {
		built, known := c.state.Outside.Files[f.Path]
		return f.ChangedAfter(since) && (!known || built != outside.Fingerprint(f.Path))
	})
}

// justBefore returns a time before that of any file written from now on.
func (c *checkout) justBefore() time.Time { return filestat.Now(c.path).Add(-filestat.Tick) }

// holdsBinary says that a run has compiled something in a checkout.
func (c *checkout) holdsBinary(ctx context.Context, dir string) bool {
	untracked, _ := c.launch.Mirror.Untracked(ctx, dir, true)
	return slices.ContainsFunc(untracked, func(name string) bool {
		return slices.ContainsFunc(outside.FilesIn(filepath.Join(dir, name)), func(f outside.File) bool { return git.IsBinary(f.Path) })
	})
}
