package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// The folders below Options.Dir.
const (
	attemptsDir  = "attempts"
	checkoutsDir = "checkouts"
	workDir      = "workspace" // It is as long as checkoutsDir, since the length of a path can move a measurement.
	cachesDir    = "caches"
	sharedDir    = "shared"
	trashDir     = "trash"
)

var errBusy = errors.New("another attempt is using the folder")

// lockedFolder is a folder that nobody else may use. The lock is on the folder
// itself, so none is left behind when it goes.
type lockedFolder struct {
	path string
	file *os.File
}

// lockFolder fails with errBusy or fs.ErrNotExist, and never waits.
func lockFolder(path string) (*lockedFolder, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &lockedFolder{path: path, file: file}
	if err := f.lock(); err != nil {
		f.unlock()
		return nil, err
	}
	return f, nil
}

func (f *lockedFolder) lock() error {
	if err := syscall.Flock(int(f.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return errBusy
	} else if err != nil {
		return &fs.PathError{Op: "lock", Path: f.path, Err: err}
	}
	// Its last holder may have moved it to the trash.
	if !inPlace(f.file) {
		return fs.ErrNotExist
	}
	return nil
}

// inPlace says whether an open folder is still the one at its path.
func inPlace(folder *os.File) bool { return sameFile(folder, folder.Name()) }

func sameFile(file *os.File, path string) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	now, err := os.Stat(path)
	return err == nil && os.SameFile(opened, now)
}

func (f *lockedFolder) unlock() {
	// Closing is not enough: a child between its fork and its exec shares the lock.
	_ = syscall.Flock(int(f.file.Fd()), syscall.LOCK_UN)
	_ = f.file.Close()
}

func (f *lockedFolder) join(name string) string { return filepath.Join(f.path, name) }
