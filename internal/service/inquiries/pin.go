package inquiries

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/bisect/stages"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/service/bumps"
)

// resolver turns a caller's revisions into hashes.
type resolver struct {
	mirror *git.Mirror
	// guarded allows only what refs reach.
	guarded bool
	refs    []string
	// named holds every commit resolved so far.
	named []string
}

func (r *resolver) resolve(ctx context.Context, field, revision string) (string, error) {
	if revision == "" {
		return "", refusal.Invalid(field, "%s is missing; give a commit, a branch or a tag", field)
	}
	return r.resolveBy(ctx, r.mirror.Resolve, field, revision)
}

// head resolves a job's branch, or else HEAD.
func (r *resolver) head(ctx context.Context, field string, spec job.Spec) (string, error) {
	return r.resolveBy(ctx, r.mirror.ResolveBranch, field, cmp.Or(spec.Branch, "HEAD"))
}

func (r *resolver) resolveBy(ctx context.Context, resolve func(context.Context, string) (string, error), field, revision string) (string, error) {
	hash, err := resolve(ctx, revision)
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return "", refusal.Invalid(field, "%s: %s", field, refused.Message)
	}
	if err != nil {
		return "", err
	}
	if r.guarded {
		reachable, err := r.mirror.Reachable(ctx, hash, r.refs)
		if err != nil {
			return "", err
		}
		if !reachable {
			return "", refusal.Forbidden(field, "%s %q is on none of the job's refs (%s), and this token may only operate; merge it, or ask an administrator",
				field, revision, cmp.Or(strings.Join(r.refs, ", "), "branches and tags"))
		}
	}
	r.named = append(r.named, hash)
	return hash, nil
}

// hint returns a suspected commit with the merges that brought it into the range.
func (r *resolver) hint(ctx context.Context, field, revision string, history record.History) ([]string, error) {
	hash, err := r.suspect(ctx, field, revision, history)
	if _, inside := inDependency(history, hash); inside || err != nil {
		return []string{hash}, err
	}
	line := history.Main.Commits
	carriers, err := r.mirror.Carriers(ctx, hash, line[len(line)-1])
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(carriers, func(c string) bool { return slices.Contains(line[1:], c) }) {
		return nil, refusal.Invalid(field, "%s %q is not between %s and %s; name a commit of that range, or widen it",
			field, revision, plain.Short(line[0]), plain.Short(line[len(line)-1]))
	}
	return carriers, nil
}

// pathHint returns the commits of the range that touch these files.
func (r *resolver) pathHint(ctx context.Context, globs []string, history record.History) ([]string, error) {
	line := history.Main.Commits
	commits, err := r.mirror.Touching(ctx, line[0], line[len(line)-1], globs)
	if err == nil && len(commits) == 0 {
		err = refusal.Invalid("path", "no commit of the range touches %s; write the path from the repository's root, or leave it out", strings.Join(globs, " or "))
	}
	return commits, err
}

func (p *preparation) pinBisection(ctx context.Context, request Request) (err error) {
	onlySettings := request.Good == "" && len(p.Spec.GoodEnv)+len(p.Spec.BadEnv)+len(p.Spec.OverValues) > 0
	if !onlySettings {
		if p.Good, err = p.resolve(ctx, "good", request.Good); err != nil {
			return err
		}
	}
	if request.Bad == "" {
		p.Bad, err = p.head(ctx, "bad", p.Spec)
	} else {
		p.Bad, err = p.resolve(ctx, "bad", request.Bad)
	}
	if err != nil {
		return err
	}
	p.Good = cmp.Or(p.Good, p.Bad)
	history, commits, err := readHistory(ctx, p.mirror, p.Spec, p.Good, p.Bad)
	if err != nil {
		return err
	}
	for _, suspect := range p.Spec.Suspect {
		hint, err := p.hint(ctx, "suspect", suspect, history)
		if err != nil {
			return err
		}
		history.Hints = append(history.Hints, hint)
	}
	if len(p.Spec.Path) > 0 {
		hint, err := p.pathHint(ctx, p.Spec.Path, history)
		if err != nil {
			return err
		}
		history.Hints = append(history.Hints, hint)
	}
	p.History, p.commits = &history, commits
	older, newer := p.Spec.Ends(p.Good, p.Bad)
	return p.pinWork(ctx, older, newer)
}

