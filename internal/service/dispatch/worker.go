package dispatch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"bisectd/internal/pause"
	"bisectd/internal/store"
)

// DefaultTerm is how long a worker's leases outlast its last heartbeat.
const DefaultTerm = 30 * time.Second

// heartbeatsPerTerm lets several heartbeats in a row fail without harm.
const heartbeatsPerTerm = 6

// Worker is this process as a holder of leases. It also holds a lock on a
// file, by which others on its machine see at once that it has died.
type Worker struct {
	ID   string
	Host string

	store  *store.Store
	term   time.Duration
	folder string
	lock   *flock.Flock
	stop   func()
}

// StartWorker registers a worker and keeps its leases alive until Close.
func StartWorker(ctx context.Context, db *store.Store, folder string, term time.Duration) (*Worker, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	w := &Worker{ID: newID(), Host: host, store: db, term: term, folder: folder}
	if err := w.takeLock(); err != nil {
		return nil, err
	}
	if err := w.beat(ctx); err != nil {
		_ = w.lock.Close()
		return nil, err
	}
	beating, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var heart sync.WaitGroup
	heart.Go(func() {
		for pause.For(beating, term/heartbeatsPerTerm) {
			_ = db.Patiently(beating, func() error { return w.beat(beating) }) // The next beat tries again.
		}
	})
	w.stop = func() { cancel(); heart.Wait() }
	return w, nil
}

// takeLock locks the file under a hidden name first, so that nobody finds it unlocked.
func (w *Worker) takeLock() error {
	if err := os.MkdirAll(w.folder, 0o700); err != nil {
		return err
	}
	w.lock = flock.New(filepath.Join(w.folder, "."+w.ID))
	if err := w.lock.Lock(); err != nil {
		return err
	}
	return os.Rename(w.lock.Path(), filepath.Join(w.folder, w.ID))
}

func (w *Worker) beat(ctx context.Context) error {
	if err := w.store.Heartbeat(ctx, w.ID, w.Host, w.term); err != nil {
		return err
	}
	return RetireDead(ctx, w.store, w.folder)
}

// RetireDead ends the leases of the workers in a folder that have died.
func RetireDead(ctx context.Context, db *store.Store, folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if entry.Name()[0] == '.' {
			continue
		}
		lock := flock.New(filepath.Join(folder, entry.Name()), flock.SetFlag(os.O_RDONLY))
		if dead, _ := lock.TryLock(); dead {
			err := retire(ctx, db, folder, entry.Name())
			_ = lock.Close()
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func retire(ctx context.Context, db *store.Store, folder, id string) error {
	if err := db.Retire(ctx, []string{id}); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(folder, id))
}

// Close hands over all that the worker still holds.
func (w *Worker) Close() {
	w.stop()
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	_ = retire(ctx, w.store, w.folder, w.ID) // Otherwise the next worker does it, or the leases expire.
	_ = w.lock.Close()
}

// newID returns a random identifier, written as Postgres writes a uuid.
func newID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
