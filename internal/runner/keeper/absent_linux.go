package keeper

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// makeAbsent puts, over the folder of each absent path, a stand-in that has all its other entries.
func makeAbsent(s settings) error {
	if err := keepMountsInside(); err != nil {
		return err
	}
	var folders []string
	for _, path := range s.Absent {
		folders = append(folders, filepath.Dir(path))
	}
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		if err := standIn(folder, filepath.Join(s.StandIns, folder), s.Absent); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func standIn(folder, own string, absent []string) error {
	original, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer original.Close()
	entries, err := original.ReadDir(0)
	if err != nil {
		return err
	}
	// The entries are mounted after the stand-in, so they do not show where that is kept.
	if err := errors.Join(os.MkdirAll(own, 0o755), mount(own, folder, "", unix.MS_BIND, "")); err != nil {
		return err
	}
	for _, entry := range entries {
		source, path := fmt.Sprintf("/proc/self/fd/%d/%s", original.Fd(), entry.Name()), filepath.Join(folder, entry.Name())
		if slices.Contains(absent, path) {
			continue
		}
		// An earlier phase may have made the place, and another program may have removed the entry.
		switch {
		case entry.Type() == fs.ModeSymlink:
			target, _ := os.Readlink(source)
			_ = os.Symlink(target, path)
			continue
		case entry.IsDir():
			_ = os.Mkdir(path, 0o755)
		default:
			_ = unix.Mknod(path, unix.S_IFREG|0o600, 0)
		}
		if err := mount(source, path, "", unix.MS_BIND|unix.MS_REC, ""); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// dropAmbient keeps programs from inheriting the capability that a user namespace gave for mounting.
func dropAmbient() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))
}
