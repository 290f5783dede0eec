package local

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/runner/outside"
)

// renewTimes makes the tracked files newer than all that other trees have built outside the
// checkout, as git checkout does, so that a cache which goes by file times builds them again.
// It spares a checkout that holds its own build while nothing outside has changed, since that
// would be compiled again for nothing.
func (c *checkout) renewTimes(ctx context.Context, places []string, kept, otherInSlot bool) error {
	files := outside.FilesIn(places...)
	since := modified(c.join(usedFile))
	if used, _ := os.ReadFile(c.join(usedFile)); !kept {
		since = modified(c.join(holderFile)).Add(-toolTick())
	} else if string(used) != key(places...) {
		since = time.Time{}
	}
	cached := slices.ContainsFunc(files, func(f outside.File) bool { return outside.Within(f.Path, c.sharing.cache.path) })
	if !kept {
		// New files are new enough, unless another tree built while this one waited, or just before.
		files = slices.DeleteFunc(files, func(f outside.File) bool { return outside.Within(f.Path, c.sharing.cache.path) })
	}
	stale := slices.ContainsFunc(files, func(f outside.File) bool {
		built, known := c.state.Outside.Files[f.Path]
		return f.ChangedAfter(since) && (!known || built != outside.Fingerprint(f.Path))
	})
	// What the job does not name may hold a cache too.
	if !stale && (!kept || cached && !otherInSlot || c.holdsBuild(ctx)) {
		return nil
	}
	time.Sleep(untilNewer(files))
	order := c.launch.Order
	return c.launch.Mirror.Touch(ctx, c.join(contentDir), order.Commit, order.Tree)
}

// justBefore returns a time before that of any file written from now on. The clock that
// stamps files lags, on a busy virtual machine by more than its tick, so it is asked too.
func (c *checkout) justBefore() time.Time {
	now := time.Now()
	if os.WriteFile(c.join(clockFile), []byte{0}, 0o666) == nil {
		now = slices.MinFunc([]time.Time{now, modified(c.join(clockFile))}, time.Time.Compare)
	}
	return now.Add(-clockTick)
}

// holdsBuild says that the build's product lies in the checkout, or that a run has compiled something there.
func (c *checkout) holdsBuild(ctx context.Context) bool {
	if c.state.Built && !c.state.Outside.Unseen {
		return true
	}
	untracked, _ := c.launch.Mirror.Untracked(ctx, c.join(contentDir), true)
	return slices.ContainsFunc(untracked, func(name string) bool {
		return slices.ContainsFunc(outside.FilesIn(filepath.Join(c.join(contentDir), name)), func(f outside.File) bool { return git.IsBinary(f.Path) })
	})
}
