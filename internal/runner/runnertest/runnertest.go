// Package runnertest is the conformance suite that every runner passes.
//
// Its attempts need only a POSIX shell and the tools of busybox, and it learns
// of them only through the Runner and the Reporter, so they may run anywhere.
package runnertest

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"bisectd/internal/git"
	"bisectd/internal/git/gittest"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/attempt/attempttest"
)

// The harness gives this variable to the process that carries out attempts.
const (
	SecretName  = "BISECTD_TEST_SECRET"
	SecretValue = "not-for-the-log"
)

// Harness puts one kind of runner to the test.
type Harness struct {
	// New returns a runner. Those of one test share their folder, cluster or
	// CI system, as a server does with the one that it replaces.
	New func(t *testing.T) runner.Runner
	// Connect, for a remote runner, sets the launch's URL and Ticket, so that
	// `bisectd exec` gets the launch's Order and tree and reports to its
	// Reporter. When ctx ends, the attempt's token must be refused.
	Connect func(ctx context.Context, t *testing.T, launch *runner.Launch)
	// Leftovers names what there still is of a launch, such as processes, Jobs and pods.
	Leftovers func(t *testing.T, launch runner.Launch) []string

	// Adopts says that a new runner goes on with the attempts of the one before.
	Adopts bool
	// Blind says that the runner cannot see its attempts, so Poll tells nothing
	// and the ticket alone keeps one from running twice.
	Blind bool
}

// Run runs the suite, one test at a time.
func Run(t *testing.T, h Harness) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.test(newTrial(t, h)) })
	}
}

// trial is one test, with a repository and a runner.
type trial struct {
	*testing.T
	Harness
	runner runner.Runner
	mirror *git.Mirror
	// older and newer are commits whose file "version" holds that word.
	older, newer string
}

func newTrial(t *testing.T, h Harness) *trial {
	repo := gittest.New(t)
	tr := &trial{T: t, Harness: h}
	tr.older = repo.Commit("Add the files", gittest.Files{
		"version":        "older\n",
		"bin/show it":    "#!/bin/sh\ncat version\n",
		"unexported":     "present\n",
		".gitattributes": "unexported export-ignore\n",
	})
	tr.newer = repo.Commit("Change the version", gittest.Files{"version": "newer\n"})
	var err error
	tr.mirror, err = git.NewMirrors(t.TempDir()).Open(t.Context(), git.Source{Location: repo.Dir})
	tr.must(err)
	tr.runner = h.New(t)
	return tr
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// launch is an attempt and all that was heard of it.
type launch struct {
	runner.Launch
	*attempttest.Recorder
	revoke context.CancelFunc
	woken  chan struct{}
}

// prepare makes a launch of the tree that a recipe gives.
func (t *trial) prepare(recipe git.Recipe, order attempt.Order) *launch {
	t.Helper()
	tree, err := t.mirror.Assemble(t.Context(), recipe)
	t.must(err)
	order.Commit, order.Tree = recipe.Commit, tree.Hash
	ctx, revoke := context.WithCancel(context.Background())
	l := &launch{Recorder: new(attempttest.Recorder), revoke: revoke, woken: make(chan struct{}, 1)}
	l.Launch = runner.Launch{
		Name: "bisectd-test-" + strings.ToLower(rand.Text()), Order: order, Wake: l.wake,
		Conditions: t.Name(), Mirror: t.mirror, Recipe: recipe, Reporter: l.Recorder,
	}
	if t.Connect != nil {
		t.Connect(ctx, t.T, &l.Launch)
	}
	t.Cleanup(func() {
		revoke()
		if err := t.runner.Remove(context.Background(), l.Launch); err != nil {
			t.Error(err)
		}
	})
	return l
}

func (l *launch) wake() {
	select {
	case l.woken <- struct{}{}:
	default:
	}
}

// start launches an order at the newer commit.
func (t *trial) start(order attempt.Order) *launch {
	t.Helper()
	return t.launch(t.prepare(git.Recipe{Commit: t.newer}, order))
}

// launch ends the context of Start at once: an attempt must outlive it.
func (t *trial) launch(l *launch) *launch {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	t.must(t.runner.Start(ctx, l.Launch))
	return l
}

func (t *trial) stage(l *launch) runner.Stage {
	t.Helper()
	status, err := t.runner.Poll(t.Context(), l.Launch)
	t.must(err)
	return status.Stage
}

// finish waits for the result, and for the runner to see the end.
func (t *trial) finish(l *launch) *attempt.Result {
	t.Helper()
	attempttest.WaitFor(t, "the attempt to end", func() bool {
		if t.Blind {
			return l.Result() != nil
		}
		return t.stage(l) == runner.Ended
	})
	if l.Result() == nil {
		t.Fatalf("the attempt ended with no result; its log:\n%s", l.Text())
	}
	return l.Result()
}

func (t *trial) awaitOutput(l *launch, text string) {
	t.Helper()
	attempttest.WaitFor(t, text+" in the live log", func() bool { return strings.Contains(l.Text(attempt.Stdout), text) })
}

// remove removes an attempt twice, as a dispatcher may, and waits until nothing is left of it.
func (t *trial) remove(l *launch) {
	t.Helper()
	l.revoke()
	t.must(t.runner.Remove(t.Context(), l.Launch))
	t.must(t.runner.Remove(t.Context(), l.Launch))
	attempttest.WaitFor(t, "the attempt to be gone", func() bool {
		return len(t.Leftovers(t.T, l.Launch)) == 0 && (t.Blind || t.stage(l) == runner.Unknown)
	})
}

func (t *trial) expectOutput(l *launch, stream attempt.Stream, want string) {
	t.Helper()
	if got := l.Text(stream); got != want {
		t.Errorf("%s is %q, want %q; the whole log:\n%s", stream, got, want, l.Text())
	}
}

func (t *trial) expectSummary(result *attempt.Result, want string) {
	t.Helper()
	if got := attempttest.Summary(result); got != want {
		t.Errorf("the attempt went %q, want %q; %s", got, want, result.Fault)
	}
}
