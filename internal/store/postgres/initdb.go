package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// initialize makes a new database beside its place and then moves it in, so
// that the data is either whole or absent. The move replaces nothing but an
// empty folder.
func (l launch) initialize(ctx context.Context) error {
	draft := l.folder.draft()
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if err := os.Mkdir(draft, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	err := l.initdb(ctx, draft, func(*exec.Cmd) error { return nil })
	if lacksName(err) {
		err = l.initdbWithName(ctx, draft, err)
	}
	if err != nil {
		return err
	}
	if err := syncTree(draft); err != nil {
		return err
	}
	if err := syscall.Rename(draft, l.folder.data()); err != nil {
		return &os.PathError{Op: "create", Path: l.folder.data(), Err: err}
	}
	return syncPath(string(l.folder))
}

func (l launch) initdb(ctx context.Context, path string, prepare func(*exec.Cmd) error) error {
	if err := l.account.claim(path); err != nil {
		return err
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	cmd := l.account.command(ctx, l.binaries.program("initdb"),
		"--username", superuser, "--auth-local=reject", "--auth-host=reject", "--encoding=UTF8", "--locale=C", "--no-sync")
	cmd.ExtraFiles = []*os.File{l.lock}
	l.account.admit(cmd, dir)
	if err := prepare(cmd); err != nil {
		return err
	}
	output, err := cmd.CombinedOutput()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("%s %w: %s", cmd.Path, errFailed, complaint(string(output), err))
	}
	return nil
}

// lacksName says that initdb found no name for its user, as in a container that runs
// with any ID. It looks before it writes a file, and the server itself needs none.
func lacksName(err error) bool {
	return errors.Is(err, errFailed) && strings.Contains(err.Error(), "could not look up effective user ID")
}

// initdbWithName lends initdb a name in each way that the system may have.
func (l launch) initdbWithName(ctx context.Context, path string, cause error) error {
	for _, lend := range l.waysToLendName() {
		if err := l.initdb(ctx, path, lend); err == nil || ctx.Err() != nil {
			return err
		}
	}
	return fmt.Errorf("user %d has no entry in /etc/passwd, without which Postgres makes no database; "+
		"add one, install nss_wrapper (apt install libnss-wrapper), or use --database-url (%w)", os.Geteuid(), cause)
}

// syncTree flushes a thousand small files many at a time, so that the disk
// commits them together. initdb would wait for each in turn.
func syncTree(root string) error {
	var group errgroup.Group
	group.SetLimit(32)
	walkErr := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		group.Go(func() error { return syncPath(path) })
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return walkErr
}

// syncPath flushes as Postgres does. File.Sync is many times slower on macOS.
func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := syscall.Fsync(int(file.Fd())); err != nil {
		return &os.PathError{Op: "sync", Path: path, Err: err}
	}
	return nil
}
