package service

import (
	"context"

	"bisectd/internal/runner/confine"
	"bisectd/internal/store"
	"bisectd/internal/store/postgres"
)

// Confinement returns the policy that shuts a server's local runs out of its data folder and database.
func Confinement(ctx context.Context, options Options) *confine.Policy {
	entrances := store.Entrances{Sockets: []string{postgres.SocketPath(options.DataDir)}}
	if options.DatabaseURL != "" {
		entrances = store.FindEntrances(ctx, options.DatabaseURL)
	}
	return confine.New(confine.Private{Paths: append(entrances.Files, options.DataDir), Sockets: entrances.Sockets, Ports: entrances.Ports})
}
