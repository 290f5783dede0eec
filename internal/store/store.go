// Package store holds all of bisectd's SQL, with a method for each transaction.
// Every write is safe to repeat, since one may land while its caller sees an error.
package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"bisectd/internal/refusal"
)

// connections is the size of the pool unless the URL sets pool_max_conns.
const connections = 16

// Options say how to reach the database.
type Options struct {
	URL string
	// Revive, if set, is called while the database cannot be reached.
	Revive func(context.Context) error
	Log    *slog.Logger
}

// Store is bisectd's database.
type Store struct {
	// id tells this process from others.
	id     string
	pool   *pgxpool.Pool
	log    *slog.Logger
	hub    hub
	outage outage
	stop   func()
}

func connect(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, refusal.Invalid("database_url", "the database URL is not valid; write it as postgres://USER:PASSWORD@HOST/DATABASE")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = connections
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	config.ConnConfig.BuildFrontend = newFrontend
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := pool.Ping(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("cannot reach Postgres (%s); check that it runs, and the database URL", oneLine(err))
	}
	return pool, nil
}

// Open connects, and brings the schema up to date.
func Open(ctx context.Context, options Options) (*Store, error) {
	pool, err := connect(ctx, options.URL)
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, pool); err != nil {
		pool.Close()
		return nil, err
	}
	s := &Store{id: rand.Text(), pool: pool, log: options.Log}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	s.stop = s.startListening(options.Revive)
	return s, nil
}

// Close disconnects.
func (s *Store) Close() {
	s.stop()
	s.pool.Close()
}

// Ping says whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

// transact does its work again if Postgres undid it to end a deadlock, as between
// two inquiries that save the same candidates in another order.
func (s *Store) transact(ctx context.Context, work func(pgx.Tx) error) error {
	const deadlock = "40P01"
	for {
		err := pgx.BeginFunc(ctx, s.pool, work)
		if refused, ok := errors.AsType[*pgconn.PgError](err); !ok || refused.Code != deadlock {
			return err
		}
	}
}

// querier is a pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// collect runs a query and scans each row into the fields of a T.
func collect[T any](ctx context.Context, q querier, fields func(*T) []any, sql string, args ...any) ([]T, error) {
	rows, _ := q.Query(ctx, sql, args...) // The rows carry the error.
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (T, error) {
		var item T
		err := row.Scan(fields(&item)...)
		return item, err
	})
}

// column scans a row of one column.
func column[T any](value *T) []any { return []any{value} }

// storable returns s as a text column can hold it.
func storable(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

// array keeps a nil slice from becoming NULL.
func array[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }
