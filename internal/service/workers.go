package service

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/confine"
	"bisectd/internal/runner/local"
	"bisectd/internal/service/dispatch"
	"bisectd/internal/service/inquiries"
	"bisectd/internal/store"
)

// Work says how an instance runs attempts.
type Work struct {
	// Slots caps the attempts on this machine.
	Slots int
	// Environ is what those attempts inherit.
	Environ []string
	// Confinement, if set, is what they are shut out of.
	Confinement *confine.Policy
	// CheckoutBytes is the disk that kept checkouts may take; 0 is the local runner's default.
	CheckoutBytes int64
	// Term is how long leases outlast a silent worker; 0 is dispatch.DefaultTerm.
	Term time.Duration
}

// Workers decide, and run attempts.
type Workers struct {
	instance *Instance
	work     Work
	worker   *dispatch.Worker
	local    *local.Runner

	cancel      context.CancelFunc
	drain       chan struct{}
	dispatching sync.WaitGroup
	deciding    sync.WaitGroup
}

func (n *Instance) newWorkers(ctx context.Context, work Work) (*Workers, context.Context, error) {
	worker, err := dispatch.StartWorker(ctx, n.Store, n.workersDir(), cmp.Or(work.Term, dispatch.DefaultTerm))
	if err != nil {
		return nil, nil, err
	}
	w := &Workers{instance: n, work: work, worker: worker, drain: make(chan struct{})}
	w.local = local.New(local.Options{Dir: filepath.Join(n.DataDir, "local"), Environ: work.Environ, MaxBytes: work.CheckoutBytes})
	ctx, w.cancel = context.WithCancel(ctx)
	return w, ctx, nil
}

func (n *Instance) workersDir() string { return filepath.Join(n.DataDir, "workers") }

// retireDead ends the leases of the processes on this data folder that were killed.
func (n *Instance) retireDead(ctx context.Context) error {
	return dispatch.RetireDead(ctx, n.Store, n.workersDir())
}

// Serve works on all served inquiries until ctx ends or the workers are stopped.
func (n *Instance) Serve(ctx context.Context, work Work) (*Workers, error) {
	w, ctx, err := n.newWorkers(ctx, work)
	if err == nil {
		w.start(ctx, store.AllServed)
	}
	return w, err
}

func (w *Workers) start(ctx context.Context, scope store.Scope) {
	w.instance.Inquiries.FindBuilds.Store(new(inquiries.BuildFinder(func(a store.Assignment) []attempt.Built { return w.local.Built(dispatch.Order(a)) })))
	w.dispatching.Go(func() { w.dispatcher(scope).Run(ctx, w.drain) })
	w.deciding.Go(func() { w.instance.Inquiries.Run(ctx, scope) })
}

func (w *Workers) dispatcher(scope store.Scope) *dispatch.Dispatcher {
	n := w.instance
	runners := map[job.Runner]runner.Runner{job.Local: w.local}
	for name, remote := range n.remote.byName {
		runners[name] = remote
	}
	return &dispatch.Dispatcher{
		Store: n.Store, Mirrors: n.Inquiries.Mirrors, Worker: w.worker, Scope: scope, Runners: runners, Foresee: n.Inquiries.Foresee,
		LocalSlots: w.work.Slots, Confinement: w.work.Confinement, TurnsDir: n.turnsDir, Environ: w.work.Environ, URL: n.PublicURL, Log: n.Log,
		ManualDir: filepath.Join(n.DataDir, "manual"),
	}
}

// Drain starts no further attempt, and returns when those on this machine have
// ended or ctx has. It may be called once, before Stop.
func (w *Workers) Drain(ctx context.Context) {
	close(w.drain)
	defer context.AfterFunc(ctx, w.cancel)()
	w.dispatching.Wait()
}

// Stop interrupts the attempts on this machine, waits for their teardowns, and hands over the rest.
func (w *Workers) Stop() {
	w.cancel()
	w.dispatching.Wait()
	w.deciding.Wait()
	w.local.Close()
	w.worker.Close()
}
