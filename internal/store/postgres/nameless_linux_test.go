package postgres

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

func TestAUserWithoutANameGetsADatabase(t *testing.T) {
	const nameless = 54321
	as := func(program string) *exec.Cmd {
		cmd := exec.Command(program)
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: nameless, HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: nameless, HostID: os.Getegid(), Size: 1}},
		}
		return cmd
	}
	if err := as("true").Run(); err != nil {
		t.Skip("this system allows no user namespace:", err)
	}
	self, err := os.Executable()
	must(t, err)
	user := as(self)
	user.Env = append(os.Environ(), userVariable+"="+t.TempDir())
	if said, err := user.CombinedOutput(); err != nil || string(said) != "ready\n" {
		t.Errorf("the user said %q: %v", said, err)
	}
}
