package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"bisectd/internal/api"
)

// contest is a repository with a plain failure, and the two probes that show it. Its commands are for a shell.
type contest struct {
	*testing.B
	repo, good, bad, build string
	keep                   []string
	probes                 [2]string
}

// effort is what one search took. Check is the part that went to the clean builds on which its answer rests.
type effort struct {
	culprit      string
	whole, check span
	builds, runs int
}

// span is in seconds.
type span struct{ wall, cpu float64 }

// stopwatch counts the CPU time of the processes that have been waited for.
func stopwatch() (stop func() span) {
	cpu := func() float64 {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) // It fails only on bad arguments.
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	began, before := time.Now(), cpu()
	return func() span { return span{time.Since(began).Seconds(), cpu() - before} }
}

// BenchmarkBesideGitBisect times a search by git bisect run and by bisectd, and then
// a second one by each with another probe. docs/builds.md lists its variables.
func BenchmarkBesideGitBisect(b *testing.B) {
	c := contest{
		B: b, repo: os.Getenv("BENCH_REPO"), good: os.Getenv("BENCH_GOOD"), bad: cmp.Or(os.Getenv("BENCH_BAD"), "HEAD"),
		build: os.Getenv("BENCH_BUILD"), keep: strings.Fields(os.Getenv("BENCH_KEEP")), probes: [2]string{os.Getenv("BENCH_PROBE"), os.Getenv("BENCH_SECOND_PROBE")},
	}
	if slices.Contains([]string{c.repo, c.good, c.build, c.probes[0]}, "") {
		b.Skip("set BENCH_REPO, BENCH_GOOD, BENCH_BUILD and BENCH_PROBE")
	}
	c.probes[1] = cmp.Or(c.probes[1], c.probes[0]+" # again")
	c.good, c.bad = c.must(c.repo, "git", "rev-parse", c.good+"^{commit}"), c.must(c.repo, "git", "rev-parse", c.bad+"^{commit}")
	// Neither tool is to pay for compiling a standard library, or for making a database.
	warm := b.TempDir()
	c.useCache(warm)
	c.must(c.clone(), "sh", "-c", c.build)

	sums := map[string]float64{}
	for b.Loop() {
		tree, data, gitCache, ownCache := c.clone(), b.TempDir(), c.copyOf(warm), c.copyOf(warm)
		if out, err := privateBisectd(data, "list").CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, out)
		}
		for i, search := range []string{"first", "second"} {
			c.useCache(gitCache)
			git := c.gitBisect(tree, c.probes[i])
			c.useCache(ownCache)
			own := c.bisectd(tree, data, c.probes[i])
			if git.culprit != own.culprit {
				b.Fatalf("git bisect names %s, and bisectd %s", git.culprit, own.culprit)
			}
			for unit, value := range map[string]float64{
				"git-wall-s": git.whole.wall, "wall-s": own.whole.wall, "check-wall-s": own.check.wall,
				"git-cpu-s": git.whole.cpu, "cpu-s": own.whole.cpu, "check-cpu-s": own.check.cpu,
				"git-builds": float64(git.runs), "builds": float64(own.builds), "runs": float64(own.runs),
			} {
				sums[search+"-"+unit] += value
			}
		}
	}
	for unit, sum := range sums {
		b.ReportMetric(sum/float64(b.N), unit)
	}
	for _, clock := range []string{"wall", "cpu"} {
		of := func(name string) float64 { return sums[name+"-"+clock+"-s"] }
		b.ReportMetric((of("first")-of("first-check"))/of("first-git"), clock+"-ratio-first-less-check")
		b.ReportMetric(of("first")/of("first-git"), clock+"-ratio-first")
		b.ReportMetric(of("second")/of("second-git"), clock+"-ratio-second")
	}
}

// useCache keeps compilers' caches apart, so that neither tool finds what the other has compiled.
func (c contest) useCache(dir string) {
	c.Setenv("GOCACHE", filepath.Join(dir, "go"))
	c.Setenv("CCACHE_DIR", filepath.Join(dir, "ccache"))
}

