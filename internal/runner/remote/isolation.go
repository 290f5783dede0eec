package remote

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/executor"
	"bisectd/internal/runner/filestat"
	"bisectd/internal/runner/isolation"
)

// isolate carries out an order's Isolation, since a CI machine or a pod's volume may keep what a run leaves. The
// attempt is noted beside its folder or in the kept cache, which last as long, by the function that it returns.
func isolate(order attempt.Order, place *executor.Place, dir, keptCache string) (noteSpan func(), err error) {
	commands := job.Digest([]byte(strings.Join(slices.Concat(order.Command, []string{order.Build, order.Setup}), "\x00")))
	around := isolation.Surroundings{
		Own:   []string{dir, place.Dir, place.Cache, keptCache},
		Env:   slices.Concat(place.Environ, order.Env),
		Spans: isolation.SpanFile(filepath.Join(cmp.Or(keptCache, filepath.Dir(dir)), slotPrefix+"spans-"+commands)),
	}
	began, ready, next := filestat.Now(place.Scratch), time.Time{}, place.OnReady
	place.OnReady = func() error {
		if ready = filestat.Now(place.Scratch); next != nil {
			return next()
		}
		return nil
	}
	return func() { around.Spans.Add(began, ready) }, isolation.Apply(order, place, around)
}
