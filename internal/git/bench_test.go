package git

import (
	"runtime"
	"testing"

	"bisectd/internal/git/gittest"
)

// BenchmarkLongRange lists 100,000 commits and finds their reverts, beginning
// with no mirror.
func BenchmarkLongRange(b *testing.B) {
	repo := gittest.New(b)
	line := repo.Line(100_000, nil)
	older, newer := line[0], line[len(line)-1]
	b.ReportAllocs()
	for b.Loop() {
		m := open(b, repo.Dir)
		r := must(m.Range(b.Context(), older, newer, 0))
		must(m.Reverts(b.Context(), r.Commits))

		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapAlloc)/1e6, "live-MB")
		runtime.KeepAlive(r)
	}
}

// BenchmarkRun does all that one run of a new candidate asks of git.
func BenchmarkRun(b *testing.B) {
	repo := gittest.New(b)
	line := repo.Line(256, nil)
	m, dir, ctx := open(b, repo.Dir), b.TempDir(), b.Context()
	for i := 0; b.Loop(); i++ {
		commit := line[i%len(line)]
		tree := must(m.Assemble(ctx, Recipe{Commit: commit, Scripts: []File{{"run.sh", Executable, []byte("#!/bin/sh")}}}))
		check(m.Checkout(ctx, dir, commit, tree.Hash))
		must(m.Restore(ctx, dir, commit, tree.Hash))
	}
}
