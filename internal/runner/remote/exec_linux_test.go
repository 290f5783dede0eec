package remote_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/attempt/attempttest"
	"bisectd/internal/runner/remote"
)

const (
	// asProcessOne is the argument that makes the test program a container's `bisectd exec`.
	asProcessOne = "as-process-one"
	exitNoProc   = 77
)

func TestMain(m *testing.M) {
	if len(os.Args) != 5 || os.Args[1] != asProcessOne {
		m.Run()
		return
	}
	if err := syscall.Mount("proc", "/proc", "proc", syscall.MS_NOSUID|syscall.MS_NODEV|syscall.MS_NOEXEC, ""); err != nil {
		os.Exit(exitNoProc)
	}
	if err := remote.Exec(context.Background(), optionsFor(os.Args[2], os.Args[3], os.Args[4])); err != nil || os.Getpid() != 1 {
		fmt.Println("process", os.Getpid(), "got", err)
		os.Exit(1)
	}
}

// In a pod no init collects a daemon that has ended, and a script that waits for it to go would hang.
func TestAsProcessOneExecLetsAStoppedDaemonGo(t *testing.T) {
	order := attempt.Order{
		Setup:    `setsid -f sh -c 'echo $$ >pid; exec sleep 600' >/dev/null 2>&1; until [ -s pid ]; do sleep 0.01; done`,
		Timeouts: map[attempt.Phase]time.Duration{attempt.Command: attempttest.Patience},
	}
	options, heard := offer(t.Context(), t, order, `kill $(cat pid) || exit 1; while kill -0 $(cat pid); do sleep 0.01; done`)
	cmd := exec.CommandContext(t.Context(), os.Args[0], asProcessOne, options.URL, options.Ticket, options.Dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	if exit, ran := errors.AsType[*exec.ExitError](err); err != nil && (!ran || exit.ExitCode() == exitNoProc) {
		t.Skip("this system allows no PID namespace with its own /proc:", err)
	} else if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if got := attempttest.Summary(heard.Result()); got != "setup:0 command:0" {
		t.Errorf("%s printed\n%s", got, heard.Text())
	}
}
