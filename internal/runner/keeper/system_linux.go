package keeper

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Linux counts, in a process's peak memory, the peak of what it was before its
// exec. A child of the keeper would never measure less than the keeper. So a
// small shell forks the command, and the keeper adopts it.
const peakIsInherited = true

// peakUnit is the unit of ru_maxrss, in bytes.
const peakUnit = 1 << 10

// executable holds even after an upgrade has replaced the file.
func executable() (string, error) { return "/proc/self/exe", nil }

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

func processIDs() []int {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0)
	var pids []int
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// The fields of /proc/PID/stat, counted from the one after the name.
const (
	statState   = 0
	statParent  = 1
	statThreads = 17
	statStarted = 19
)

// processStat returns nil for a process that is gone.
func processStat(pid int) []string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(text)[strings.LastIndexByte(string(text), ')')+1:])
	if len(fields) <= statStarted {
		return nil
	}
	return fields
}

func parentOf(pid int) (parent int) {
	if stat := processStat(pid); stat != nil {
		parent, _ = strconv.Atoi(stat[statParent])
	}
	return parent
}

func isZombie(pid int) bool {
	stat := processStat(pid)
	// A process shows as a zombie as soon as its first thread has ended.
	return stat == nil || stat[statState] == "Z" && stat[statThreads] == "1"
}

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

// Born tells a process from a later one with its id, and is empty for one that is gone.
func Born(pid int) string {
	if stat := processStat(pid); stat != nil {
		return bootID() + "+" + stat[statStarted]
	}
	return ""
}

// startEnvironment holds the variables that a process began with, each ended by a zero byte.
func startEnvironment(pid int) []byte {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return text
}

func commandLine(pid int) []string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return zeroEnded(text)
}
