package keeper

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// escapes holds the capabilities by which root would undo a mount, read
// another process or the kernel, or open a file without its path.
var escapes = []uint{
	unix.CAP_SYS_ADMIN, unix.CAP_SYS_PTRACE, unix.CAP_PERFMON, unix.CAP_BPF, unix.CAP_SYS_MODULE,
	unix.CAP_SYS_RAWIO, unix.CAP_SYS_BOOT, unix.CAP_DAC_READ_SEARCH, unix.CAP_CHECKPOINT_RESTORE,
}

// attributes are a keeper's. Only root has mounts of its own without a user namespace.
func attributes(ownMounts bool) *syscall.SysProcAttr {
	a := &syscall.SysProcAttr{Setsid: true}
	if !ownMounts {
		return a
	}
	a.Cloneflags = unix.CLONE_NEWNS
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		a.Cloneflags |= unix.CLONE_NEWUSER
		a.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		a.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		a.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	}
	return a
}

// confine confines this thread, and so the programs that it starts.
func confine(s settings) error {
	if len(s.Hidden) > 0 {
		if err := hide(s); err != nil {
			return err
		}
	}
	// The other threads stay free, so no program may reach their memory.
	if err := errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	if s.Ruleset {
		defer unix.Close(rulesetFD)
		if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rulesetFD, 0, 0); errno != 0 {
			return os.NewSyscallError("landlock_restrict_self", errno)
		}
	}
	return dropEscapes()
}

// dropEscapes drops them for good, since no new privileges are gained.
func dropEscapes() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return os.NewSyscallError("capget", err)
	}
	for _, capability := range escapes {
		set, bit := &sets[capability/32], uint32(1)<<(capability%32)
		set.Effective, set.Permitted, set.Inheritable = set.Effective&^bit, set.Permitted&^bit, set.Inheritable&^bit
	}
	return os.NewSyscallError("capset", unix.Capset(&header, &sets[0]))
}

// hide covers the hidden paths, and brings back the folders that stay.
func hide(s settings) error {
	if err := keepMountsInside(); err != nil {
		return err
	}
	kept := slices.Sorted(slices.Values(s.Kept))
	sources := map[string]string{}
	for _, path := range kept {
		folder, err := os.OpenFile(path, unix.O_PATH, 0)
		if err != nil {
			return err
		}
		defer folder.Close()
		sources[path] = fmt.Sprint("/proc/self/fd/", folder.Fd())
	}
	for _, path := range s.Hidden {
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
			continue
		case err == nil && info.IsDir():
			err = cover(path, kept, sources)
		case err == nil:
			err = mount(os.DevNull, path, "", unix.MS_BIND, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keepMountsInside lets mounts still arrive from outside, and none leave.
func keepMountsInside() error { return mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "") }

// cover makes a folder look empty but for the kept folders in it.
func cover(folder string, kept []string, sources map[string]string) error {
	if err := mount("tmpfs", folder, "tmpfs", 0, "mode=755"); err != nil {
		return err
	}
	for _, path := range kept {
		if !strings.HasPrefix(path, folder+"/") {
			continue
		}
		if err := os.MkdirAll(path, 0o755); err != nil {
			return err
		}
		if err := mount(sources[path], path, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
			return err
		}
	}
	// A write beside the kept folders would be lost, so it must fail.
	return mount("", folder, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, "")
}

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return &fs.PathError{Op: "mount", Path: target, Err: err}
	}
	return nil
}
