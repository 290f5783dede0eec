package postgres

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"bisectd/internal/refusal"
)

const sample = `
CREATE TABLE runs (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, note text NOT NULL, log bytea);
INSERT INTO runs (note, log) SELECT E'é數\n\\.\nCOMMIT;\t' || n, decode(md5(n::text) || '00', 'hex') FROM generate_series(1, 2000) n`

const (
	digest      = "SELECT md5(string_agg(runs::text, '' ORDER BY id)) FROM runs"
	countTables = "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"
)

func wantRefusal(t *testing.T, err error, part string) {
	t.Helper()
	wantError(t, err, part)
	if _, ok := errors.AsType[*refusal.Error](err); !ok {
		t.Errorf("%v is no refusal", err)
	}
}

func TestBackupAndRestore(t *testing.T) {
	ctx, dataDir, dir := t.Context(), t.TempDir(), t.TempDir()
	server, err := Open(ctx, Options{DataDir: dataDir, Settings: []string{"fsync=off"}})
	must(t, err)
	defer server.Close()
	source := server.URL()
	plain, packed := filepath.Join(dir, "-a 'backup'.sql"), filepath.Join(dir, "backup.sql.gz")
	wantRefusal(t, Backup(ctx, source, plain, BackupOptions{}), "nothing to back up")
	query(t, source, sample)
	must(t, Backup(ctx, source, plain, BackupOptions{}))
	must(t, Backup(ctx, source+"&pool_max_conns=3", packed, BackupOptions{}))

	query(t, source, "CREATE ROLE team")
	databases := 0
	empty := func() string {
		databases++
		query(t, source, fmt.Sprintf("CREATE DATABASE copy%d OWNER team", databases))
		return strings.Replace(source, "/postgres?", fmt.Sprintf("/copy%d?", databases), 1)
	}

	t.Run("round trip", func(t *testing.T) {
		for _, file := range []string{plain, packed} {
			target := empty()
			must(t, Restore(ctx, target, file, nil))
			wantQuery(t, target, digest, query(t, source, digest))
			wantQuery(t, target, "INSERT INTO runs (note) VALUES ('') RETURNING id", "2001")
			wantRefusal(t, Restore(ctx, target, file, nil), "not empty")
			wantQuery(t, target, "SELECT count(*) FROM runs", "2001")
		}
	})

	t.Run("ordinary role with a password", func(t *testing.T) {
		target := strings.Replace(empty(), superuser+":"+server.socket.password+"@", "team:p%40ss%20%27w%3A%2F%25@", 1)
		query(t, source, "ALTER ROLE team LOGIN PASSWORD 'p@ss ''w:/%'")
		wantQuery(t, target, "SELECT current_user::text", "team")
		must(t, Restore(ctx, target, packed, nil))
		wantQuery(t, target, digest, query(t, source, digest))
		must(t, Backup(ctx, target, filepath.Join(t.TempDir(), "again.sql"), BackupOptions{}))
	})

	t.Run("a bad file restores nothing", func(t *testing.T) {
		text, err := os.ReadFile(plain)
		must(t, err)
		zipped, err := os.ReadFile(packed)
		must(t, err)
		sql, target := string(text), empty()
		for _, bad := range []struct{ name, content, want string }{
			{"in the rows.sql", sql[:len(sql)/2], "cut short"},
			{"between statements.sql", sql[:strings.LastIndex(sql, "ALTER TABLE ONLY")], "cut short"},
			{"no checksum.sql.gz", string(zipped[:len(zipped)-4]), "cut short"},
			{"failing.sql", strings.Replace(sql, "PRIMARY KEY (id)", "PRIMARY KEY (absent)", 1), "absent"},
			{"empty.sql", "", "not a backup"},
			{"unpacked.sql.gz", sql, "not a backup"},
		} {
			file := filepath.Join(t.TempDir(), bad.name)
			write(t, file, bad.content, 0o600)
			wantError(t, Restore(ctx, target, file, nil), bad.want)
			wantQuery(t, target, countTables, "0")
		}
		wantRefusal(t, Restore(ctx, target, filepath.Join(dir, "absent"), nil), "no such file")
	})

	t.Run("a setting of newer servers is dropped", func(t *testing.T) {
		file, target := filepath.Join(t.TempDir(), "new.sql"), empty()
		write(t, file, dumpHeader+"--\nSET transaction_timeout = 0;\nCREATE TABLE runs ();"+dumpTrailer, 0o600)
		must(t, Restore(ctx, target, file, nil))
		wantQuery(t, target, countTables, "1")
	})

	t.Run("a failed write is noticed", func(t *testing.T) {
		db, err := reach(ctx, empty())
		must(t, err)
		client, err := findClient(ctx, "pg_dump", db.major, "", nil)
		must(t, err)
		readOnly, err := os.Open(plain)
		must(t, err)
		defer readOnly.Close()
		for _, compress := range []bool{false, true} {
			wantError(t, dump(ctx, db, client, readOnly, compress), "bad file descriptor")
		}
	})

	t.Run("only a whole backup replaces a file, and only if asked", func(t *testing.T) {
		dir := t.TempDir()
		file := filepath.Join(dir, "kept.sql")
		write(t, file, "older", 0o644)
		wantRefusal(t, Backup(ctx, source, file, BackupOptions{}), "already exists")
		wantRefusal(t, Backup(ctx, source, dir, BackupOptions{Overwrite: true}), "not a plain file")
		wantRefusal(t, Backup(ctx, source, filepath.Join(dir, "absent", "b.sql"), BackupOptions{}), "cannot write")
		wantError(t, Backup(ctx, source+"&options=-crole%3Dteam", file, BackupOptions{Overwrite: true}), "no backup was written", "permission denied")
		if text, _ := os.ReadFile(file); string(text) != "older" {
			t.Errorf("the file now holds %q", text)
		}
		must(t, Backup(ctx, source, file, BackupOptions{Overwrite: true}))
		info, err := os.Stat(file)
		must(t, err)
		if entries, _ := os.ReadDir(dir); len(entries) != 1 || info.Size() < 10000 || info.Mode().Perm() != 0o600 {
			t.Errorf("the folder holds %v, and the backup has %d bytes and mode %v", entries, info.Size(), info.Mode())
		}
	})
}

