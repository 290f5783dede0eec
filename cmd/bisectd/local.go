package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/service"
	"bisectd/internal/service/inquiries"
	"bisectd/internal/service/view"
	"bisectd/internal/store"
)

// localBackend runs searches in this process.
type localBackend struct {
	view.View
	node *service.Instance
	// work is how attempts are run, and crew what runs them once there is something to run.
	work service.Work
	crew *service.Workers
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
	return &localBackend{View: view.View{Store: n.Store, ShowsEnv: true}, node: n, work: service.Work{Slots: job.MaxSlots}, listen: listen, hangUp: func() {}}, nil
}

func localCaller() inquiries.Caller {
	if u, err := user.Current(); err == nil {
		return inquiries.Caller{Name: u.Username}
	}
	return inquiries.Caller{Name: fmt.Sprint("user ", os.Getuid())}
}

func (b *localBackend) Submit(ctx context.Context, request inquiries.Request) (int64, error) {
	request.Caller = localCaller()
	if keys, err := job.Default().With(request.Keys); err == nil {
		if err := b.listen.require(keys.Runner); err != nil {
			return 0, err
		}
	}
	// Reading a long range is this process's peak of memory, which collecting early keeps low.
	usual := debug.SetGCPercent(40)
	submitted, err := b.node.Inquiries.Submit(ctx, request)
	debug.SetGCPercent(usual)
	if err != nil {
		return 0, err
	}
	held, err := b.own(ctx, submitted.ID, submitted.Spec, &submitted.Spec)
	switch {
	case err == nil && !held:
		fmt.Fprintf(os.Stderr, "Another bisectd is running %s %d; watching it.\n", request.Kind, submitted.ID)
	case err == nil && submitted.Earlier:
		fmt.Fprintf(os.Stderr, "Resuming %s %d; --fresh starts anew.\n", request.Kind, submitted.ID)
	}
	return submitted.ID, err
}

// own runs an inquiry here. Its stored spec is replaced only if a new one is given.
func (b *localBackend) own(ctx context.Context, id int64, spec job.Spec, replacement *job.Spec) (held bool, err error) {
	if err := b.answerAttempts(ctx, id, spec.Runner); err != nil {
		return false, err
	}
	b.crew, held, err = b.node.Own(ctx, id, replacement, b.workFor(spec))
	return held, err
}

func (b *localBackend) answerAttempts(ctx context.Context, id int64, runner job.Runner) error {
	if err := b.listen.require(runner); err != nil || runner == job.Local {
		return err
	}
	inquiry, err := b.Store.Inquiry(ctx, id)
	if err != nil {
		return err
	}
	hangUp, err := b.listen.answerAttempts(b.node.AttemptHandler(), !inquiry.Abandoned)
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
	if err := b.node.Inquiries.Steer(ctx, id, verb, steering, localCaller()); err != nil {
		return err
	}
	inquiry, err := b.Store.Inquiry(ctx, id)
	switch {
	case err != nil || !inquiry.Abandoned:
	case verb == record.Resume:
		_, err = b.own(ctx, id, inquiry.Spec, nil)
	case verb == record.Cancel:
		err = b.node.Tidy(ctx, id, b.workFor(inquiry.Spec))
	default:
		err = b.node.Inquiries.Advance(ctx, id)
	}
	return err
}

func (b *localBackend) Artifact(ctx context.Context, run int64, attempt int, path string) ([]byte, error) {
	return b.Store.Artifact(ctx, run, attempt, path)
}

func (b *localBackend) Report(ctx context.Context, id int64) (string, error) {
	return b.node.As(api.Caller{Role: api.Administer}).Report(ctx, id)
}

func (b *localBackend) Changes(ctx context.Context, id int64) <-chan struct{} {
	changes, unwatch := b.Store.Watch(store.InquiryTopic(id))
	context.AfterFunc(ctx, unwatch)
	return changes
}

func (b *localBackend) Passing(err error) bool { return store.Unavailable(err) }

func (b *localBackend) Patience() time.Duration { return 20 * time.Second }

func (b *localBackend) Afterwards(id int64) string {
	return fmt.Sprintf("no finished run is lost, and the same command or `bisectd resume %d` goes on from here", id)
}

func (b *localBackend) Close() error {
	if b.crew != nil {
		b.crew.Stop()
	}
	b.hangUp()
	return b.node.Close()
}

// Result fails while writes wait for the database, as on a full disk, so that the wait is shown.
func (b *localBackend) Result(ctx context.Context, id int64) (api.Result, error) {
	if err := b.Store.Outage(); err != nil {
		return api.Result{}, err
	}
	return b.View.Result(ctx, id)
}
