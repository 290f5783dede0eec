package keeper

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

func init() {
	if len(os.Args) == 1 && os.Args[0] == name {
		// Initialisation stays on one thread, which is the one that is confined and starts programs.
		serve()
		syscall.Exit(0)
	}
}

// child is the keeper as it sees itself.
type child struct {
	mark string
	// adopts says that orphans become its children.
	adopts bool
	// sessions holds those of the programs that it launched.
	sessions []int
	current  *running

	mu       sync.Mutex
	replies  *gob.Encoder
	watched  map[int]chan death
	launched chan struct{}
}

// death is a child's end, as the kernel told it.
type death struct {
	status syscall.WaitStatus
	usage  syscall.Rusage
	at     time.Time
}

func serve() {
	for fd := messagesFD; fd <= outputsFD; fd++ {
		syscall.CloseOnExec(fd)
	}
	messages := os.NewFile(messagesFD, "socket")
	requests := gob.NewDecoder(messages)
	var s settings
	if requests.Decode(&s) != nil {
		return
	}
	c := &child{
		mark: s.Mark, adopts: adoptOrphans() == nil,
		replies: gob.NewEncoder(messages), watched: map[int]chan death{}, launched: make(chan struct{}, 1),
	}
	if err := s.apply(); err != nil {
		c.answer(reply{}, err)
		return
	}
	c.answer(reply{}, nil)
	go c.reap()
	for {
		var r request
		if requests.Decode(&r) != nil {
			// A traced thread can open nothing once the parent has died.
			ended := make(chan error)
			go func() { ended <- c.endAll() }()
			c.answer(reply{}, <-ended)
			return
		}
		switch r.Action {
		case launch:
			c.launch(r.Program)
		case release:
			c.current.release()
		case kill:
			c.current.kill()
		case leave:
			return
		}
	}
}

// apply changes this thread, and so the programs that it starts.
func (s settings) apply() error {
	if len(s.Absent) > 0 {
		if err := errors.Join(makeAbsent(s), dropAmbient()); err != nil {
			return err
		}
	}
	if s.Confined {
		if err := confine(s); err != nil {
			return err
		}
	}
	if s.Traced {
		return startTracing()
	}
	return nil
}

func (c *child) answer(r reply, problem error) {
	if problem != nil {
		r.Problem = problem.Error()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.replies.Encode(r) // nobody may be left to hear it
}

func (c *child) launch(program Program) {
	outputs, err := receiveFiles(outputsFD)
	if err != nil {
		c.answer(reply{}, err)
		return
	}
	r, err := c.start(program, outputs)
	for _, fd := range outputs {
		_ = syscall.Close(fd) // the program has its own
	}
	if err != nil {
		c.answer(reply{}, err)
		return
	}
	c.current, c.sessions = r, append(c.sessions, r.session)
	c.answer(reply{Pid: r.pid, Session: r.session}, nil)
	go func() { c.answer(reply{Pid: r.pid, Exit: r.wait()}, nil) }()
}

func receiveFiles(socket int) ([]int, error) {
	control := make([]byte, syscall.CmsgSpace(2*4))
	_, n, _, _, err := syscall.Recvmsg(socket, make([]byte, 1), control, 0)
	if err != nil {
		return nil, os.NewSyscallError("recvmsg", err)
	}
	messages, err := syscall.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) != 1 {
		return nil, errors.Join(errors.New("the open files did not arrive"), err)
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	for _, fd := range fds {
		syscall.CloseOnExec(fd)
	}
	return fds, err
}

// watch returns where the death of a child will be told. The caller holds the lock.
func (c *child) watch(pid int) chan death {
	c.watched[pid] = make(chan death, 1)
	select {
	case c.launched <- struct{}{}:
	default:
	}
	return c.watched[pid]
}

// reap waits for every child, since a daemon that was stopped seems alive until someone does.
func (c *child) reap() {
	for {
		var d death
		pid, err := syscall.Wait4(-1, &d.status, 0, &d.usage)
		d.at = time.Now()
		if errors.Is(err, syscall.ECHILD) {
			<-c.launched
		}
		c.mu.Lock()
		if watcher, ok := c.watched[pid]; ok {
			watcher <- d
			delete(c.watched, pid)
		}
		c.mu.Unlock()
	}
}

// endAll ends every process below the keeper.
func (c *child) endAll() error {
	if !c.adopts {
		return End(func() []int { return withDescendants(slices.Concat(InSessions(c.sessions...), marked(c.mark))) })
	}
	// A process that forks and exits while the list is read may be missed once.
	const rounds = 20
	for range rounds {
		if childless() {
			return nil
		}
		if err := End(descendants); err != nil {
			return err
		}
		time.Sleep(time.Millisecond)
	}
	return fmt.Errorf("a process that runs as another user than %d is left; end it in the teardown", os.Geteuid())
}

func childless() bool {
	for {
		if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return errors.Is(err, syscall.ECHILD)
		}
	}
}

// descendants leaves out those that it may not signal, as after sudo.
func descendants() []int {
	self := os.Getpid()
	return slices.DeleteFunc(withDescendants([]int{self}), func(pid int) bool { return pid == self || syscall.Kill(pid, 0) != nil })
}
