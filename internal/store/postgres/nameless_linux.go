package postgres

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

func (l launch) waysToLendName() []func(*exec.Cmd) error {
	return []func(*exec.Cmd) error{l.folder.preloadName, borrowName}
}

// preloadName has nss_wrapper answer for the user. The loader passes over a library that it lacks.
func (f folder) preloadName(cmd *exec.Cmd) error {
	passwd := filepath.Join(string(f), "passwd")
	cmd.Env = append(cmd.Env, "LD_PRELOAD=libnss_wrapper.so", "NSS_WRAPPER_PASSWD="+passwd, "NSS_WRAPPER_GROUP=/etc/group")
	return os.WriteFile(passwd, fmt.Appendf(nil, "%s:x:%d:%d::/:/bin/false\n", superuser, os.Geteuid(), os.Getegid()), 0o600)
}

// borrowName shows the user under another's ID, in a namespace of its own. That grants no right.
func borrowName(cmd *exec.Cmd) error {
	uid, ok := spareUser()
	if !ok {
		return errors.New("no user has a name to lend")
	}
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
	cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: os.Geteuid(), Size: 1}}
	cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	return nil
}
