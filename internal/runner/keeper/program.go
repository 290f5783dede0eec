package keeper

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// Shell runs scripts, where the system has it.
const Shell = "/bin/sh"

// gateScript tells its process id on descriptor 3, and becomes the command once
// it is answered. So no command runs before it is on record, and the clock
// starts after the cost of starting a process.
const gateScript = `echo $$ >&3 && read -r bisectd_gate <&3 && exec "$@" 3>&-`

// Program is what to start, and where. It has no terminal to prompt on, and
// Ctrl-C does not reach it.
type Program struct {
	Path      string
	Args, Env []string
	// Unusual holds the variables of Env that a shell may drop for their names.
	Unusual []string
	Dir     string
}

// Exit is how a program's first process ended, and what it and the children that it waited for used.
type Exit struct {
	Status       syscall.WaitStatus
	Elapsed, CPU time.Duration
	// Peak is in bytes, and 0 where it cannot be known.
	Peak int64
}

// running is a launched program, as the keeper sees it.
type running struct {
	pid, session int
	gate         *os.File
	// ownPeak says that its peak memory is not the keeper's.
	ownPeak bool
	died    chan death
	began   atomic.Pointer[time.Time]
	ended   atomic.Bool
}

// start starts a program, held at its gate. In an image that has no shell, it starts the program at once.
func (c *child) start(p Program, outputs []int) (*running, error) {
	if _, err := os.Stat(Shell); err != nil {
		return c.fork(p, p.Path, p.Args, outputs)
	}
	gate, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	args := p.Args
	if len(p.Unusual) > 0 && !strings.Contains(args[0], "=") {
		args = slices.Concat([]string{"/usr/bin/env", "--"}, p.Unusual, args)
	}
	args = slices.Concat([]string{Shell, "-c", gateScript, "sh"}, args)
	forked := peakIsInherited && c.adopts
	if forked {
		args = slices.Concat([]string{Shell, "-c", `"$@"; exit`, "sh"}, args)
	}
	r, err := c.fork(p, Shell, args, append(slices.Clip(outputs), int(theirs.Fd())))
	_ = theirs.Close() // the child has its own
	var pid int
	if err == nil {
		if _, err = fmt.Fscanln(gate, &pid); err != nil {
			err = fmt.Errorf("%s ended before it started the command: %w", Shell, err)
		}
	}
	if err == nil && forked {
		err = c.adopt(r, pid)
	}
	if err != nil {
		_ = gate.Close() // which ends a shell that waits at it
		return nil, err
	}
	r.gate = gate
	return r, nil
}

func (c *child) fork(p Program, path string, args []string, files []int) (*running, error) {
	attributes := &syscall.ProcAttr{Dir: p.Dir, Env: lastOfEach(append(p.Env, c.mark)), Files: []uintptr{0}, Sys: &syscall.SysProcAttr{Setsid: true}}
	for _, fd := range files {
		attributes.Files = append(attributes.Files, uintptr(fd))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	r := &running{ownPeak: !peakIsInherited}
	r.began.Store(new(time.Now()))
	pid, err := syscall.ForkExec(path, args, attributes)
	if err != nil {
		return nil, &os.PathError{Op: "start", Path: path, Err: err}
	}
	r.pid, r.session, r.died = pid, pid, c.watch(pid)
	return r, nil
}

// lastOfEach keeps the last variable of each name, since programs differ in which they take.
func lastOfEach(env []string) []string {
	var kept []string
	seen := map[string]bool{}
	for _, variable := range slices.Backward(env) {
		if name, _, _ := strings.Cut(variable, "="); !seen[name] {
			seen[name], kept = true, append(kept, variable)
		}
	}
	slices.Reverse(kept)
	return kept
}

// adopt kills the shell that forked a process, which so becomes the keeper's child.
func (c *child) adopt(r *running, pid int) error {
	c.mu.Lock()
	died := c.watch(pid)
	c.mu.Unlock()
	r.kill()
	if parent := <-r.died; !parent.status.Signaled() {
		return fmt.Errorf("%s ended before it started the command", Shell)
	}
	r.pid, r.died, r.ownPeak = pid, died, true
	return nil
}

func (r *running) release() {
	if r.gate != nil {
		r.began.Store(new(time.Now()))
		_, _ = r.gate.WriteString("\n") // it fails only if the process has ended, which waiting for it shows
	}
}

func (r *running) kill() {
	if !r.ended.Load() {
		_ = syscall.Kill(r.pid, syscall.SIGKILL) // it may just have ended by itself
	}
}

func (r *running) wait() *Exit {
	d := <-r.died
	r.ended.Store(true)
	_ = r.gate.Close() // there may be none
	exit := &Exit{Status: d.status, Elapsed: max(0, d.at.Sub(*r.began.Load())), CPU: time.Duration(d.usage.Utime.Nano() + d.usage.Stime.Nano())}
	if r.ownPeak {
		exit.Peak = d.usage.Maxrss * peakUnit
	}
	return exit
}
