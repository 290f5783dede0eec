package local_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bisectd/internal/git"
	"bisectd/internal/git/gittest"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/attempt/attempttest"
	"bisectd/internal/runner/local"
	"bisectd/internal/runner/runnertest"
)

func TestConformance(t *testing.T) {
	t.Setenv(runnertest.SecretName, runnertest.SecretValue)
	dir := t.TempDir()
	runnertest.Run(t, runnertest.Harness{
		New: func(t *testing.T) runner.Runner { return newRunner(t, local.Options{Dir: dir}) },
		Leftovers: func(_ *testing.T, launch runner.Launch) []string {
			left, _ := filepath.Glob(filepath.Join(dir, "attempts", launch.Name))
			environments, _ := filepath.Glob("/proc/*/environ")
			for _, path := range environments {
				if strings.Contains(read(path), launch.Name) {
					left = append(left, filepath.Dir(path))
				}
			}
			return left
		},
	})
}

func newRunner(t testing.TB, options local.Options) *local.Runner {
	options.Environ = append(options.Environ, "PATH="+os.Getenv("PATH"))
	r := local.New(options)
	t.Cleanup(r.Close)
	return r
}

func read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func sh(script string) []string { return []string{"sh", "-c", script} }

// bench is a runner and a repository of three commits, whose file "version" holds their number.
type bench struct {
	testing.TB
	*local.Runner
	repo    *gittest.Repo
	mirror  *git.Mirror
	commits []string
	trees   []string
	// dir holds the runner's folder and the mirrors, and runs know it as $OUT.
	dir string
}

func newBench(t testing.TB, options local.Options) *bench {
	b := &bench{TB: t, repo: gittest.New(t), dir: t.TempDir()}
	b.commits = b.repo.Line(3, func(i int) gittest.Files {
		return gittest.Files{"version": fmt.Sprintln(i), "src/generated": "as committed\n", "obsolete": "x\n", "tool": "x\n"}
	})
	for _, commit := range b.commits {
		b.trees = append(b.trees, b.repo.Git("rev-parse", commit+"^{tree}"))
	}
	b.mirror = b.open(filepath.Join(b.dir, "mirrors"))
	t.Cleanup(func() { b.must(git.RemoveCheckout(b.dir)) })
	b.restart(options)
	return b
}

func (b *bench) open(dir string) *git.Mirror {
	mirror, err := git.NewMirrors(dir).Open(b.Context(), git.Source{Location: b.repo.Dir})
	b.must(err)
	return mirror
}

func (b *bench) restart(options local.Options) {
	options.Dir, options.Environ = filepath.Join(b.dir, "runner"), append(options.Environ, "OUT="+b.dir)
	b.Runner = newRunner(b, options)
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) out(name string) string { return read(filepath.Join(b.dir, name)) }

func (b *bench) launch(at int, order attempt.Order) runner.Launch {
	order.Commit, order.Tree = b.commits[at], b.trees[at]
	return runner.Launch{
		Name: rand.Text(), Order: order, Conditions: "usual", Wake: func() {},
		Mirror: b.mirror, Recipe: git.Recipe{Commit: order.Commit}, Reporter: new(attempttest.Recorder),
	}
}

func (b *bench) complete(launch runner.Launch) *attempttest.Recorder {
	b.Helper()
	ended := make(chan struct{})
	launch.Wake = func() { close(ended) }
	b.must(b.Start(b.Context(), launch))
	<-ended
	b.must(b.Remove(b.Context(), launch))
	return launch.Reporter.(*attempttest.Recorder)
}

// expect runs a launch, and compares how it went and what it printed.
func (b *bench) expect(launch runner.Launch, summary, output string) {
	b.Helper()
	log := b.complete(launch)
	if got := attempttest.Summary(log.Result()); got != summary || log.Text(attempt.Stdout) != output {
		b.Errorf("got %q, want %q and the output %q; the log:\n%s", got, summary, output, log.Text())
	}
}

// hang starts a launch, and returns once it has written the file $OUT/ready.
func (b *bench) hang(launch runner.Launch) runner.Launch {
	b.must(b.Start(b.Context(), launch))
	attempttest.WaitFor(b, "the attempt", func() bool { return b.out("ready") != "" })
	return launch
}

