package service

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/pause"
	"bisectd/internal/record"
	"bisectd/internal/store"
)

// Foreground runs inquiries within one command, where no server does. It must be stopped.
type Foreground struct {
	instance *Instance
	life     context.Context
	listen   Listen

	mu      sync.Mutex
	started []*Workers
}

// Listen sees to it that a remote runner's attempts can report. While another command holds the inquiry, that one has the address.
type Listen func(runner job.Runner, heldElsewhere bool) error

// Foreground returns one whose work lasts no longer than life.
func (n *Instance) Foreground(life context.Context, listen Listen) (*Foreground, error) {
	return &Foreground{instance: n, life: life, listen: listen}, n.retireDead(life)
}

// Own works on an inquiry, with the budget of spec if one is given. If a live
// command holds it, Own says so, and takes it over as it then is if that command dies.
func (f *Foreground) Own(ctx context.Context, id int64, spec *job.Spec) (held bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	inquiry, err := f.instance.Store.Inquiry(ctx, id)
	if err != nil {
		return false, err
	}
	return f.own(inquiry, spec)
}

// TakeUp lets an act on an inquiry that no command holds take effect. It cleans up after a
// cancel, and otherwise decides once; with run, it goes on to make the runs that follow.
func (f *Foreground) TakeUp(ctx context.Context, id int64, run bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.instance.retireDead(ctx); err != nil {
		return err
	}
	inquiry, err := f.instance.Store.Inquiry(ctx, id)
	switch {
	case err != nil || !inquiry.Abandoned:
	case inquiry.State == record.Canceled:
		err = f.tidy(inquiry)
	case run && inquiry.State.Active():
		_, err = f.own(inquiry, nil)
	default:
		err = f.instance.Inquiries.Advance(ctx, id)
	}
	return err
}

// Working says that it has begun to work on an inquiry, or to wait for one.
func (f *Foreground) Working() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.started) > 0
}

// Outage says why writes have been waiting for the database, if they have.
func (f *Foreground) Outage() error { return f.instance.Store.Outage() }

// Stop interrupts the attempts on this machine, and waits for their teardowns.
func (f *Foreground) Stop() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, workers := range f.started {
		workers.Stop()
	}
}

func (f *Foreground) own(inquiry record.Inquiry, spec *job.Spec) (held bool, err error) {
	jobs := []job.Spec{*cmp.Or(spec, &inquiry.Spec)}
	if inquiry.Standing.Proxy.Searching() {
		proxy, err := f.instance.Store.Inquiry(f.life, inquiry.Standing.Proxy.ID)
		if err != nil {
			return false, err
		}
		jobs = append(jobs, proxy.Spec)
	}
	for _, each := range jobs {
		if !each.Runner.Remote() {
			continue
		}
		if err := f.listen(each.Runner, !inquiry.Abandoned); err != nil {
			return false, err
		}
	}
	if err := f.instance.Inquiries.MendFolder(f.life, inquiry); err != nil {
		return false, err
	}
	w, ctx, err := f.newWorkers(jobs...)
	if err != nil {
		return false, err
	}
	if held, err = f.instance.Store.Hold(ctx, inquiry.ID, w.worker.ID, spec); err != nil {
		w.Stop()
		return false, err
	}
	f.started = append(f.started, w)
	if held {
		w.start(ctx, store.Scope(inquiry.ID))
		return true, nil
	}
	w.dispatching.Go(func() {
		if w.awaitHold(ctx, inquiry.ID) {
			w.start(ctx, store.Scope(inquiry.ID))
		}
	})
	return false, nil
}

// tidy removes the attempts that an inquiry's command left running.
func (f *Foreground) tidy(inquiry record.Inquiry) error {
	if left, err := f.instance.Store.Unreleased(f.life, inquiry.ID); err != nil || !left {
		return err
	}
	w, ctx, err := f.newWorkers(inquiry.Spec)
	if err != nil {
		return err
	}
	defer w.Stop()
	return w.dispatcher(store.Scope(inquiry.ID)).Tidy(ctx)
}

// newWorkers passes the caller's environment on to runs. The inquiry's own slots are their only limit.
func (f *Foreground) newWorkers(jobs ...job.Spec) (*Workers, context.Context, error) {
	environ := slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.ContainsFunc(jobs, func(spec job.Spec) bool { return name == spec.RepoToken || name == spec.PostToken })
	})
	return f.instance.newWorkers(f.life, Work{Slots: job.MaxSlots, Environ: environ})
}

func (w *Workers) awaitHold(ctx context.Context, id int64) bool {
	for pause.For(ctx, time.Second) {
		// After an error here, the next second tries again.
		if w.instance.retireDead(ctx) != nil {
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
