package local_test

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"bisectd/internal/git/gittest"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/attempt/attempttest"
	"bisectd/internal/runner/local"
)

// cpuTime includes that of git, and of every other process that has ended.
func cpuTime() (spent time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		spent += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return spent
}

// BenchmarkLargeTree gives the CPU time of a run on 100,000 files in 5,000 folders, of which each commit changes 30.
func BenchmarkLargeTree(b *testing.B) {
	const files, changed, commits = 100_000, 30, 40
	bed := newBench(b, local.Options{})
	bed.commits, bed.trees = bed.repo.Line(commits, func(at int) gittest.Files {
		written := gittest.Files{}
		for i := range map[bool]int{true: files, false: changed}[at == 0] {
			n := (at*changed + i) * 7919 % files
			written[fmt.Sprintf("part%d/folder%d/file%d", n/2000, n/20, n)] = fmt.Sprintln(n, at)
		}
		return written
	}), nil
	for _, commit := range bed.commits {
		bed.trees = append(bed.trees, bed.repo.Git("rev-parse", commit+"^{tree}"))
	}
	bed.mirror = bed.open(filepath.Join(bed.dir, "mirrors"))
	for _, c := range []struct {
		name, build string
		keep        []string
		step        int
	}{{"repeat", "", nil, 0}, {"move", "", nil, 1}, {"move and build", "touch app", nil, 1}, {"move and build on kept files", "touch app", []string{"app"}, 1}} {
		b.Run(c.name, func(b *testing.B) {
			run := func(at int) {
				result := bed.complete(bed.launch(at%commits, attempt.Order{Builder: c.name, Build: c.build, Keep: c.keep, Command: []string{"true"}})).Result()
				if _, ran := result.Ended(attempt.Command); !ran || result.Fault != "" {
					b.Fatal(attempttest.Summary(result), result.Fault)
				}
			}
			run(0)
			before := cpuTime()
			for at := c.step; b.Loop(); at += c.step {
				run(at)
			}
			b.ReportMetric((cpuTime()-before).Seconds()/float64(b.N), "CPU-s/run")
		})
	}
}
