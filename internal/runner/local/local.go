// Package local runs attempts on this machine, each in a private checkout.
//
// All that it keeps is a cache, in a folder that several processes may share:
//
//	attempts/NAME/    an attempt's process groups and its BISECTD_ENV file
//	checkouts/KEY-N/  one tree with its build, for every command and search that builds alike
//	workspace/KEY-N/  where slot N has its checkout during an attempt, if files are kept
//	caches/KEY-N/     BISECTD_CACHE for slot N of the orders that build alike
//	shared/KEY/       who built last, and whose turn it is where slots share a place
//	trash/            folders that are being deleted
//
// Whoever uses a folder holds a lock on it, which the system frees if the
// process dies. The next to take it first ends what the dead holder left running.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/runner"
	"bisectd/internal/runner/worktree"
)

// DefaultMaxBytes is the size on disk past which checkouts and caches are removed.
const DefaultMaxBytes = 20 << 30

// Options configures a Runner.
type Options struct {
	// Dir is the runner's own folder. It is made when it is first needed.
	Dir string
	// Environ is the base environment of runs. Variables that would point git
	// at another repository are dropped.
	Environ []string
	// MaxBytes is the size on disk past which the least recently used checkouts
	// and caches are removed; 0 means DefaultMaxBytes. The latest of each stays.
	MaxBytes int64
	// AheadAfter is how long a command runs before the next trees are built beside it; 0 means a second.
	AheadAfter time.Duration
}

// Runner runs attempts in goroutines of this process.
type Runner struct {
	dir       string
	environ   []string
	sweeper   *sweeper
	workTrees worktree.Trees
	ahead     *lookAhead
	// breaking holds the families in which a build has failed without kept files too.
	breaking sync.Map

	mu       sync.Mutex
	attempts map[string]*launched
	closed   bool
}

var _ runner.Runner = (*Runner)(nil)

// launched is an attempt that this process started and has not removed.
type launched struct {
	cancel context.CancelFunc
	done   chan struct{}
	// err says, once done is closed, why no result was reported.
	err error
}

// repositoryVariables is what `git rev-parse --local-env-vars` lists, less the
// variables that carry configuration, such as credentials in CI.
var repositoryVariables = []string{
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_DIR", "GIT_GRAFT_FILE",
	"GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_INTERNAL_SUPER_PREFIX", "GIT_NAMESPACE",
	"GIT_NO_REPLACE_OBJECTS", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_QUARANTINE_PATH",
	"GIT_REPLACE_REF_BASE", "GIT_SHALLOW_FILE", "GIT_WORK_TREE",
}

// New returns a Runner, which must be closed.
func New(options Options) *Runner {
	if dir, err := filepath.Abs(options.Dir); err == nil {
		options.Dir = dir
	}
	if options.MaxBytes == 0 {
		options.MaxBytes = DefaultMaxBytes
	}
	environ := slices.DeleteFunc(slices.Clone(options.Environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(repositoryVariables, name)
	})
	r := &Runner{
		dir:     options.Dir,
		environ: environ,
		sweeper: &sweeper{dir: options.Dir, maxBytes: options.MaxBytes},

		attempts: map[string]*launched{},
	}
	r.ahead = &lookAhead{runner: r, after: cmp.Or(options.AheadAfter, defaultAheadAfter), starved: map[string]bool{}}
	return r
}

// Start runs the attempt in the background, until it ends or is removed.
func (r *Runner) Start(ctx context.Context, launch runner.Launch) error {
	dir, err := r.recordDir(launch.Name)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errors.New("the local runner has shut down")
	}
	if r.attempts[launch.Name] != nil {
		return nil
	}
	record, err := createRecord(dir)
	if errors.Is(err, fs.ErrExist) {
		return nil // by another process
	} else if err != nil {
		r.sweeper.makeRoom(disk{}, true)
		return err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	l := &launched{cancel: cancel, done: make(chan struct{})}
	r.attempts[launch.Name] = l
	go func() {
		defer cancel()
		l.err = r.run(ctx, launch, record, nil)
		record.finish()
		r.sweeper.request()
		close(l.done)
		if launch.Wake != nil {
			launch.Wake()
		}
	}()
	return nil
}

// Poll reports as Running only what this process runs: no other can report its result here.
func (r *Runner) Poll(_ context.Context, launch runner.Launch) (runner.Status, error) {
	if l := r.find(launch.Name); l != nil {
		select {
		case <-l.done:
		default:
			return runner.Status{Stage: runner.Running}, nil
		}
		if l.err != nil {
			return runner.Status{Stage: runner.Ended, Reason: l.err.Error()}, nil
		}
		return runner.Status{Stage: runner.Ended}, nil
	}
	dir, err := r.recordDir(launch.Name)
	if err == nil {
		_, err = os.Stat(dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return runner.Status{Stage: runner.Unknown}, nil
	} else if err != nil {
		return runner.Status{}, err
	}
	return runner.Status{Stage: runner.Ended, Reason: "the bisectd process that ran it was lost"}, nil
}

// Remove cancels the attempt and waits for its teardown. For an attempt of a
// process that died, it ends what still runs and then runs the teardown itself.
func (r *Runner) Remove(ctx context.Context, launch runner.Launch) error {
	dir, err := r.recordDir(launch.Name)
	if err != nil {
		return err
	}
	l := r.find(launch.Name)
	if l == nil {
		return r.removeAbandoned(ctx, launch, dir)
	}
	l.cancel()
	select {
	case <-l.done:
	case <-ctx.Done():
		return fmt.Errorf("wait for the attempt to end: %w", context.Cause(ctx))
	}
	if err := git.RemoveCheckout(dir); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.attempts, launch.Name)
	return nil
}

// Close removes every attempt, waiting for their teardowns, and brings the folder within its size.
func (r *Runner) Close() {
	r.mu.Lock()
	r.closed = true
	var names []string
	for name, l := range r.attempts {
		l.cancel()
		names = append(names, name)
	}
	r.mu.Unlock()
	for _, name := range names {
		_ = r.Remove(context.Background(), runner.Launch{Name: name}) // a record that stays behind does no harm
	}
	r.ahead.close()
	r.sweeper.close()
	r.workTrees.Close()
}

func (r *Runner) find(name string) *launched {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.attempts[name]
}

func (r *Runner) recordDir(name string) (string, error) {
	if name == "." || !filepath.IsLocal(name) || filepath.Base(name) != name {
		return "", fmt.Errorf("attempt name %q is not a file name", name)
	}
	return filepath.Join(r.dir, attemptsDir, name), nil
}
