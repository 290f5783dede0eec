// Package dispatch turns queued runs into results: it claims a run under a
// lease, has a runner carry out an attempt, and retries what the
// infrastructure spoiled. It holds no transaction open while an attempt runs.
package dispatch

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/pause"
	"bisectd/internal/record"
	"bisectd/internal/runner"
	"bisectd/internal/runner/confine"
	"bisectd/internal/store"
)

// grace is how long a write may still take once its process is stopping.
const grace = 5 * time.Second

// calmWhileFull spaces the looks at a busy queue while no slot is free, since most then find nothing to start.
const calmWhileFull = 250 * time.Millisecond

// Dispatcher runs the attempts of the inquiries in its scope.
type Dispatcher struct {
	Store   *store.Store
	Mirrors *git.Mirrors
	Worker  *Worker
	Scope   store.Scope
	Runners map[job.Runner]runner.Runner
	// LocalSlots caps the attempts on this machine.
	LocalSlots int
	// Confinement, if set, holds for those attempts unless their job turns it off.
	Confinement *confine.Policy
	// TurnsDir, if set, is where those attempts take turns with those of other databases.
	TurnsDir string
	// Foresee, if set, returns the candidates that are worth building while an inquiry's one run is under way.
	Foresee func(ctx context.Context, inquiry int64) ([]record.CandidateTree, error)
	// Environ is what the clean-up of a pool's member inherits, and the build for a person's run.
	Environ []string
	// ManualDir holds the checkouts in which people make runs.
	ManualDir string
	// URL is where `bisectd exec` reaches a Gateway.
	URL string
	Log *slog.Logger

	// held says, for each supervised attempt, whether it takes a local slot.
	held     map[int64]bool
	released chan int64
	// awaited holds the pools for which runs waited at the last look.
	awaited []string
	// cleaning holds the members that are being cleaned, as POOL/MEMBER.
	cleaning    map[string]bool
	cleaned     chan string
	supervisors sync.WaitGroup
}

// Run dispatches until ctx ends, and then interrupts the attempts on this
// machine; those elsewhere go on, to be adopted. Once drain is closed it starts nothing more, and returns as soon as
// those attempts have ended by themselves.
func (d *Dispatcher) Run(ctx context.Context, drain <-chan struct{}) {
	ctx, cancel := context.WithCancel(ctx)
	defer d.supervisors.Wait()
	defer cancel()
	d.held, d.released = map[int64]bool{}, make(chan int64)
	d.cleaning, d.cleaned = map[string]bool{}, make(chan string)
	queued, unwatch := d.Store.Watch(store.Queue)
	defer unwatch()

	d.setServing(ctx, d.LocalSlots > 0)
	draining := false
	var signalled time.Time
	for ctx.Err() == nil && (!draining || d.localAttempts() > 0) {
		wait := d.Worker.term / heartbeatsPerTerm
		if !draining {
			err := d.Store.Patiently(ctx, func() (err error) {
				wait, err = d.fill(ctx)
				return err
			})
			if err != nil && ctx.Err() == nil {
				d.Log.Error("cannot claim runs", "cause", err)
				wait = time.Second
			}
		}
		signals := queued
		if !d.slotFree() && time.Since(signalled) < calmWhileFull {
			signals, wait = nil, min(wait, calmWhileFull)
		}
		select {
		case <-ctx.Done():
		case <-drain:
			draining, drain = true, nil
			d.setServing(ctx, false)
		case attempt := <-d.released:
			delete(d.held, attempt)
		case member := <-d.cleaned:
			delete(d.cleaning, member)
		case <-signals:
			signalled = time.Now()
		case <-time.After(wait):
		}
	}
}

// setServing tells other processes whether to count on this one for served runs.
func (d *Dispatcher) setServing(ctx context.Context, serves bool) {
	if d.Scope == store.AllServed {
		_ = d.Store.SetServing(ctx, d.Worker.ID, serves) // It bears only on whose turn it is.
	}
}

// Tidy removes what is left of the attempts of an inquiry that has ended.
func (d *Dispatcher) Tidy(ctx context.Context) error {
	orphans, err := d.Store.Adopt(ctx, d.Scope, d.Worker.ID, nil, d.Worker.term)
	var removals errgroup.Group
	for _, orphan := range orphans {
		removals.Go(func() error { return d.supervise(ctx, orphan, evicted) })
	}
	return errors.Join(err, removals.Wait())
}

// fill takes all the work that it can, and returns when to look again.
func (d *Dispatcher) fill(ctx context.Context) (time.Duration, error) {
	orphans, err := d.Store.Adopt(ctx, d.Scope, d.Worker.ID, slices.Collect(maps.Keys(d.held)), d.Worker.term)
	if err != nil {
		return 0, err
	}
	for _, orphan := range orphans {
		d.launch(ctx, orphan, adopted)
	}
	// Members are scarcer than local slots, so their runs choose first.
	if err := d.leaseMembers(ctx, d.awaited); err != nil {
		return 0, err
	}
	for {
		claimed, ok, err := d.Store.Claim(ctx, d.Scope, d.Worker.ID, d.Worker.Host, d.slotFree())
		if err != nil {
			return 0, err
		}
		if !ok {
			return d.lookAhead(ctx)
		}
		d.launch(ctx, claimed, claimedHere)
	}
}

// lookAhead tends the pools, which costs nothing where there are none.
func (d *Dispatcher) lookAhead(ctx context.Context) (time.Duration, error) {
	outlook, err := d.Store.Outlook(ctx, d.Scope, d.Worker.term/heartbeatsPerTerm)
	if err == nil && outlook.Chores {
		err = d.doChores(ctx)
	}
	if err == nil && outlook.HostAwaited && d.slotFree() {
		err = d.Store.ExplainHost(ctx, d.Scope, d.Worker.Host)
	}
	if err != nil {
		return 0, err
	}
	d.awaited = outlook.Pools
	if err := d.leaseMembers(ctx, d.awaited); err != nil {
		return 0, err
	}
	for _, pool := range d.awaited {
		if err := d.awaitMembers(ctx, pool); err != nil {
			return 0, err
		}
	}
	return outlook.Wait, nil
}

func (d *Dispatcher) launch(ctx context.Context, assignment store.Assignment, how arrival) {
	d.held[assignment.Attempt] = assignment.Spec.Runner == job.Local
	d.supervisors.Go(func() {
		if err := d.supervise(ctx, assignment, how); err != nil && ctx.Err() == nil {
			d.Log.Error("lost track of an attempt; it will be adopted", "run", assignment.Run, "cause", err)
			pause.For(ctx, time.Second)
		}
		select {
		case d.released <- assignment.Attempt:
		case <-ctx.Done():
		}
	})
}

func (d *Dispatcher) slotFree() bool { return d.localAttempts() < d.LocalSlots }

func (d *Dispatcher) localAttempts() int {
	count := 0
	for _, local := range d.held {
		if local {
			count++
		}
	}
	return count
}

// lingering returns a context that ends a grace after ctx does, so that what
// was finished when a process was told to stop is still written.
func lingering(ctx context.Context) (context.Context, func()) { return lingeringFor(ctx, grace) }

func lingeringFor(ctx context.Context, grace time.Duration) (context.Context, func()) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return longer, func() { stop(); cancel() }
}