func (c contest) copyOf(dir string) string {
	to := c.TempDir()
	if err := os.CopyFS(to, os.DirFS(dir)); err != nil {
		c.Fatal(err)
	}
	return to
}

func (c contest) try(dir string, command ...string) (string, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (c contest) must(dir string, command ...string) string {
	out, err := c.try(dir, command...)
	if err != nil {
		c.Fatalf("%q: %v: %s", command, err, out)
	}
	return out
}

func (c contest) clone() string {
	tree := c.TempDir()
	c.must(".", "git", "clone", "--quiet", "--no-checkout", c.repo, tree)
	c.must(tree, "git", "checkout", "--quiet", "--detach", c.bad)
	return tree
}

// gitBisect checks both ends first, as bisectd does.
func (c contest) gitBisect(tree, probe string) effort {
	step, stop := fmt.Sprintf("(%s\n) || exit 125\n%s", c.build, probe), stopwatch()
	c.must(tree, "git", "checkout", "--quiet", "--detach", c.good)
	c.must(tree, "sh", "-c", step)
	c.must(tree, "git", "checkout", "--quiet", "--detach", c.bad)
	if _, err := c.try(tree, "sh", "-c", step); err == nil {
		c.Fatalf("%s passes at the bad commit", probe)
	}
	c.must(tree, "git", "bisect", "start", c.bad, c.good)
	log := c.must(tree, "git", "bisect", "run", "sh", "-c", step)
	spent := effort{whole: stop(), runs: 2 + strings.Count("\n"+log, "\nrunning "), culprit: c.must(tree, "git", "rev-parse", "refs/bisect/bad")}
	c.must(tree, "git", "bisect", "reset")
	return spent
}

// bisectd has each build note its folder and its times. Those that check the answer are in other folders than the first.
func (c contest) bisectd(tree, data, probe string) effort {
	logs := data + "-builds"
	if err := cmp.Or(os.RemoveAll(logs), os.Mkdir(logs, 0o777)); err != nil {
		c.Fatal(err)
	}
	args := []string{"run", "--repo", tree, "--good", c.good, "--bad", c.bad, "--json",
		"--build", fmt.Sprintf("pwd >'%s'/$$.began.log; (%s\n); status=$?; times >'%[1]s'/$$.ended.log; exit $status", logs, c.build)}
	for _, glob := range c.keep {
		args = append(args, "--keep", glob)
	}
	cmd, stop := privateBisectd(data, append(args, "--", "sh", "-c", probe)...), stopwatch()
	var progress strings.Builder
	cmd.Dir, cmd.Stderr = tree, &progress
	out, err := cmd.Output()
	spent := effort{whole: stop()}
	var result api.Bisection
	if err != nil || json.Unmarshal(out, &result) != nil || len(result.Culprits) != 1 {
		c.Fatalf("%v: %s%s", err, &progress, out)
	}
	spent.culprit, spent.runs = result.Culprits[0].Suspects[0], result.Runs

	builds, _ := filepath.Glob(filepath.Join(logs, "*.began.log"))
	slices.SortFunc(builds, func(a, b string) int { return c.written(a).Compare(c.written(b)) })
	for _, build := range builds {
		if spent.builds++; len(c.keep) > 0 && c.must(logs, "cat", build) != c.must(logs, "cat", builds[0]) {
			ended := strings.TrimSuffix(build, "began.log") + "ended.log"
			spent.check.wall += c.written(ended).Sub(c.written(build)).Seconds()
			for field := range strings.FieldsSeq(c.must(logs, "cat", ended)) {
				cpu, err := time.ParseDuration(field)
				if err != nil {
					c.Fatal(err)
				}
				spent.check.cpu += cpu.Seconds()
			}
		}
	}
	return spent
}

func (c contest) written(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		c.Fatal(err)
	}
	return info.ModTime()
}
