package worktree

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/executor"
)

// maxPaths is how many paths of the work tree a result lists.
const maxPaths = 20

// Run is attempt.Run, kept out of the work tree.
func (t *Tree) Run(ctx context.Context, order attempt.Order, place executor.Place, reporter attempt.Reporter) error {
	if t == nil {
		return executor.Run(ctx, order, place, reporter)
	}
	r := &redirection{tree: t, place: place, commands: t.readCommands(order, place.Dir)}
	if err := r.apply(&order, &place); err != nil {
		return executor.Fail(ctx, order, reporter, fmt.Errorf("point the run at its checkout: %w", err))
	}
	w := &witness{Reporter: reporter, redirection: r, opened: t.watch.begin()}
	defer t.watch.end(w.opened)
	if keep := place.OnBuilt; keep != nil {
		place.OnBuilt = func(env []string) error {
			if len(w.read()) > 0 {
				return nil // Runs that reused this build would show no sign of where it came from.
			}
			return keep(env)
		}
	}
	return executor.Run(ctx, order, place, w)
}

func (r *redirection) apply(order *attempt.Order, place *executor.Place) (err error) {
	if place.Environ, err = r.variables(place.Environ); err != nil {
		return err
	}
	if order.Env, err = r.variables(order.Env); err != nil {
		return err
	}
	getenv := func(name string) (value string) {
		for _, variable := range slices.Concat(place.Environ, order.Env) {
			if given, ok := strings.CutPrefix(variable, name+"="); ok {
				value = given
			}
		}
		return value
	}
	if installs := r.pythonInstalls(getenv); len(installs) > 0 {
		list, err := r.before("python", getenv("PYTHONPATH"), installs)
		order.Env = append(order.Env, "PYTHONPATH="+list)
		return err
	}
	return nil
}

// witness adds to an attempt's results what it used of the work tree.
type witness struct {
	attempt.Reporter
	*redirection
	opened *openedFiles
}

func (w *witness) Measured(ctx context.Context, result attempt.Result) error {
	result.WorkTree = w.use()
	return w.Reporter.Measured(ctx, result)
}

func (w *witness) Finish(ctx context.Context, result attempt.Result, tail []attempt.Chunk) error {
	result.WorkTree = w.use()
	return w.Reporter.Finish(ctx, result, tail)
}

// read returns the files that were opened in the work tree so far, and that the checkout has otherwise.
func (w *witness) read() (paths []string) {
	for _, name := range w.tree.watch.seen(w.opened) {
		if len(paths) < maxPaths && !slices.Contains(w.commands.scripts, name) && w.tree.differs(name, w.place.Dir) {
			paths = append(paths, filepath.Join(w.tree.root, name))
		}
	}
	return paths
}

func (w *witness) use() *attempt.WorkTreeUse {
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
