package local_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/git/gittest"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/attempt/attempttest"
	"bisectd/internal/runner/local"
)

// under returns a launch with other conditions.
func under(conditions string, launch runner.Launch) runner.Launch {
	launch.Conditions = conditions
	return launch
}

func TestABuildIsKeyedByWhatItDependsOn(t *testing.T) {
	b := newBench(t, local.Options{Environ: []string{"CFLAGS=-O1", "TERM=a", "SSH_TTY=1"}})
	order := attempt.Order{Build: `cp version built; echo >>$BISECTD_CACHE/n.log`, Command: sh(`cat built; wc -l <$BISECTD_CACHE/n.log | tr -d ' '`)}
	b.expect(b.launch(0, order), "build:0 command:0", "0\n1\n")
	b.restart(local.Options{Environ: []string{"CFLAGS=-O1", "TERM=b", "SSH_TTY=2"}})
	b.expect(under("another command", b.launch(0, order)), "command:0", "0\n1\n")
	if built := b.Built(order); len(built) != 1 || built[0].Commit != b.commits[0] {
		t.Errorf("known as built: %+v", built)
	}

	// Neither tells of a terminal or of a CI job.
	for _, variable := range []string{"DETERMINISTIC=1", "JETTY_HOME=/opt"} {
		b.restart(local.Options{Environ: []string{"CFLAGS=-O1", variable}})
		b.expect(b.launch(0, order), "build:0 command:0", "0\n1\n")
	}
	for _, flavour := range []string{"a", "b"} {
		b.restart(local.Options{Environ: []string{"CI_FLAVOUR=" + flavour}})
		b.expect(b.launch(0, attempt.Order{Build: "echo $CI_FLAVOUR >built", Command: sh("cat built")}), "build:0 command:0", flavour+"\n")
	}

	b.restart(local.Options{Environ: []string{"CFLAGS=-O2"}})
	b.expect(b.launch(0, order), "build:0 command:0", "0\n1\n")
	b.expect(b.launch(1, order), "build:0 command:0", "1\n2\n")
	fresh := order
	fresh.Fresh = 1
	b.expect(b.launch(0, fresh), "build:0 command:0", "0\n1\n")
	b.expect(b.launch(0, order), "command:0", "0\n1\n")
	b.expect(b.launch(1, order), "build:0 command:0", "1\n2\n")
	order.Builder = "another"
	b.expect(b.launch(1, order), "build:0 command:0", "1\n1\n")
}

func TestAnotherCommandFindsTheBuildAsItWasMade(t *testing.T) {
	b := newBench(t, local.Options{})
	launch := func(conditions, script string) runner.Launch {
		return under(conditions, b.launch(0, attempt.Order{Build: `mkdir out; cp version out/app; echo '*.o' >.gitignore`, Command: sh(script)}))
	}
	b.expect(launch("adds", `touch test.o out/test`), "build:0 command:0", "")
	b.expect(launch("changes", `ls out; ls | grep '\.o$'; echo x >>out/app`), "command:0", "app\n")
	b.expect(launch("reads", `cat out/app`), "build:0 command:0", "0\n")
}

func TestAnotherCommandThatUsesAProductOutsideBuildsAgain(t *testing.T) {
	for build, command := range map[string]string{
		`echo : >app; chmod +x app; cp version $(printenv DIR)/v`: `cat $DIR/v`,
		`echo : >app; chmod +x app; cp version $BISECTD_CACHE/v`:  `cat $BISECTD_CACHE/v`,
	} {
		b := newBench(t, local.Options{Environ: []string{"DIR=" + t.TempDir()}})
		for at := range 2 {
			b.expect(b.launch(at, attempt.Order{Build: build, Command: sh("./app")}), "build:0 command:0", "")
		}
		b.expect(under("another", b.launch(0, attempt.Order{Build: build, Command: sh(command)})), "build:0 command:0", "0\n")
	}
}

func TestACarriedScriptCallsForABuildOnlyIfThatNamesIt(t *testing.T) {
	b := newBench(t, local.Options{})
	carrying := func(build, probe string) runner.Launch {
		launch := under(build+probe, b.launch(0, attempt.Order{Build: "sh build.sh", Command: sh("cat built; sh probe.sh")}))
		launch.Recipe.Scripts = []git.File{
			{Path: "build.sh", Mode: git.Regular, Content: []byte("echo " + build + " >built")},
			{Path: "probe.sh", Mode: git.Regular, Content: []byte("echo " + probe)},
		}
		tree, err := b.mirror.Assemble(t.Context(), launch.Recipe)
		b.must(err)
		launch.Order.Tree = tree.Hash
		return launch
	}
	b.expect(carrying("a", "1"), "build:0 command:0", "a\n1\n")
	b.expect(carrying("a", "2"), "command:0", "a\n2\n")
	b.expect(carrying("b", "2"), "build:0 command:0", "b\n2\n")
}

