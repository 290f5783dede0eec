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

// Linux and macOS note the first read of a file since it was written, even where they note no other.
// So a file whose time of reading is set back before that of writing shows whether a run opens it.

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
	// unopened holds the paths that no phase has read so far, as they were before the last one.
	unopened map[string]stamps
}

func newWatch(checkout string, asked attempt.Watch) *watch {
	w := &watch{checkout: checkout, seen: attempt.Watched{Against: asked.Against, Complete: !asked.Partial}, unopened: map[string]stamps{}}
	for _, name := range asked.Paths {
		if exists(filepath.Join(checkout, name)) {
			w.unopened[name] = stamps{}
		}
	}
	return w
}

// arm makes the next read of each unopened path show.
func (w *watch) arm() {
	root, err := os.OpenRoot(w.checkout)
	if err == nil {
		defer root.Close()
	}
	for name := range w.unopened {
		path := filepath.Join(w.checkout, name)
		s, ok := stat(path)
		if ok && !s.read.Before(s.written) {
			ok = err == nil && root.Chtimes(name, s.written.Add(-time.Hour), time.Time{}) == nil
			s, _ = stat(path)
		}
		if w.unopened[name] = s; !ok {
			w.forget(name)
		}
	}
}

func (w *watch) forget(name string) {
	w.seen.Complete = false
	delete(w.unopened, name)
}

func (w *watch) during() (over func()) {
	w.arm()
	index := filepath.Join(w.checkout, ".git", "index")
	indexBefore, _ := stat(index)
	return func() {
		// To refresh its index, git reads files or not by how they fall within a second.
		indexAfter, _ := stat(index)
		refreshed := !indexAfter.written.Equal(indexBefore.written)
		for name, before := range w.unopened {
			now, ok := stat(filepath.Join(w.checkout, name))
			switch opened := !now.read.Equal(before.read); {
			case !ok, !now.folder && !now.written.Equal(before.written), opened && refreshed:
				w.forget(name)
			case opened:
				w.seen.Opened = append(w.seen.Opened, name)
				delete(w.unopened, name)
			}
		}
	}
}

// end returns nil where the file system notes no reads.
func (w *watch) end() *attempt.Watched {
	w.arm()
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
