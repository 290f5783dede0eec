package isolation

import (
	"time"

	"golang.org/x/sys/unix"
)

// born returns when a file was made.
func born(path string) time.Time {
	var s unix.Stat_t
	if unix.Lstat(path, &s) != nil {
		return time.Time{}
	}
	return time.Unix(s.Btim.Unix())
}
