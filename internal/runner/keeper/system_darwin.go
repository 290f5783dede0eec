package keeper

import (
	"encoding/binary"
	"errors"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// macOS starts a process's peak memory anew at exec, so nothing is adopted.
const peakIsInherited = false

// peakUnit is the unit of ru_maxrss, in bytes.
const peakUnit = 1

// stateZombie is SZOMB in sys/proc.h.
const stateZombie = 5

func executable() (string, error) { return os.Executable() }

func attributes(bool) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func adoptOrphans() error { return errors.ErrUnsupported }

func confine(settings) error { return errors.ErrUnsupported }

func processIDs() []int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var pids []int
	for i := range all {
		// Given 0, getsid answers for its caller.
		if pid := int(all[i].Proc.P_pid); pid > 0 {
			pids = append(pids, pid)
		}
	}
	return pids
}

func parentOf(pid int) int {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0
	}
	return int(info.Eproc.Ppid)
}

func isZombie(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err != nil || info.Proc.P_stat == stateZombie
}

// Born tells a process from a later one with its id, and is empty for one that is gone.
func Born(pid int) string {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return ""
	}
	return strconv.FormatInt(info.Proc.P_starttime.Nano(), 10)
}

// startEnvironment holds the variables that a process began with, each ended by a zero byte.
func startEnvironment(pid int) []byte {
	text, _ := unix.SysctlRaw("kern.procargs2", pid)
	return text
}

// commandLine reads the number of arguments, which the program's path, they and the variables follow.
func commandLine(pid int) []string {
	text := startEnvironment(pid)
	if len(text) < 4 {
		return nil
	}
	words := zeroEnded(text[4:])
	return words[min(1, len(words)):min(1+int(binary.NativeEndian.Uint32(text)), len(words))]
}

func startTracing() error { return errors.ErrUnsupported }

func serveTrace(*os.File, func(string, Use)) {}

func makeAbsent(settings) error { return errors.ErrUnsupported }

func dropAmbient() error { return nil }
