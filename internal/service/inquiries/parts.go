package inquiries

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"bisectd/internal/bisect/stages"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// diffOf lists the hunks of a culprit.
func diffOf(ctx context.Context, mirror *git.Mirror, of stages.Stretch) (diff stages.Diff, err error) {
	if err := mirror.Ensure(ctx, of.Last); err != nil {
		return diff, err
	}
	hunks, err := mirror.Hunks(ctx, of.First, of.Last)
	if _, conflict := errors.AsType[*git.ConflictError](err); conflict || errors.Is(err, git.ErrTooManyHunks) {
		return stages.Diff{Obstacle: err.Error()}, nil
	}
	for _, hunk := range hunks {
		diff.Hunks = append(diff.Hunks, stages.Hunk(hunk))
	}
	return diff, err
}

// bystanders returns a test of whether a conflict in a file can hardly matter: it is a document, is not checked out, or lies under an overlay.
func bystanders(spec job.Spec) func(file string) bool {
	shows := git.Sparse(spec.SparsePatterns).Shows()
	return func(file string) bool {
		overlays := func(overlay string) bool { return strings.HasPrefix(file+"/", path.Clean(overlay)+"/") }
		return git.IsDocument(file) || !shows(file) || slices.ContainsFunc(spec.Overlay, overlays)
	}
}

// undoingOf says whether a candidate's reverts apply, if need be with the bystanders in which they conflict left as they are.
func undoingOf(ctx context.Context, mirror *git.Mirror, candidate stages.Candidate, bystander func(string) bool) (stages.Undoing, error) {
	var undoing stages.Undoing
	for {
		candidate.Spared = undoing.Spared
		_, err := mirror.Assemble(ctx, record.CandidateTree{Candidate: candidate}.Recipe(job.Spec{}))
		conflict, conflicts := errors.AsType[*git.ConflictError](err)
		if !conflicts {
			slices.Sort(undoing.Documents)
			undoing.Documents = slices.Compact(undoing.Documents)
			return undoing, err
		}
		if conflict.Reverting == "" || slices.ContainsFunc(conflict.Paths, func(file string) bool { return !bystander(file) }) {
			return stages.Undoing{Conflict: conflict.Reason}, nil
		}
		if spared, err := spareBystanders(ctx, mirror, &undoing, conflict, bystander); !spared {
			return stages.Undoing{Conflict: conflict.Reason}, err
		}
	}
}

// spareBystanders leaves out of a revert the bystanders in which it conflicts. If that was not enough, since
// they were renamed, it leaves out all. It reports false if there are no more, or nothing would be left to revert.
func spareBystanders(ctx context.Context, mirror *git.Mirror, undoing *stages.Undoing, conflict *git.ConflictError, bystander func(string) bool) (bool, error) {
	commit := stages.Stretch{First: conflict.Reverting, Last: conflict.Reverting}
	diff, err := diffOf(ctx, mirror, commit)
	var all, named []int
	for number, hunk := range diff.Hunks {
		if bystander(hunk.Path) {
			all = append(all, number)
		}
		if slices.Contains(conflict.Paths, hunk.Path) {
			named = append(named, number)
		}
	}
	already := 0
	if last := len(undoing.Spared) - 1; last >= 0 && undoing.Spared[last].Stretch == commit {
		already, undoing.Spared = undoing.Spared[last].Count(), undoing.Spared[:last]
	}
	if already > 0 || len(named) == 0 {
		named = all
	}
	for _, number := range named {
		undoing.Documents = append(undoing.Documents, diff.Hunks[number].Path)
	}
	undoing.Spared = append(undoing.Spared, diff.Select(commit, named))
	return already < len(named) && len(named) < len(diff.Hunks), err
}

// split has a bisection go on into the files and hunks of its culprits.
func (a *act) split(context.Context) error {
	inquiry, spec := a.inquiry, a.inquiry.Spec
	inCommit := func(c stages.Culprit) bool { return c.Setting == nil && c.RevertedBy == "" }
	switch standing := inquiry.Standing.Bisection; {
	case spec.PlainOnly():
		return refusal.Conflict("bisection %d runs an image for each commit, which cannot test a part of one; bisect with a job that builds its checkout", inquiry.ID)
	case inquiry.State.Open():
	case standing == nil || len(standing.Culprits) == 0:
		return refusal.Conflict("bisection %d has no culprit to split, as its state is %s; have it find one first", inquiry.ID, inquiry.State)
	case !slices.ContainsFunc(standing.Culprits, inCommit):
		return refusal.Conflict("bisection %d names no commit that is still in effect, so there are no files to split", inquiry.ID)
	case !spec.Split && inquiry.Standing.Runs >= spec.MaxRuns:
		return refusal.Conflict("bisection %d has spent its %d runs; raise that first, as `bisectd budget %[1]d --max-runs %[3]d` does", inquiry.ID, spec.MaxRuns, min(2*spec.MaxRuns+20, job.MaxRuns))
	}
	a.done, spec.Split = spec.Split, true
	a.change.Spec, a.change.Summary = &spec, "had it split the culprit"
	return nil
}
