package local

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// holderFile names the attempt that has a folder, and is empty between
// attempts. Its time says when the folder was last used.
const holderFile = "holder"

// lease is a checkout or a cache that one attempt has to itself.
type lease struct {
	*lockedFolder
	// interrupted says that its last holder died.
	interrupted bool
}

// key names the folders that serve one purpose.
func key(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:10])
}

// acquire leases a free folder of that key to an attempt. It makes one only if
// all that exist are in use, or are to be passed over.
func (r *Runner) acquire(kind, key, holder string, passOver ...string) (*lease, error) {
	const mostLookedFor = 8
	var absent []string
	for n := 0; ; n++ {
		path := filepath.Join(r.dir, kind, fmt.Sprintf("%s-%d", key, n))
		if slices.Contains(passOver, path) {
			continue
		}
		l, err := r.take(path, holder)
		if errors.Is(err, fs.ErrNotExist) {
			absent = append(absent, path)
		} else if !errors.Is(err, errBusy) {
			return l, err
		}
		// The sweeper leaves gaps, and a build may lie behind one.
		if n < mostLookedFor-1 {
			continue
		}
		for ; len(absent) > 0; absent = slices.Delete(absent, 0, 1) {
			if err := os.MkdirAll(absent[0], 0o777); err != nil {
				return nil, err
			}
			if l, err := r.take(absent[0], holder); !errors.Is(err, errBusy) && !errors.Is(err, fs.ErrNotExist) {
				return l, err
			}
		}
	}
}

func (r *Runner) take(path, holder string) (*lease, error) {
	folder, err := lockFolder(path)
	if err != nil {
		return nil, err
	}
	l := &lease{lockedFolder: folder}
	if dead := holderOf(path); dead != "" {
		l.interrupted = true
		if endGroups(filepath.Join(r.dir, attemptsDir, dead)) != nil {
			folder.unlock()
			return nil, errBusy
		}
	}
	if err := l.setHolder(holder); err != nil {
		folder.unlock()
		return nil, err
	}
	return l, nil
}

func holderOf(path string) string {
	name, _ := os.ReadFile(filepath.Join(path, holderFile))
	return string(name)
}

func (l *lease) setHolder(name string) error {
	return os.WriteFile(l.join(holderFile), []byte(name), 0o666)
}

func (l *lease) release() {
	_ = l.setHolder("") // otherwise the next holder takes needless care
	l.unlock()
}
