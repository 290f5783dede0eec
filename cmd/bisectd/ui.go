package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/spf13/cobra"

	"bisectd/internal/api/server"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/service"
	"bisectd/web"
)

func (f *commonFlags) bindUI(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.ui, "ui", false, "Also show it in the dashboard, by a link that signs in, until Ctrl-C")
}

// withPages follows an inquiry. With --ui it serves the dashboard meanwhile, and
// afterwards until it is interrupted; the exit status stays that of the inquiry.
func (f *commonFlags) withPages(cmd *cobra.Command, b backend, id int64, follow func() error) error {
	if !f.ui {
		return follow()
	}
	result, err := b.Result(cmd.Context(), id)
	if err != nil {
		return err
	}
	link, stop, err := b.Dashboard(cmd.Context(), web.InquiryPath(result.Inquiry().Kind, id))
	if err != nil {
		return err
	}
	cmd.PrintErrf("Dashboard: %s\n\n", link)
	status := follow()
	if stop == nil {
		return status
	}
	if cmd.Context().Err() == nil {
		if _, said := errors.AsType[exitStatus](status); status != nil && !said {
			cmd.PrintErrln("bisectd:", plain.Text(status.Error()))
			status = exitError
		}
		cmd.PrintErrf("\nThe dashboard stays up until Ctrl-C: %s\n", link)
		<-cmd.Context().Done()
	}
	return cmp.Or(stop(), status)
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
