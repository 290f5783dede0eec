package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// edits is what a build did to tracked files, such as a lock file or generated
// code. Verifying a checkout undoes it, so it is then done again from copies.
type edits struct {
	Written []string `json:"written,omitempty"`
	Deleted []string `json:"deleted,omitempty"`
}

func (e edits) save(checkout, copies string) error {
	if err := os.MkdirAll(copies, 0o777); err != nil {
		return err
	}
	return edits{Written: e.Written}.apply(checkout, copies)
}

// apply makes the edits in the folder to, with the files in from.
func (e edits) apply(from, to string) error {
	// A link that a run left must not lead the copies elsewhere.
	root, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range e.Deleted {
		if err := root.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, path := range e.Written {
		if err := copyFile(filepath.Join(from, path), root, path); err != nil {
			return err
		}
	}
	return nil
}

// copyFile keeps the mode and the time, so that make sees nothing new.
func copyFile(source string, root *os.Root, path string) error {
	info, err := os.Lstat(source)
	if err != nil {
		return err
	}
	if err := errors.Join(root.RemoveAll(path), root.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return root.Symlink(target, path)
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := root.Create(path)
	if err != nil {
		return err
	}
	return fill(out, in, func(at time.Time) error { return root.Chtimes(path, time.Time{}, at) })
}
