package local_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"bisectd/internal/git/gittest"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/local"
)

// commit replaces the bench's commits by three that have these files.
func (b *bench) commit(files func(i int) gittest.Files) {
	b.commits = b.repo.Line(3, files)
	for i, commit := range b.commits {
		b.trees[i] = b.repo.Git("rev-parse", commit+"^{tree}")
	}
}

// visit goes back and forth between commits, also in a second search, and expects each to print its number.
func (b *bench) visit(options local.Options, order attempt.Order) {
	b.Helper()
	for step, at := range []int{0, 1, 0, 0, 2, 1, 0} {
		if step == 5 {
			b.restart(options)
		}
		if log := b.complete(b.launch(at, order)); log.Text(attempt.Stdout) != fmt.Sprintln(at) {
			b.Fatalf("step %d was to test commit %d; the log:\n%s", step, at, log.Text())
		}
	}
}

func TestCachesThatGoByFileTimesServeNoOtherCommit(t *testing.T) {
	const cached = `[ -e "$b" ] && [ ! version -nt "$b" ] || cp version "$b"; cat "$b"`
	for name, script := range map[string]string{
		"in the cache":          `b=$BISECTD_CACHE/built; ` + cached,
		"beside a binary":       `b=$BISECTD_CACHE/built; printf '\0' >app.o; echo app.o >.git/info/exclude; ` + cached,
		"where nothing says":    `b=$(printenv OUT)/built; ` + cached,
		"in whole seconds":      `b=$BISECTD_CACHE/built; [ -e $b ] && [ $(date -r version +%s) -le $(date -r $b +%s) ] || cp version $b; cat $b`,
		"configured for a path": `b=$BISECTD_CACHE/b; [ -d $b ] || { mkdir $b; pwd >$b/CMakeCache.txt; }; cat $(cat $b/CMakeCache.txt)/version`,
	} {
		t.Run(name, func(t *testing.T) {
			newBench(t, local.Options{}).visit(local.Options{}, attempt.Order{Command: sh(script)})
		})
	}
}

func TestABuildWhoseProductLiesOutsideRunsAgain(t *testing.T) {
	bin := t.TempDir()
	for name, c := range map[string]struct{ build, command string }{
		"in the cache":           {`touch made; cp version $BISECTD_CACHE/app`, `cat $BISECTD_CACHE/app`},
		"only if it differs":     {`touch made; cmp -s version $BISECTD_CACHE/app || cp -p version $BISECTD_CACHE/app`, `cat $BISECTD_CACHE/app`},
		"at a named path":        {`touch made; cp version "$OUT/app"`, `cat "$OUT/app"`},
		"where nothing says":     {`cp version $(printenv OUT)/app`, `cat $(printenv OUT)/app`},
		"on the PATH":            {`touch made; p=$(printenv PATH); echo echo $(cat version) >${p%%:*}/app; chmod +x ${p%%:*}/app`, `app`},
		"beside a named program": {`touch made; p=$(printenv VENV)/lib/python3/site-packages/a.dist-info; mkdir -p $p; cp version $p/RECORD`, `: $VENV/bin/python; cat $(printenv VENV)/lib/*/*/*/RECORD`},
		"in Maven's repository":  {`mvn() { cp version $(printenv OUT)/app; }; touch made; mvn -q install`, `: mvn test; cat $(printenv OUT)/app`},
		"behind a link":          {`cp version $BISECTD_CACHE/v; ln -s $BISECTD_CACHE/v v; echo cat v >app; chmod +x app`, `sh app`},
		"behind a wrapper":       {`cp version $BISECTD_CACHE/v; echo cat $BISECTD_CACHE/v >app; chmod +x app`, `sh app`},
		"in an image":            {`docker() { cp version $(printenv OUT)/app; }; touch made; docker build -t app .`, `cat $(printenv OUT)/app`},
	} {
		t.Run(name, func(t *testing.T) {
			order := attempt.Order{Build: c.build, Command: sh(c.command), Env: []string{"PATH=" + bin + ":" + os.Getenv("PATH")}}
			options := local.Options{Environ: []string{"VENV=" + t.TempDir()}}
			newBench(t, options).visit(options, order)
		})
	}
}

