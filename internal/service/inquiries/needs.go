package inquiries

import (
	"context"
	"fmt"
	"maps"

	"bisectd/internal/bisect/stages"
	"bisectd/internal/git"
	"bisectd/internal/record"
)

// supply returns the history with git's answer to what the planner needs.
func (e *Coordinator) supply(ctx context.Context, s *snapshot, history record.History, need stages.Need) (record.History, error) {
	mirror, err := e.Mirror(ctx, s.Spec)
	if err != nil {
		return history, err
	}
	switch {
	case need.Dependency != nil:
		return e.withAnswer(ctx, mirror, s.Spec, history, *need.Dependency)
	case need.Branch != "":
		branch, err := e.branchOf(ctx, s, mirror, need.Branch)
		history.Branches = withEntry(history.Branches, need.Branch, branch)
		return history, err
	case need.Diff != nil:
		diff, err := diffOf(ctx, mirror, *need.Diff)
		history.Diffs = withEntry(history.Diffs, need.Diff.Key(), diff)
		return history, err
	case need.Undoing != nil:
		undoing, err := undoingOf(ctx, mirror, *need.Undoing, bystanders(s.Spec))
		history.Undoings = withEntry(history.Undoings, need.Undoing.Key(), undoing)
		return history, err
	}
	return history, fmt.Errorf("the planner needs %+v, which nothing supplies", need)
}

// withEntry leaves the map alone, since the cached history shares it.
func withEntry[T any](known map[string]T, key string, value T) map[string]T {
	all := map[string]T{key: value}
	maps.Copy(all, known)
	return all
}

func (e *Coordinator) branchOf(ctx context.Context, s *snapshot, mirror *git.Mirror, merge string) (branch stages.Branch, err error) {
	if err := mirror.Ensure(ctx, merge); err != nil {
		return branch, err
	}
	commits, clean, err := mirror.Branch(ctx, merge)
	if err != nil {
		return branch, err
	}
	line, err := lineOf(ctx, mirror, commits)
	if err != nil {
		return branch, err
	}
	return stages.Branch{Line: line, Clean: clean}, e.Store.SaveCommits(ctx, s.Spec.Repo, commits)
}
