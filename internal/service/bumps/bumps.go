// Package bumps answers what a bisection asks about the dependencies that a commit moves, and makes the
// trees and orders that test other versions of them. It opens no repository that the job or .gitmodules does not name.
package bumps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"bisectd/internal/bisect/stages"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/job/pins"
	"bisectd/internal/plain"
)

// commit is one of the project or of a dependency, with what it does to the files that pin versions.
type commit struct {
	mirror     *git.Mirror
	hash       string
	changes    []pins.Change
	bumps      []pins.Bump
	unreadable []error
}

func read(ctx context.Context, mirror *git.Mirror, hash string) (commit, error) {
	c := commit{mirror: mirror, hash: hash}
	edits, err := mirror.Edits(ctx, hash, func(path string) bool { return pins.Reads(path) || pins.Unread(path) })
	for _, edit := range edits {
		c.changes = append(c.changes, pins.Change(edit))
	}
	c.bumps, c.unreadable = pins.Bumps(c.changes)
	return c, err
}

// open returns the repository of a dependency that a commit has.
func open(ctx context.Context, mirror *git.Mirror, spec job.Spec, parent string, swap stages.Swap, more ...string) (*git.Mirror, error) {
	if swap.Bump == "" {
		return mirror.Submodule(ctx, parent, swap.Name, append(more, swap.Commit)...)
	}
	if repo := spec.RepoOf(swap.Name); repo != "" {
		return mirror.Beside(ctx, repo)
	}
	return nil, fmt.Errorf("the job names no repository of %s", swap.Name)
}

// reach returns the commit that a question is about.
func reach(ctx context.Context, mirror *git.Mirror, spec job.Spec, q stages.Question) (_ commit, err error) {
	hash := q.Commit
	for _, swap := range q.Through {
		if mirror, err = open(ctx, mirror, spec, hash, swap); err != nil {
			return commit{}, err
		}
		hash = swap.Commit
	}
	return read(ctx, mirror, hash)
}

// via returns the name under which a bump's repository is known, if it is. Of the job's names, the longest is the most exact.
func via(spec job.Spec, b pins.Bump) (name string) {
	if b.Kind == pins.Submodule {
		return b.To.Name
	}
	for _, d := range spec.Dependencies() {
		if b.Is(d.Name) && len(d.Name) > len(name) {
			name = d.Name
		}
	}
	return name
}

// List returns the bumps of the commit that a question is about. What goes wrong is in the notes.
func List(ctx context.Context, mirror *git.Mirror, spec job.Spec, q stages.Question) (found stages.Bumps) {
	c, err := reach(ctx, mirror, spec, q)
	name := plain.Short(cmp.Or(c.hash, q.Commit))
	if err != nil {
		return stages.Bumps{Notes: []string{fmt.Sprintf("Whether %s moves a dependency is not known: %s.", name, said(err))}}
	}
	if len(q.Through) > 0 {
		spec.Dependency = nil // Their versions are the project's to choose.
	}
	for _, b := range c.bumps {
		found.List = append(found.List, stages.Bump{Name: b.To.Name, Kind: string(b.Kind), From: b.From.Shown(), To: b.To.Shown(), Files: b.Files, Via: via(spec, b), Use: b.Use()})
	}
	for _, err := range c.unreadable[:min(len(c.unreadable), mostUnreadable)] {
		found.Notes = append(found.Notes, fmt.Sprintf("At %s, %s. So what it pins is not followed.", name, said(err)))
	}
	if len(spec.Dependency) == 0 || len(c.unreadable) > 0 || slices.ContainsFunc(found.List, func(b stages.Bump) bool { return b.Via != "" }) {
		return found
	}
	if at := slices.IndexFunc(c.changes, func(c pins.Change) bool { return pins.Unread(c.Path) }); at >= 0 {
		found.Notes = append(found.Notes, fmt.Sprintf("%s changes %s, which is not among the lock files that bisectd reads.", name, plain.Line(c.changes[at].Path)))
	} else if len(c.changes) > 0 {
		found.Notes = append(found.Notes, fmt.Sprintf("%s changes %s, but no exact version of a package that --dependency names.", name, plain.Line(c.changes[0].Path)))
	}
	return found
}

// mostUnreadable is how many such files a commit's notes tell of.
const mostUnreadable = 3

