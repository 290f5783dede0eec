package remote_test

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"bisectd/internal/git"
	"bisectd/internal/git/gittest"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/attempt/attempttest"
	"bisectd/internal/runner/remote"
	"bisectd/internal/runner/remote/remotetest"
)

// farm is a gateway with a repository, and machines that have one folder in common: $OUT.
type farm struct {
	*testing.T
	gateway *remotetest.Gateway
	repo    *gittest.Repo
	mirror  *git.Mirror
	head    string
	out     string
	runs    atomic.Int64
}

func newFarm(t *testing.T) *farm {
	t.Parallel()
	f := &farm{T: t, gateway: remotetest.Start(t, "127.0.0.1", &remote.Program{}), repo: gittest.New(t), out: t.TempDir()}
	f.head = f.repo.Commit("Add the sources", gittest.Files{"src/a": "a1\n", "src/b": "b1\n", "lock": "old\n", "gone/x": ""})
	var err error
	f.mirror, err = git.NewMirrors(t.TempDir()).Open(t.Context(), git.Source{Location: f.repo.Dir})
	f.check(err)
	return f
}

func (f *farm) check(err error) {
	f.Helper()
	if err != nil {
		f.Error(err)
	}
}

// machine is where an attempt runs, and what it is asked.
type machine struct {
	remote.Options
	*attempttest.Recorder
	revoke context.CancelFunc
}

// machine prepares an attempt at the head, whose build is counted.
func (f *farm) machine(order attempt.Order, command string, change ...func(*runner.Launch)) *machine {
	tree, err := f.mirror.Assemble(f.Context(), git.Recipe{Commit: f.head})
	f.check(err)
	order.Run, order.Commit, order.Tree, order.Builder = f.runs.Add(1), f.head, tree.Hash, order.Build+"."
	if order.Command = []string{"sh", "-c", command}; order.Build != "" {
		order.Build = `echo >>$OUT/built.log; ` + order.Build
	}
	m := &machine{Recorder: new(attempttest.Recorder)}
	launch := runner.Launch{Order: order, Mirror: f.mirror, Recipe: git.Recipe{Commit: f.head}, Reporter: m.Recorder}
	for _, each := range change {
		each(&launch)
	}
	var wanted context.Context
	wanted, m.revoke = context.WithCancel(f.Context())
	f.gateway.Connect(wanted, &launch)
	m.Options = optionsFor(launch.URL, launch.Ticket, filepath.Join(f.TempDir(), "work"))
	m.Environ = append(m.Environ, "OUT="+f.out)
	return m
}

// run returns what the command printed.
func (f *farm) run(m *machine) string {
	f.Helper()
	f.check(remote.Exec(f.Context(), m.Options))
	return m.Text(attempt.Stdout)
}

func (f *farm) expectBuilds(want int) {
	f.Helper()
	if built, _ := os.ReadFile(filepath.Join(f.out, "built.log")); len(built) != want {
		f.Errorf("it built %d times, want %d", len(built), want)
	}
}

func (f *farm) expect(got, want string) {
	f.Helper()
	if got != want {
		f.Errorf("got %q, want %q", got, want)
	}
}

func TestAttemptsShareOneBuildAsItWasLeft(t *testing.T) {
	f := newFarm(t)
	order := attempt.Order{Build: `mkdir out; cp src/a out/app; chmod 500 out/app out; ln -s out/app link; echo new >lock; rm -r gone; echo FROM=build >>"$BISECTD_ENV"`}
	var all sync.WaitGroup
	var shared atomic.Int64
	for range 3 {
		m := f.machine(order, `test -x link -a ! -e gone -a ! src/a -nt link && cat link lock && echo $FROM && git status --short -uno`)
		all.Go(func() {
			if f.expect(f.run(m), "a1\nnew\nbuild\n D gone/x\n M lock\n"); m.Result().InheritedCache {
				shared.Add(1)
			}
		})
	}
	all.Wait()
	if f.expectBuilds(1); shared.Load() != 2 {
		t.Errorf("%d runs say that they shared it", shared.Load())
	}
}

