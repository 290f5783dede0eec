package remote_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bisectd/internal/git"
	"bisectd/internal/git/gittest"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/attempt/attempttest"
	"bisectd/internal/runner/remote"
	"bisectd/internal/runner/remote/remotetest"
)

// offer makes an attempt of a script wait for Exec, until ctx ends.
func offer(ctx context.Context, t *testing.T, order attempt.Order, script string) (remote.Options, *attempttest.Recorder) {
	t.Helper()
	repo := gittest.New(t)
	recipe := git.Recipe{Commit: repo.Commit("Add a file", gittest.Files{"version": "one\n"})}
	mirror, err := git.NewMirrors(t.TempDir()).Open(ctx, git.Source{Location: repo.Dir})
	if err != nil {
		t.Fatal(err)
	}
	tree, err := mirror.Assemble(ctx, recipe)
	if err != nil {
		t.Fatal(err)
	}
	order.Commit, order.Tree, order.Command = recipe.Commit, tree.Hash, []string{"sh", "-c", script}
	heard := new(attempttest.Recorder)
	launch := runner.Launch{Order: order, Mirror: mirror, Recipe: recipe, Reporter: heard}
	remotetest.Start(t, "127.0.0.1", &remote.Program{}).Connect(ctx, &launch)
	return optionsFor(launch.URL, launch.Ticket, filepath.Join(t.TempDir(), "work")), heard
}

func optionsFor(url, ticket, dir string) remote.Options {
	return remote.Options{
		URL: url, Ticket: ticket, Dir: dir, Environ: []string{"PATH=" + os.Getenv("PATH")},
		Patience: attempttest.Patience, Log: io.Discard, Notes: io.Discard,
	}
}

func TestExecRunsTheTreeOnceAndKeepsItsTicketFromTheRun(t *testing.T) {
	options, heard := offer(t.Context(), t, attempt.Order{}, `cat version; echo "[$`+remote.TicketVariable+`]"; exit 3`)
	options.Environ = append(options.Environ, remote.TicketVariable+"="+options.Ticket)
	if err := remote.Exec(t.Context(), options); err != nil {
		t.Fatal(err)
	}
	if got := attempttest.Summary(heard.Result()); got != "command:3" || heard.Text(attempt.Stdout) != "one\n[]\n" {
		t.Errorf("%s printed\n%s", got, heard.Text())
	}
	if _, err := os.Stat(options.Dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder is left: %v", err)
	}
	if err := remote.Exec(t.Context(), options); !errors.Is(err, remote.ErrRefused) {
		t.Errorf("a second use of the ticket gave %v", err)
	}
}

func TestExecTearsDownAnAttemptThatWasGivenUp(t *testing.T) {
	wanted, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	torn := filepath.Join(t.TempDir(), "torn")
	options, heard := offer(wanted, t, attempt.Order{Env: []string{"TORN=" + torn}, Teardown: `touch "$TORN"`}, "echo ready; sleep 600")
	ended := make(chan error, 1)
	go func() { ended <- remote.Exec(t.Context(), options) }()
	attempttest.WaitFor(t, "the live log", func() bool { return strings.Contains(heard.Text(attempt.Stdout), "ready") })
	giveUp()
	if err := <-ended; err == nil || heard.Result() != nil {
		t.Errorf("got %v, and the result %+v", err, heard.Result())
	}
	if _, err := os.Stat(torn); err != nil {
		t.Errorf("the teardown did not run: %v", err)
	}
}
