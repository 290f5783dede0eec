package executor

import (
	"os"

	"golang.org/x/sys/unix"
)

// noSpacePattern is how programs say ENOSPC, without the first letter, whose case varies.
const noSpacePattern = "o space left on device"

// A disk counts as full below fullDisk, or below tightDisk if a phase complained
// of it: a program that ran out of space often deletes what it wrote.
const (
	fullDisk  = 256 << 10
	tightDisk = 1 << 30
)

// diskSpace is what a file system has left.
type diskSpace struct {
	bytes    uint64
	noInodes bool
}

func (d diskSpace) full(complained bool) bool {
	return d.noInodes || d.bytes < fullDisk || complained && d.bytes < tightDisk
}

func spaceAt(path string) (diskSpace, bool) {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil || stat.Blocks == 0 || unix.Access(path, unix.W_OK) != nil {
		return diskSpace{}, false
	}
	blocks := stat.Bavail
	if os.Geteuid() == 0 {
		blocks = stat.Bfree
	}
	return diskSpace{bytes: blocks * uint64(stat.Bsize), noInodes: stat.Files > 0 && stat.Ffree == 0}, true
}

// fullFolder returns a folder of the attempt whose disk is full, or "".
func (a *execution) fullFolder() string {
	temp, ok := a.env.list().Lookup("TMPDIR")
	if !ok {
		temp = "/tmp"
	}
	for _, folder := range []string{a.place.Dir, a.place.Cache, a.place.Scratch, temp} {
		if space, known := spaceAt(folder); known && space.full(a.noSpace.found.Load()) {
			return folder
		}
	}
	return ""
}
