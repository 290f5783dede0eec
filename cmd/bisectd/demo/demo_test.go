package demo

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/git"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestTheRepositoryHasTheShapeAndTheValuesOfTheCase(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	spec := must(Kubernetes(ctx, filepath.Join(dir, "demo")))(t).Steps[0].Job
	path := spec.Repo
	mirror := must(git.NewMirrors(filepath.Join(dir, "mirrors")).Open(ctx, git.Source{Location: path}))(t)
	resolve := func(rev string) string { return must(mirror.Resolve(ctx, rev))(t) }
	commits := must(mirror.Range(ctx, resolve(Good), resolve(Bad), 0))(t).Commits
	if len(commits) != rangeLength+1 || commits[culpritAt].PullRequest != culpritPullRequest {
		t.Fatalf("%d commits, with pull request %d at the culprit's place", len(commits), commits[culpritAt].PullRequest)
	}
	if reverts := must(mirror.Reverts(ctx, commits))(t); !slices.Equal(reverts, []git.Revert{{Of: revertedAt, By: revertingAt}}) {
		t.Errorf("reverts: %v", reverts)
	}

	for at, latencies := range map[int]string{
		0: goodLatencies, revertedAt - 1: goodLatencies, revertedAt: revertedLatencies,
		revertingAt: goodLatencies, culpritAt: culpritLatencies, rangeLength: culpritLatencies,
	} {
		checkout := filepath.Join(dir, "checkout")
		tree := must(mirror.Assemble(ctx, git.Recipe{Commit: commits[at].Hash, Reverts: []string{resolve(known)}}))(t)
		if err := mirror.Checkout(ctx, checkout, commits[at].Hash, tree.Hash); err != nil {
			t.Fatal(err)
		}
		seen := map[string]bool{}
		for seed := range 8 {
			cmd := exec.CommandContext(ctx, spec.Command[0], spec.Command[1:]...)
			cmd.Dir, cmd.Env = checkout, append(os.Environ(), fmt.Sprint("BISECTD_SEED=", seed))
			words := strings.Fields(string(must(cmd.Output())(t)))
			if len(words) != 3 || words[0] != spec.Metric.String()+":" || !slices.Contains(strings.Fields(latencies), words[1]) {
				t.Fatalf("commit %d printed %q, which was not measured on its level", at, words)
			}
			seen[words[1]] = true
		}
		if len(seen) < 3 {
			t.Errorf("commit %d printed only %v", at, seen)
		}
	}
}

func TestTheRepositoryIsBuiltOnceAndNotInAHooksRepository(t *testing.T) {
	dir, hooked := t.TempDir(), t.TempDir()
	t.Setenv("GIT_DIR", hooked)
	first := must(Kubernetes(t.Context(), dir))(t).Steps[0].Job.Repo
	t.Setenv("PATH", "")
	if again := must(Kubernetes(t.Context(), dir))(t).Steps[0].Job.Repo; again != first {
		t.Errorf("built %s, then %s", first, again)
	}
	if left, touched := must(os.ReadDir(dir))(t), must(os.ReadDir(hooked))(t); len(left) != 1 || len(touched) != 0 {
		t.Errorf("it left %v, and wrote %v for the hook", left, touched)
	}
}
