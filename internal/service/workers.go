package service

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/pause"
	"bisectd/internal/runner"
	"bisectd/internal/runner/confine"
	"bisectd/internal/runner/local"
	"bisectd/internal/runner/webhook"
	"bisectd/internal/service/dispatch"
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

// RetireDead ends the leases of the processes on this data folder that were killed.
func (n *Instance) RetireDead(ctx context.Context) error {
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

// Own works on one inquiry that is not served, with the budget of spec if one is given.
// If a live command holds it, Own says so, and takes it over as it then is if that command dies.
func (n *Instance) Own(ctx context.Context, id int64, spec *job.Spec, work Work) (w *Workers, held bool, err error) {
	if w, ctx, err = n.newWorkers(ctx, work); err != nil {
		return nil, false, err
	}
	if held, err = n.Store.Hold(ctx, id, w.worker.ID, spec); err != nil {
		w.Stop()
		return nil, false, err
	}
	if held {
		w.start(ctx, store.Scope(id))
		return w, true, nil
	}
	w.dispatching.Go(func() {
		if w.awaitHold(ctx, id) {
			w.start(ctx, store.Scope(id))
		}
	})
	return w, false, nil
}

func (w *Workers) awaitHold(ctx context.Context, id int64) bool {
	for pause.For(ctx, time.Second) {
		// After an error here, the next second tries again.
		if w.instance.RetireDead(ctx) != nil {
			continue
		}
		if inquiry, err := w.instance.Store.Inquiry(ctx, id); err != nil || !inquiry.Abandoned || !inquiry.State.Active() {
			continue
		}
		if held, _ := w.instance.Store.Hold(ctx, id, w.worker.ID, nil); held {
			return true
		}
	}
	return false
}

func (w *Workers) start(ctx context.Context, scope store.Scope) {
	w.dispatching.Go(func() { w.dispatcher(scope).Run(ctx, w.drain) })
	w.deciding.Go(func() { w.instance.Inquiries.Run(ctx, scope) })
}

func (w *Workers) dispatcher(scope store.Scope) *dispatch.Dispatcher {
	n := w.instance
	return &dispatch.Dispatcher{
		Store: n.Store, Mirrors: n.Inquiries.Mirrors, Worker: w.worker, Scope: scope,
		Runners:    map[job.Runner]runner.Runner{job.Local: w.local, job.OnKubernetes: n.remote.kube, job.ByWebhook: webhook.Runner{}},
		LocalSlots: w.work.Slots, Confinement: w.work.Confinement, Environ: w.work.Environ, URL: n.PublicURL, Log: n.Log,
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