func TestClientArgumentsHoldNoSecret(t *testing.T) {
	for connString, want := range map[string]string{
		"postgres://me:se?cret@db.example.com/runs":                           "postgres://me@db.example.com/runs",
		"postgresql://:secret@a.example.com:1,b.example.com:2/runs":           "postgresql://@a.example.com:1,b.example.com:2/runs",
		"postgres://db.example.com:5433/runs?pass%77ord=secret&sslmode=allow": "postgres://db.example.com:5433/runs?sslmode=allow",
		"postgres:///runs?sslpassword=secret&pool_max_conns=2&options=-cx":    "postgres:///runs?options=-cx",
		`user=me password = 'se cr\'et=' dbname='my runs'`:                    "user=me  dbname='my runs'",
		`password=se\ cret search_path=runs user=me`:                          "  user=me",
	} {
		config, err := pgconn.ParseConfig(connString)
		must(t, err)
		if got := libpqAddress(connString, config); got != want {
			t.Errorf("%s became %q, want %q", connString, got, want)
		}
	}
}

func TestRestorePassesOverAPsqlThatLacksRestrict(t *testing.T) {
	var dirs []string
	for _, psql := range []struct{ version, help string }{{"14.2", `\quit`}, {"14.19", `\restrict KEY`}} {
		dir := t.TempDir()
		script := fmt.Sprintf("#!/bin/sh\ncase $1 in --version) echo 'psql (PostgreSQL) %s' ;; *) printf '%%s\\n' '%s' ;; esac\n", psql.version, psql.help)
		must(t, os.WriteFile(filepath.Join(dir, "psql"), []byte(script), 0o755))
		dirs = append(dirs, dir)
	}
	t.Setenv("PATH", strings.Join(dirs, ":"))
	file := filepath.Join(t.TempDir(), "backup.sql")
	must(t, os.WriteFile(file, []byte(dumpHeader+"--\n\n\\restrict a1b2\n"), 0o600))
	source, err := os.Open(file)
	must(t, err)
	defer source.Close()
	dump, err := readDump(source)
	must(t, err)
	if client, err := findClient(t.Context(), "psql", OldestMajor, dump.command, nil); err != nil || client.Dir != dirs[1] {
		t.Errorf("got %+v, %v", client, err)
	}
}
