package executor

import (
	"io/fs"
	"syscall"
	"time"
)

func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctimespec.Unix())
}

// memoryKills is always 0: macOS keeps no count that a user can read.
func memoryKills() int { return 0 }
