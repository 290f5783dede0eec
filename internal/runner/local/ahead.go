package local

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/pause"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/executor"
)

const (
	// defaultAheadAfter is how long a command runs before anything is built beside it. A quicker one leaves no time to use.
	defaultAheadAfter = time.Second
	// suspendedFor is how long a build waits for another attempt to run beside, before it is given up.
	suspendedFor   = 10 * time.Second
	lowestPriority = 19
)

// lookAhead builds likely next trees, one at a time, while an attempt's command runs. A build goes on only while
// such an attempt does, and is suspended between two. So it never meets a timed run, which starts only on an idle host.
type lookAhead struct {
	runner *Runner
	after  time.Duration

	mu sync.Mutex
	// current is the latest build, which may have ended.
	current *buildAhead
	// starved holds the conditions under which the machine had no time to spare.
	starved map[string]bool
}

// buildAhead is the build of one tree for which no attempt has asked yet.
type buildAhead struct {
	launch runner.Launch
	// usual is how long the job's last build took.
	usual  time.Duration
	cancel context.CancelFunc
	done   chan struct{}

	mu sync.Mutex
	// group is set while the build's processes live, and expiry while they are suspended.
	group  *executor.Group
	expiry *time.Timer
}

func (b *buildAhead) serves(launch runner.Launch) bool {
	own, order := b.launch.Order, launch.Order
	return b.launch.Conditions == launch.Conditions && own.Builder == order.Builder && own.Commit == order.Commit && own.Tree == order.Tree && !order.OwnCache
}

// host has trees built beside a checkout's command, if that lasts. After stop, nothing of that is running.
func (a *lookAhead) host(ctx context.Context, c *checkout, place *executor.Place) (stop func()) {
	if c.launch.Foresee == nil || runtime.NumCPU() < 2 {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var hosting sync.WaitGroup
	record := place.OnGroup
	place.OnGroup = func(group executor.Group) error {
		// A product outside the checkout would replace the one under test.
		if group.Phase == attempt.Command && !group.Background && c.state.Built && c.state.Outside.none() && c.sharing.private() && !c.sharing.cargoTurn.alone {
			usual := time.Duration(c.state.Seconds * float64(time.Second))
			hosting.Go(func() { a.buildAll(ctx, c.launch, usual) })
		}
		return record(group)
	}
	return func() {
		cancel()
		hosting.Wait()
	}
}

func (a *lookAhead) buildAll(ctx context.Context, host runner.Launch, usual time.Duration) {
	if !pause.For(ctx, a.after) {
		return
	}
	likely := host.Foresee(ctx)
	a.mu.Lock()
	if b := a.current; b != nil {
		if at := slices.IndexFunc(likely, b.serves); at > 0 {
			likely[0], likely[at] = likely[at], likely[0]
		}
	}
	a.mu.Unlock()
	for _, next := range likely {
		b := a.begin(ctx, next, usual)
		if b == nil {
			return
		}
		select {
		case <-b.done:
		case <-ctx.Done():
			b.suspend()
			return
		}
	}
}

// begin resumes or starts a launch's build, in place of one that is suspended. It returns nil if there is no room for it.
func (a *lookAhead) begin(ctx context.Context, launch runner.Launch, usual time.Duration) *buildAhead {
	a.mu.Lock()
	defer a.mu.Unlock()
	if b := a.current; b != nil && !b.ended() {
		if !b.resume() {
			return nil
		}
		if b.serves(launch) {
			return b
		}
		b.end()
	}
	if a.starved[launch.Conditions] || ctx.Err() != nil {
		return nil
	}
	launch.Name, launch.Reporter = "ahead-"+rand.Text(), discarded{}
	dir, _ := a.runner.recordDir(launch.Name) // It is a file name.
	record, err := createRecord(dir)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	b := &buildAhead{launch: launch, usual: usual, cancel: cancel, done: make(chan struct{})}
	a.current = b
	go func() {
		defer close(b.done)
		defer cancel()
		_ = a.runner.run(ctx, launch, record, b) // The attempt that needs the tree builds it again, and reports why it fails.
		record.finish()
		_ = git.RemoveCheckout(dir)
	}()
	return b
}

// await lets the build of a launch's tree go on to its end. At its low priority that
// may take very long on a busy machine, which is then left to build as usual.
func (a *lookAhead) await(ctx context.Context, launch runner.Launch) {
	a.mu.Lock()
	b := a.current
	mine := b != nil && b.serves(launch) && b.resume()
	a.mu.Unlock()
	if !mine {
		return
	}
	select {
	case <-b.done:
	case <-ctx.Done():
	case <-time.After(2*b.usual + time.Second):
		a.mu.Lock()
		a.starved[launch.Conditions] = true
		a.mu.Unlock()
	}
	b.end()
}

func (a *lookAhead) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current != nil {
		a.current.end()
	}
}

// watch makes a place one that only builds, at the lowest priority.
func (b *buildAhead) watch(place *executor.Place) {
	record := place.OnGroup
	place.BuildOnly, place.OnRan = true, nil
	place.OnGroup = func(group executor.Group) error {
		for pid := range group.Births {
			yield(pid) // It is held until this returns.
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.group = &group
		return record(group)
	}
}

// yield gives the first process of a session, and all that it starts, the lowest priority. Linux may share the
// processors evenly among sessions, whatever the priority of their processes, so the session gets it too.
func yield(pid int) {
	_ = syscall.Setpriority(syscall.PRIO_PROCESS, pid, lowestPriority)
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/autogroup", pid), fmt.Append(nil, lowestPriority), 0) // Not every system has it.
}

// suspend stops the build's processes. Before it has any, it is ended.
func (b *buildAhead) suspend() {
	b.mu.Lock()
	stopped := b.group != nil && !b.group.Background && b.group.Signal(syscall.SIGSTOP)
	if stopped {
		b.expiry = time.AfterFunc(suspendedFor, b.cancel)
	}
	b.mu.Unlock()
	if !stopped {
		b.end()
	}
}

// resume says whether the build was suspended.
func (b *buildAhead) resume() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.expiry == nil || !b.expiry.Stop() {
		return false
	}
	b.expiry = nil
	b.group.Signal(syscall.SIGCONT)
	return true
}

func (b *buildAhead) end() {
	b.cancel()
	<-b.done
}

func (b *buildAhead) ended() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

// discarded is the reporter of a build ahead.
type discarded struct{}

func (discarded) Enter(context.Context, attempt.Phase) error                    { return nil }
func (discarded) Log(context.Context, []attempt.Chunk) error                    { return nil }
func (discarded) Artifact(context.Context, string, []byte) error                { return nil }
func (discarded) Measured(context.Context, attempt.Result) error                { return nil }
func (discarded) Finish(context.Context, attempt.Result, []attempt.Chunk) error { return nil }