// readHistory lists a range, as far back as the spec may widen it.
func readHistory(ctx context.Context, mirror *git.Mirror, spec job.Spec, good, bad string) (record.History, []git.Commit, error) {
	older, newer := spec.Ends(good, bad)
	found, err := mirror.Range(ctx, older, newer, spec.Widen)
	good, bad = plain.Short(good), plain.Short(bad)
	settings := settingsOf(spec)
	switch {
	case errors.Is(err, git.ErrEmptyRange) && len(settings) > 0:
		found.Commits, err = mirror.FirstParents(ctx, newer, "", 1+spec.Widen)
		found.Start = len(found.Commits) - 1
	case errors.Is(err, git.ErrEmptyRange) && len(spec.GoodEnv) > 0:
		err = refusal.Invalid("good_env", "good and bad are both commit %s, with the same settings; give one of them another value, or as good an older commit", good)
	case errors.Is(err, git.ErrEmptyRange):
		err = refusal.Invalid("good", "good and bad are both commit %s; give as good an older commit that was still fine", good)
	case errors.Is(err, git.ErrReversedRange) && spec.Find == job.Fix:
		err = refusal.Invalid("good", "with --find fix, bad commit %s must come before good commit %s; swap them, or leave out --find fix", bad, good)
	case errors.Is(err, git.ErrReversedRange):
		err = refusal.Invalid("good", "good commit %s comes after bad commit %s; swap them, or use --find fix", good, bad)
	case errors.Is(err, git.ErrUnrelated):
		err = refusal.Invalid("good", "good commit %s and bad commit %s share no history; give two commits of one project", good, bad)
	}
	if err != nil {
		return record.History{}, nil, err
	}
	line, err := lineOf(ctx, mirror, found.Commits)
	return record.History{History: stages.History{Main: line, Start: found.Start, Older: older, Settings: settings}}, found.Commits, err
}

func settingsOf(spec job.Spec) (settings []stages.Setting) {
	for _, setting := range spec.Settings() {
		settings = append(settings, stages.Setting(setting))
	}
	return settings
}

// pullRequestRef matches the refs under which GitHub, GitLab, Bitbucket and Gerrit keep proposed changes.
var pullRequestRef = regexp.MustCompile(`^(refs/)?(pull|merge-requests|pull-requests|changes)/\d+/`)

func (p *preparation) pinComparison(ctx context.Context, request Request) (err error) {
	if p.Good, err = p.resolve(ctx, "a", request.Good); err != nil {
		return err
	}
	a := record.CandidateTree{Candidate: stages.Candidate{Commit: p.Good}}
	b := a
	if request.Patch != nil {
		b.Patch, err = request.Patch, p.mirror.CheckPatch(ctx, request.Patch)
	} else {
		b.Commit, err = p.resolve(ctx, "b", request.Bad)
		if pullRequestRef.MatchString(request.Bad) {
			b.Onto = []string{p.Good}
		}
	}
	if err != nil {
		return err
	}
	if p.Spec.PlainOnly() && (b.Patch != nil || b.Onto != nil) {
		return refusal.Invalid("b", "an image for each commit cannot test a patch or a merge; give B as a commit that has an image")
	}
	for _, setting := range p.Spec.Settings() {
		b.Settings = append(b.Settings, setting.Label)
	}
	p.Bad, b.Twin = b.Commit, sameCandidate(a, b)
	if err := p.propose(ctx, request); err != nil {
		return err
	}
	if err := p.pinSides(ctx, a, b); err != nil {
		return err
	}
	if slices.Contains(p.Sides[1].Unapplied, record.ComparedPatch) {
		return refusal.Invalid("b", "patch %q does not apply to %s; make it again on that commit", request.Bad, plain.Short(p.Good))
	}
	return nil
}

func (p *preparation) pinMeasurement(ctx context.Context, request Request) error {
	if len(request.Commits) == 0 {
		return refusal.Invalid("commits", "no commit is named; give at least one to measure")
	}
	sides := make([]record.CandidateTree, len(request.Commits))
	for i, revision := range request.Commits {
		hash, err := p.resolve(ctx, "commit", revision)
		if err != nil {
			return err
		}
		sides[i].Commit = hash
	}
	p.Good, p.Bad = sides[0].Commit, sides[len(sides)-1].Commit
	return p.pinSides(ctx, sides...)
}

func (p *preparation) pinSides(ctx context.Context, sides ...record.CandidateTree) error {
	if err := p.pinWork(ctx, p.Good, p.Bad); err != nil {
		return err
	}
	for _, side := range sides {
		side, err := assemble(ctx, p.mirror, p.Spec, side)
		if err != nil {
			return err
		}
		if side.Conflict != "" {
			return refusal.Invalid("b", "%s cannot be tested: %s; rebase it, or leave out the revert", plain.Short(side.Commit), side.Conflict)
		}
		p.Sides = append(p.Sides, side)
	}
	return nil
}

// assemble returns a candidate with its tree, or with the conflict that prevents one.
func assemble(ctx context.Context, mirror *git.Mirror, spec job.Spec, candidate record.CandidateTree) (record.CandidateTree, error) {
	recipe := bumps.Amend(candidate.Recipe(spec), spec, candidate.Candidate)
	if err := mirror.Ensure(ctx, slices.Concat([]string{recipe.Commit}, recipe.Onto, recipe.Reverts)...); err != nil {
		return candidate, err
	}
	tree, err := mirror.Assemble(ctx, recipe)
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		candidate.Conflict = conflict.Reason
		return candidate, nil
	}
	candidate.Tree, candidate.Unapplied = tree.Hash, tree.Unapplied
	return candidate, err
}
