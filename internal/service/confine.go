package service

import (
	"context"

	"bisectd/internal/runner/confine"
	"bisectd/internal/store"
)

// Confinement returns the policy that shuts a server's local runs out of its data folder and database.
func Confinement(ctx context.Context, options Options) *confine.Policy {
	var entrances store.Entrances // The private Postgres asks for a password, which lies in the data folder.
	if options.DatabaseURL != "" {
		entrances = store.FindEntrances(ctx, options.DatabaseURL)
	}
	return confine.New(confine.Private{Paths: append(entrances.Files, options.DataDir), Sockets: entrances.Sockets, Ports: entrances.Ports})
}
