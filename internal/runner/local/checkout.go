package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/runner"
	"bisectd/internal/runner/outside"
	"bisectd/internal/runner/script"
)

const (
	// editsDir holds the tracked files that the build rewrote, as it left them.
	editsDir = "edits"
	// usedFile has the time at which the checkout's last attempt ended, and a digest of the places that it shared.
	usedFile = "used"
)

// checkout is the leased folder in which one attempt runs.
type checkout struct {
	claim
	runner  *Runner
	family  family
	launch  runner.Launch
	sharing *sharing
	// entered says that its files lie at a site other than its own folder, and newSite that none have lain there before.
	entered, newSite bool
	// inherited says that it has just got another tree's kept files, and recycled that it has got only the tracked ones.
	inherited, recycled bool
	// retried says that its build has begun again without the kept files.
	retried bool
	// buildStart is a time just before the build, and ready one just before the phases that follow it.
	buildStart, ready time.Time
	// places is set once the checkout is prepared.
	places []string
	// followsAnother says that it is new, or that another checkout was used since it last was.
	followsAnother bool
	// unkept is Result.Unkept.
	unkept []string
}

// dir is the root of the checkout, as its attempt sees it.
func (c *checkout) dir() string { return c.site.join(contentDir) }

// prepare leaves the order's tree in the checkout, as its build left it if there was one.
// Nothing that another tree has left outside it passes for this one's.
func (c *checkout) prepare(ctx context.Context) error {
	s, order := c.sharing, c.launch.Order
	if err := cmp.Or(c.enter(), s.awaitJobTurn(ctx), s.dropUnfinished()); err != nil {
		return err
	}
	kept := c.reuse(ctx)
	if err := ctx.Err(); err != nil {
		return err // a build is not thrown away for a cancel
	}
	user := c.path + " " + c.launch.Conditions
	otherInSlot, err := follows(s.cache.path, user)
	if err == nil && otherInSlot {
		err = cmp.Or(s.noteFounder(), handOver(s.cache.join(contentDir), filepath.Base(c.site.path)))
	}
	if err == nil && !kept {
		err = c.create(ctx)
	}
	if err = cmp.Or(err, s.awaitCargoTurn(ctx, c.dir())); err != nil {
		return err
	}
	otherRan, err := follows(s.folder("machine"), user)
	otherBuilt, errBuilt := follows(s.folder("build", order.Build), c.path)
	if err := cmp.Or(err, errBuilt); err != nil {
		return err
	}
	if kept && (otherRan || otherInSlot) && c.state.Built && s.replaced(c.state, c.dir(), otherBuilt, otherInSlot) {
		if kept, err = false, c.create(ctx); err != nil {
			return err
		}
	}
	places := s.places(c.dir())
	if c.followsAnother = otherRan || otherInSlot || !kept || c.recycled; c.followsAnother {
		if err := c.renewTimes(ctx, places, kept, otherInSlot); err != nil {
			return err
		}
	}
	c.places, c.buildStart = places, c.justBefore()
	if c.state.Built {
		return s.noteVerdict(c.state.Outside.Shared)
	}
	return s.markUnfinished()
}

// close lets the attempts go on that wait for this one. One that was cut off may have left anything half written.
func (c *checkout) close(cutOff bool) {
	// Where one of these writes fails, the next attempt takes needless care.
	switch order := c.launch.Order; {
	case c.places == nil:
	case cutOff && order.Build == "" && c.site != c.lease:
		_ = forgetState(c.path)
	case cutOff:
		c.state.Conditions = ""
		_ = forgetState(c.path)
		_ = c.state.save(c.path)
	}
	if c.places != nil {
		_ = overwrite(c.join(usedFile), key(c.places...))
	}
	c.sharing.cargoTurn.end()
	c.sharing.jobTurn.end()
	c.leave()
}

// reuse verifies a stored checkout, and undoes what runs did to it. Of the files that they
// added, it leaves the ignored ones to a run under the same conditions, and none to another.
func (c *checkout) reuse(ctx context.Context) bool {
	order := c.launch.Order
	if c.original != nil && c.copyOriginal(ctx) != nil || !c.state.ready(order) || outside.Changed(c.state.Outside.Inputs) || c.state.Parked && c.unpark(ctx) != nil {
		return false
	}
	// Restore replaces a folder that is past repair, and the build goes with it.
	folder, err := os.Open(c.dir())
	if err != nil {
		return false
	}
	defer folder.Close()
	if c.state.Tree != order.Tree {
		c.state.Conditions, err = "", cmp.Or(forgetState(c.path), c.switchTree(ctx))
	} else {
		_, err = c.launch.Mirror.Restore(ctx, c.dir(), order.Commit, order.Tree)
	}
	if err != nil || !inPlace(folder) || c.readsChangedScript() || c.state.Edits.apply(c.join(editsDir), c.dir()) != nil {
		return false
	}
	if c.state.Conditions == c.launch.Conditions {
		return c.removeLeftovers(ctx) == nil
	}
	built, err := inventoryOf(stored{c.path, c.state})
	var keep globs
	if c.state.Incremental || c.site != c.lease && !c.state.Built {
		keep, c.state.Incremental = order.Keep, true
	}
	if err != nil || c.prune(ctx, built, keep) != nil || !built.intact(c.dir()) {
		return false
	}
	c.adopt()
	return c.state.save(c.path) == nil
}

// adopt makes the state that of the launch's tree and conditions.
func (c *checkout) adopt() {
	c.state.Recipe.Commit, c.state.Recipe.Onto, c.state.Recipe.Reverts = c.launch.Order.Commit, c.launch.Recipe.Onto, c.launch.Recipe.Reverts
	c.state.Tree, c.state.Scripts, c.state.Conditions = c.launch.Order.Tree, c.scripts(), c.launch.Conditions
}

