package inquiries

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"bisectd/internal/bisect/stages"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/service/bumps"
)

// withAnswer returns the history with what git says of a culprit's dependencies. A fault there is an answer too.
func (e *Coordinator) withAnswer(ctx context.Context, mirror *git.Mirror, spec job.Spec, history record.History, q stages.Question) (record.History, error) {
	if q.Name == "" {
		history.Bumps = withEntry(history.Bumps, q.Key(), bumps.List(ctx, mirror, spec, q))
		return history, ctx.Err()
	}
	passage, route := bumps.Route(ctx, mirror, spec, q)
	history.Passages, history.Lines = withEntry(history.Passages, q.Key(), passage), withEntry(history.Lines, q.Key(), lineWith(route.Commits, route.Undone))
	if err := ctx.Err(); err != nil {
		return history, err
	}
	return history, e.Store.SaveCommits(ctx, passage.Repo, route.Commits)
}

// locateDependency settles a path. One that is no repository is not refused, since the culprit may never need it.
func locateDependency(ctx context.Context, repo string) string {
	if located, err := git.Locate(ctx, repo); err == nil {
		return located
	}
	if absolute, err := filepath.Abs(repo); err == nil && !git.IsURL(repo) {
		return absolute
	}
	return repo
}

// shortestHash is the fewest digits by which a dependency's commit can be named.
const shortestHash = 7

// inDependency returns the commit of a dependency's line that a hash, which may be short, names.
func inDependency(history record.History, hash string) (commit string, found bool) {
	hash = strings.ToLower(strings.TrimSpace(hash))
	for _, name := range slices.Sorted(maps.Keys(history.Passages)) {
		line := history.Lines[name].Commits
		if at := slices.IndexFunc(line, func(c string) bool { return strings.HasPrefix(c, hash) }); at >= 0 && len(hash) >= shortestHash {
			return line[at], true
		}
	}
	return "", false
}

// suspect resolves a revision of the project, or the hash of a commit that is searched in a dependency.
func (r *resolver) suspect(ctx context.Context, field, revision string, history record.History) (string, error) {
	if commit, found := inDependency(history, revision); found {
		r.named = append(r.named, commit)
		return commit, nil
	}
	return r.resolve(ctx, field, revision)
}

// retryFaults has a bisection that is reopened ask again for the dependencies that it could not reach.
func (a *act) retryFaults(ctx context.Context) error {
	history, err := a.coordinator.Store.History(ctx, a.inquiry.ID)
	known := len(history.Passages)
	if maps.DeleteFunc(history.Passages, func(_ string, p stages.Passage) bool { return p.Fault != "" }); len(history.Passages) < known {
		a.change.History = &history
	}
	return err
}
