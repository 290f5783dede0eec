package local

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"bisectd/internal/pause"
	"bisectd/internal/runner/filestat"
	"bisectd/internal/runner/outside"
	"bisectd/internal/runner/script"
)

const (
	turnFile = "turn"
	turnPoll = 20 * time.Millisecond
)

// turn is an attempt's lock on a place, which it holds alone or beside others.
type turn struct {
	lock  *flock.Flock
	alone bool
}

// await takes the turn in the way that is called for by then.
func (t *turn) await(ctx context.Context, folder string, alone func() bool) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	t.lock = flock.New(filepath.Join(folder, turnFile))
	for {
		try := t.lock.TryRLock
		if t.alone = alone(); t.alone {
			try = t.lock.TryLock
		}
		if locked, err := try(); err != nil || locked && t.alone == alone() {
			return err
		}
		if t.end(); !pause.For(ctx, turnPoll) {
			return context.Cause(ctx)
		}
	}
}

// share lets others in.
func (t *turn) share() {
	_, _ = t.lock.TryRLock() // Otherwise they wait a little longer.
	t.alone = false
}

func (t *turn) end() {
	if t.lock != nil {
		_ = t.lock.Unlock() // It ends with the process at the latest.
	}
}

// awaitJobTurn waits for the job's other attempts where they write to one place.
// Its first build runs alone, and shows whether builds do.
func (s *sharing) awaitJobTurn(ctx context.Context) error {
	return s.jobTurn.await(ctx, s.jobFolder(), func() bool {
		return filestat.Exists(filepath.Join(s.jobFolder(), sharedFile)) || s.launch.Order.Build != "" && !s.private()
	})
}

func (s *sharing) private() bool {
	return filestat.Exists(filepath.Join(s.jobFolder(), privateFile)) && !filestat.Exists(filepath.Join(s.jobFolder(), sharedFile))
}

// awaitCargoTurn waits until no other attempt uses Cargo's target folder. Cargo's own
// lock is not enough, since it is given up before the tests run.
func (s *sharing) awaitCargoTurn(ctx context.Context, checkout string) error {
	order, target := s.launch.Order, outside.CargoTarget(checkout, s.env)
	if target == "" || !filestat.Exists(filepath.Join(checkout, "Cargo.toml")) &&
		!strings.Contains(strings.ToLower(script.Whole(checkout, order.Build)+outside.RunText(order, checkout)), "cargo") {
		return nil
	}
	return s.cargoTurn.await(ctx, s.folder("cargo", target), func() bool { return true })
}

// aloneSince says that no attempt of another slot can have written anything.
func (s *sharing) aloneSince(start time.Time) bool {
	slots, _ := filepath.Glob(filepath.Join(s.dir, cachesDir, s.builder+"-*"))
	return s.jobTurn.alone || s.cargoTurn.alone || !slices.ContainsFunc(slots, func(slot string) bool {
		return slot != s.cache.path && (holderOf(slot) != "" || !modified(filepath.Join(slot, holderFile)).Before(start))
	})
}
