package local

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/runner"
)

const (
	// stateFile exists only while a checkout is fit to use again.
	stateFile = "state"
	// editsDir holds the tracked files that the build rewrote, as it left them.
	editsDir = "edits"
	// usedFile has the time at which the checkout's last attempt ended, and a digest of the places that it shared.
	usedFile = "used"
	// clockFile is written only to be given a time.
	clockFile = "clock"
	// layout rises when checkouts that were kept by an earlier version are unfit.
	layout = 1
)

// state is what is known of a kept checkout.
type state struct {
	Layout   int      `json:"layout"`
	Built    bool     `json:"built"`
	BuildEnv []string `json:"build_env,omitempty"`
	Edits    edits    `json:"edits"`
	// Made holds the untracked files and folders that the build left, sorted. They are bytes, since a name need not be text.
	Made    [][]byte `json:"made,omitempty"`
	Outside products `json:"outside"`
}

// checkout is the leased folder in which one attempt runs.
type checkout struct {
	*lease
	launch  runner.Launch
	state   state
	sharing *sharing
	// unbuilt is the tracked files before the build, and buildStart a time just before it.
	unbuilt    listing
	buildStart time.Time
	// places is set once the checkout is prepared.
	places []string
	// followsAnother says that it is new, or that another checkout was used since it last was.
	followsAnother bool
}

// prepare leaves the order's tree in the checkout, as its build left it if there was one.
// Nothing that another tree has left outside it passes for this one's.
func (c *checkout) prepare(ctx context.Context) error {
	dir, order := c.join(contentDir), c.launch.Order
	if err := c.sharing.awaitJobTurn(ctx); err != nil {
		return err
	}
	kept := c.reuse(ctx)
	if err := ctx.Err(); err != nil {
		return err // a build is not thrown away for a cancel
	}
	otherInSlot, err := follows(c.sharing.cache.path, c.path)
	if err == nil && otherInSlot {
		err = cmp.Or(c.sharing.noteFounder(), handOver(c.sharing.cache.join(contentDir), filepath.Base(c.path)))
	}
	if err == nil && !kept {
		err = c.create(ctx)
	}
	if err = cmp.Or(err, c.sharing.awaitCargoTurn(ctx, dir)); err != nil {
		return err
	}
	otherRan, err := follows(c.sharing.folder("machine"), c.path)
	otherBuilt, errBuilt := follows(c.sharing.folder("build", order.Build), c.path)
	if err := cmp.Or(err, errBuilt); err != nil {
		return err
	}
	if kept && (otherRan || otherInSlot) && c.state.Built && c.sharing.replaced(c.state.Outside, dir, otherBuilt, otherInSlot) {
		if kept, err = false, c.create(ctx); err != nil {
			return err
		}
	}
	places := c.sharing.places(dir)
	if c.followsAnother = otherRan || otherInSlot || !kept; c.followsAnother {
		if err := c.renewTimes(ctx, places, kept, otherInSlot); err != nil {
			return err
		}
	}
	c.places = places
	if order.Build == "" || c.state.Built {
		return nil
	}
	c.unbuilt, err = listFiles(dir)
	c.buildStart = c.justBefore()
	return err
}

// close lets the attempts go on that wait for this one.
func (c *checkout) close() {
	if c.places != nil {
		_ = os.WriteFile(c.join(usedFile), []byte(key(c.places...)), 0o666) // otherwise the next attempt takes needless care
	}
	c.sharing.cargoTurn.end()
	c.sharing.jobTurn.end()
}

