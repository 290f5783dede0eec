// Package filetime reads the times that a file system gives its files, by which runners tell what an attempt wrote and read.
package filetime

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Tick is the coarsest step of the clock that stamps files.
const Tick = 10 * time.Millisecond

// Times are those of a file. Changed is that of the inode, which no cp -p can set back.
type Times struct {
	Read, Written, Changed time.Time
	Folder                 bool
}

// Of fails for all but files and folders, and follows no link.
func Of(path string) (Times, bool) {
	var s unix.Stat_t
	if unix.Lstat(path, &s) != nil {
		return Times{}, false
	}
	kind := s.Mode & unix.S_IFMT
	return Times{time.Unix(s.Atim.Unix()), time.Unix(s.Mtim.Unix()), time.Unix(s.Ctim.Unix()), kind == unix.S_IFDIR}, kind == unix.S_IFDIR || kind == unix.S_IFREG
}

// Unread is a time of reading from which a file's next read shows. Linux and macOS
// note the first read since a file was written, even where they note no other.
func (t Times) Unread() time.Time { return t.Written.Add(-time.Hour) }

// Exists is true of a link too, wherever it leads.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Now returns the time that a file in a folder would get, or the clock's if that is
// earlier. The files' clock lags, on a busy virtual machine by more than its Tick.
func Now(folder string) time.Time {
	now := time.Now()
	file, err := os.CreateTemp(folder, "clock")
	if err != nil {
		return now
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.ModTime().Before(now) {
		return info.ModTime()
	}
	return now
}
