// Package filestat reads what a file system notes of its files, by which runners tell what an attempt wrote and read.
package filestat

import (
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// Status is that of a file. Changed is the time of the inode, which no cp -p can set back.
type Status struct {
	Read, Written, Changed time.Time
	Size, Links            int64
	// Folder, Regular and Link are all false for a pipe, a socket or a device.
	Folder, Regular, Link bool
	Executable            bool
}

// Of follows no link.
func Of(path string) (status Status, exists bool) {
	var s unix.Stat_t
	if unix.Lstat(path, &s) != nil {
		return Status{}, false
	}
	kind := s.Mode & unix.S_IFMT
	return Status{
		Read: time.Unix(s.Atim.Unix()), Written: time.Unix(s.Mtim.Unix()), Changed: time.Unix(s.Ctim.Unix()),
		Size: s.Size, Links: int64(s.Nlink),
		Folder: kind == unix.S_IFDIR, Regular: kind == unix.S_IFREG, Link: kind == unix.S_IFLNK,
		Executable: kind == unix.S_IFREG && s.Mode&unix.S_IXUSR != 0,
	}, true
}

// Exists is true of a link too, wherever it leads.
func Exists(path string) bool {
	_, exists := Of(path)
	return exists
}

// Unread is a time of reading from which a file's next read shows. Linux and macOS
// note the first read since a file was written, even where they note no other.
func (s Status) Unread() time.Time { return s.Written.Add(-time.Hour) }

// A Stamp differs once a file has been written. Stored inventories hold its fields by name.
type Stamp struct {
	Mode       fs.FileMode
	Size, Time int64
}

// StampOf gives a folder the same stamp whatever it holds.
func StampOf(info fs.FileInfo) Stamp {
	if info.IsDir() {
		return Stamp{Mode: fs.ModeDir}
	}
	return Stamp{info.Mode(), info.Size(), info.ModTime().UnixNano()}
}