func TestAProductIsFoundThroughTheScriptsThatNameIt(t *testing.T) {
	b := newBench(t, local.Options{})
	b.commit(func(i int) gittest.Files {
		return gittest.Files{"version": fmt.Sprintln(i), "install.sh": "cp version $OUT/app\n"}
	})
	build := filepath.Join(b.dir, "build")
	b.must(os.WriteFile(build, []byte("#!/bin/sh\ntouch made; sh install.sh\n"), 0o755))
	b.visit(local.Options{}, attempt.Order{Build: "sh " + build, Command: sh(`cat $(printenv OUT)/app`)})
}

func TestABuildThatStaysInsideIsMadeOnce(t *testing.T) {
	b := newBench(t, local.Options{})
	order := attempt.Order{
		Build: `printf x >>$OUT/builds; cp version app; cd $BISECTD_CACHE; [ -e download ] || echo >download
			for d in 0 1 2 3; do mkdir -p ccache/$d; echo $BISECTD_RUN$BISECTD_COMMIT >ccache/$d/stats; done`,
		Command: sh(`echo >>$OUT/runs; test ! version -nt app && cat app`),
	}
	b.visit(local.Options{}, order)
	if builds := b.out("builds"); builds != "xxx" {
		t.Errorf("three commits took the builds %q", builds)
	}
}

func TestSlotsTakeTurnsWhereTheirBuildsMeet(t *testing.T) {
	for name, order := range map[string]attempt.Order{
		"at a named path": {Build: `cp version $OUT/app`, Command: sh(`sleep 0.1; cat $OUT/app`)},
		"in their caches": {Build: `touch made; cp version $BISECTD_CACHE/app`, Command: sh(`sleep 0.1; cat $BISECTD_CACHE/app`)},
		"in Cargo's":      {Command: sh(`b=$CARGO_TARGET_DIR/app; [ -e $b ] && [ ! version -nt $b ] || cp version $b; sleep 0.1; cat $b`)},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, local.Options{Environ: []string{"CARGO_TARGET_DIR=" + t.TempDir()}})
			var slots sync.WaitGroup
			for slot := range 3 {
				slots.Go(func() {
					for _, at := range []int{slot, (slot + 1) % 3, slot} {
						if got := b.complete(b.launch(at, order)).Text(attempt.Stdout); got != fmt.Sprintln(at) {
							t.Errorf("commit %d printed %q", at, got)
						}
					}
				})
			}
			slots.Wait()
		})
	}
}

func TestAProgramThatIsCopiedOutOfTheCacheIsBuiltOnce(t *testing.T) {
	b := newBench(t, local.Options{})
	b.visit(local.Options{}, attempt.Order{
		Build:   `printf x >>$OUT/builds; echo echo $(cat version) >$BISECTD_CACHE/app; mkdir out; install $BISECTD_CACHE/app out`,
		Command: sh(`out/app`),
	})
	if builds := b.out("builds"); builds != "xxx" {
		t.Errorf("three commits took the builds %q", builds)
	}
}

func TestSlotsWhoseCommandsMeetAreRepeatedInTurn(t *testing.T) {
	// Each first attempt waits until the other has written too.
	const meet = `; touch $OUT/$BISECTD_TREE; until [ $(ls $OUT | grep -cE '^[0-9a-f]{40}$') = 2 ]; do sleep 0.01; done; sleep 0.05; `
	for script, collides := range map[string]bool{
		`cp version $DIR/app` + meet + `cat $DIR/app`:                                           true,
		`echo echo $(cat version) >$DIR/app; chmod +x $DIR/app` + meet + `sh $DIR/app`:          true,
		`cp version $DIR/$BISECTD_COMMIT; date >$DIR/began` + meet + `cat $DIR/$BISECTD_COMMIT`: false,
	} {
		b := newBench(t, local.Options{Environ: []string{"DIR=" + t.TempDir()}})
		var slots sync.WaitGroup
		for at := range 2 {
			slots.Go(func() {
				order := attempt.Order{Command: sh(script)}
				if first := b.complete(b.launch(at, order)).Result(); first.Fault != "" != collides {
					t.Errorf("%s: got the fault %q", script, first.Fault)
				}
				b.expect(b.launch(at, order), "command:0", fmt.Sprintln(at))
			})
		}
		slots.Wait()
	}
}

