package leftover

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"bisectd/internal/runner/attempt"
)

// Linux and macOS note the first read of a file since it was written, even where they note no
// other. So the files that a checkout has just been given show whether a run opens them.

// stamps is a file's times. Changed is that of the inode, which no cp -p can set back.
type stamps struct {
	read, written, changed time.Time
	folder                 bool
}

// stat fails for all but files and folders.
func stat(path string) (stamps, bool) {
	var s unix.Stat_t
	if unix.Lstat(path, &s) != nil {
		return stamps{}, false
	}
	kind := s.Mode & unix.S_IFMT
	return stamps{time.Unix(s.Atim.Unix()), time.Unix(s.Mtim.Unix()), time.Unix(s.Ctim.Unix()), kind == unix.S_IFDIR}, kind == unix.S_IFDIR || kind == unix.S_IFREG
}

type watch struct {
	checkout string
	seen     attempt.Watched
	// unopened holds the paths that nothing has read so far.
	unopened map[string]stamps
}

func newWatch(checkout string, asked attempt.Watch) *watch {
	w := &watch{checkout: checkout, seen: attempt.Watched{Against: asked.Against, Complete: !asked.Partial}, unopened: map[string]stamps{}}
	for _, name := range asked.Paths {
		switch s, ok := stat(filepath.Join(checkout, name)); {
		case ok && !s.read.After(s.written):
			w.unopened[name] = s
		case !s.folder && exists(filepath.Join(checkout, name)):
			w.seen.Complete = false
		}
	}
	return w
}

// newlyOpened returns those of the unopened paths that have been read by now.
func (w *watch) newlyOpened() (names []string) {
	for name, before := range w.unopened {
		switch now, ok := stat(filepath.Join(w.checkout, name)); {
		case !ok || !now.folder && !now.written.Equal(before.written):
			w.forget(name)
		case !now.read.Equal(before.read):
			names = append(names, name)
		}
	}
	return names
}

// forget gives up on some paths.
func (w *watch) forget(names ...string) {
	for _, name := range names {
		w.seen.Complete = w.seen.Complete && w.unopened[name].folder
		delete(w.unopened, name)
	}
}

func (w *watch) during() (over func()) {
	w.forget(w.newlyOpened()...)
	index := filepath.Join(w.checkout, ".git", "index")
	before, _ := stat(index)
	return func() {
		opened := w.newlyOpened()
		// To refresh its index, git reads files or not by how they fall within a second.
		if after, _ := stat(index); !after.written.Equal(before.written) {
			w.forget(opened...)
			return
		}
		w.seen.Opened = append(w.seen.Opened, opened...)
		for _, name := range opened {
			delete(w.unopened, name)
		}
	}
}

// end returns nil where the file system notes no reads.
func (w *watch) end() *attempt.Watched {
	slices.Sort(w.seen.Opened)
	w.seen.Unopened = slices.Sorted(maps.Keys(w.unopened))
	if len(w.seen.Opened) == 0 && !slices.ContainsFunc(w.seen.Unopened, w.notesReads) {
		return nil
	}
	return &w.seen
}

// notesReads reads a file, and says whether that shows.
func (w *watch) notesReads(name string) bool {
	path := filepath.Join(w.checkout, name)
	// A run may have left a pipe in its place.
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	_, _ = file.Read(make([]byte, 1)) // Only its time matters.
	now, _ := stat(path)
	return !now.read.Equal(w.unopened[name].read)
}
