package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/executor"
)

// contentDir is the part of a checkout's or a cache's folder that runs see.
const contentDir = "files"

// slowCheckout is how long a checkout takes before it is reported as a phase.
const slowCheckout = 500 * time.Millisecond

// run carries out an attempt. It returns an error if no result was reported.
func (r *Runner) run(ctx context.Context, launch runner.Launch, record record) error {
	order := launch.Order
	fail := func(what string, err error) error {
		return executor.Fail(ctx, order, launch.Reporter, fmt.Errorf("%s: %w", what, err))
	}
	cache, err := r.acquire(cachesDir, cacheKey(launch), launch.Name)
	if err == nil {
		defer cache.release()
		err = os.MkdirAll(cache.join(contentDir), 0o777)
	}
	if err != nil {
		return fail("make BISECTD_CACHE", err)
	}
	lease, err := r.acquire(checkoutsDir, key(cacheKey(launch), order.Commit, order.Tree), launch.Name)
	if err != nil {
		return fail("make a checkout", err)
	}
	defer lease.release()
	c := &checkout{lease: lease, launch: launch, sharing: r.sharing(launch, cache)}
	defer c.close()
	if err := announceIfSlow(ctx, launch, c.prepare); err != nil {
		return fail(fmt.Sprintf("check out %.7s", order.Commit), err)
	}
	place := r.place(record, lease.path, cache.path)
	place.Confinement = launch.Confinement
	place.Built, place.BuildEnv = c.state.Built, c.state.BuildEnv
	// A build is not thrown away for a cancel.
	place.OnBuilt = func(env []string) error { return c.keepBuild(context.WithoutCancel(ctx), env) }
	start := c.justBefore()
	place.OnRan = func(result *attempt.Result) error { return c.inspect(ctx, start, result) }
	return r.workTrees.Of(ctx, launch.Mirror.Location(), place.Dir).Run(ctx, order, place, launch.Reporter)
}

func (r *Runner) place(record record, checkout, cache string) executor.Place {
	return executor.Place{
		Dir:     filepath.Join(checkout, contentDir),
		Cache:   filepath.Join(cache, contentDir),
		Scratch: record.path,
		Environ: r.environ,
		OnGroup: func(group executor.Group) error {
			return record.add(entry{Group: group, Checkout: checkout, Cache: cache})
		},
	}
}

// announceIfSlow runs prepare as the checkout phase, within that phase's deadline.
func announceIfSlow(ctx context.Context, launch runner.Launch, prepare func(context.Context) error) error {
	limited := ctx
	if timeout := launch.Order.Timeouts[attempt.Checkout]; timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it took longer than %s", timeout))
		defer cancel()
	}
	announced := make(chan error, 1)
	timer := time.AfterFunc(slowCheckout, func() { announced <- launch.Reporter.Enter(ctx, attempt.Checkout) })
	err := prepare(limited)
	if err != nil && limited.Err() != nil {
		err = context.Cause(limited)
	}
	if !timer.Stop() {
		if reportErr := <-announced; err == nil {
			return reportErr
		}
	}
	return err
}
