package local

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"bisectd/internal/git"
)

// sweepEvery is the least time between two sweeps, which walk the folders that were used meanwhile.
const sweepEvery = 30 * time.Second

// measureEvery is the least time between two walks of a large or built checkout, unless it was built meanwhile.
const measureEvery = 10 * time.Minute

// leastRoom is what stays free however small the checkouts are, unless that is over a tenth of the disk. Postgres may lie there too.
const leastRoom = 256 << 20

// sizeFile holds a folder's size on disk and when that was measured, and has the time of the use that it measured.
const sizeFile = "size"

// sweeper keeps the checkouts and caches within their size, and leaves room on their disk for the next build.
// It gives up quietly on what it cannot do: the next sweep tries again.
type sweeper struct {
	dir      string
	maxBytes int64

	mu     sync.Mutex
	next   *time.Timer
	sweeps sync.WaitGroup
}

// request asks for a sweep soon.
func (s *sweeper) request() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		return
	}
	s.sweeps.Add(1)
	s.next = time.AfterFunc(sweepEvery, s.sweepAsRequested)
}

func (s *sweeper) sweepAsRequested() {
	defer s.sweeps.Done()
	s.mu.Lock()
	s.next = nil
	s.mu.Unlock()
	s.sweep()
}

// close does a requested sweep now, and waits for any that is under way.
func (s *sweeper) close() {
	s.mu.Lock()
	due := s.next != nil && s.next.Stop()
	s.mu.Unlock()
	if due {
		s.sweepAsRequested()
	}
	s.sweeps.Wait()
}

// disk is the bytes that a file system has left, and in all.
type disk struct{ free, size int64 }

// disk is the zero value where that cannot be told.
func (s *sweeper) disk() disk {
	var stat unix.Statfs_t
	if unix.Statfs(s.dir, &stat) != nil {
		return disk{}
	}
	block := uint64(stat.Bsize)
	return disk{int64(stat.Bavail * block), int64(stat.Blocks * block)}
}

// lacks returns how many bytes must be freed for a checkout of some size to fit twice.
func (d disk) lacks(checkout int64) int64 {
	if d.size == 0 {
		return 0
	}
	return max(2*checkout, min(leastRoom, d.size/10)) - d.free
}

// makeRoom sweeps at once if the disk, which was so before an attempt, may not hold another like it.
// One that failed may have deleted what it could not finish.
func (s *sweeper) makeRoom(before disk, faulted bool) {
	if now := s.disk(); now.lacks(before.free-now.free) > 0 || faulted && now.free < s.maxBytes {
		s.sweep()
	}
}

// kept is a checkout or a cache.
type kept struct {
	path  string
	used  time.Time
	bytes int64
}

func byUse(a, b kept) int { return a.used.Compare(b.used) }

func (s *sweeper) sweep() {
	var total, usual int64
	var removable []kept
	for _, kind := range []string{checkoutsDir, cachesDir, workDir} {
		folders := survey(filepath.Join(s.dir, kind))
		for i, folder := range folders {
			total += folder.bytes
			if kind == checkoutsDir && i >= len(folders)-2 { // The latest may be unfinished.
				usual = max(usual, folder.bytes)
			}
		}
		// The latest stays even if it is too large by itself, or every run would build.
		removable = append(removable, folders[:max(0, len(folders)-1)]...)
	}
	slices.SortFunc(removable, byUse)
	excess := max(total-s.maxBytes, s.disk().lacks(usual))
	for _, folder := range removable {
		if excess > 0 && s.discard(folder) {
			excess -= folder.bytes
		}
	}
	trash, _ := os.ReadDir(filepath.Join(s.dir, trashDir))
	for _, entry := range trash {
		_ = git.RemoveCheckout(filepath.Join(s.dir, trashDir, entry.Name()))
	}
}

// survey returns the folders in dir, the least recently used first. It locks
// none, since an attempt would take that for a reason to build another.
func survey(dir string) []kept {
	entries, _ := os.ReadDir(dir)
	var folders []kept
	for _, entry := range entries {
		folder := kept{path: filepath.Join(dir, entry.Name())}
		folder.used = modified(filepath.Join(folder.path, holderFile))
		folder.bytes = folder.size()
		folders = append(folders, folder)
	}
	slices.SortFunc(folders, byUse)
	return folders
}

func modified(path string) time.Time {
	if info, err := os.Stat(path); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// size walks the folder only if it was used since it was last measured, and a large or built checkout only now and then.
func (k kept) size() int64 {
	path := filepath.Join(k.path, sizeFile)
	var bytes, measured int64
	text, _ := os.ReadFile(path)
	if n, _ := fmt.Sscan(string(text), &bytes, &measured); n == 2 &&
		(modified(path).Equal(k.used) || time.Since(time.Unix(measured, 0)) < measureEvery && (isLarge(filepath.Join(k.path, contentDir)) || readState(k.path).Built)) {
		return bytes
	}
	bytes = diskUsage(k.path)
	if os.WriteFile(path, fmt.Append(nil, bytes, time.Now().Unix()), 0o666) == nil {
		_ = os.Chtimes(path, k.used, k.used)
	}
	return bytes
}

func diskUsage(dir string) int64 {
	const blockSize = 512
	var bytes int64
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil && !git.IsLent(path, info) {
				bytes += info.Sys().(*syscall.Stat_t).Blocks * blockSize
			}
		}
		return nil
	})
	return bytes
}

// discard moves a folder to the trash, unless it is in use or was used since the survey.
func (s *sweeper) discard(k kept) bool {
	folder, err := lockFolder(k.path)
	if err != nil {
		return false
	}
	defer folder.unlock()
	if !modified(folder.join(holderFile)).Equal(k.used) {
		return false
	}
	if dead := holderOf(k.path); dead != "" && endGroups(filepath.Join(s.dir, attemptsDir, dead)) != nil {
		return false
	}
	trash := filepath.Join(s.dir, trashDir)
	return os.MkdirAll(trash, 0o777) == nil && os.Rename(k.path, filepath.Join(trash, rand.Text())) == nil
}
