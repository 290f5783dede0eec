// Package remotetest answers `bisectd exec` without a database, for the runners' conformance suite.
package remotetest

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/remote"
)

// Gateway hands out launches, and passes what they report to their own Reporters.
type Gateway struct {
	// URL is where it answers.
	URL string
	// Secret is what must come with a ticket.
	Secret string

	trees    *remote.Trees
	builds   *remote.Builds
	mu       sync.Mutex
	byTicket map[string]*opened
}

// Start answers on an address of this machine until the test ends.
func Start(t testing.TB, host string, program *remote.Program) *Gateway {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		t.Fatal(err)
	}
	d := &Gateway{trees: remote.NewTrees(t.TempDir()), builds: remote.NewBuilds(t.TempDir()), byTicket: map[string]*opened{}}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: remote.Handler(d, program)}}
	server.Start()
	t.Cleanup(server.Close)
	d.URL = server.URL
	return d
}

// Connect gives a launch a ticket, which opens it until ctx ends.
func (d *Gateway) Connect(ctx context.Context, launch *runner.Launch) {
	launch.URL, launch.Ticket = d.URL, rand.Text()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.byTicket[launch.Ticket] = &opened{Reporter: launch.Reporter, launch: *launch, gateway: d, revoked: ctx.Err}
}

// Expects implements remote.Gateway.
func (d *Gateway) Expects(_ context.Context, ticket string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byTicket[ticket] == nil {
		return remote.ErrRefused
	}
	return nil
}

// Redeem implements remote.Gateway.
func (d *Gateway) Redeem(_ context.Context, r remote.Redemption) (remote.Grant, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	o := d.byTicket[r.Ticket]
	if o == nil || o.revoked() != nil || r.Secret != d.Secret || o.token != "" && o.token != r.Token {
		return remote.Grant{}, remote.ErrRefused
	}
	o.token = r.Token
	return remote.Grant{Order: o.launch.Order, Heartbeat: 100 * time.Millisecond}, nil
}

// Open implements remote.Gateway.
func (d *Gateway) Open(_ context.Context, token string, _ int64) (remote.Attempt, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, o := range d.byTicket {
		if o.token == token && token != "" && o.revoked() == nil {
			return o, nil
		}
	}
	return nil, remote.ErrRefused
}

type opened struct {
	attempt.Reporter
	launch  runner.Launch
	gateway *Gateway
	revoked func() error
	token   string
}

func (o *opened) source(context.Context) (*git.Mirror, git.Recipe, error) {
	return o.launch.Mirror, o.launch.Recipe, nil
}

func (o *opened) Tree(ctx context.Context) (remote.Archive, error) {
	return o.gateway.trees.Open(ctx, o.launch.Order.Commit, o.launch.Order.Tree, "", o.source)
}

func (o *opened) Builder() remote.Builder {
	return remote.Builder{
		Builds: o.gateway.builds, Name: o.launch.Ticket, Order: o.launch.Order, Source: o.source,
		Place:  func(context.Context) (string, error) { return o.launch.Place.Image, nil },
		AtWork: func(context.Context) bool { return o.revoked() == nil },
	}
}

func (*opened) Wanted(context.Context) (bool, error) { return true, nil }
func (*opened) Leave(context.Context, string) error  { return nil }