func TestBuildsOnceForEachCommit(t *testing.T) {
	b := newBench(t, local.Options{})
	order := attempt.Order{Build: `test ! -e built && cp version built && echo "V=v$(cat version)" >"$BISECTD_ENV"`, Command: sh(`echo $V $(cat built)`)}
	b.expect(b.launch(0, order), "build:0 command:0", "v0 0\n")
	b.expect(b.launch(1, order), "build:0 command:0", "v1 1\n")
	b.restart(local.Options{})
	b.expect(b.launch(0, order), "command:0", "v0 0\n")
}

func TestUnfinishedBuildIsNotKept(t *testing.T) {
	b := newBench(t, local.Options{})
	build := func(then string) runner.Launch {
		return b.launch(0, attempt.Order{Build: `test ! -e half || exit 9; touch half; eval "$THEN"`, Env: []string{"THEN=" + then}, Command: sh(":")})
	}
	b.expect(build("false"), "build:1", "")
	b.must(b.Remove(t.Context(), b.hang(build(`trap 'exit 0' TERM; echo >"$OUT/ready"; sleep 600 & wait`))))
	b.expect(build(":"), "build:0 command:0", "")
}

func TestRunsSeeTheTreeAsTheBuildLeftIt(t *testing.T) {
	b := newBench(t, local.Options{})
	order := attempt.Order{
		Build: `echo "by the build" >src/generated; rm obsolete; ln -sf version tool; touch -r src/generated binary`,
		Command: sh(`cat version src/generated tool; test -e obsolete -o src/generated -nt binary && exit 1
			echo damaged >version; rm -r src tool; ln -s "$OUT" src`),
	}
	const want = "1\nby the build\n1\n"
	b.expect(b.launch(1, order), "build:0 command:0", want)
	b.expect(b.launch(1, order), "command:0", want)
	b.expect(b.launch(1, order), "command:0", want)
	if b.out("generated") != "" {
		t.Error("a file was restored through a link")
	}
}

func TestARepeatFindsNoLeftoversButIgnoredOnes(t *testing.T) {
	b := newBench(t, local.Options{})
	order := attempt.Order{
		Build:   `mkdir out; touch out/app.o src/made; echo '*.o' >.gitignore`,
		Command: sh(`test -e out/app.o -a -e src/made -a ! -e src/junk && mkdir lock || exit 1; touch src/junk out/log; echo run >>cache.o; cat cache.o`),
	}
	b.expect(b.launch(1, order), "build:0 command:0", "run\n")
	b.expect(b.launch(1, order), "command:0", "run\nrun\n")
}

func TestDestroyedCheckoutIsBuiltAgain(t *testing.T) {
	b := newBench(t, local.Options{})
	order := attempt.Order{Build: "cp version built", Command: sh(`cat built; rm -rf "$PWD"`)}
	b.expect(b.launch(1, order), "build:0 command:0", "1\n")
	b.expect(b.launch(1, order), "build:0 command:0", "1\n")
}

func TestCacheBelongsToASlotAndItsBuilder(t *testing.T) {
	b := newBench(t, local.Options{})
	order := attempt.Order{Command: sh(`cat version >>"$BISECTD_CACHE/seen"; cat "$BISECTD_CACHE/seen"`)}
	b.expect(b.launch(0, order), "command:0", "0\n")
	b.expect(b.launch(1, order), "command:0", "0\n1\n")
	other := b.launch(1, order)
	other.Order.Builder = "other"
	b.expect(other, "command:0", "1\n")
	b.hang(b.launch(0, attempt.Order{Command: sh(`echo >"$OUT/ready"; sleep 600`)}))
	b.expect(b.launch(2, order), "command:0", "2\n")
}

func TestGitInARunSeesTheCheckout(t *testing.T) {
	b := newBench(t, local.Options{Environ: []string{"GIT_DIR=/nowhere", "GIT_INDEX_FILE=/nowhere", "GIT_TRACE=0"}})
	b.expect(b.launch(1, attempt.Order{Command: sh("git rev-parse HEAD; git status --short; echo $GIT_TRACE")}), "command:0", b.commits[1]+"\n0\n")
}

