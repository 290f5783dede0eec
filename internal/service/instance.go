package service

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"bisectd/internal/git"
	"bisectd/internal/service/auth"
	"bisectd/internal/service/inquiries"
	"bisectd/internal/service/query"
	"bisectd/internal/service/series"
	"bisectd/internal/store"
	"bisectd/internal/store/postgres"
)

// Options say where an instance keeps its data.
type Options struct {
	DataDir string
	// DatabaseURL is empty for the private Postgres in DataDir.
	DatabaseURL string
	// TurnsDir, if set, is the folder in which all processes of this machine take turns at timed runs.
	TurnsDir string
	// Served says that servers run what this instance submits.
	Served bool
	// Token, if set, is an administrator's token that is not stored.
	Token string
	// Progress shows a download of Postgres.
	Progress io.Writer
	Log      *slog.Logger
}

// Instance is an open data folder with its database.
type Instance struct {
	Store     *store.Store
	Inquiries *inquiries.Coordinator
	Series    series.Monitor
	// Tokens says whom a token or a session stands for.
	Tokens  auth.Tokens
	Reader  query.Reader
	DataDir string
	Log     *slog.Logger
	// Metrics is what /metrics shows. On loopback that needs no token, so no label may hold a secret.
	Metrics *prometheus.Registry
	// PublicURL is where AttemptHandler and the pages are reached. Whoever serves that sets it, before any work.
	PublicURL string
	// Adopt, if set, follows each submission and act, where no workers take up all inquiries.
	Adopt func(ctx context.Context, id int64) error

	turnsDir   string
	remote     remoteRunners
	largeFiles largeFiles
	draining   atomic.Bool
	private    *postgres.Server
}

// Open starts or reaches the database, and brings its schema up to date.
func Open(ctx context.Context, options Options) (_ *Instance, err error) {
	n := &Instance{Log: options.Log, Metrics: prometheus.NewRegistry(), remote: newRemoteRunners(), largeFiles: make(largeFiles, 1), turnsDir: options.TurnsDir}
	if n.Log == nil {
		n.Log = slog.New(slog.DiscardHandler)
	}
	if n.DataDir, err = filepath.Abs(options.DataDir); err != nil {
		return nil, err
	}
	database := store.Options{URL: options.DatabaseURL, Log: n.Log}
	if database.URL == "" {
		if n.private, err = postgres.Open(ctx, postgres.Options{DataDir: n.DataDir, Progress: options.Progress}); err != nil {
			return nil, err
		}
		database.URL, database.Revive = n.private.URL(), n.private.Ensure
	}
	if n.Store, err = store.Open(ctx, database); err != nil {
		if n.private != nil {
			err = n.private.Explain(err)
		}
		return nil, errors.Join(err, n.closePrivate())
	}
	n.Reader = query.Of(n.Store)
	n.Inquiries = &inquiries.Coordinator{Store: n.Store, Mirrors: git.NewMirrors(filepath.Join(n.DataDir, "mirrors")), Served: options.Served, Log: n.Log}
	n.Inquiries.CheckRunner = n.checkRunner
	n.Series = series.Monitor{Inquiries: n.Inquiries, Describer: n.Reader}
	n.Tokens = auth.Tokens{Store: n.Store, Fixed: options.Token}
	n.Metrics.MustRegister(census{n.Store}, poolCensus{n.Store})
	return n, nil
}

// Close disconnects, and stops the private Postgres if nobody else uses it.
func (n *Instance) Close() error {
	for _, remote := range n.remote.byName {
		remote.Close()
	}
	n.Store.Close()
	return n.closePrivate()
}

func (n *Instance) closePrivate() error {
	if n.private == nil {
		return nil
	}
	return n.private.Close()
}

// Served says that servers run what this instance submits.
func (n *Instance) Served() bool { return n.Inquiries.Served }

func (n *Instance) adopt(ctx context.Context, id int64) error {
	if n.Adopt == nil {
		return nil
	}
	return n.Adopt(ctx, id)
}

// DatabaseVersion returns the major version of a shared Postgres, or why it will not do. It changes nothing there.
func DatabaseVersion(ctx context.Context, url string) (int, error) { return store.Examine(ctx, url) }
