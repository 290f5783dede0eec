package postgres

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// These are flock(2) locks, used directly because one of them is handed to a
// child: closing a file must not unlock it. Go opens files close-on-exec, so
// no other child inherits one.

func openLock(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
}

// tryLock takes the lock exclusively, and reports false if another holds it.
func tryLock(file *os.File) (bool, error) {
	err := flock(file, unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

func share(file *os.File) error { return flock(file, unix.LOCK_SH) }

// unlock releases the lock even while a child, between fork and exec, has a
// copy of the file.
func unlock(file *os.File) { _ = flock(file, unix.LOCK_UN) }

func flock(file *os.File, how int) error {
	if err := unix.Flock(int(file.Fd()), how); err != nil {
		return &os.PathError{Op: "lock", Path: file.Name(), Err: err}
	}
	return nil
}
