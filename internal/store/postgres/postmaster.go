package postgres

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// postmaster is what the server's main process last recorded about itself.
type postmaster struct {
	// pid is 0 unless bisectd started the server.
	pid      int
	stopping bool
}

func (f folder) pidFile() string { return filepath.Join(f.data(), "postmaster.pid") }

func (f folder) postmaster() postmaster {
	const socketLine, statusLine = 4, 7
	text, _ := os.ReadFile(f.pidFile())
	lines := strings.Split(string(text), "\n")
	pid, err := strconv.Atoi(lines[0])
	// A server that was started by hand has its socket elsewhere.
	if err != nil || len(lines) <= socketLine || lines[socketLine] != "." {
		return postmaster{}
	}
	return postmaster{pid: pid, stopping: len(lines) > statusLine && lines[statusLine] == "stopping"}
}

// interrupt asks for a fast shutdown.
func (p postmaster) interrupt() {
	if p.pid > 1 {
		_ = syscall.Kill(p.pid, syscall.SIGINT)
	}
}

// forgetPostmaster removes the pid files of a server that server.lock has
// shown to be gone. Postgres would refuse to start if a zombie or, after a
// reboot, another process had that pid, or if a power cut left the file empty.
func (f folder) forgetPostmaster() {
	if info, err := os.Stat(f.pidFile()); err == nil && (info.Size() == 0 || f.postmaster().pid != 0) {
		_ = os.Remove(filepath.Join(f.data(), socketName+".lock"))
		_ = os.Remove(f.pidFile())
	}
}
