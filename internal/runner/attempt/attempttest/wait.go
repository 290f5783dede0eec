package attempttest

import (
	"os/exec"
	"strings"
	"testing"
	"time"
)

// Patience is how long a test waits for what must happen, even on a loaded machine.
const Patience = 2 * time.Minute

// WaitFor ends the test unless the condition comes true.
func WaitFor(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for began := time.Now(); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > Patience {
			t.Fatalf("waited %s for %s", Patience, what)
		}
	}
}

// Alive says whether the process with that id, as a shell printed it, exists and is no zombie.
func Alive(t testing.TB, pid string) bool {
	t.Helper()
	pid = strings.TrimSpace(pid)
	if pid == "" || strings.Trim(pid, "0123456789") != "" {
		t.Fatalf("%q is not a process id", pid)
	}
	const state = `if [ -d /proc/self ]; then sed 's/.*) //' "/proc/$1/stat"; else ps -o stat= -p "$1"; fi`
	out, _ := exec.Command("sh", "-c", state, "sh", pid).Output() // it fails if there is none
	return len(out) > 0 && out[0] != 'Z'
}
