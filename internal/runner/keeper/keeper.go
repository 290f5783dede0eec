// Package keeper starts programs below a process of their own, the keeper, so
// that none of them or of their descendants is lost track of.
//
// On Linux the keeper inherits every orphan below it, whatever session or
// environment that has, and reaps it. It ends them all when it is closed, and
// when the process that started it dies. It is also where a Confinement begins.
//
// A keeper is this same executable, which turns into one while this package is
// initialised. Go initialises packages in the order of their paths, each after
// its imports. So this one imports little, and neither net nor os/signal, and a
// keeper never pays for the start of the rest.
package keeper

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

// name is a keeper's whole command line. It spares the keeper when bisectd is killed by name.
const name = "attempt-keeper"

// The descriptors of a keeper.
const (
	messagesFD = 3 + iota
	outputsFD
	rulesetFD
)

var errLost = errors.New("the process that watched over it was killed")

// Confinement is what a keeper's programs are shut out of. They also gain no
// privileges, and lack those by which root would get around it.
type Confinement struct {
	// Hidden holds files and folders that look empty, in a mount namespace.
	// Kept holds the folders in them that stay.
	Hidden, Kept []string
	// Ruleset is Landlock's, or nil.
	Ruleset *os.File
}

// Options are what a keeper does to its programs, besides keeping track of them.
type Options struct {
	// Confinement may be nil.
	Confinement *Confinement
	// Absent holds files and folders that seem not to exist, in a mount namespace. New entries
	// of the folders that hold them go to those folders' own paths below StandIns.
	Absent   []string
	StandIns string
	// OnPath, if set, is called, at several paths at once, before a program uses one. No program can outlive such a keeper and work.
	OnPath func(path string, use Use)
}

// settings is the first message to a keeper.
type settings struct {
	Mark              string
	Confined, Ruleset bool
	Hidden, Kept      []string
	Absent            []string
	StandIns          string
	Traced            bool
}

type action int

const (
	launch action = iota
	release
	kill
	leave
)

type request struct {
	Action  action
	Program Program
}

// reply answers the settings, a launch or the end of the requests, or else tells of an Exit.
type reply struct {
	Problem      string
	Pid, Session int
	Exit         *Exit

	exited chan Exit
}

// Keeper runs one program at a time, beside what the earlier ones left in the background.
type Keeper struct {
	trace             Trace
	process           *os.Process
	messages, outputs *os.File
	// listener is nil unless its programs are traced.
	listener *os.File
	requests *gob.Encoder
	replies  chan reply
}

var started atomic.Int64

// Start starts a keeper, which must be closed or left.
func Start(options Options) (_ *Keeper, err error) {
	k := &Keeper{replies: make(chan reply, 1)}
	s := settings{Mark: fmt.Sprintf("BISECTD_KEEPER=%d-%d-%d", os.Getpid(), time.Now().UnixNano(), started.Add(1))}
	s.Absent, s.StandIns, s.Traced = options.Absent, options.StandIns, options.OnPath != nil
	files := make([]*os.File, rulesetFD)
	if c := options.Confinement; c != nil {
		s.Confined, s.Ruleset, s.Hidden, s.Kept = true, c.Ruleset != nil, c.Hidden, c.Kept
		files = append(files, c.Ruleset)
	}
	if err := k.startProcess(files, len(s.Hidden)+len(s.Absent) > 0); err != nil {
		k.hangUp()
		return nil, err
	}
	k.trace = Trace{Pid: k.process.Pid, Born: Born(k.process.Pid), Mark: s.Mark}
	k.requests = gob.NewEncoder(k.messages)
	go k.listen()
	_ = k.requests.Encode(s) // it fails only if the keeper is lost, which its reply shows
	if _, err = k.await(); err == nil && s.Traced {
		err = k.listenTo(options.OnPath)
	}
	if err != nil {
		k.Leave()
		return nil, err
	}
	return k, nil
}

func (k *Keeper) listenTo(onPath func(string, Use)) error {
	syscall.ForkLock.RLock()
	fds, err := receiveFiles(int(k.outputs.Fd()))
	syscall.ForkLock.RUnlock()
	if err == nil {
		err = syscall.SetNonblock(fds[0], true)
	}
	if err == nil {
		k.listener = os.NewFile(uintptr(fds[0]), "listener")
		go serveTrace(k.listener, onPath)
	}
	return err
}

