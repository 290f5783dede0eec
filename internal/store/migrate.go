package store

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"bisectd/internal/store/postgres"
	"bisectd/migrations"
)

const versionTable = "bisectd_migrations"

// Examine returns the major version of a Postgres, or why Open would refuse it. It changes nothing.
func Examine(ctx context.Context, url string) (major int, err error) {
	pool, err := connect(ctx, url)
	if err != nil {
		return 0, err
	}
	defer pool.Close()
	major, _, err = examine(ctx, pool)
	return major, err
}

func examine(ctx context.Context, pool *pgxpool.Pool) (major int, current bool, err error) {
	var (
		encoding string
		migrated bool
		stored   int64
	)
	err = pool.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'), to_regclass($1) IS NOT NULL`,
		versionTable).Scan(&major, &encoding, &migrated)
	if err == nil && migrated {
		err = pool.QueryRow(ctx, `SELECT coalesce(max(version_id), 0) FROM `+versionTable).Scan(&stored)
	}
	// Migrations are numbered in the order of their names.
	files, _ := fs.Glob(migrations.Files, "*.sql")
	known, _ := goose.NumericComponent(files[len(files)-1])
	switch {
	case err != nil:
	case major < postgres.OldestMajor:
		err = fmt.Errorf("the database runs on Postgres %d; use version %d or later", major, postgres.OldestMajor)
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		err = fmt.Errorf("the database's encoding is %s, which cannot hold every commit's subject; create it with createdb --encoding UTF8 --template template0", encoding)
	case stored > known:
		err = fmt.Errorf("the database has schema %d, and this bisectd knows only up to %d; upgrade bisectd. Nothing was changed", stored, known)
	}
	return major, stored == known, err
}

func migrate(ctx context.Context, pool *pgxpool.Pool) error {
	if _, current, err := examine(ctx, pool); current || err != nil {
		return err
	}
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 600))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, migrations.Files,
		goose.WithSessionLocker(locker), goose.WithTableName(versionTable))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("cannot bring the database's schema up to date: %w", err)
	}
	return nil
}
