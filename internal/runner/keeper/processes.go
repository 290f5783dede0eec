package keeper

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Grace is how long processes have between SIGTERM and SIGKILL.
	Grace = 3 * time.Second
	// killWait is how long they may take to go after SIGKILL.
	killWait = 30 * time.Second
)

// Trace identifies a keeper and its processes. It can be saved.
type Trace struct {
	Pid  int    `json:"pid"`
	Born string `json:"born"`
	// Mark is a variable that the processes inherit.
	Mark string `json:"mark"`
}

// End returns once the processes of a keeper whose owner has died are gone. The
// keeper ends them; if it was killed too, they are found by their mark.
func (t Trace) End() error {
	if t.Mark == "" {
		return nil
	}
	for began := time.Now(); t.Born != "" && Born(t.Pid) == t.Born && !isZombie(t.Pid); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > Grace+killWait {
			return fmt.Errorf("process %d, which ends what a run started, does not end", t.Pid)
		}
	}
	return End(func() []int { return withDescendants(marked(t.Mark)) })
}

// Running returns the command line of a process below the keeper, or nil if there is none.
// It passes over those that are spared, and all below them.
func (k *Keeper) Running(spared func(args []string) bool) []string {
	pids := slices.DeleteFunc(withDescendants(append(marked(k.trace.Mark), k.trace.Pid)), func(pid int) bool { return pid == k.trace.Pid })
	passed := withDescendants(slices.DeleteFunc(slices.Clone(pids), func(pid int) bool {
		args := commandLine(pid)
		return len(args) == 0 || !spared(args)
	}))
	for _, pid := range pids {
		if args := commandLine(pid); len(args) > 0 && !slices.Contains(passed, pid) {
			return args
		}
	}
	return nil
}

func zeroEnded(text []byte) []string {
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == 0 })
}

// InSessions returns the living processes of some sessions.
func InSessions(sessions ...int) []int {
	return slices.DeleteFunc(processIDs(), func(pid int) bool {
		session, err := unix.Getsid(pid)
		return err != nil || !slices.Contains(sessions, session) || isZombie(pid)
	})
}

// Inherited says that a process began with a variable, given as NAME=VALUE.
func Inherited(pid int, variable string) bool {
	return bytes.Contains(startEnvironment(pid), []byte(variable+"\x00"))
}

func marked(mark string) []int {
	return slices.DeleteFunc(processIDs(), func(pid int) bool { return !Inherited(pid, mark) })
}

// withDescendants returns the living among some processes and all below them.
func withDescendants(pids []int) []int {
	if len(pids) == 0 {
		return nil
	}
	children := map[int][]int{}
	for _, pid := range processIDs() {
		parent := parentOf(pid)
		children[parent] = append(children[parent], pid)
	}
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
		delete(children, pids[i])
	}
	return slices.DeleteFunc(pids, isZombie)
}

// End asks the listed processes to end, and kills those that outlast the grace.
func End(list func() []int) error {
	left := list()
	SignalAll(left, syscall.SIGTERM)
	SignalAll(left, syscall.SIGCONT)
	began := time.Now()
	for pause := time.Millisecond; len(left) > 0; pause = min(2*pause, 50*time.Millisecond) {
		if waited := time.Since(began); waited > Grace+killWait {
			return fmt.Errorf("process %d cannot be ended", left[0])
		} else if waited > Grace {
			SignalAll(left, syscall.SIGKILL)
		}
		time.Sleep(pause)
		left = list()
	}
	return nil
}

// SignalAll signals whole process groups, which also reaches a child that is just being born.
func SignalAll(pids []int, signal syscall.Signal) {
	signalled := map[int]bool{}
	for _, pid := range pids {
		if group, err := unix.Getpgid(pid); err == nil && group > 1 && !signalled[group] {
			signalled[group] = true
			_ = unix.Kill(-group, signal) // End sees who is left
		}
	}
}