func (k *Keeper) startProcess(files []*os.File, ownMounts bool) error {
	path, err := executable()
	if err != nil {
		return err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	files[0], files[1], files[2] = null, null, null
	if k.messages, files[messagesFD], err = socketPair(); err != nil {
		return err
	}
	defer files[messagesFD].Close()
	if k.outputs, files[outputsFD], err = socketPair(); err != nil {
		return err
	}
	defer files[outputsFD].Close()
	// With a processor for each goroutine that waits in the kernel, an exit is timed at once.
	env := []string{"GOMAXPROCS=4"}
	k.process, err = os.StartProcess(path, []string{name}, &os.ProcAttr{Dir: "/", Env: env, Files: files, Sys: attributes(ownMounts)})
	return err
}

func (k *Keeper) listen() {
	defer close(k.replies)
	running := map[int]chan Exit{}
	for decoder := gob.NewDecoder(k.messages); ; {
		var r reply
		if decoder.Decode(&r) != nil {
			break
		}
		if r.Exit != nil {
			running[r.Pid] <- *r.Exit
			delete(running, r.Pid)
			continue
		}
		if r.Pid != 0 {
			r.exited = make(chan Exit, 1)
			running[r.Pid] = r.exited
		}
		k.replies <- r
	}
	for _, exited := range running {
		close(exited)
	}
}

func (k *Keeper) await() (reply, error) {
	r, ok := <-k.replies
	switch {
	case !ok:
		return r, errLost
	case r.Problem != "":
		return r, errors.New(r.Problem)
	}
	return r, nil
}

// ask fails only if the keeper is lost, which the next wait shows.
func (k *Keeper) ask(r request) { _ = k.requests.Encode(r) }

// Launch starts a program in a session of its own, and holds it until it is released.
func (k *Keeper) Launch(program Program, stdout, stderr *os.File) (*Process, error) {
	rights := syscall.UnixRights(int(stdout.Fd()), int(stderr.Fd()))
	if err := syscall.Sendmsg(int(k.outputs.Fd()), []byte{0}, rights, nil, 0); err != nil {
		return nil, fmt.Errorf("%w (%w)", errLost, err)
	}
	k.ask(request{Action: launch, Program: program})
	r, err := k.await()
	if err != nil {
		return nil, err
	}
	return &Process{Pid: r.Pid, Session: r.Session, keeper: k, exited: r.exited}, nil
}

// Trace returns what another process needs if this one dies.
func (k *Keeper) Trace() Trace { return k.trace }

// Lost says that the keeper was killed. It must not be called during a Launch.
func (k *Keeper) Lost() bool {
	select {
	case _, open := <-k.replies:
		return !open
	default:
		return false
	}
}

// Close ends every process below the keeper, and then the keeper.
func (k *Keeper) Close() error {
	_ = syscall.Shutdown(int(k.messages.Fd()), syscall.SHUT_WR) // as if this process had died
	_, err := k.await()
	k.Leave()
	if errors.Is(err, errLost) {
		return k.trace.End()
	}
	return err
}

// Leave ends the keeper alone.
func (k *Keeper) Leave() {
	k.ask(request{Action: leave})
	_, _ = k.process.Wait()
	k.hangUp()
}

func (k *Keeper) hangUp() { _, _, _ = k.messages.Close(), k.outputs.Close(), k.listener.Close() }

// Process is the first process of a program.
type Process struct {
	Pid, Session int

	keeper *Keeper
	exited chan Exit
}

// Release lets the program run, and starts its clock.
func (p *Process) Release() { p.keeper.ask(request{Action: release}) }

// Kill kills the first process, unless it has ended.
func (p *Process) Kill() { p.keeper.ask(request{Action: kill}) }

// Wait waits for the first process to end. It may be called once.
func (p *Process) Wait() (Exit, error) {
	exit, ok := <-p.exited
	if !ok {
		return exit, errLost
	}
	return exit, nil
}

func socketPair() (ours, theirs *os.File, err error) {
	// The lock keeps the sockets from a process that starts before they are marked.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}
