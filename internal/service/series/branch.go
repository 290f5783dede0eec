package series

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/store"
)

// longestLine is how many of a branch's newest commits can hold results.
const longestLine = 250_000

// Place looks for the commits of a job's new results on its branch, as a server would by itself.
func (m Monitor) Place(ctx context.Context, job string) error {
	watch, err := m.Inquiries.Store.WatchOf(ctx, job)
	if err == nil {
		err = m.fetchIfDue(ctx, watch)
	}
	if errors.Is(err, store.ErrStale) {
		return nil // A server was quicker.
	}
	return err
}

func (m Monitor) fetchIfDue(ctx context.Context, watch record.Watch) error {
	if !watch.FetchDue {
		return nil
	}
	return m.fetch(ctx, watch)
}

// fetch reads the job's branch and places its results. What git cannot do is kept as the job's problem.
func (m Monitor) fetch(ctx context.Context, watch record.Watch) error {
	found, err := m.readBranch(ctx, watch)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		found = store.Fetched{Problem: err.Error()}
	}
	return m.Inquiries.Store.SaveFetched(ctx, watch, found)
}

func (m Monitor) readBranch(ctx context.Context, watch record.Watch) (found store.Fetched, err error) {
	mirror, err := m.Inquiries.Mirror(ctx, watch.Spec)
	if err != nil {
		return found, err
	}
	if found.Branch, found.Head, err = head(ctx, mirror, watch.Spec); err != nil {
		return found, err
	}
	found.Forge = watch.Spec.Project(mirror.Forge(ctx))
	if found.Line, err = mirror.FirstParents(ctx, found.Head, watch.Head, longestLine); err != nil || len(found.Line) == 0 {
		return found, err
	}
	found.Rewritten = slices.Index(found.Line[0].Parents, watch.Head) != 0
	return found, nil
}

// head returns the job's branch and its newest commit.
func head(ctx context.Context, mirror *git.Mirror, spec job.Spec) (branch, hash string, err error) {
	if branch = spec.Branch; branch == "" {
		// The fetch shows a default branch that has been renamed.
		if err := mirror.Fetch(ctx); err != nil {
			return "", "", err
		}
		if branch, err = mirror.DefaultBranch(ctx); err != nil {
			return "", "", err
		}
	}
	if hash, err = mirror.ResolveBranch(ctx, branch); isRefusal(err) {
		err = fmt.Errorf("branch %q is not in the repository; if it was renamed, set the job's branch: %w", branch, err)
	}
	return branch, hash, err
}
