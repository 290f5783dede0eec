// Package leftover notices that something outside a checkout may have answered in its place: a
// program that was built once, or an image, a server or a database that another commit's run left.
//
// It looks in two ways. The commands' text shows what they make only where it is missing, also if
// that is older than the bisection. The files' access times show what a run has read, whatever its
// commands look like. What they mean is for the inquiry to say.
package leftover

import (
	"path/filepath"
	"slices"
	"time"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/filestat"
	"bisectd/internal/runner/outside"
)

// mostMadeOnce bounds what a result lists.
const mostMadeOnce = 20

// Witness follows one attempt.
type Witness struct {
	// found holds what is made once and was there before the attempt, and changed when each last changed.
	found   []attempt.MadeOnce
	changed map[string]time.Time
	watch   *watch
}

// Begin looks at an attempt's surroundings before its phases. Those that are built skip the build.
func Begin(order attempt.Order, checkout string, env attempt.Variables, built bool) *Witness {
	w := &Witness{changed: map[string]time.Time{}}
	for _, made := range madeOnce(order, checkout, env) {
		if at := lastChange(made.Path); (!at.IsZero() || made.Path == attempt.InCache) && len(w.found) < mostMadeOnce {
			w.found, w.changed[made.Path] = append(w.found, made), at
		}
	}
	if order.Watch == nil || built {
		return w
	}
	// What is kept for one commit rightly spares it its reads.
	ownFiles := order.OwnCache && len(outside.FilesIn(env.Get("BISECTD_CACHE"))) > 0
	if !ownFiles && !outside.KeepsByCommit(order, checkout) {
		w.watch = newWatch(checkout, *order.Watch)
	}
	return w
}

// During watches a phase, until the function that it returns is called. What is opened between phases is bisectd's doing.
func (w *Witness) During() (over func()) {
	if w.watch == nil {
		return func() {}
	}
	return w.watch.during()
}

// End adds what was seen to a result.
func (w *Witness) End(result *attempt.Result) {
	result.MadeOnce = slices.DeleteFunc(w.found, func(made attempt.MadeOnce) bool { return !lastChange(made.Path).Equal(w.changed[made.Path]) })
	if w.watch != nil {
		result.Watched, w.watch = w.watch.end(), nil
	}
}

// lastChange returns when a file, or the newest one in a folder, was written. It is zero for what is missing.
func lastChange(path string) (last time.Time) {
	real, err := filepath.EvalSymlinks(path)
	if err != nil {
		return last
	}
	if s, _ := filestat.Of(real); !s.Folder {
		return s.Changed
	}
	last = time.Unix(0, 0)
	for _, f := range outside.FilesIn(real) {
		if f.Changed.After(last) {
			last = f.Changed
		}
	}
	return last
}