func TestMissingTreeIsMadeFromItsRecipe(t *testing.T) {
	b := newBench(t, local.Options{})
	overlaid := func(content string) runner.Launch {
		launch := b.launch(0, attempt.Order{Command: []string{"cat", "version"}})
		launch.Recipe.Overlays = []git.File{{Path: "version", Mode: git.Regular, Content: []byte(content)}}
		tree, err := b.open(t.TempDir()).Assemble(t.Context(), launch.Recipe)
		b.must(err)
		launch.Order.Tree = tree.Hash
		return launch
	}
	b.expect(overlaid("overlaid"), "command:0", "overlaid")
	astray := overlaid("ordered")
	astray.Recipe.Overlays = nil
	if fault := b.complete(astray).Result().Fault; !strings.Contains(fault, "not "+astray.Order.Tree) {
		t.Errorf("the fault is %q", fault)
	}
}

func TestLeastRecentlyUsedCheckoutsGoPastTheSize(t *testing.T) {
	const mib = 1 << 20
	b := newBench(t, local.Options{MaxBytes: 11 * mib})
	order := attempt.Order{Build: "mkdir modules; head -c 4194304 /dev/urandom >modules/big; chmod -R a-w modules", Command: sh(":")}
	for _, at := range []int{0, 1, 2, 0} {
		b.complete(b.launch(at, order))
	}
	b.Close()
	if left, _ := filepath.Glob(filepath.Join(b.dir, "runner/*/*/files/modules")); len(left) != 2 {
		t.Errorf("left on disk: %q", left)
	}
	b.restart(local.Options{MaxBytes: 1})
	b.expect(b.launch(0, order), "command:0", "")
	b.expect(b.launch(2, order), "command:0", "")
	b.expect(b.launch(1, order), "build:0 command:0", "")

	// One that is in use stays, as does the latest.
	b.hang(b.launch(0, attempt.Order{Build: order.Build, Command: sh(`echo >"$OUT/ready"; sleep 600`)}))
	b.restart(local.Options{MaxBytes: 1})
	b.complete(b.launch(1, order))
	b.Close()
	if left, _ := filepath.Glob(filepath.Join(b.dir, "runner/*/*/files/modules")); len(left) != 2 {
		t.Errorf("left on disk: %q", left)
	}
}

func TestRemoveAndCloseWaitForTheTeardown(t *testing.T) {
	order := attempt.Order{Command: sh(`echo >"$OUT/ready"; sleep 600`), Teardown: `until [ -e "$OUT/go" ]; do sleep 0.02; done; echo yes >"$OUT/torn"`}
	b := newBench(t, local.Options{})
	launch := b.hang(b.launch(0, order))
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if b.Remove(impatient, launch) == nil {
		t.Error("Remove returned before the teardown")
	}
	b.must(os.WriteFile(filepath.Join(b.dir, "go"), nil, 0o644))
	b.Close()
	if b.out("torn") == "" || b.Start(t.Context(), b.launch(0, order)) == nil {
		t.Error("Close did not wait, or left the runner open")
	}
}

func TestNameMustBeAFileName(t *testing.T) {
	r := newRunner(t, local.Options{Dir: t.TempDir()})
	for _, name := range []string{"", ".", "..", "a/b"} {
		if launch := (runner.Launch{Name: name}); r.Start(t.Context(), launch) == nil || r.Remove(t.Context(), launch) == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

// BenchmarkAttempt measures Start to Remove of a command that does nothing.
func BenchmarkAttempt(b *testing.B) {
	for _, kept := range []bool{false, true} {
		b.Run(map[bool]string{false: "new checkout", true: "kept checkout"}[kept], func(b *testing.B) {
			bench := newBench(b, local.Options{})
			for i := 0; b.Loop(); i++ {
				launch := bench.launch(0, attempt.Order{Command: []string{"true"}})
				if !kept {
					launch.Order.Builder = fmt.Sprint(i)
				}
				bench.expect(launch, "command:0", "")
			}
		})
	}
}
