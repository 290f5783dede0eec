// Package manual gets a run ready for a person: it checks the tree out and builds it. The person does the rest.
//
// A bisection or a comparison has one folder, which outlasts bisectd's processes:
//
//	checkout/  the tree, at a path that stays the same
//	cache/     BISECTD_CACHE
//	built      what the checkout holds, once that is whole
package manual

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"bisectd/internal/git"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/executor"
	"bisectd/internal/runner/keeper"
)

// Preparation is the runner of one attempt. Its result names the folder, unless the build failed.
type Preparation struct {
	// Dir is the folder of the attempt's bisection or comparison.
	Dir string
	// Environ is what the build inherits.
	Environ []string

	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

var _ runner.Runner = (*Preparation)(nil)

// Start implements runner.Runner.
func (p *Preparation) Start(ctx context.Context, launch runner.Launch) error {
	if p.done != nil {
		return nil
	}
	ctx, p.cancel = context.WithCancel(context.WithoutCancel(ctx))
	p.done = make(chan struct{})
	go func() {
		p.err = p.prepare(ctx, launch)
		close(p.done)
		launch.Wake()
	}()
	return nil
}

// Poll implements runner.Runner.
func (p *Preparation) Poll(context.Context, runner.Launch) (runner.Status, error) {
	select {
	case <-p.done:
		return runner.Status{Stage: runner.Ended}, p.err
	default:
		return runner.Status{Stage: runner.Running}, nil
	}
}

// Remove ends the build, and leaves the checkout.
func (p *Preparation) Remove(context.Context, runner.Launch) error {
	if p.done != nil {
		p.cancel()
		<-p.done
	}
	return nil
}

// The two ways in which a checkout may have been built.
const clean, incremental = " clean", " incremental"

func (p *Preparation) prepare(ctx context.Context, launch runner.Launch) error {
	order, builtFile := launch.Order, filepath.Join(p.Dir, "built")
	place := executor.Place{
		Dir: filepath.Join(p.Dir, "checkout"), Cache: filepath.Join(p.Dir, "cache"), Scratch: filepath.Join(p.Dir, "scratch", launch.Name),
		Environ: p.Environ, Confinement: launch.Confinement,
	}
	defer os.RemoveAll(filepath.Dir(place.Scratch))
	err := errors.Join(os.MkdirAll(place.Cache, 0o777), os.MkdirAll(place.Scratch, 0o700))

	// Only a repeat of the last tree is spared its build, which may also install it on a device.
	wanted := strings.Join([]string{order.Commit, order.Tree, order.Builder, fmt.Sprint(order.OwnCache)}, " ")
	built, _ := os.ReadFile(builtFile) // Without it, the checkout is made.
	how, same := strings.CutPrefix(string(built), wanted)
	_, missing := os.Stat(place.Dir)
	if place.Built = same && missing == nil && (how == clean || len(order.Keep) > 0); !place.Built && err == nil {
		if err = os.RemoveAll(builtFile); err == nil {
			how, err = checkOut(ctx, launch, place)
		}
	}
	if err != nil {
		return executor.Fail(ctx, order, launch.Reporter, fmt.Errorf("check out %.7s: %w", order.Commit, err))
	}
	place.OnRan = func(result *attempt.Result) error {
		if build, began := result.Ended(attempt.Build); began && !build.OK() {
			return nil
		}
		result.Folder, result.Incremental = place.Dir, how == incremental
		return os.WriteFile(builtFile, []byte(wanted+how), 0o644)
	}
	// The other phases are the person's.
	order.Command, order.Setup, order.Teardown, order.Results, order.Artifacts = []string{keeper.Shell, "-c", ":"}, "", "", nil, nil
	delete(order.Timeouts, attempt.Command)
	return executor.Run(ctx, order, place, launch.Reporter)
}

// checkOut moves the checkout to the order's tree, and removes the untracked files that the order does not keep.
func checkOut(ctx context.Context, launch runner.Launch, place executor.Place) (how string, err error) {
	order, how := launch.Order, clean
	if order.OwnCache {
		if err := errors.Join(git.RemoveCheckout(place.Cache), os.Mkdir(place.Cache, 0o777)); err != nil {
			return "", err
		}
	}
	if _, err := launch.Mirror.Switch(ctx, place.Dir, order.Commit, order.Tree); err != nil {
		return "", err
	}
	untracked, err := launch.Mirror.Untracked(ctx, place.Dir, true)
	for _, path := range untracked {
		if slices.ContainsFunc(order.Keep, func(glob string) bool {
			return doublestar.MatchUnvalidated(glob, strings.TrimSuffix(path, "/")) || strings.HasSuffix(path, "/") && strings.HasPrefix(glob, path)
		}) {
			how = incremental
		} else {
			err = errors.Join(err, git.RemoveCheckout(filepath.Join(place.Dir, path)))
		}
	}
	return how, err
}
