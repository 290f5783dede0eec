package dispatch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"bisectd/internal/pause"
	"bisectd/internal/store"
)

// The database orders the local runs of the processes that share it. Processes that do not, meet at two
// files: a timed attempt locks the machine's alone, and any other beside others. Each first passes the
// gate, and holds it while it waits, so that a stream of later attempts cannot starve it.
const (
	machineFile = "bisectd-machine.lock"
	gateFile    = "bisectd-gate.lock"

	quickestTry, slowestTry = time.Millisecond, 20 * time.Millisecond
)

// turn is an attempt's place in the line for its machine.
type turn struct {
	gate, machine *flock.Flock
	alone         bool
}

func newTurn(folder string, alone bool) *turn {
	return &turn{gate: lockFile(filepath.Join(folder, gateFile)), machine: lockFile(filepath.Join(folder, machineFile)), alone: alone}
}

// lockFile opens a file that any user may have made, which Linux refuses to a caller who would create it.
func lockFile(path string) *flock.Flock {
	if made, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o644); err == nil {
		_ = errors.Join(made.Chmod(0o644), made.Close()) // Otherwise only this user's processes take turns.
	}
	return flock.New(path, flock.SetFlag(os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK))
}

// try says whether the attempt may start. Where the files cannot be locked, it may.
func (t *turn) try() bool {
	take := t.machine.TryRLock
	if t.alone {
		take = t.machine.TryLock
	}
	locked, err := t.gate.TryLock()
	if locked {
		locked, err = take()
	}
	if locked || err != nil {
		_ = t.gate.Unlock()
	}
	return locked || err != nil
}

// end lets others in. The system does so too, if this process dies.
func (t *turn) end() { _ = errors.Join(t.gate.Unlock(), t.machine.Unlock()) }

// awaitTurn returns false if the attempt was stopped or dropped while it waited.
func (s *supervision) awaitTurn(ctx context.Context, t *turn) bool {
	looked, explained := time.Now(), false
	for delay := quickestTry; !t.try(); delay = min(2*delay, slowestTry) {
		if !pause.For(ctx, delay) {
			return false
		}
		if time.Since(looked) < time.Second {
			continue
		}
		if hold, _ := s.hold(ctx); hold.Lost || hold.Finished || hold.Dropped {
			return false
		}
		looked, explained = time.Now(), explained || s.Store.ExplainWait(ctx, s.assignment, store.AwaitsMachine+", and another bisectd is using it") == nil
	}
	if explained {
		_ = s.Store.ExplainWait(ctx, s.assignment, "") // It is only shown.
	}
	return true
}

// carryOutInTurn holds the machine until the attempt's teardown is over.
func (s *supervision) carryOutInTurn(ctx context.Context) (why cause, done func()) {
	if s.TurnsDir == "" {
		return s.carryOut(ctx), func() {}
	}
	t := newTurn(s.TurnsDir, s.assignment.Timed)
	if !s.awaitTurn(ctx, t) {
		return interrupted("it was stopped while it waited for the machine"), t.end
	}
	return s.carryOut(ctx), t.end
}
