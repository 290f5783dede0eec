package executor

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"bisectd/internal/runner/filestat"
)

// stamp changes whenever a file is written, even if its modification time is set back.
type stamp struct {
	size    int64
	changed int64
}

// fileSet is the regular files below a root that match some globs. It tells
// those that an attempt wrote from those that it found.
type fileSet struct {
	root  *os.Root
	globs []string
	known map[string]stamp
}

// watchFiles notes the files that are there now.
func watchFiles(root *os.Root, globs []string) (*fileSet, error) {
	s := &fileSet{root: root}
	for _, glob := range globs {
		clean := path.Clean(glob)
		if !fs.ValidPath(clean) || !doublestar.ValidatePattern(clean) {
			return nil, fmt.Errorf("%q is not a glob below the root of the checkout", glob)
		}
		// A folder stands for all that is in it.
		s.globs = append(s.globs, clean, path.Join(clean, "**"))
	}
	s.known, _ = s.list()
	// A write within the same tick would not show.
	var newest int64
	for _, found := range s.known {
		newest = max(newest, found.changed)
	}
	time.Sleep(min(filestat.Tick, time.Until(time.Unix(0, newest).Add(filestat.Tick))))
	return s, nil
}

// list returns the matching files, and the links that lead out of the root.
func (s *fileSet) list() (files map[string]stamp, outside []string) {
	files = map[string]stamp{}
	for _, glob := range s.globs {
		// The glob is valid, and what cannot be read does not match.
		names, _ := doublestar.Glob(s.root.FS(), glob, doublestar.WithNoFollow())
		for _, name := range names {
			if name == ".git" || strings.HasPrefix(name, ".git/") {
				continue
			}
			if info, err := s.root.Stat(name); err == nil && info.Mode().IsRegular() {
				files[name] = stamp{info.Size(), changeTime(info).UnixNano()}
			} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
				outside = append(outside, name)
			}
		}
	}
	return files, outside
}

// written returns, in order, the files that are not as they were first found,
// and the links that were not followed.
func (s *fileSet) written() (names []string, now map[string]stamp, outside []string) {
	now, outside = s.list()
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if s.known[name] != now[name] {
			names = append(names, name)
		}
	}
	return names, now, outside
}

// removeNew deletes the files that were not there at first.
func (s *fileSet) removeNew() error {
	names, _, _ := s.written()
	var errs []error
	for _, name := range names {
		if _, found := s.known[name]; !found {
			errs = append(errs, s.root.Remove(name))
		}
	}
	return errors.Join(errs...)
}

// openRegular opens a file to read, and does not wait if it turns out to be a pipe.
func openRegular(open func(string, int, fs.FileMode) (*os.File, error), name string) (*os.File, error) {
	f, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a regular file", name), f.Close())
	}
	return f, nil
}