func TestABuilderThatDiesIsReplaced(t *testing.T) {
	f := newFarm(t)
	order := attempt.Order{Build: `echo half >app; if mkdir $TMPDIR/first 2>/dev/null; then echo begun; sleep 600; fi; echo whole >app`}
	first, second := f.machine(order, "cat app"), f.machine(order, "cat app")
	notes, noted := io.Pipe()
	second.Notes = noted
	for _, m := range []*machine{first, second} {
		m.Environ = append(m.Environ, "TMPDIR="+f.out)
	}
	var all sync.WaitGroup
	all.Go(func() { _ = remote.Exec(t.Context(), first.Options) })
	attempttest.WaitFor(t, "the build to begin", func() bool { return strings.Contains(first.Text(attempt.Stdout), "begun") })
	all.Go(func() {
		for note := make([]byte, 1<<10); ; {
			if n, err := notes.Read(note); err != nil {
				return
			} else if strings.Contains(string(note[:n]), "waiting for another") {
				first.revoke()
			}
		}
	})
	f.expect(f.run(second), "whole\n")
	f.check(noted.Close())
	all.Wait()
	f.expectBuilds(2)
}

func TestBuildsThatAreNotShared(t *testing.T) {
	const secret = "not-for-others"
	for reason, build := range map[string]string{
		"outside the checkout":    `touch app; cp src/a $OUT/app`,
		"nothing in the checkout": `touch make.log`,
		"lie in $BISECTD_CACHE":   `cp src/a $BISECTD_CACHE/app; ln -s $BISECTD_CACHE/app app`,
		"value of a secret":       `printf %s $DEPLOY_TOKEN | base64 >app`,
	} {
		t.Run(reason, func(t *testing.T) {
			f := newFarm(t)
			for range 2 {
				m := f.machine(attempt.Order{Build: build}, ":")
				m.Environ = append(m.Environ, "DEPLOY_TOKEN="+secret)
				if f.run(m); !strings.Contains(strings.Join(m.Result().Warnings, ""), reason) {
					t.Errorf("it warned %q", m.Result().Warnings)
				}
			}
			f.expectBuilds(2)
		})
	}
}

func TestBuildsAreNotMixed(t *testing.T) {
	f := newFarm(t)
	order, home := attempt.Order{Build: "pwd >app"}, filepath.Join(t.TempDir(), "work")
	for i, step := range []struct {
		launch   func(*runner.Launch)
		variable string
		dir      string
		builds   int
	}{
		{builds: 1},
		{builds: 1, variable: "CI_JOB_ID=2"},
		{builds: 2, variable: "CFLAGS=-O3"},
		{builds: 3, dir: "-2"},
		{builds: 4, launch: func(l *runner.Launch) { l.Place.Image = "other" }},
		{builds: 5, launch: func(l *runner.Launch) { l.Order.OwnCache = true }},
		{builds: 6, launch: func(l *runner.Launch) { l.Order.Fresh = 7 }},
		{builds: 6, launch: func(l *runner.Launch) { l.Order.Fresh = 7 }},
		{builds: 7, dir: "-2"},
	} {
		m := f.machine(order, `test $(cat app) = $PWD && echo same`, func(l *runner.Launch) {
			if step.launch != nil {
				step.launch(l)
			}
		})
		m.Dir, m.Environ = home+step.dir, append(m.Environ, step.variable)
		t.Log("step", i)
		f.expect(f.run(m), "same\n")
		f.expectBuilds(step.builds)
	}
}

func TestABuildServesOnlyThoseWhoHaveItsSecrets(t *testing.T) {
	for name, c := range map[string]struct {
		order attempt.Order
		// variable holds the secret. A job's must also be set in this process.
		variable string
	}{
		"of the job":           {attempt.Order{Build: "echo some | gzip >app", Secrets: []string{"HOME"}}, "HOME"},
		"of a pod":             {attempt.Order{Build: "echo other | gzip >app"}, remote.MaskPrefix + "0_KEY"},
		"that the build names": {attempt.Order{Build: "echo $DEPLOY_TOKEN | gzip >app"}, "DEPLOY_TOKEN"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFarm(t)
			for _, value := range []string{"first-value", "first-value", "second-value"} {
				m := f.machine(c.order, ":")
				m.Environ = append(m.Environ, c.variable+"="+value)
				f.run(m)
			}
			f.expectBuilds(2)
		})
	}
}

