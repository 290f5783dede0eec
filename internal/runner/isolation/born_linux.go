package isolation

import (
	"time"

	"golang.org/x/sys/unix"
)

// born returns when a file was made. Where its file system does not tell, a file's last change stands for that, and a folder has none.
func born(path string) time.Time {
	var s unix.Statx_t
	switch err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &s); {
	case err == nil && s.Mask&unix.STATX_BTIME != 0:
		return time.Unix(s.Btime.Sec, int64(s.Btime.Nsec))
	case err == nil && s.Mode&unix.S_IFMT == unix.S_IFREG:
		return time.Unix(s.Ctime.Sec, int64(s.Ctime.Nsec))
	}
	return time.Time{}
}
