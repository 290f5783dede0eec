package local

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/runner/filestat"
	"bisectd/internal/runner/outside"
)

const (
	// mostCompared is how many of the latest builds are compared with a new tree.
	mostCompared = 32
	// briefCopy is the seconds that a copy may take, however little the build that it spares.
	briefCopy = 1
)

// enter moves the checkout to its site. What lies there is what a killed attempt left.
func (c *checkout) enter() error {
	if c.site == c.lease {
		return nil
	}
	c.newSite = !filestat.Exists(c.site.join(usedFile))
	if err := errors.Join(git.RemoveCheckout(c.dir()), os.WriteFile(c.site.join(usedFile), nil, 0o666)); err != nil {
		return err
	}
	var err error
	if stored := c.join(contentDir); c.state.Layout == layout && filestat.Exists(stored) {
		err = os.Rename(stored, c.dir())
	} else {
		err = git.RemoveCheckout(stored)
	}
	c.entered = err == nil
	return err
}

// leave stores the checkout again, and frees its folders.
func (c *checkout) leave() {
	if c.entered {
		_ = os.Rename(c.dir(), c.join(contentDir)) // A state without its files is forgotten.
	}
	if c.site != c.lease {
		c.site.release()
	}
	c.release()
}

// inheritNearest makes the checkout out of the build that differs in the fewest files, as
// git checkout and then git clean would, if that spared the kept files. It says whether it could.
func (c *checkout) inheritNearest(ctx context.Context) bool {
	for _, source := range c.nearestBuilds(ctx) {
		// What holds a path is right only at that path.
		if source.Home != c.state.Home && !c.runner.portable(source) {
			continue
		}
		if c.inherit(ctx, source) == nil {
			c.state.Incremental, c.inherited = true, true
			return true
		}
		if ctx.Err() != nil {
			break
		}
	}
	return false
}

// nearestBuilds lists those that were made at this site first, since they are cheap to vet.
func (c *checkout) nearestBuilds(ctx context.Context) []stored {
	order := c.launch.Order
	builds := c.others(c.family.own)
	if order.Build != "" {
		builds = append(builds, c.others(c.family.clean)...)
	}
	builds = slices.DeleteFunc(builds, func(s stored) bool { return !s.ready(order) || s.Parked && !s.knowsTimes() })
	builds = builds[:min(len(builds), mostCompared)]
	var trees []string
	for _, s := range builds {
		trees = append(trees, s.Tree)
	}
	distance := c.launch.Mirror.Distances(ctx, order.Tree, trees)
	builds = slices.DeleteFunc(builds, func(s stored) bool { _, known := distance[s.Tree]; return !known })
	elsewhere := func(s stored) int { return map[bool]int{true: 1}[s.Home != c.state.Home] }
	slices.SortStableFunc(builds, func(a, b stored) int { return cmp.Or(elsewhere(a)-elsewhere(b), distance[a.Tree]-distance[b.Tree]) })
	return builds
}

// others returns a family's other checkouts, the last used first.
func (c *checkout) others(prefix string) []stored {
	all := slices.DeleteFunc(c.runner.storedAs(prefix), func(s stored) bool { return s.path == c.path || s.Layout != layout })
	used := map[string]time.Time{}
	for _, s := range all {
		used[s.path] = modified(filepath.Join(s.path, usedFile))
	}
	slices.SortFunc(all, func(a, b stored) int { return used[b.path].Compare(used[a.path]) })
	return all
}

func (c *checkout) inherit(ctx context.Context, source stored) error {
	order, seen := c.launch.Order, source.Began
	held, err := c.runner.takeStored(&source, c.launch.Name)
	switch {
	case err == nil:
		defer held.release()
		if !source.ready(order) || source.Parked && !source.knowsTimes() || !source.Began.Equal(seen) {
			return errBusy
		}
		err = c.copyOrTake(ctx, source)
	case errors.Is(err, errBusy) && source.Built && !source.Parked:
		err = c.copyInUse(ctx, source)
	}
	if err != nil {
		return err
	}
	// What changes must be newer than the last file that the other tree's build or run wrote.
	last := modified(filepath.Join(source.path, usedFile))
	if held == nil {
		last = time.Now()
	}
	time.Sleep(untilNewer([]outside.File{{Modified: last, Changed: last}}))
	if err := c.switchTree(ctx); err != nil {
		return err
	}
	return c.prune(ctx, nil, order.Keep)
}

// copyOrTake leaves a build in store, unless that takes more time than it would to make it again, or more disk than there is.
func (c *checkout) copyOrTake(ctx context.Context, source stored) error {
	dear := source.CopySeconds > max(briefCopy, source.Seconds)
	switch {
	case source.Parked:
		return c.revive(ctx, source, dear)
	case dear || source.givesWay() && !source.Built:
		return c.takeOver(source, false)
	case source.givesWay():
		if err := c.takeOver(source, true); err != nil {
			return err
		}
		return c.copyParked(ctx, source)
	}
	err := c.copyKept(ctx, source)
	if err != nil && ctx.Err() == nil {
		err = c.takeOver(source, false)
	}
	return err
}

func (c *checkout) copyKept(ctx context.Context, source stored) error {
	keep := globs(c.launch.Order.Keep)
	return c.copyOf(ctx, source, func(name string) bool { return source.fromBuild([]byte(name)) && !keep.match(name) })
}

// copyInUse takes only what the build made, since the run may be writing the rest.
func (c *checkout) copyInUse(ctx context.Context, source stored) error {
	built, err := inventoryOf(source)
	if err == nil {
		err = c.copyKept(ctx, source)
	}
	if err == nil {
		err = c.prune(ctx, built, nil)
	}
	if err == nil && !built.only(c.launch.Order.Keep).intact(c.dir()) {
		err = errBusy
	}
	return err
}

// dropKept lets a build that failed on another tree's files start again from nothing. Once that
// has been in vain, this family's builds are taken to break by themselves, and it is not tried again.
func (c *checkout) dropKept(ctx context.Context) (again bool, err error) {
	if c.retried {
		c.state.Incremental = false
		c.runner.breaking.Store(c.family.own, true)
		return false, nil
	}
	if _, breaks := c.runner.breaking.Load(c.family.own); breaks || !c.inherited {
		return false, nil
	}
	c.retried = true
	order := c.launch.Order
	if err := errors.Join(c.switchTree(ctx), c.prune(ctx, nil, nil)); err != nil {
		return false, err
	}
	return true, c.launch.Mirror.Touch(ctx, c.dir(), order.Commit, order.Tree)
}
