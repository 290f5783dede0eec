package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/git/gittest"
)

// plantedRepo returns a repository of so many commits, the first of them, and a bug a third of the way in.
func plantedRepo(b *testing.B, commits int) (*gittest.Repo, string) {
	repo := gittest.New(b)
	return repo, repo.Line(commits, func(i int) gittest.Files {
		if i == commits/3 {
			return gittest.Files{"bug": ""}
		}
		return nil
	})[0]
}

func privateBisectd(dataDir string, args ...string) *exec.Cmd {
	cmd := exec.Command("bisectd", args...)
	cmd.Env = append(os.Environ(), "BISECTD_DATA_DIR="+dataDir, "BISECTD_DATABASE_URL=", "BISECTD_SERVER=")
	return cmd
}

// BenchmarkCostPerRun bisects with a command that takes no time, on the private
// Postgres, so all that is measured is the tool's own work between runs.
func BenchmarkCostPerRun(b *testing.B) {
	repo, good := plantedRepo(b, 256)
	b.Run("bisectd", func(b *testing.B) {
		data, seconds, runs := b.TempDir(), 0.0, 0
		for b.Loop() {
			out, err := privateBisectd(data, "run", "--repo", repo.Dir, "--good", good, "--fresh", "--json", "--", "test", "!", "-e", "bug").Output()
			var result api.Bisection
			if err != nil || json.Unmarshal(out, &result) != nil {
				b.Fatalf("%v: %s", err, out)
			}
			seconds, runs = seconds+result.FinishedAt.Sub(result.CreatedAt).Seconds(), runs+result.Runs
		}
		b.ReportMetric(1000*seconds/float64(runs), "ms/run")
	})
	b.Run("git-bisect", func(b *testing.B) {
		var spent time.Duration
		runs := 0
		for b.Loop() {
			repo.Git("bisect", "start", "main", good)
			began := time.Now()
			runs += strings.Count(repo.Git("bisect", "run", "test", "!", "-e", "bug"), "running ")
			spent += time.Since(began)
			repo.Git("bisect", "reset")
		}
		b.ReportMetric(1000*spent.Seconds()/float64(runs), "ms/run")
	})
}

// BenchmarkFirstRun measures the time from the command's start to its first run.
func BenchmarkFirstRun(b *testing.B) {
	for _, c := range []struct {
		name    string
		commits int
		cold    bool
	}{{"cold", 256, true}, {"warm", 256, false}, {"cold-100000-commits", 100_000, true}} {
		b.Run(c.name, func(b *testing.B) {
			repo, good := plantedRepo(b, c.commits)
			data := b.TempDir()
			if !c.cold {
				untilFirstRun(b, data, repo.Dir, good)
			}
			var spent time.Duration
			var peak int64
			for b.Loop() {
				if c.cold {
					data = b.TempDir()
				}
				wait, bytes := untilFirstRun(b, data, repo.Dir, good)
				spent, peak = spent+wait, max(peak, bytes)
			}
			b.ReportMetric(spent.Seconds()/float64(b.N), "s-to-first-run")
			b.ReportMetric(float64(peak)/1e6, "peak-MB")
		})
	}
}

// untilFirstRun also returns the peak memory of bisectd or of any git that it started.
func untilFirstRun(b *testing.B, data, repo, good string) (wait time.Duration, peakBytes int64) {
	mark := filepath.Join(b.TempDir(), "mark")
	cmd := privateBisectd(data, "run", "--repo", repo, "--good", good, "--fresh", "--max-runs", "1", "--", "mkdir", mark)
	began := time.Now()
	out, _ := cmd.CombinedOutput() // One run is inconclusive.
	info, err := os.Stat(mark)
	if err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	peakBytes = cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		peakBytes <<= 10
	}
	return info.ModTime().Sub(began), peakBytes
}
