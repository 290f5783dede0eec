// Package service wires one bisectd process together: its database, mirrors,
// engine and runners. `bisectd run` and `bisectd serve` are both a node.
package service

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"

	"bisectd/internal/git"
	"bisectd/internal/service/inquiries"
	"bisectd/internal/service/view"
	"bisectd/internal/store"
	"bisectd/internal/store/postgres"
)

// Options say where a node keeps its data.
type Options struct {
	DataDir string
	// DatabaseURL is empty for the private Postgres in DataDir.
	DatabaseURL string
	// Served says that servers run what this node submits.
	Served bool
	// Progress shows a download of Postgres.
	Progress io.Writer
	Log      *slog.Logger
}

// Node is an open data folder with its database.
type Node struct {
	Store   *store.Store
	Engine  *inquiries.Engine
	View    view.View
	DataDir string
	Log     *slog.Logger
	// PublicURL is where AttemptHandler is reached. Whoever serves that sets it, before any work.
	PublicURL string

	outposts outposts
	private  *postgres.Server
}

// Open starts or reaches the database, and brings its schema up to date.
func Open(ctx context.Context, options Options) (_ *Node, err error) {
	n := &Node{Log: options.Log, outposts: newOutposts()}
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
	n.View = view.View{Store: n.Store}
	n.Engine = &inquiries.Engine{Store: n.Store, Mirrors: git.NewMirrors(filepath.Join(n.DataDir, "mirrors")), Served: options.Served, Log: n.Log}
	n.Engine.CheckRunner = n.checkRunner
	return n, nil
}

// Close disconnects, and stops the private Postgres if nobody else uses it.
func (n *Node) Close() error {
	n.outposts.kube.Close()
	n.Store.Close()
	return n.closePrivate()
}

func (n *Node) closePrivate() error {
	if n.private == nil {
		return nil
	}
	return n.private.Close()
}