// reuse verifies a kept checkout, and undoes what runs did to its tracked files.
func (c *checkout) reuse(ctx context.Context) bool {
	order := c.launch.Order
	// A killed run leaves its results files, to which the next may append.
	if c.interrupted && len(order.Results) > 0 {
		return false
	}
	text, err := os.ReadFile(c.join(stateFile))
	if err != nil || json.Unmarshal(text, &c.state) != nil || c.state.Layout != layout {
		return false
	}
	// Restore replaces a folder that is past repair, and the build goes with it.
	folder, err := os.Open(c.join(contentDir))
	if err != nil {
		return false
	}
	defer folder.Close()
	if _, err := c.launch.Mirror.Restore(ctx, folder.Name(), order.Commit, order.Tree); err != nil || !inPlace(folder) {
		return false
	}
	return c.state.Edits.apply(c.join(editsDir), c.join(contentDir)) == nil && c.removeLeftovers(ctx) == nil
}

// removeLeftovers removes the files that earlier runs added, so that a repeat
// starts as the first run did. Ignored files stay, being mostly a compiler's.
func (c *checkout) removeLeftovers(ctx context.Context) error {
	untracked, err := c.launch.Mirror.Untracked(ctx, c.join(contentDir), false)
	for _, name := range untracked {
		if !c.state.fromBuild([]byte(name)) {
			err = errors.Join(err, git.RemoveCheckout(filepath.Join(c.join(contentDir), name)))
		}
	}
	return err
}

// fromBuild says that the build made a path, a folder above it, or something in it.
func (s state) fromBuild(name []byte) bool {
	within := func(inner, folder []byte) bool {
		return bytes.HasSuffix(folder, []byte("/")) && bytes.HasPrefix(inner, folder)
	}
	at, found := slices.BinarySearchFunc(s.Made, name, bytes.Compare)
	return found || at > 0 && within(name, s.Made[at-1]) || at < len(s.Made) && within(s.Made[at], name)
}

func (c *checkout) create(ctx context.Context) error {
	c.state = state{Layout: layout}
	if err := os.Remove(c.join(stateFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.RemoveAll(c.join(editsDir)); err != nil {
		return err
	}
	if err := c.checkOut(ctx); err != nil || c.launch.Order.Build != "" {
		return err
	}
	return c.save()
}

// checkOut follows the recipe only if the mirror turns out to lack the tree.
func (c *checkout) checkOut(ctx context.Context) error {
	mirror, order, dir := c.launch.Mirror, c.launch.Order, c.join(contentDir)
	err := mirror.Checkout(ctx, dir, order.Commit, order.Tree)
	if err == nil || ctx.Err() != nil || c.launch.Recipe.Commit == "" {
		return err
	}
	tree, err := mirror.Assemble(ctx, c.launch.Recipe)
	if err != nil {
		return err
	}
	if tree.Hash != order.Tree {
		return fmt.Errorf("its recipe gave tree %s, not %s; use one version of git wherever bisectd runs", tree.Hash, order.Tree)
	}
	return mirror.Checkout(ctx, dir, order.Commit, order.Tree)
}

// keepBuild marks the checkout as built.
func (c *checkout) keepBuild(ctx context.Context, env []string) error {
	edits := c.unbuilt.edits(c.join(contentDir))
	if err := edits.save(c.join(contentDir), c.join(editsDir)); err != nil {
		return err
	}
	untracked, err := c.launch.Mirror.Untracked(ctx, c.join(contentDir), true)
	spoiled := err != nil
	outside, err := c.sharing.findProducts(c.join(contentDir), c.buildStart, env, slices.Concat(untracked, edits.Written))
	if err != nil || spoiled {
		return err // Where the build has spoiled git's files, this run can go on, and the next builds again.
	}
	c.state = state{Layout: layout, Built: true, BuildEnv: env, Edits: edits, Outside: outside}
	for _, name := range slices.Sorted(slices.Values(untracked)) {
		c.state.Made = append(c.state.Made, []byte(name))
	}
	return c.save()
}

// save need not be atomic: a file that was cut short does not parse.
func (c *checkout) save() error {
	text, err := json.Marshal(c.state)
	if err != nil {
		return err
	}
	return os.WriteFile(c.join(stateFile), text, 0o600)
}
