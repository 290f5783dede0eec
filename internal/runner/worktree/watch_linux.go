package worktree

import (
	"encoding/binary"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// maxWatches leaves most of the user's allowance to editors. The folders nearest the root come first.
const maxWatches = 4096

// watch sees which tracked files are opened, by any process: inotify does not say which.
type watch struct {
	mu      sync.Mutex
	fd      int
	blobs   map[string]string
	folders map[int32]string
	open    []*openedFiles
}

// openedFiles holds the tracked files that were opened since an attempt began.
type openedFiles struct{ names map[string]bool }

// newWatch returns one that sees nothing where the system has no watch to spare.
func newWatch(t *Tree) *watch {
	w := &watch{blobs: t.blobs, folders: map[int32]string{}}
	w.fd, _ = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	folders := slices.SortedFunc(maps.Keys(t.folders), func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	most := maxWatches
	if t.secondary {
		most /= mostOthers
	}
	for _, folder := range folders[:min(len(folders), most)] {
		// Python opens only the compiled form of a module that has one.
		for _, below := range []string{"", "__pycache__"} {
			if id, err := unix.InotifyAddWatch(w.fd, filepath.Join(t.root, folder, below), unix.IN_OPEN|unix.IN_ONLYDIR); err == nil {
				w.folders[int32(id)] = folder
			}
		}
	}
	return w
}

func (w *watch) begin() *openedFiles {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.drain()
	opened := &openedFiles{map[string]bool{}}
	w.open = append(w.open, opened)
	return opened
}

func (w *watch) seen(opened *openedFiles) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.drain()
	return slices.Sorted(maps.Keys(opened.names))
}

func (w *watch) end(opened *openedFiles) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open = slices.DeleteFunc(w.open, func(o *openedFiles) bool { return o == opened })
}

func (w *watch) close() { _ = unix.Close(w.fd) } // Nothing was written.

func (w *watch) drain() {
	buffer := make([]byte, 16<<10)
	for {
		n, err := unix.Read(w.fd, buffer)
		if err != nil || n == 0 {
			return
		}
		for events := buffer[:n]; len(events) > 0; {
			var event unix.InotifyEvent
			_, _ = binary.Decode(events, binary.NativeEndian, &event) // The kernel gives whole events.
			end := unix.SizeofInotifyEvent + int(event.Len)
			w.note(w.folders[event.Wd], unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end]))
			events = events[end:]
		}
	}
}

func (w *watch) note(folder, file string) {
	if module, _, _ := strings.Cut(file, "."); strings.HasSuffix(file, ".pyc") {
		file = module + ".py"
	}
	if name := path.Join(folder, file); w.blobs[name] != "" {
		for _, opened := range w.open {
			opened.names[name] = true
		}
	}
}
