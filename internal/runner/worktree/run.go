package worktree

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/executor"
	"bisectd/internal/runner/leftover"
)

// maxPaths is how many paths of the work tree a result lists.
const maxPaths = 20

// Run is executor.Run, kept out of the work tree and with a look for leftovers.
func (t *Tree) Run(ctx context.Context, order attempt.Order, place executor.Place, reporter attempt.Reporter) error {
	if t == nil {
		return runWitnessed(ctx, order, place, reporter)
	}
	for _, tree := range t.all() {
		if tree.secondary && !tree.resembles(place.Dir) {
			continue
		}
		r := &redirection{tree: tree, place: place, commands: tree.readCommands(order, place.Dir)}
		if err := r.apply(&order, &place); err != nil {
			return executor.Fail(ctx, order, reporter, fmt.Errorf("point the run at its checkout: %w", err))
		}
		w := witness{r, tree.watch.begin()}
		defer tree.watch.end(w.opened)
		w.attend(&place)
	}
	return runWitnessed(ctx, order, place, reporter)
}

// attend has the attempt at a place tell the witness of its steps.
func (w witness) attend(place *executor.Place) {
	keep, inspect := place.OnBuilt, place.OnRan
	place.OnBuilt = func(env []string) error {
		// Runs that reused a build which read the work tree would show no sign of that.
		if keep != nil && len(w.read()) == 0 {
			return keep(env)
		}
		return nil
	}
	if ready := place.OnReady; !w.tree.secondary {
		place.OnReady = func() error {
			if err := w.linkUntracked(); err != nil || ready == nil {
				return err
			}
			return ready()
		}
	}
	place.OnRan = func(result *attempt.Result) error {
		if result.WorkTree = cmp.Or(w.use(), result.WorkTree); inspect != nil {
			return inspect(result)
		}
		return nil
	}
}

func runWitnessed(ctx context.Context, order attempt.Order, place executor.Place, reporter attempt.Reporter) error {
	own := []string{"BISECTD_CACHE=" + place.Cache, "BISECTD_COMMIT=" + order.Commit, "BISECTD_TREE=" + order.Tree}
	w, inspect := leftover.Begin(order, place.Dir, slices.Concat(place.Environ, order.Env, own), place.Built), place.OnRan
	place.OnPhase = w.During
	place.OnRan = func(result *attempt.Result) error {
		if w.End(result); inspect != nil {
			return inspect(result)
		}
		return nil
	}
	return executor.Run(ctx, order, place, reporter)
}

func (r *redirection) apply(order *attempt.Order, place *executor.Place) (err error) {
	if place.Environ, err = r.variables(place.Environ); err != nil {
		return err
	}
	if order.Env, err = r.variables(order.Env); err != nil {
		return err
	}
	env := attempt.Variables(slices.Concat(place.Environ, order.Env))
	if installs := r.pythonInstalls(env.Get); len(installs) > 0 {
		var list string
		list, err = r.before("python", env.Get("PYTHONPATH"), installs)
		order.Env = append(order.Env, "PYTHONPATH="+list)
	}
	return err
}

// witness tells what an attempt used of the work tree.
type witness struct {
	*redirection
	opened *openedFiles
}

// read returns the files that were opened in the work tree so far, and that the checkout has otherwise.
func (w witness) read() (paths []string) {
	for _, name := range w.tree.watch.seen(w.opened) {
		if len(paths) < maxPaths && !slices.Contains(w.commands.scripts, name) && w.tree.differs(name, w.place.Dir) {
			paths = append(paths, filepath.Join(w.tree.root, name))
		}
	}
	return paths
}

func (w witness) use() *attempt.WorkTreeUse {
	use := attempt.WorkTreeUse{Paths: w.read()}
	fixed := slices.Concat(w.commands.folders, w.tree.nodeLinks(filepath.Dir(w.place.Dir)))
	for _, name := range w.commands.words {
		if _, own := w.tree.tracked(name); filepath.IsAbs(name) && !own && exists(name) && !strings.HasPrefix(name, w.tree.root+"/") {
			fixed = append(fixed, w.tree.nodeLinks(filepath.Clean(name))...)
		}
	}
	for _, l := range fixed {
		if !slices.Contains(use.Leads, l.source) && w.tree.differs(l.target, w.place.Dir) {
			use.Paths, use.Leads = append(use.Paths, filepath.Join(w.tree.root, l.target)), append(use.Leads, strings.TrimSuffix(l.source, ","))
		}
	}
	if len(use.Paths) == 0 {
		return nil
	}
	if len(use.Leads) == 0 {
		use.Leads = slices.Concat(w.leads, w.commands.scripts)
	}
	slices.Sort(use.Leads)
	use.Leads = slices.Compact(use.Leads)
	return &use
}