func (c *checkout) scripts() map[string]string {
	digests := map[string]string{}
	for _, file := range c.launch.Recipe.Scripts {
		digests[file.Path] = job.Digest(file.Content)
	}
	return digests
}

// readsChangedScript says that the build was made beside other carried scripts than the launch has, and may depend on that.
func (c *checkout) readsChangedScript() bool {
	was, now := c.state.Scripts, c.scripts()
	if !c.state.Built || maps.Equal(was, now) {
		return false
	}
	build := script.Whole(c.dir(), c.launch.Order.Build) + strings.Join(slices.Concat(c.state.Edits.Written, c.state.Edits.Deleted), "\n")
	return strings.Contains(build, "BISECTD_TREE") || slices.ContainsFunc(slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(now))), func(name string) bool {
		return was[name] != now[name] && strings.Contains(build, path.Base(name))
	})
}

// reset forgets all that the folder held.
func (c *checkout) reset() error {
	c.state, c.recycled = state{Layout: layout, Lineage: rand.Text()}, false
	if c.site != c.lease {
		// What outlives a checkout at its path, such as a daemon, may go by that path.
		c.state.Home, c.state.Incremental = filepath.Base(c.site.path), !c.newSite
	}
	return errors.Join(forgetState(c.path), os.RemoveAll(c.join(editsDir)), os.RemoveAll(c.join(parkedDir)), os.RemoveAll(c.join(timesFile)))
}

func (c *checkout) create(ctx context.Context) error {
	if err := c.reset(); err != nil {
		return err
	}
	if c.site == c.lease || !c.inheritNearest(ctx) {
		if err := c.checkOutClean(ctx); err != nil {
			return err
		}
	}
	c.adopt()
	return c.state.save(c.path)
}

// checkOutClean leaves the order's tracked files in the checkout, and nothing else.
func (c *checkout) checkOutClean(ctx context.Context) error {
	if c.recycle(ctx) {
		return nil
	}
	c.state.Lineage = rand.Text()
	return c.withTree(ctx, func() error {
		return c.launch.Mirror.Checkout(ctx, c.dir(), c.launch.Order.Commit, c.launch.Order.Tree)
	})
}

func (c *checkout) switchTree(ctx context.Context) error {
	return c.withTree(ctx, func() error {
		_, err := c.launch.Mirror.Switch(ctx, c.dir(), c.launch.Order.Commit, c.launch.Order.Tree)
		return err
	})
}

// withTree follows the recipe only if the mirror turns out to lack the tree.
func (c *checkout) withTree(ctx context.Context, checkOut func() error) error {
	err := checkOut()
	if err == nil || ctx.Err() != nil || c.launch.Recipe.Commit == "" {
		return err
	}
	tree, err := c.launch.Mirror.Assemble(ctx, c.launch.Recipe)
	if err != nil {
		return err
	}
	if tree.Hash != c.launch.Order.Tree {
		return fmt.Errorf("its recipe gave tree %s, not %s; use one version of git wherever bisectd runs", tree.Hash, c.launch.Order.Tree)
	}
	return checkOut()
}

// keepBuild marks the checkout as built.
func (c *checkout) keepBuild(ctx context.Context, env []string) error {
	var changed edits
	var errEdits error
	if order := c.launch.Order; order.Watch != nil { // Watching a file moves the time of its inode.
		errEdits = c.launch.Mirror.Refresh(ctx, c.dir(), order.Commit, order.Tree)
	}
	if errEdits == nil {
		changed.Written, changed.Deleted, errEdits = c.launch.Mirror.Modified(ctx, c.dir())
	}
	untracked, err := c.launch.Mirror.Untracked(ctx, c.dir(), true)
	spoiled := err != nil || errEdits != nil
	built := c.takeStock(untracked)
	found, err := c.sharing.findProducts(c.dir(), c.buildStart, env, slices.Concat(untracked, changed.Written))
	if err != nil || spoiled {
		return err // Where the build has spoiled git's files, this run can go on, and the next builds again.
	}
	if err := errors.Join(changed.save(c.dir(), c.join(editsDir)), built.save(c.path), c.saveTimes(ctx), os.RemoveAll(c.join(sizeFile))); err != nil {
		return err
	}
	c.state.Built, c.state.BuildEnv, c.state.Edits, c.state.Outside = true, env, changed, found
	for _, name := range slices.Sorted(slices.Values(untracked)) {
		c.state.Made = append(c.state.Made, []byte(name))
	}
	c.sharing.markFinished()
	return c.state.save(c.path)
}

// keepFirstRun notes what the first run has cost and made, where the command itself builds on kept files.
func (c *checkout) keepFirstRun(ctx context.Context) error {
	if c.launch.Order.Build != "" || c.site == c.lease || !c.state.Began.IsZero() {
		return nil
	}
	untracked, _ := c.launch.Mirror.Untracked(ctx, c.dir(), true) // If the run has spoiled git's files, the next one finds that.
	c.takeStock(untracked)
	return c.state.save(c.path)
}

// takeStock returns what the build that has just ended has made, and notes what it cost.
func (c *checkout) takeStock(untracked []string) inventory {
	c.state.Began, c.state.Seconds = c.buildStart, time.Since(c.buildStart).Seconds()
	built := takeInventory(c.dir(), untracked)
	kept := built.only(c.launch.Order.Keep)
	if c.state.CopySeconds = kept.copySeconds(); !slices.ContainsFunc(slices.Collect(maps.Keys(kept)), outside.MayBeProduct) {
		c.unkept = built.suggest()
	}
	return built
}
