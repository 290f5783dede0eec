package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/executor"
	"bisectd/internal/runner/isolation"
)

// contentDir is the part of a checkout's or a cache's folder that runs see.
const contentDir = "files"

// slowCheckout is how long a checkout takes before it is reported as a phase.
const slowCheckout = 500 * time.Millisecond

// run carries out an attempt or, for a build ahead, only its build. It returns an error if no result was reported.
func (r *Runner) run(ctx context.Context, launch runner.Launch, record record, ahead *buildAhead) error {
	order, f := launch.Order, r.familyOf(launch.Order)
	reporter := &closingReporter{Reporter: launch.Reporter}
	defer reporter.close(nil)
	disk := r.sweeper.disk()
	reporter.atClose(func(result *attempt.Result) { r.sweeper.makeRoom(disk, result != nil && result.Fault != "") })
	fail := func(what string, err error) error {
		return executor.Fail(ctx, order, reporter, fmt.Errorf("%s: %w", what, err))
	}
	cacheKey := f.cache
	if ahead != nil {
		cacheKey = key(f.cache, "ahead") // It is no slot, and must not make the running attempt think so.
	} else {
		r.ahead.await(ctx, launch)
	}
	cache, err := r.acquire(cachesDir, cacheKey, launch.Name)
	if err == nil {
		reporter.atClose(func(*attempt.Result) { cache.release() })
		err = os.MkdirAll(cache.join(contentDir), 0o777)
	}
	if err != nil {
		return fail("make BISECTD_CACHE", err)
	}
	c := &checkout{runner: r, family: f, launch: launch, sharing: r.sharing(launch, f, cache)}
	err = announceIfSlow(ctx, launch, func(limited context.Context) (err error) {
		if c.claim, err = r.claim(limited, launch, f); err != nil {
			return err
		}
		reporter.atClose(func(result *attempt.Result) {
			faulted := result != nil && result.Fault != ""
			if c.places != nil && !faulted {
				c.sharing.markFinished() // Tools clean up after themselves when they are asked to end.
			}
			if c.places != nil {
				c.surroundings().Spans.Add(c.buildStart, c.ready)
			}
			c.close(result == nil || faulted)
		})
		return c.prepare(limited)
	})
	if err != nil {
		return fail(fmt.Sprintf("check out %.7s", order.Commit), err)
	}
	if ahead != nil && c.state.Built {
		return reporter.Finish(ctx, attempt.Result{}, nil)
	}
	place := c.place(ctx, record)
	if err := isolation.Apply(order, &place, c.surroundings()); err != nil {
		return fail("hide what other runs left", err)
	}
	if ahead != nil {
		ahead.watch(&place)
	} else {
		stop := r.ahead.host(ctx, c, &place)
		reporter.atClose(func(*attempt.Result) { stop() })
	}
	return r.workTrees.Of(ctx, launch.Mirror.Location(), place.Dir).Run(ctx, order, place, reporter)
}

// place returns where the executor runs a prepared checkout, and what it tells of that.
func (c *checkout) place(ctx context.Context, record record) executor.Place {
	place := c.runner.place(record, c.site.path, c.sharing.cache.path)
	place.Confinement = c.launch.Confinement
	place.Built, place.BuildEnv = c.state.Built, c.state.BuildEnv
	// A build is not thrown away for a cancel.
	place.OnBuilt = func(env []string) error { return c.keepBuild(context.WithoutCancel(ctx), env) }
	place.OnBuildFailed = func() (bool, error) { return c.dropKept(ctx) }
	place.OnReady = func() error {
		c.ready = c.justBefore()
		return nil
	}
	place.OnRan = func(result *attempt.Result) error {
		err := cmp.Or(c.inspect(ctx, c.buildStart, result), c.keepFirstRun(ctx))
		result.Incremental, result.Unkept = c.state.Incremental, c.unkept
		return err
	}
	return place
}

func (c *checkout) surroundings() isolation.Surroundings {
	return isolation.Surroundings{Own: []string{c.runner.dir}, Env: c.sharing.env, Spans: isolation.SpanFile(filepath.Join(c.sharing.jobFolder(), "spans"))}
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

// closingReporter frees an attempt's folders before it reports the end. The
// next attempt may start at once, and would otherwise build in others.
type closingReporter struct {
	attempt.Reporter
	closers []func(*attempt.Result)
	once    sync.Once
}

// atClose adds a step, which comes before those added earlier. Its result is nil if the attempt has none.
func (r *closingReporter) atClose(step func(*attempt.Result)) {
	r.closers = append([]func(*attempt.Result){step}, r.closers...)
}

func (r *closingReporter) close(result *attempt.Result) {
	r.once.Do(func() {
		for _, step := range r.closers {
			step(result)
		}
	})
}

func (r *closingReporter) Finish(ctx context.Context, result attempt.Result, tail []attempt.Chunk) error {
	r.close(&result)
	return r.Reporter.Finish(ctx, result, tail)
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
