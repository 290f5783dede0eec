package store

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// Entrances are the ways into a database for a process of this user that does not know its URL.
type Entrances struct {
	// Files hold its password or a client's key.
	Files []string
	// Sockets and Ports are where it asks for neither.
	Sockets []string
	Ports   []uint16
}

// FindEntrances tries each address in a database's URL without credentials.
func FindEntrances(ctx context.Context, databaseURL string) Entrances {
	found := Entrances{Files: credentialFiles(databaseURL)}
	config, err := pgconn.ParseConfig(databaseURL)
	if err != nil {
		return found
	}
	config.Password, config.RequireAuth, config.ConnectTimeout = "", "none", connectTimeout
	for _, address := range append(config.Fallbacks, &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}) {
		bare := config.Copy()
		bare.Host, bare.Port, bare.TLSConfig, bare.Fallbacks = address.Host, address.Port, address.TLSConfig.Clone(), nil
		if bare.TLSConfig != nil {
			bare.TLSConfig.Certificates = nil
		}
		conn, err := pgconn.ConnectConfig(ctx, bare)
		if err != nil {
			continue
		}
		_ = conn.Close(ctx)
		if network, path := pgconn.NetworkAddress(bare.Host, bare.Port); network == "unix" {
			found.Sockets = append(found.Sockets, path)
		} else {
			found.Ports = append(found.Ports, bare.Port)
		}
	}
	return found
}

// credentialFiles returns those that exist, of the files that libpq's rules name.
func credentialFiles(databaseURL string) []string {
	var query url.Values
	if parsed, err := url.Parse(databaseURL); err == nil {
		query = parsed.Query()
	}
	home, _ := os.UserHomeDir()
	files := []string{
		cmp.Or(query.Get("passfile"), os.Getenv("PGPASSFILE"), filepath.Join(home, ".pgpass")),
		cmp.Or(query.Get("servicefile"), os.Getenv("PGSERVICEFILE"), filepath.Join(home, ".pg_service.conf")),
		cmp.Or(query.Get("sslkey"), os.Getenv("PGSSLKEY"), filepath.Join(home, ".postgresql", "postgresql.key")),
	}
	return slices.DeleteFunc(files, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.Mode().IsRegular()
	})
}
