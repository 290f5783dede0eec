package postgres

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"bisectd/internal/refusal"
)

// Restore loads a backup into a database that has no tables. It is one
// transaction: on an error the database is as it was. Progress, unless nil, is
// told about a download.
func Restore(ctx context.Context, databaseURL, file string, progress io.Writer) error {
	source, err := os.Open(file)
	if err != nil {
		return refusal.Invalid("", "cannot read the backup %s: %v", file, errors.Unwrap(err))
	}
	defer source.Close()
	sql, err := readDump(source)
	if err != nil {
		return err
	}
	db, err := reach(ctx, databaseURL)
	if err != nil {
		return err
	}
	if db.tables > 0 {
		return refusal.Conflict("the database is not empty, and was left as it is; restore into a new --data-dir, or a new database at --database-url")
	}
	client, err := findClient(ctx, "psql", OldestMajor, sql.command, progress)
	if err != nil {
		return err
	}
	// psql's own --single-transaction would commit a file that was cut short.
	cmd := db.command(ctx, client.program("psql"), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1")
	cmd.Stdin = io.MultiReader(strings.NewReader("BEGIN;\n"), sql, strings.NewReader("\nCOMMIT;\n"))
	err = runClient(ctx, cmd)
	switch {
	case sql.err != nil:
		return refusal.Invalid("", "the backup %s is damaged or cut short (%v), and nothing was restored; copy it again", file, sql.err)
	case err != nil:
		return fmt.Errorf("nothing was restored: %w", err)
	}
	return nil
}

// What pg_dump writes first and last.
const (
	dumpHeader  = "--\n-- PostgreSQL database dump\n"
	dumpTrailer = "\n--\n-- PostgreSQL database dump complete\n"
	restrict    = `\restrict`
	// dumpMargin holds the settings at the start, and the trailer at the end.
	dumpMargin = 1024
)

// dumpReader reads pg_dump's SQL, and ends in an error unless that is whole.
type dumpReader struct {
	sql io.Reader
	// command is what psql must know to read it, if anything.
	command string
	tail    []byte
	err     error
}

func readDump(file *os.File) (*dumpReader, error) {
	notBackup := refusal.Invalid("", "%s is not a backup as `bisectd backup` writes it: pg_dump's SQL, compressed if and only if the name ends in .gz", file.Name())
	var sql io.Reader = file
	if compressed(file.Name()) {
		var err error
		if sql, err = gzip.NewReader(file); err != nil {
			return nil, notBackup
		}
	}
	head, _ := io.ReadAll(io.LimitReader(sql, dumpMargin))
	if !bytes.HasPrefix(head, []byte(dumpHeader)) {
		return nil, notBackup
	}
	// Servers before 17 do not know this setting, and need nothing in its place.
	head = bytes.Replace(head, []byte("\nSET transaction_timeout = 0;"), nil, 1)
	dump := &dumpReader{sql: io.MultiReader(bytes.NewReader(head), sql)}
	if bytes.Contains(head, []byte("\n"+restrict)) {
		dump.command = restrict
	}
	return dump, nil
}

func (d *dumpReader) Read(p []byte) (int, error) {
	n, err := d.sql.Read(p)
	d.tail = append(d.tail[max(0, len(d.tail)-dumpMargin):], p[max(0, n-dumpMargin):n]...)
	switch {
	case err == nil, errors.Is(err, io.EOF) && bytes.Contains(d.tail, []byte(dumpTrailer)):
		return n, err
	case errors.Is(err, io.EOF):
		err = io.ErrUnexpectedEOF
	}
	d.err = err
	return n, err
}
