// Package inquiries submits, steers and advances inquiries. The command line, the
// API, the dashboard and cron all reach it, and it keeps no state of its own:
// each decision is made from what the store holds.
package inquiries

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/pause"
	"bisectd/internal/store"
)

// sweepEvery is how often the coordinator looks for work that no signal announced.
const sweepEvery = 5 * time.Second

// Coordinator makes decisions on one store.
type Coordinator struct {
	Store   *store.Store
	Mirrors *git.Mirrors
	// Served says that servers run what this coordinator submits. Otherwise the
	// command that submitted an inquiry runs it.
	Served bool
	Log    *slog.Logger
	// CheckRunner, if set, refuses a job that its remote runner is known to fail on one of these members.
	CheckRunner func(context.Context, job.Spec, []job.Member) error
	// FindBuilds is set once this process runs attempts.
	FindBuilds atomic.Pointer[BuildFinder]

	cache cache
}

// Run advances the inquiries in a scope whenever they have new evidence, until ctx ends.
func (e *Coordinator) Run(ctx context.Context, scope store.Scope) {
	var deciders sync.WaitGroup
	defer deciders.Wait()
	undecided, unwatch := e.Store.Watch(store.Undecided)
	defer unwatch()
	// More deciders than cores, since one may be waiting for git.
	most := 4 * runtime.GOMAXPROCS(0)
	busy, done := map[int64]bool{}, make(chan int64, most)

	for ctx.Err() == nil {
		var ids []int64
		wait := sweepEvery
		err := e.Store.Patiently(ctx, func() (err error) {
			ids, wait, err = e.Store.Undecided(ctx, scope, sweepEvery)
			return err
		})
		if err != nil && ctx.Err() == nil {
			e.Log.Error("cannot list the inquiries to decide", "cause", err)
			wait = sweepEvery
		}
		for _, id := range ids {
			if !busy[id] && len(busy) < most {
				busy[id] = true
				deciders.Go(func() {
					e.advancePatiently(ctx, id)
					done <- id
				})
			}
		}
		e.cache.forgetIdle()
		select {
		case <-ctx.Done():
		case id := <-done:
			delete(busy, id)
		case <-undecided:
		case <-time.After(wait):
		}
	}
}

func (e *Coordinator) advancePatiently(ctx context.Context, id int64) {
	err := e.Store.Patiently(ctx, func() error { return e.Advance(ctx, id) })
	if err == nil || errors.Is(err, store.ErrStale) || ctx.Err() != nil {
		return
	}
	e.Log.Error("cannot decide", "inquiry", id, "cause", err)
	if e.fail(ctx, id, err) == nil {
		return
	}
	pause.For(ctx, sweepEvery)
}

// fail ends an inquiry whose decision the store refuses, rather than leave it hanging.
func (e *Coordinator) fail(ctx context.Context, id int64, cause error) error {
	inquiry, err := e.Store.Inquiry(ctx, id)
	if err != nil || !inquiry.State.Open() {
		return err
	}
	s := snapshot{Inquiry: inquiry}
	return e.Store.SaveStep(ctx, inquiry, s.halted(inquiry.Standing, ownFault(cause), false))
}

func ownFault(cause any) string {
	return fmt.Sprint("a fault in bisectd itself, which loses no run; please report it: ", cause)
}

// Mirror returns bisectd's copy of a job's repository.
func (e *Coordinator) Mirror(ctx context.Context, spec job.Spec) (*git.Mirror, error) {
	return e.Mirrors.Open(ctx, spec.Source(os.Getenv))
}
