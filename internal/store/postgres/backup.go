package postgres

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"bisectd/internal/refusal"
)

// BackupOptions says how Backup goes about its work.
type BackupOptions struct {
	// Overwrite allows the backup to replace a file.
	Overwrite bool
	// Progress, unless nil, is told about a download.
	Progress io.Writer
}

// Backup writes a snapshot of a database, which may be in use, to a file of
// SQL, compressed if its name ends in .gz. The file appears whole or not at
// all, and only its owner can read it.
func Backup(ctx context.Context, databaseURL, file string, options BackupOptions) error {
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return refusal.Invalid("", "%s is not a plain file; name the backup, such as bisectd.sql.gz", file)
	} else if err == nil && !options.Overwrite {
		return refuseOverwrite(file)
	}
	db, err := reach(ctx, databaseURL)
	if err != nil {
		return err
	}
	if db.tables == 0 {
		return refusal.Invalid("", "the database is empty, so there is nothing to back up; check --data-dir or --database-url")
	}
	client, err := findClient(ctx, "pg_dump", db.major, "", options.Progress)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(file), ".bisectd-backup-*")
	if err != nil {
		return refusal.Invalid("", "cannot write %s: %v; choose a folder that you can write to", file, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if err := dump(ctx, db, client, draft, compressed(file)); err != nil {
		return fmt.Errorf("no backup was written: %w", err)
	}
	if err := draft.Sync(); err != nil {
		return fmt.Errorf("no backup was written: %w", err)
	}
	return place(draft.Name(), file, options.Overwrite)
}

func compressed(file string) bool { return strings.EqualFold(filepath.Ext(file), ".gz") }

func refuseOverwrite(file string) error {
	return refusal.Conflict("%s already exists; choose another name, or use --force to replace it", file)
}

func dump(ctx context.Context, db database, client Binaries, file io.Writer, compress bool) error {
	// Roles and tablespaces belong to one server, and would tie the backup to it.
	cmd := db.command(ctx, client.program("pg_dump"), "--no-owner", "--no-privileges", "--no-tablespaces", "--encoding=UTF8")
	// pg_dump is never given the file: it may exit 0 after a write that failed.
	buffer := bufio.NewWriter(file)
	cmd.Stdout = buffer
	finish := buffer.Flush
	if compress {
		packer := gzip.NewWriter(file)
		cmd.Stdout, finish = packer, packer.Close
	}
	err := runClient(ctx, cmd)
	// If the disk is full, pg_dump has seen only a broken pipe.
	if writeErr := finish(); writeErr != nil {
		return writeErr
	}
	return err
}

// place gives a finished draft its name.
func place(draft, file string, overwrite bool) error {
	// Unlike a rename, a link fails if the name has been taken meanwhile.
	err := os.Link(draft, file)
	if errors.Is(err, fs.ErrExist) && !overwrite {
		return refuseOverwrite(file)
	}
	if err != nil {
		// The file is to be replaced, or the disk has no links.
		if err := os.Rename(draft, file); err != nil {
			return err
		}
	}
	return syncPath(filepath.Dir(file))
}
