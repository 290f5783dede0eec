package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"bisectd/internal/pause"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
)

const (
	// waitedFile grows by a byte for each turnPoll that an attempt has waited for the checkout.
	waitedFile = "waited"
	// leastPatience is how long attempts wait for a build that cannot be copied, however quickly it was made.
	leastPatience = 5 * time.Second
)

// claim is the folders in which one attempt runs.
type claim struct {
	// lease is where the checkout is stored, and site where it lies during the attempt.
	// They differ where files are kept, since those need the same path for every tree.
	*lease
	site  *lease
	state state
	// original, if set, is a build of the same tree that is in use, and that is to be copied.
	original *stored
}

// claim leases a launch's tree as it was built before, or else a folder to build it in.
// It waits for a build that is under way, and for one in use that it cannot copy.
func (r *Runner) claim(ctx context.Context, launch runner.Launch, f family) (claim, error) {
	source, err := sourceOf(ctx, launch)
	if err != nil {
		return claim{}, err
	}
	var original *stored
	for wait := launch.Order.Build != ""; ; {
		c, busy, err := r.tryClaim(ctx, launch, f, source, wait)
		if err != nil || c.lease != nil {
			if !c.state.Built {
				c.original = original
			}
			return c, err
		}
		if original, wait = r.weigh(busy, launch.Order); wait && !pause.For(ctx, turnPoll) {
			return c, context.Cause(ctx)
		}
	}
}

// tryClaim returns the tree's checkouts that are in use, in place of a new one, if there are any and it may wait.
func (r *Runner) tryClaim(ctx context.Context, launch runner.Launch, f family, source string, mayWait bool) (c claim, busy []stored, err error) {
	// Two attempts must not both find that nobody builds the tree.
	var choosing turn
	defer choosing.end()
	if err := choosing.await(ctx, filepath.Join(r.dir, sharedDir, f.clean), func() bool { return true }); err != nil {
		return c, nil, err
	}
	var taken []string
	for _, prefix := range slices.Compact([]string{f.clean, f.own}) {
		for _, s := range r.storedAs(prefix + source) {
			switch c, err = r.claimStored(&s, launch); {
			case errors.Is(err, errBusy):
				busy, taken = append(busy, s), append(taken, s.path)
			case err != nil && !errors.Is(err, fs.ErrNotExist) || c.lease != nil:
				return c, nil, err
			}
		}
	}
	if mayWait && len(busy) > 0 {
		return c, busy, nil
	}
	if c.lease, err = r.acquire(checkoutsDir, f.own+source, launch.Name, taken...); err != nil {
		return c, nil, err
	}
	if c.site = c.lease; len(launch.Order.Keep) > 0 {
		if c.site, err = r.acquire(workDir, key(f.own), launch.Name); err != nil {
			c.release()
		}
	}
	return c, nil, err
}

// claimStored leases nothing if the checkout is not ready to run.
func (r *Runner) claimStored(s *stored, launch runner.Launch) (c claim, err error) {
	l, err := r.takeStored(s, launch.Name)
	if err != nil {
		return c, err
	}
	site := l
	if s.ready(launch.Order) && s.Home != "" {
		home := filepath.Join(r.dir, workDir, s.Home)
		if err = os.MkdirAll(home, 0o777); err == nil {
			site, err = r.take(home, launch.Name)
		}
	}
	if err != nil || !s.ready(launch.Order) {
		l.release()
		return c, err
	}
	return claim{lease: l, site: site, state: s.state}, nil
}

// weigh chooses what to do about a tree's checkouts that are all in use: copy one, wait, or build again.
// A build that holds its own path is waited for until that has cost as much time as another would.
func (r *Runner) weigh(busy []stored, order attempt.Order) (original *stored, wait bool) {
	for _, s := range busy {
		if r.portable(s) {
			return &s, false
		}
	}
	if slices.ContainsFunc(busy, func(s stored) bool { return !s.ready(order) || s.Parked }) {
		return nil, true
	}
	first := busy[0]
	if !first.Outside.none() {
		return nil, false // Each slot needs products of its own.
	}
	path := filepath.Join(first.path, waitedFile)
	info, err := os.Stat(path)
	if err == nil && time.Duration(info.Size())*turnPoll > max(leastPatience, time.Duration(first.Seconds*float64(time.Second))) {
		return nil, os.Remove(path) != nil // Of several that wait, one builds.
	}
	return nil, appendTo(path, []byte{0}) == nil
}

func appendTo(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