func TestABuildThatCannotStartElsewhereIsMadeAgain(t *testing.T) {
	f := newFarm(t)
	var got []string
	for range 3 {
		m := f.machine(attempt.Order{Build: `touch app; printf '#!/bin/sh' >"$(cd; pwd)"/tool; chmod +x "$(cd; pwd)"/tool`}, `cd; ./tool`)
		m.Environ = append(m.Environ, "HOME="+t.TempDir())
		f.run(m)
		got = append(got, map[bool]string{true: "lost", false: attempttest.Summary(m.Result())}[m.Result().Fault != ""])
	}
	f.expect(strings.Join(got, ", "), "build:0 command:0, lost, build:0 command:0")
}

const compile = `mkdir -p out; for f in a b; do [ -e out/$f ] && [ ! src/$f -nt out/$f ] || { cp src/$f out; echo made $f; }; done`

func TestKeptFilesPassFromTheNearestBuild(t *testing.T) {
	for name, order := range map[string]attempt.Order{"build": {Build: compile + "; test ! -e stray; touch stray"}, "command": {Setup: compile}} {
		t.Run(name, func(t *testing.T) {
			f := newFarm(t)
			order.Keep = []string{"out"}
			f.expect(f.run(f.machine(order, "cat out/*")), "made a\nmade b\na1\nb1\n")
			for _, step := range []struct{ file, content, want string }{{"a", "a2\n", "made a\na2\nb1\n"}, {"b", "b2\n", "made b\na2\nb2\n"}} {
				f.head = f.repo.Commit("Change a source", gittest.Files{"src/" + step.file: step.content})
				m := f.machine(order, "cat out/*")
				if f.expect(f.run(m), step.want); !m.Result().Incremental {
					t.Error("it does not say that it was incremental")
				}
			}
			order.Keep = nil
			f.expect(f.run(f.machine(order, ":")), "made a\nmade b\n")
		})
	}
}

func TestABuildThatFailsOnKeptFilesStartsOver(t *testing.T) {
	f := newFarm(t)
	order := attempt.Order{Build: "mkdir out && cp src/a out", Keep: []string{"out"}}
	f.run(f.machine(order, ":"))
	f.head = f.repo.Commit("Change a source", gittest.Files{"src/a": "a2\n"})
	m := f.machine(order, "cat out/a")
	if f.expect(f.run(m), "a2\n"); m.Result().Incremental {
		t.Error("it says that it was incremental")
	}
}

func TestAKeptCacheSparesTheDownloadOfWhatIsUnchanged(t *testing.T) {
	f := newFarm(t)
	large := gittest.Files{}
	for range 100 {
		var content strings.Builder
		for range 800 {
			content.WriteString(rand.Text())
		}
		large["data/"+rand.Text()] = content.String()
	}
	f.head = f.repo.Commit("Add data", large)
	var received atomic.Int64
	target, _ := url.Parse(f.gateway.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		proxy.ServeHTTP(answer, r)
		received.Add(int64(answer.Body.Len()))
		_, _ = io.Copy(w, answer.Body)
	}))
	defer server.Close()
	cache := t.TempDir()
	download := func(want string) int64 {
		m := f.machine(attempt.Order{Env: []string{"BISECTD_CACHE=" + cache}}, "cat src/a; git status --short; git fsck --connectivity-only 2>/dev/null | grep -c 'missing.*commit'")
		m.URL = server.URL
		if f.expect(f.run(m), want+"0\n"); m.Result().InheritedCache {
			t.Error("the download passes for another tree's product")
		}
		return received.Swap(0)
	}
	whole := download("a1\n")
	f.head = f.repo.Commit("Change a source", gittest.Files{"src/a": "a2\n"})
	if changed := download("a2\n"); changed > whole/2 {
		t.Errorf("it downloaded %d bytes, and then %d", whole, changed)
	}
}