func TestARunSaysWhetherItKeptAnotherTreesFilesInTheCache(t *testing.T) {
	for script, want := range map[string]string{
		`[ -e $BISECTD_CACHE/app ] || cp version $BISECTD_CACHE/app; cat $BISECTD_CACHE/app`: "0 false, 0 true, 0 false, 1 false, ",
		`sleep 0.02; cp version $BISECTD_CACHE/app; cat $BISECTD_CACHE/app`:                  "0 false, 1 false, 0 false, 1 false, ",
	} {
		b, got := newBench(t, local.Options{}), ""
		for step, at := range []int{0, 1, 0, 1} {
			log := b.complete(b.launch(at, attempt.Order{Command: sh(script), OwnCache: step == 3}))
			got += fmt.Sprintf("%.1s %v, ", log.Text(attempt.Stdout), log.Result().InheritedCache)
		}
		if got != want {
			t.Errorf("%s gave %s", script, got)
		}
	}
}

func TestARunSaysWhereItKeptAnotherTreesCopy(t *testing.T) {
	for script, stale := range map[string]string{
		`[ -e $DIR/app ] || cp version $DIR/app`:                 "app",
		`[ -e $DIR/app ] || cp -R . $DIR/app`:                    "app/version",
		`[ -e $DIR/app ] || cp tool $DIR/app`:                    "",
		`[ $(cat version) = 0 ] || rm version; cp -R . $DIR/app`: "app/version",
		`cp -p version $DIR/app`:                                 "",
		`cp version $DIR/$$; cp version $DIR/version`:            "",
	} {
		dir := t.TempDir()
		b := newBench(t, local.Options{Environ: []string{"DIR=" + dir}})
		for _, at := range []int{0, 1, 1, 0} {
			want := map[bool]string{true: filepath.Join(dir, stale)}[at == 1 && stale != ""]
			if got := b.complete(b.launch(at, attempt.Order{Command: sh(script)})).Result().StaleCopy; got != want {
				t.Errorf("%s at commit %d: got %q, want %q", script, at, got, want)
			}
		}
	}
}

func need(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
}

func TestMakeWithItsObjectsInTheCache(t *testing.T) {
	need(t, "make", "cc")
	b := newBench(t, local.Options{})
	b.commit(func(i int) gittest.Files {
		return gittest.Files{
			"Makefile": "O = $(BISECTD_CACHE)\nrun: $(O)/app\n\t@$<\n$(O)/app: $(CURDIR)/app.c\n\t@cc -MMD -o $@ $(filter %.c,$^)\n-include $(O)/app.d\n",
			"app.c":    "#include \"n.h\"\nint puts(const char *);\nint main(void) { puts(N); }\n",
			"n.h":      fmt.Sprintf("#define N \"%d\"\n", i),
		}
	})
	b.visit(local.Options{}, attempt.Order{Command: []string{"make"}})
}

func TestCargoWithASharedTargetFolder(t *testing.T) {
	need(t, "cargo", "cc")
	options := local.Options{Environ: append(os.Environ(), "CARGO_TARGET_DIR="+filepath.Join(t.TempDir(), "target"))}
	b := newBench(t, options)
	b.commit(func(i int) gittest.Files {
		return gittest.Files{
			"Cargo.toml":  "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
			"src/main.rs": fmt.Sprintf("fn main() { println!(\"%d\"); }\n", i),
		}
	})
	b.visit(options, attempt.Order{Command: []string{"cargo", "run", "--quiet", "--offline"}})
}