func TestSlotsShareABuild(t *testing.T) {
	// The first kind of run ends only once all three run at once; the second would fail in a copy.
	for build, command := range map[string]string{
		`cp version app`:            `touch $OUT/$$.pid; until [ $(ls $OUT | grep -c pid) = 3 ]; do sleep 0.01; done; cat app`,
		`cp version app; pwd >home`: `[ "$(cat home)" = "$PWD" ] && cat app`,
	} {
		b := newBench(t, local.Options{})
		var slots sync.WaitGroup
		for range 3 {
			slots.Go(func() {
				if log := b.complete(b.launch(1, attempt.Order{Build: "printf x >>$OUT/builds.log; " + build, Command: sh(command)})); log.Text(attempt.Stdout) != "1\n" {
					t.Errorf("%s gave:\n%s", build, log.Text())
				}
			})
		}
		if slots.Wait(); b.out("builds.log") != "x" {
			t.Errorf("%s took the builds %q", build, b.out("builds.log"))
		}
	}
}

// compile copies each source that is newer than its object, and prints its name.
const compile = `mkdir -p out; for f in a b c; do [ -e out/$f ] && [ ! $f -nt out/$f ] || { cp $f out/$f; echo $f; }; done; `

// newSources has three commits, of which the second changes a and b, and the third only a.
func newSources(t *testing.T) *bench {
	b := newBench(t, local.Options{})
	b.commit(func(i int) gittest.Files {
		return gittest.Files{"a": fmt.Sprint(i), "b": fmt.Sprint(min(i, 1)), "c": "c", "version": fmt.Sprintln(i)}
	})
	return b
}

func TestKeptFilesComeFromTheNearestBuildAtOnePath(t *testing.T) {
	const home = `[ -e out/home ] || pwd >out/home; [ "$(cat out/home)" = "$PWD" ] || echo moved; [ -e junk ] && echo junk; touch junk; `
	for name, order := range map[string]attempt.Order{
		"by the build":   {Build: compile + home, Command: sh("cat out/a out/b")},
		"by the command": {Command: sh(compile + home + "cat out/a out/b")},
	} {
		t.Run(name, func(t *testing.T) {
			b := newSources(t)
			order.Keep = []string{"out"}
			for step, want := range []struct {
				at     int
				output string
			}{{2, "a\nb\nc\n21"}, {0, "a\nb\n00"}, {2, "21"}, {0, "00"}, {1, "a\n11"}} {
				if log := b.complete(b.launch(want.at, order)); log.Text(attempt.Stdout) != want.output || log.Result().Incremental != (want.at != 2) {
					t.Errorf("step %d is incremental: %v, with the log:\n%s", step, log.Result().Incremental, log.Text())
				}
			}
			clean := order
			clean.Keep = nil
			if log := b.complete(b.launch(1, clean)); log.Text(attempt.Stdout) != "a\nb\nc\n11" || log.Result().Incremental {
				t.Errorf("a clean build gave:\n%s", log.Text())
			}
			if b.complete(b.launch(1, order)).Result().Incremental {
				t.Error("a clean build was passed over")
			}
		})
	}
}

func TestABuildThatFailsOnKeptFilesStartsAgainWithoutThem(t *testing.T) {
	b := newSources(t)
	order := attempt.Order{Build: `[ ! -e out ] && mkdir out && cp version out && ! grep -q 2 version`, Command: sh("cat out/version"), Keep: []string{"out"}}
	b.expect(b.launch(0, order), "build:0 command:0", "0\n")
	b.expect(b.launch(1, order), "build:0 command:0", "1\n")
	if result := b.complete(b.launch(2, order)).Result(); attempttest.Summary(result) != "build:1" || result.Incremental {
		t.Errorf("a commit that does not build gave %+v", result)
	}
}

func TestABuildSaysWhatCouldBeKept(t *testing.T) {
	b := newBench(t, local.Options{})
	order := attempt.Order{Build: `mkdir -p out/x .bisectd-dependency/dist; touch .bisectd-dependency/dist/1 out/x/1 out/x/2 out/x/3 src/a.o b.o make.log`, Command: sh(":"), Keep: []string{"target"}}
	if got := b.complete(b.launch(0, order)).Result().Unkept; !slices.Equal(got, []string{"out", "**/*.o"}) {
		t.Errorf("got %q", got)
	}
}

func TestAKilledBuildLeavesNothingThatIsUsed(t *testing.T) {
	for name, keep := range map[string][]string{"clean": nil, "incremental": {"out"}} {
		t.Run(name, func(t *testing.T) {
			b := newSources(t)
			order := attempt.Order{Keep: keep, Command: sh("cat out/a"), Build: `ls out $BISECTD_CACHE 2>&1 | grep half
				if [ -e $OUT/hang ]; then mkdir -p out; touch out/a out/half $BISECTD_CACHE/half; echo >$OUT/ready; sleep 600; fi; ` + compile}
			b.complete(b.launch(2, order))
			b.must(os.WriteFile(filepath.Join(b.dir, "hang"), nil, 0o666))
			b.elsewhere(b.launch(1, order))()
			b.must(os.Remove(filepath.Join(b.dir, "hang")))
			b.expect(b.launch(1, order), "build:0 command:0", map[bool]string{false: "a\nb\nc\n1", true: "a\n1"}[keep != nil])
		})
	}
}

