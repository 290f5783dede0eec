package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/user"
	"runtime/debug"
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
	instance   *service.Instance
	foreground *service.Foreground
	// listen is how attempts elsewhere report, and hangUp stops answering them.
	listen listenFlags
	hangUp func()
	// visited, if set, is called when the page that Dashboard links to has been sent.
	visited func()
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
	n.PublicURL = listen.publicURL
	b := &localBackend{Service: n.As(localCaller()), instance: n, listen: listen}
	if b.foreground, err = n.Foreground(ctx, b.answerAttempts); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return b, nil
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
	held, err := b.foreground.Own(ctx, submitted.ID, &spec)
	switch {
	case err == nil && !held:
		fmt.Fprintf(os.Stderr, "Another bisectd is running %s %d; watching it.\n", request.Kind, submitted.ID)
	case err == nil && submitted.Earlier:
		fmt.Fprintf(os.Stderr, "Resuming %s %d; --fresh starts anew.\n", request.Kind, submitted.ID)
	}
	return submitted, err
}

func (b *localBackend) answerAttempts(runner job.Runner, heldElsewhere bool) (err error) {
	if err := b.listen.require(runner); err != nil || b.hangUp != nil {
		return err
	}
	b.hangUp, err = b.listen.answerAttempts(b.instance.AttemptHandler(), heldElsewhere)
	return err
}

// Steer also takes up an inquiry that is resumed or split and that nobody runs; for
// another act on such a one, it decides once, so that the act shows.
func (b *localBackend) Steer(ctx context.Context, id int64, verb record.Verb, steering api.Steering) error {
	if err := b.Service.Steer(ctx, id, verb, steering); err != nil {
		return err
	}
	return b.foreground.TakeUp(ctx, id, verb.GoesOn())
}

func (b *localBackend) TakeUp(ctx context.Context, id int64) error {
	return b.foreground.TakeUp(ctx, id, true)
}

func (b *localBackend) Post(ctx context.Context, id int64) error { return b.foreground.Post(ctx, id) }

func (b *localBackend) Working() bool { return b.foreground.Working() }

func (b *localBackend) Passing(err error) bool { return service.Unavailable(err) }

func (b *localBackend) Patience() time.Duration { return 20 * time.Second }

func (b *localBackend) Afterwards(id int64) string {
	return fmt.Sprintf("no finished run is lost, and the same command or `bisectd resume %d` goes on from here", id)
}

func (b *localBackend) Close() error {
	b.foreground.Stop()
	if b.hangUp != nil {
		b.hangUp()
	}
	return b.instance.Close()
}

// Result fails while writes wait for the database, as on a full disk, so that the wait is shown.
func (b *localBackend) Result(ctx context.Context, id int64) (api.Result, error) {
	if err := b.foreground.Outage(); err != nil {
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
	s.Instance.Adopt = func(ctx context.Context, id int64) error { return b.foreground.TakeUp(ctx, id, true) }
	pages := web.New(s.Closing(), s.Instance)
	s.Mount(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if pages.ServeHTTP(w, r); r.URL.Path == page && b.visited != nil {
			b.visited()
		}
	}))
	served := make(chan error, 1)
	go func() { served <- s.Serve(ctx) }()
	return s.PublicURL() + web.SignInPath(page) + "#token=" + token, func() error {
		cancel()
		return <-served
	}, nil
}
