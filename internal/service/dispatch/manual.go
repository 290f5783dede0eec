package dispatch

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"bisectd/internal/git"
	"bisectd/internal/record"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/manual"
	"bisectd/internal/store"
)

// preparation returns the runner that gets an inquiry's run ready for a person. It first removes the
// folders of the inquiries that have ended, which were left since that person may still have been in them.
func (d *Dispatcher) preparation(ctx context.Context, inquiry int64) runner.Runner {
	entries, _ := os.ReadDir(d.ManualDir) // What is left now goes the next time.
	for _, entry := range entries {
		if id, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil && id != inquiry {
			if other, err := d.Store.Inquiry(ctx, id); err == nil && !other.State.Open() {
				_ = git.RemoveCheckout(filepath.Join(d.ManualDir, entry.Name()))
			}
		}
	}
	return &manual.Preparation{Dir: filepath.Join(d.ManualDir, strconv.FormatInt(inquiry, 10)), Environ: d.Environ}
}

// handOver is the end of an attempt that has got its run ready. The run then waits, with nothing measured.
func handOver(result attempt.Result, tail []attempt.Chunk) store.End {
	result.Measurements = nil
	result.Phases = slices.DeleteFunc(slices.Clone(result.Phases), func(p attempt.PhaseResult) bool { return p.Phase != attempt.Build })
	return store.End{Ending: record.WithResult, Detail: record.WaitsForPerson, Result: result, Log: tail, Retry: true, Folder: result.Folder}
}
