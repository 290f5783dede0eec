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

// Work says how a node runs attempts.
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

// Crew is a node at work: it decides, and runs attempts.
type Crew struct {
	node   *Node
	work   Work
	worker *dispatch.Worker
	local  *local.Runner

	cancel      context.CancelFunc
	drain       chan struct{}
	dispatching sync.WaitGroup
	deciding    sync.WaitGroup
}

func (n *Node) newCrew(ctx context.Context, work Work) (*Crew, context.Context, error) {
	worker, err := dispatch.StartWorker(ctx, n.Store, n.workersDir(), cmp.Or(work.Term, dispatch.DefaultTerm))
	if err != nil {
		return nil, nil, err
	}
	c := &Crew{node: n, work: work, worker: worker, drain: make(chan struct{})}
	c.local = local.New(local.Options{Dir: filepath.Join(n.DataDir, "local"), Environ: work.Environ, MaxBytes: work.CheckoutBytes})
	ctx, c.cancel = context.WithCancel(ctx)
	return c, ctx, nil
}

func (n *Node) workersDir() string { return filepath.Join(n.DataDir, "workers") }

// RetireDead ends the leases of the processes on this data folder that were killed.
func (n *Node) RetireDead(ctx context.Context) error {
	return dispatch.RetireDead(ctx, n.Store, n.workersDir())
}

// Serve works on all served inquiries until ctx ends or the crew is stopped.
func (n *Node) Serve(ctx context.Context, work Work) (*Crew, error) {
	c, ctx, err := n.newCrew(ctx, work)
	if err == nil {
		c.start(ctx, store.AllServed)
	}
	return c, err
}

// Own works on one inquiry that is not served, with the budget of spec if one is given.
// If a live command holds it, Own says so, and takes it over as it then is if that command dies.
func (n *Node) Own(ctx context.Context, id int64, spec *job.Spec, work Work) (c *Crew, held bool, err error) {
	if c, ctx, err = n.newCrew(ctx, work); err != nil {
		return nil, false, err
	}
	if held, err = n.Store.Hold(ctx, id, c.worker.ID, spec); err != nil {
		c.Stop()
		return nil, false, err
	}
	if held {
		c.start(ctx, store.Scope(id))
		return c, true, nil
	}
	c.dispatching.Go(func() {
		if c.awaitHold(ctx, id) {
			c.start(ctx, store.Scope(id))
		}
	})
	return c, false, nil
}

func (c *Crew) awaitHold(ctx context.Context, id int64) bool {
	for pause.For(ctx, time.Second) {
		// After an error here, the next second tries again.
		if c.node.RetireDead(ctx) != nil {
			continue
		}
		if inquiry, err := c.node.Store.Inquiry(ctx, id); err != nil || !inquiry.Abandoned || !inquiry.State.Active() {
			continue
		}
		if held, _ := c.node.Store.Hold(ctx, id, c.worker.ID, nil); held {
			return true
		}
	}
	return false
}

func (c *Crew) start(ctx context.Context, scope store.Scope) {
	c.dispatching.Go(func() { c.dispatcher(scope).Run(ctx, c.drain) })
	c.deciding.Go(func() { c.node.Engine.Run(ctx, scope) })
}

func (c *Crew) dispatcher(scope store.Scope) *dispatch.Dispatcher {
	n := c.node
	return &dispatch.Dispatcher{
		Store: n.Store, Mirrors: n.Engine.Mirrors, Worker: c.worker, Scope: scope,
		Runners:    map[job.Runner]runner.Runner{job.Local: c.local, job.OnKubernetes: n.outposts.kube, job.ByWebhook: webhook.Runner{}},
		LocalSlots: c.work.Slots, Confinement: c.work.Confinement, Environ: c.work.Environ, URL: n.PublicURL, Log: n.Log,
	}
}

// Drain starts no further attempt, and returns when those on this machine have
// ended or ctx has. It may be called once, before Stop.
func (c *Crew) Drain(ctx context.Context) {
	close(c.drain)
	defer context.AfterFunc(ctx, c.cancel)()
	c.dispatching.Wait()
}

// Stop interrupts the attempts on this machine, waits for their teardowns, and hands over the rest.
func (c *Crew) Stop() {
	c.cancel()
	c.dispatching.Wait()
	c.deciding.Wait()
	c.local.Close()
	c.worker.Close()
}
