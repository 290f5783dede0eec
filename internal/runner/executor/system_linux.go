package executor

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}

var memoryEvents = sync.OnceValue(func() string {
	groups, _ := os.ReadFile("/proc/self/cgroup")
	return findMemoryEvents("/sys/fs/cgroup", string(groups))
})

// findMemoryEvents returns the file that counts the out-of-memory kills in this
// process's control group, of either version. A container sees its own group at the root.
func findMemoryEvents(root, groups string) string {
	for line := range strings.Lines(groups) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		name := map[string]string{"": "memory.events", "memory": "memory.oom_control"}[fields[1]]
		for _, group := range []string{fields[2], "/"} {
			path := filepath.Join(root, fields[1], group, name)
			if _, err := os.Stat(path); name != "" && err == nil {
				return path
			}
		}
	}
	return ""
}

// memoryKills counts the processes that were killed for their use of memory, where that can be read.
func memoryKills() int {
	adjustment, _ := os.ReadFile("/proc/self/oom_score_adj")
	// Kubernetes has a pod killed first, however little it uses, when its node is full.
	if expendable, _ := strconv.Atoi(strings.TrimSpace(string(adjustment))); expendable > evenChance && !reachedLimit(memoryEvents()) {
		return 0
	}
	return readCount(memoryEvents(), "oom_kill ")
}

// evenChance is the oom_score_adj above which a process counts for more than half of the machine's memory.
const evenChance = 500

// reachedLimit says that a control group has run into a memory limit of its own.
func reachedLimit(events string) bool {
	return readCount(events, "max ")+readCount(filepath.Join(filepath.Dir(events), "memory.failcnt"), "") > 0
}

func readCount(path, label string) int {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if count, ok := strings.CutPrefix(line, label); ok {
			kills, _ := strconv.Atoi(strings.TrimSpace(count))
			return kills
		}
	}
	return 0
}
