package leftover

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/filestat"
)

// A watch sets files' times of reading back, to see whether a run opens them.
type watch struct {
	checkout string
	seen     attempt.Watched
	// unopened holds the paths that no phase has read so far, as they were before the last one.
	unopened map[string]filestat.Status
}

func newWatch(checkout string, asked attempt.Watch) *watch {
	w := &watch{checkout: checkout, seen: attempt.Watched{Against: asked.Against, Complete: !asked.Partial}, unopened: map[string]filestat.Status{}}
	for _, name := range asked.Paths {
		if filestat.Exists(filepath.Join(checkout, name)) {
			w.unopened[name] = filestat.Status{}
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
		s, _ := filestat.Of(path)
		ok := s.Regular || s.Folder
		if ok && !s.Read.Before(s.Written) {
			ok = err == nil && root.Chtimes(name, s.Unread(), time.Time{}) == nil
			s, _ = filestat.Of(path)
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
	indexBefore, _ := filestat.Of(index)
	return func() {
		// To refresh its index, git reads files or not by how they fall within a second.
		indexAfter, _ := filestat.Of(index)
		refreshed := !indexAfter.Written.Equal(indexBefore.Written)
		for name, before := range w.unopened {
			now, _ := filestat.Of(filepath.Join(w.checkout, name))
			switch opened := !now.Read.Equal(before.Read); {
			case !now.Folder && (!now.Regular || !now.Written.Equal(before.Written)), opened && refreshed:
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
	now, _ := filestat.Of(path)
	return !now.Read.Equal(w.unopened[name].Read)
}