func said(err error) string { return strings.TrimSuffix(plain.Line(err.Error()), ".") }

// Route returns the commits of the dependency, or of the branch in it, that a question is about. What goes wrong is the passage's fault.
func Route(ctx context.Context, mirror *git.Mirror, spec job.Spec, q stages.Question) (passage stages.Passage, route git.Route) {
	inner, from, to, err := locate(ctx, mirror, spec, q)
	if err == nil && q.Merge != "" {
		route, passage.Sole, err = branch(ctx, inner, q.Merge, q.Backward)
	} else if err == nil {
		route, err = inner.Route(ctx, from, to)
	}
	switch {
	case errors.Is(err, git.ErrUnrelated):
		passage.Fault = fmt.Sprintf("its two versions, %s and %s, share no history", plain.Short(from), plain.Short(to))
	case err != nil:
		passage.Fault = said(err)
	case from == to:
		passage.Fault = fmt.Sprintf("its two versions are one commit, %s, so they differ only in how they were packaged", plain.Short(to))
	default:
		passage.Repo, passage.Forge, passage.Turn = inner.Origin(ctx), inner.Forge(ctx), route.Turn
		return passage, route
	}
	return passage, git.Route{}
}

// locate returns a dependency's repository, and the commits of its two versions there.
func locate(ctx context.Context, mirror *git.Mirror, spec job.Spec, q stages.Question) (inner *git.Mirror, from, to string, err error) {
	c, err := reach(ctx, mirror, spec, q)
	at := slices.IndexFunc(c.bumps, func(b pins.Bump) bool { return b.To.Name == q.Name && via(spec, b) != "" })
	if err != nil || at < 0 {
		return nil, "", "", cmp.Or(err, fmt.Errorf("%s does not move it", plain.Short(c.hash)))
	}
	b := c.bumps[at]
	if b.Kind == pins.Submodule {
		inner, err = c.mirror.Submodule(ctx, c.hash, q.Name, b.From.Revision, b.To.Revision)
		return inner, b.From.Revision, b.To.Revision, err
	}
	repo := spec.RepoOf(via(spec, b))
	if inner, err = c.mirror.Beside(ctx, repo); err != nil {
		return nil, "", "", err
	}
	// What was fetched before does, if it has both versions.
	stale := inner.Fetch(ctx)
	from, errFrom := commitOf(ctx, inner, repo, b.Kind, b.From)
	to, errTo := commitOf(ctx, inner, repo, b.Kind, b.To)
	if err := cmp.Or(errFrom, errTo); err != nil {
		return nil, "", "", cmp.Or(stale, err)
	}
	return inner, from, to, inner.Pin(ctx, from, to)
}

func commitOf(ctx context.Context, mirror *git.Mirror, repo string, kind pins.Kind, p pins.Pin) (string, error) {
	if p.Revision != "" {
		return mirror.Resolve(ctx, p.Revision)
	}
	tags, err := mirror.Tags(ctx)
	if err != nil {
		return "", err
	}
	tag, found := kind.Tag(p, slices.Sorted(maps.Keys(tags)))
	if !found {
		return "", fmt.Errorf("version %s has no tag in %s; give its commit the tag v%s in a clone, and name that clone in --dependency", p.Version, git.Redact(repo), strings.TrimPrefix(p.Version, "v"))
	}
	return tags[tag], nil
}

// branch returns the way from where a merge's branch forked to the merge, and its commit if that is all that the merge brings.
func branch(ctx context.Context, mirror *git.Mirror, merge string, backward bool) (route git.Route, sole string, err error) {
	commits, clean, err := mirror.Branch(ctx, merge)
	if err != nil || len(commits) == 0 || len(commits[0].Parents) == 0 {
		return route, "", err
	}
	ends, err := mirror.Commits(ctx, commits[0].Parents[0], merge)
	if err != nil {
		return route, "", err
	}
	if clean && len(commits) == 1 && !commits[0].IsMerge() {
		sole = commits[0].Hash
	}
	if route.Commits = slices.Concat(ends[:1], commits, ends[1:]); backward {
		slices.Reverse(route.Commits)
		route.Turn = len(route.Commits) - 1
		return route, sole, nil
	}
	route.Undone, err = mirror.Reverts(ctx, route.Commits[:len(route.Commits)-1])
	return route, sole, err
}
