package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/api/server"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/service"
	"bisectd/web"
)

// localBackend carries out the use cases, and runs the attempts, in this process.
type localBackend struct {
	service.Service
	instance *service.Instance
	// work is how attempts are run, and workers run them once there is something to run.
	work    service.Work
	workers *service.Workers
	// listen is how attempts elsewhere report, and hangUp stops answering them.
	listen listenFlags
	hangUp func()
}

func openLocal(ctx context.Context, flags dataFlags, listen listenFlags) (*localBackend, error) {
	if err := listen.complete(); err != nil {
		return nil, err
	}
	options, err := flags.options()
	if err != nil {
		return nil, err
	}
	n, err := service.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := n.RetireDead(ctx); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	n.PublicURL = listen.publicURL
	// The inquiry's own slots are the only limit.
	return &localBackend{Service: n.As(localCaller()), instance: n, work: service.Work{Slots: job.MaxSlots}, listen: listen, hangUp: func() {}}, nil
}

// localCaller may do everything, as whoever can open the data can.
func localCaller() api.Caller {
	if u, err := user.Current(); err == nil {
		return api.Caller{Name: u.Username, Role: api.Administer}
	}
	return api.Caller{Name: fmt.Sprint("user ", os.Getuid()), Role: api.Administer}
}

func (b *localBackend) Submit(ctx context.Context, request api.Request) (api.Submitted, error) {
	if keys, err := job.Default().With(request.Keys); err == nil {
		if err := b.listen.require(keys.Runner); err != nil {
			return api.Submitted{}, err
		}
	}
	// Reading a long range is this process's peak of memory, which collecting early keeps low.
	usual := debug.SetGCPercent(40)
	submitted, spec, err := b.SubmitOwn(ctx, request)
	debug.SetGCPercent(usual)
	if err != nil {
		return api.Submitted{}, err
	}
	held, err := b.own(ctx, submitted.ID, spec, &spec)
	switch {
	case err == nil && !held:
		fmt.Fprintf(os.Stderr, "Another bisectd is running %s %d; watching it.\n", request.Kind, submitted.ID)
	case err == nil && submitted.Earlier:
		fmt.Fprintf(os.Stderr, "Resuming %s %d; --fresh starts anew.\n", request.Kind, submitted.ID)
	}
	return submitted, err
}

// own runs an inquiry here. Its stored spec is replaced only if a new one is given.
func (b *localBackend) own(ctx context.Context, id int64, spec job.Spec, replacement *job.Spec) (held bool, err error) {
	if err := b.answerAttempts(ctx, id, spec.Runner); err != nil {
		return false, err
	}
	b.workers, held, err = b.instance.Own(ctx, id, replacement, b.workFor(spec))
	return held, err
}

func (b *localBackend) answerAttempts(ctx context.Context, id int64, runner job.Runner) error {
	if err := b.listen.require(runner); err != nil || runner == job.Local {
		return err
	}
	inquiry, err := b.instance.Store.Inquiry(ctx, id)
	if err != nil {
		return err
	}
	hangUp, err := b.listen.answerAttempts(b.instance.AttemptHandler(), !inquiry.Abandoned)
	if err == nil {
		b.hangUp = hangUp
	}
	return err
}

func (b *localBackend) workFor(spec job.Spec) service.Work {
	work := b.work
	work.Environ = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, spec.RepoToken+"=") })
	return work
}

// Steer also takes up an inquiry that is resumed and that nobody runs; for
// another act on such a one, it decides once, so that the act shows.
func (b *localBackend) Steer(ctx context.Context, id int64, verb record.Verb, steering api.Steering) error {
	if err := b.Service.Steer(ctx, id, verb, steering); err != nil {
		return err
	}
	inquiry, err := b.instance.Store.Inquiry(ctx, id)
	switch {
	case err != nil || !inquiry.Abandoned:
	case verb == record.Resume:
		_, err = b.own(ctx, id, inquiry.Spec, nil)
	case verb == record.Cancel:
		err = b.instance.Tidy(ctx, id, b.workFor(inquiry.Spec))
	default:
		err = b.instance.Inquiries.Advance(ctx, id)
	}
	return err
}

func (b *localBackend) Working() bool { return b.workers != nil }

func (b *localBackend) Passing(err error) bool { return service.Unavailable(err) }

func (b *localBackend) Patience() time.Duration { return 20 * time.Second }

func (b *localBackend) Afterwards(id int64) string {
	return fmt.Sprintf("no finished run is lost, and the same command or `bisectd resume %d` goes on from here", id)
}

func (b *localBackend) Close() error {
	if b.workers != nil {
		b.workers.Stop()
	}
	b.hangUp()
	return b.instance.Close()
}

// Result fails while writes wait for the database, as on a full disk, so that the wait is shown.
func (b *localBackend) Result(ctx context.Context, id int64) (api.Result, error) {
	if err := b.instance.Store.Outage(); err != nil {
		return api.Result{}, err
	}
	return b.Service.Result(ctx, id)
}

// Dashboard serves the dashboard to this machine alone, and returns a link
// to a page. The link's token lives only in this process.
func (b *localBackend) Dashboard(ctx context.Context, page string) (link string, stop func() error, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, fmt.Errorf("cannot serve the dashboard: %w; leave out --ui", err)
	}
	token := rand.Text()
	s, err := server.New(b.instance, listener, server.Options{})
	if err != nil {
		return "", nil, errors.Join(err, listener.Close())
	}
	b.instance.Tokens.Fixed, b.instance.Tokens.FixedName = token, localCaller().Name
	ctx, cancel := context.WithCancel(ctx)
	adopted := &adopter{life: ctx, backend: b}
	s.Instance.Adopt = adopted.adopt
	s.Mount(web.New(s.Closing(), s.Instance))
	served := make(chan error, 1)
	go func() { served <- s.Serve(ctx) }()
	return s.PublicURL() + web.SignInPath(page) + "#token=" + token, func() error {
		cancel()
		defer adopted.stop()
		return <-served
	}, nil
}

// adopter runs what the pages start or wake, and cleans up after what they cancel, since no server would.
type adopter struct {
	life    context.Context
	backend *localBackend

	sync.Mutex
	started []*service.Workers
}

func (a *adopter) adopt(ctx context.Context, id int64) error {
	a.Lock()
	defer a.Unlock()
	if err := a.backend.instance.RetireDead(ctx); err != nil {
		return err
	}
	inquiry, err := a.backend.instance.Store.Inquiry(ctx, id)
	switch {
	case err != nil || !inquiry.Abandoned:
		return err
	case inquiry.State == record.Canceled:
		return a.backend.instance.Tidy(a.life, id, a.backend.workFor(inquiry.Spec))
	case !inquiry.State.Active():
		return a.backend.instance.Inquiries.Advance(ctx, id)
	}
	workers, _, err := a.backend.instance.Own(a.life, id, nil, a.backend.workFor(inquiry.Spec))
	if err == nil {
		a.started = append(a.started, workers)
	}
	return err
}

func (a *adopter) stop() {
	a.Lock()
	defer a.Unlock()
	for _, workers := range a.started {
		workers.Stop()
	}
}