func TestALargeCheckoutGoesOnToTheNextTree(t *testing.T) {
	local.TakeAllForLarge(t)
	const stays = `ls -i c >>$OUT/inodes.log; [ -e junk ] && echo junk; touch junk; `
	for name, c := range map[string]struct {
		order  attempt.Order
		builds string
	}{
		"without a build": {attempt.Order{Command: sh(stays + `b=$(printenv OUT)/v; [ -e $b ] && [ ! version -nt $b ] || cp version $b; cat $b`)}, ""},
		"with a cache":    {attempt.Order{Command: sh(stays + `b=$BISECTD_CACHE/v; [ -e $b ] && [ ! c -nt $b ] || cp version $b; cat $b`)}, ""},
		"with a build":    {attempt.Order{Build: `printf x >>$OUT/builds.log; mkdir out && cp version out`, Command: sh(stays + `cat out/version`)}, "xxx"},
		"with kept files": {attempt.Order{Build: `printf x >>$OUT/builds.log; mkdir -p out; cp version out`, Command: sh(stays + `cat out/version`), Keep: []string{"out"}}, "xxx"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newSources(t)
			b.visit(local.Options{}, c.order)
			if inodes := slices.Compact(strings.Split(strings.TrimSpace(b.out("inodes.log")), "\n")); len(inodes) != 1 || b.out("builds.log") != c.builds {
				t.Errorf("an unchanged file was %q, and the builds were %q", inodes, b.out("builds.log"))
			}
		})
	}
}

func TestALargeCheckoutGoesOnWithoutCostingAnIncrementalBuildAnything(t *testing.T) {
	local.TakeAllForLargeWithLongBuilds(t)
	b := newSources(t)
	// The command would compile what seems newer than the build, and it writes to one of the build's files.
	order := attempt.Order{Keep: []string{"out"}, Build: compile + "touch out/tally", Command: sh(compile + "ls -i c >>$OUT/inodes.log; echo >>out/tally; cat out/a out/b")}
	for step, want := range []struct {
		at             int
		phases, output string
	}{{2, "build:0 ", "a\nb\nc\n21"}, {0, "build:0 ", "a\nb\n00"}, {2, "", "21"}, {0, "", "00"}, {1, "build:0 ", "a\n11"}, {2, "", "21"}} {
		t.Log("step", step)
		b.expect(b.launch(want.at, order), want.phases+"command:0", want.output)
	}
	if inodes := slices.Compact(strings.Split(strings.TrimSpace(b.out("inodes.log")), "\n")); len(inodes) != 1 {
		t.Errorf("an unchanged file was %q", inodes)
	}
}

func TestLargeCleanBuildsShareTheirFilesWithAnOrderThatKeepsSome(t *testing.T) {
	local.TakeAllForLarge(t)
	b := newSources(t)
	order := attempt.Order{Build: "cp version app", Command: sh("ls -i c >>$OUT/inodes.log; cat app")}
	b.expect(b.launch(0, order), "build:0 command:0", "0\n")
	b.expect(b.launch(1, order), "build:0 command:0", "1\n")
	order.Keep = []string{"app"}
	b.expect(b.launch(0, order), "command:0", "0\n")
	if inodes := slices.Compact(strings.Split(strings.TrimSpace(b.out("inodes.log")), "\n")); len(inodes) != 1 {
		t.Errorf("an unchanged file was %q", inodes)
	}
}

func TestABuildAheadRunsOnlyBesideAnAttempt(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.NumCPU() < 2 {
		t.Skip("it needs /proc and two processors")
	}
	b := newBench(t, local.Options{AheadAfter: time.Nanosecond})
	order := attempt.Order{
		Build:   `printf x >>$OUT/builds.log; cp version app; grep -q 0 app || { echo $$ >$OUT/ahead.pid; until [ -e $OUT/go.log ]; do sleep 0.01; done; }`,
		Command: sh(`until [ -s $OUT/ahead.pid ]; do sleep 0.01; done; cat app`),
	}
	first := b.launch(0, order)
	first.Foresee = func(context.Context) []runner.Launch { return []runner.Launch{b.launch(1, order)} }
	b.expect(first, "build:0 command:0", "0\n")
	// The shell itself may be waiting for a child that was stopped as it began.
	status := "/proc/" + strings.TrimSpace(b.out("ahead.pid")) + "/status"
	attempttest.WaitFor(t, "the build to stop", func() bool {
		return strings.Contains(read(status), "(stopped)") || strings.Contains(read(status), "ShdPnd:\t0000000000040000")
	})
	if session := read(filepath.Join(filepath.Dir(status), "autogroup")); session != "" && !strings.Contains(session, "nice 19") {
		t.Errorf("its session competes with the run: %s", session)
	}
	b.must(os.WriteFile(filepath.Join(b.dir, "go.log"), nil, 0o666))
	local.BePatient(b.Runner)
	if b.expect(b.launch(1, order), "command:0", "1\n"); b.out("builds.log") != "xx" {
		t.Errorf("the builds were %q", b.out("builds.log"))
	}
}
