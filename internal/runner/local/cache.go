package local

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"bisectd/internal/git"
	"bisectd/internal/runner/confine"
	"bisectd/internal/runner/filestat"
	"bisectd/internal/runner/outside"
)

var (
	// configured holds the files by which a build folder knows where its sources are.
	configured = []string{"CMakeCache.txt", "build.ninja", "config.status", "Makefile"}
	// checkoutPath finds the name of a checkout in a path that leads into it.
	checkoutPath = regexp.MustCompile(`/(?:` + checkoutsDir + `|` + workDir + `)/([0-9a-f]{20}-\d+)/` + contentDir)
)

// founderFile names, beside a cache, the tree that found it empty.
const founderFile = "founder"

// unfinishedFile lies beside a cache while something is being built into it.
const unfinishedFile = "unfinished"

func (s *sharing) markUnfinished() error {
	return os.WriteFile(s.cache.join(unfinishedFile), nil, 0o666)
}

func (s *sharing) markFinished() {
	_ = os.Remove(s.cache.join(unfinishedFile)) // There may be none.
}

// dropUnfinished empties a cache that a build was writing to when it was killed, or when the disk filled.
func (s *sharing) dropUnfinished() error {
	began, cache := modified(s.cache.join(unfinishedFile)), s.cache.join(contentDir)
	if began.IsZero() {
		return nil
	}
	if slices.ContainsFunc(s.cachedFiles(), func(f outside.File) bool { return f.ChangedAfter(began.Add(-time.Nanosecond)) }) {
		if err := errors.Join(git.RemoveCheckout(cache), os.Mkdir(cache, 0o777), os.RemoveAll(s.cache.join(lastFile))); err != nil {
			return err
		}
	}
	s.markFinished()
	return nil
}

// cachedFiles returns what the job has put into its cache.
func (s *sharing) cachedFiles() []outside.File {
	cache := s.cache.join(contentDir)
	return slices.DeleteFunc(outside.FilesIn(cache), func(f outside.File) bool { return outside.Within(f.Path, filepath.Join(cache, confine.HomeDir)) })
}

func (s *sharing) noteFounder() error {
	if len(s.cachedFiles()) > 0 {
		return nil
	}
	return os.WriteFile(s.cache.join(founderFile), []byte(s.launch.Order.Tree), 0o666)
}

// inheritsCache says that the cache still holds a file from before it was handed over,
// which this tree might have made otherwise.
func (s *sharing) inheritsCache() bool {
	founder, _ := os.ReadFile(s.cache.join(founderFile))
	if order := s.launch.Order; order.OwnCache || string(founder) == order.Tree {
		return false
	}
	handedOver := modified(s.cache.join(lastFile))
	return slices.ContainsFunc(s.cachedFiles(), func(f outside.File) bool { return !f.Modified.After(handedOver) })
}

// handOver readies a cache that another checkout has used for the one of that name.
// What leads a build back to the other's sources is removed: make's .d files, and
// folders that were configured for them. What stays is older than any new file,
// even to a tool that reads whole seconds.
func handOver(cache, checkout string) error {
	past := time.Now().Add(-filestat.Tick).Truncate(time.Second).Add(-time.Nanosecond)
	for _, f := range outside.FilesIn(cache) {
		var stale []string
		switch folder := filepath.Dir(f.Path); {
		case filepath.Ext(f.Path) == ".d" && namesAnother(f.Path, checkout):
			stale = []string{f.Path}
		case !slices.Contains(configured, filepath.Base(f.Path)) || !namesAnother(f.Path, checkout):
		case folder == cache:
			stale = outside.Children(cache)
		default:
			stale = []string{folder}
		}
		for _, path := range stale {
			if err := git.RemoveCheckout(path); err != nil {
				return err
			}
		}
		if at := unix.NsecToTimeval(past.UnixNano() - past.UnixNano()%1000); f.Modified.After(past) {
			_ = unix.Lutimes(f.Path, []unix.Timeval{at, at}) // It may be gone, or a container's.
		}
	}
	return nil
}

func namesAnother(path, checkout string) bool {
	content, _ := os.ReadFile(path)
	found := checkoutPath.FindSubmatch(content)
	return found != nil && string(found[1]) != checkout
}

// toolTick is the coarsest step in which this system's build tools read times. The make of macOS reads whole seconds.
func toolTick() time.Duration {
	if runtime.GOOS == "darwin" {
		return time.Second
	}
	return filestat.Tick
}

// untilNewer returns how long it is until a new file counts as newer than all of these.
func untilNewer(files []outside.File) (wait time.Duration) {
	for _, f := range files {
		tick := toolTick()
		if f.Coarse() {
			tick = outside.CoarseTick
		}
		// A file that is dated far ahead is not waited for.
		if until := time.Until(f.Modified.Add(tick)); until <= tick {
			wait = max(wait, until)
		}
	}
	return wait
}
