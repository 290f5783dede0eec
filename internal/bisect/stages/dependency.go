package stages

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// Swap puts a dependency at another commit than the one that is pinned.
type Swap struct {
	Name   string `json:"name" doc:"The package, or the path of the submodule"`
	Commit string `json:"commit"`
	Bump   string `json:"bump,omitempty" doc:"For a package, the commit of the project that bumps it"`
}

// Question is what a bisection asks git of a commit's dependencies.
type Question struct {
	// Commit is the culprit, and Through the dependencies that lead from it to a further commit that is meant.
	Commit  string
	Through []Swap
	// Name, if set, asks for the line of that dependency, and otherwise it is for the commit's Bumps.
	Name string
	// Merge asks for the line of the branch that this commit of the dependency merged, and Backward for it in reverse.
	Merge    string
	Backward bool
}

// Key is that of the answer, in History.Bumps or in History.Lines and History.Passages.
func (n Question) Key() string {
	key := n.Commit
	for _, swap := range n.Through {
		key += ":" + swap.Name + "@" + swap.Commit
	}
	if n.Name != "" {
		key += ":" + n.Name
	}
	if n.Merge != "" {
		key += "^" + n.Merge
	}
	return key
}

// Repository is that of a dependency, with its web page.
type Repository struct {
	Repo  string `json:"repo,omitempty"`
	Forge string `json:"forge,omitempty"`
}

// Passage describes a line that leads from one version of a dependency to another.
type Passage struct {
	Repository
	// Turn is the position of the oldest commit. Up to it, each step takes a commit away, as in a downgrade.
	Turn int `json:"turn,omitempty"`
	// Sole, for a branch, is its only commit, if the merge does nothing else.
	Sole string `json:"sole,omitempty"`
	// Fault says why there is no line.
	Fault string `json:"fault,omitempty"`
}

// Dependency is the culprit inside a bump.
type Dependency struct {
	Name string `json:"name"`
	Repo string `json:"repo"`
	// Suspects holds the commit alone, or all among which untestable ones hide it.
	Suspects []string `json:"suspects"`
	Merge    string   `json:"merge,omitempty"`
	// Lacking says that the old version has the commit, and the new one does not.
	Lacking     bool          `json:"lacking,omitempty"`
	Probability float64       `json:"probability"`
	Effect      bisect.Effect `json:"effect"`
	// Inner is the culprit inside a submodule that this commit moves.
	Inner *Dependency `json:"inner,omitempty"`
}

// descent is a dependency in which the bisection looks, on one commit of the project.
type descent struct {
	*bumped
	need Question
	bump Bump
	// base is the project, with the dependencies that lead to this one, and pinned the commit of it that the base has.
	base   Candidate
	pinned string
	// probability is that of all that has led here.
	probability float64
}

// enter looks for the culprit inside a bump, unless its commits are among those that were tried.
func (b *bumped) enter(bump Bump, tried *[]string) (*Dependency, bool) {
	parent, culprit := b.sides()
	d := descent{bumped: b, need: Question{Commit: b.finding.Suspects[0], Name: bump.Name}, bump: bump, base: culprit, probability: b.finding.Probability}
	passage, source, ok := d.line()
	if source == nil {
		return nil, ok
	}
	// The modules of one repository are bumped together, and swapped together.
	ends := source.Commits[0] + source.Commits[len(source.Commits)-1]
	if bump.Kind == goModule && slices.Contains(*tried, ends) {
		return nil, true
	}
	*tried = append(*tried, ends)
	title := fmt.Sprintf("Bisect %s from %s to %s", plain.Short(bump.Name), plain.Short(bump.From), plain.Short(bump.To))
	last := len(source.Commits) - 1
	d.base.Edited, d.pinned = redirectedIn(bump), source.Commits[last]
	s, changes, ok := b.searchLine(d.inner(title, source), source, last)
	if !ok {
		return nil, false
	}
	// The culprit's code may need the new version, and then its parent's can test the older commits.
	if hidden := len(changes) == 0 || changes[0].First < changes[0].Last; hidden && d.unfit(d.at(source, 0)) && !d.unfit(d.at(source, last)) && !b.spent() {
		before := d
		before.base, before.base.Edited, before.pinned = parent, d.base.Edited, source.Commits[0]
		again, found, ok := b.searchLine(before.inner(title+", on the parent of "+b.finding.where(), source), source, 0)
		if !ok {
			return nil, false
		}
		if len(found) > 0 && !before.unfit(before.at(source, found[0].Last)) {
			d, s, changes = before, again, found
		}
	}
	if len(changes) == 0 || d.unfit(d.at(source, changes[0].Last)) {
		d.noteNothing(s, source)
		return nil, true
	}
	return d.name(passage, s, changes)
}

// line returns the dependency's commits, or else asks for them or notes why there are none.
func (d descent) line() (Passage, *Line, bool) {
	passage, known := d.history.Passages[d.need.Key()]
	if !known {
		d.decision.Need.Dependency = &d.need
		return passage, nil, false
	}
	if passage.Repo != "" && !slices.Contains(d.decision.Repos, passage.Repository) {
		d.decision.Repos = append(d.decision.Repos, passage.Repository)
	}
	if passage.Fault != "" {
		d.note("The bisection cannot go on into %s: %s.", plain.Short(d.bump.Name), passage.Fault)
	}
	if source := d.history.Lines[d.need.Key()]; len(source.Commits) > 1 {
		return passage, &source, true
	}
	return passage, nil, true
}

func (d descent) inner(title string, source *Line) innerLine {
	return innerLine{kind: DependencyStage, title: title, name: d.need.Key(), candidate: func(at int) Candidate { return d.at(source, at) }}
}

// at returns the base with the dependency at a commit of a line. Where it has that one anyway, the runs are shared.
func (d descent) at(source *Line, at int) Candidate {
	c := d.base
	if commit := source.Commits[at]; commit != d.pinned || d.bump.Kind != submodule {
		c.Dependencies = append(slices.Clip(c.Dependencies), d.swap(commit))
	}
	return c
}

func (d descent) swap(commit string) Swap {
	if d.bump.Kind == submodule {
		return Swap{Name: d.bump.Via, Commit: commit}
	}
	return Swap{Name: d.bump.Via, Commit: commit, Bump: d.need.Commit}
}

// unfit says that a candidate cannot be tested, or fails otherwise than the culprit does.
func (d descent) unfit(c Candidate) bool {
	return d.cannotTest(c) || d.failuresAt(c).differ(d.failuresAt(d.failingSide(d.finding)))
}

// noteNothing says why no commit of the dependency is named.
func (d descent) noteNothing(s *search, source *Line) {
	name, culprit := plain.Short(d.bump.Name), d.finding.where()
	older, newer := d.at(source, 0), d.at(source, len(source.Commits)-1)
	remedy := ""
	if d.bump.Use != "" {
		remedy = " Check that --dependency-use has the project take it from $BISECTD_DEPENDENCY."
	} else if d.bump.Kind != submodule && d.bump.Kind != goModule {
		remedy = " If its checkout must be built first, or the job does not install what " + plain.Short(d.bump.Files[0]) + " pins, have --dependency-use see to that, from $BISECTD_DEPENDENCY."
	}
	switch {
	case d.unfit(newer):
		d.note("No commit of %s is named: from a checkout, even %s cannot be tested, or fails in another way (%s).%s", name, plain.Short(d.bump.To), d.seeLog(newer), remedy)
	case d.unfit(older) && s.State == bisect.NoRegression:
		d.note("No commit of %s is named: those after %s make no difference, and with older ones %s cannot be tested (%s).", name, plain.Short(s.commit(s.first)), culprit, d.seeLog(older))
	case d.unfit(older) && d.forWantOf(s) == "":
		d.note("No commit of %s is named: with its older commits, %s cannot be tested, or fails in another way (%s).", name, culprit, d.seeLog(older))
	case s.State == bisect.NoRegression:
		d.note("No commit of %s is named: %s does about the same with %s and with %s.%s", name, culprit, plain.Short(d.bump.From), plain.Short(d.bump.To), remedy)
	case s.Gradual:
		d.note("No commit of %s is named: it changes gradually from %s to %s.", name, plain.Short(d.bump.From), plain.Short(d.bump.To))
	default:
		d.note("No commit of %s is named%s. %s", name, cmp.Or(d.forWantOf(s), ", since those that can be tested single out none"), d.whereLeft(s))
	}
}

// name returns the first of a line's changes as the culprit, followed into a branch and into submodules.
func (d descent) name(passage Passage, s *search, changes []bisect.Change) (*Dependency, bool) {
	change := changes[0]
	// Before the turn, a step is about the commit that it leaves.
	subject := func(at int) int { return at - map[bool]int{true: 1}[at <= passage.Turn] }
	d.probability *= change.Probability
	found := &Dependency{
		Name: d.bump.Name, Repo: passage.Repo, Lacking: change.Last <= passage.Turn,
		Probability: d.probability, Effect: d.in(step{s, change}.metric()).orientation.effect(change.Effect),
	}
	for at := change.First; at <= change.Last; at++ {
		found.Suspects = append(found.Suspects, s.commit(subject(at)))
	}
	for _, other := range changes[1:] {
		d.note("In %s, things also got %s at %s.", plain.Short(d.bump.Name), d.orientation.say("worse", "better"), stretch(s.commit(subject(other.First)), s.commit(subject(other.Last))))
	}
	if size := change.Effect.Size; size != nil && !change.Effect.AtLeast && math.Abs(*size) < d.halfEffect() {
		d.note("What was found in %s explains less than half of the change at %s.", plain.Short(d.bump.Name), d.finding.where())
	}
	if len(found.Suspects) > 1 {
		return found, true
	}
	// Each further search takes half of the error rate that is left.
	deeper := *d.bumped
	deeper.errorRate /= 2
	d.bumped = &deeper
	if s.isMerge(subject(change.Last)) && !d.FirstParent {
		if inside, ok := d.intoBranch(found); inside != nil || !ok {
			return inside, ok
		}
	}
	return found, found.Lacking || d.intoSubmodules(found)
}

// intoBranch follows a merge in a dependency to a commit of its branch, each of which is tested as it is.
func (d descent) intoBranch(merge *Dependency) (*Dependency, bool) {
	commit := merge.Suspects[0]
	d.need.Merge, d.need.Backward = commit, merge.Lacking
	passage, source, ok := d.line()
	if source == nil {
		return nil, ok
	}
	found := new(*merge)
	if found.Suspects = []string{passage.Sole}; passage.Sole != "" {
		found.Merge = commit
		return found, found.Lacking || d.intoSubmodules(found)
	}
	s, changes, ok := d.searchLine(d.inner("Bisect the branch that "+plain.Short(commit)+" merged in "+plain.Short(d.bump.Name), source), source, -1)
	if !ok {
		return nil, false
	}
	if len(changes) == 0 || !merge.Lacking && changes[0].Last == len(source.Commits)-1 || merge.Lacking && changes[0].First == 1 || d.unfit(s.candidate(changes[0].Last)) {
		d.note("In %s, the runs single out no commit of the branch that %s merged%s, so the merge is named.", plain.Short(d.bump.Name), plain.Short(commit), d.forWantOf(s))
		return nil, true
	}
	if found, ok = d.name(passage, s, changes); ok {
		found.Merge = commit
	}
	return found, ok
}

// intoSubmodules goes on where the commit that was found moves submodules of its own.
func (d descent) intoSubmodules(found *Dependency) bool {
	swap := d.swap(found.Suspects[0])
	need := Question{Commit: d.need.Commit, Through: append(slices.Clip(d.need.Through), swap)}
	bumps, known := d.bumpsOf(need)
	if !known {
		return false
	}
	d.base.Dependencies = append(slices.Clip(d.base.Dependencies), swap)
	var passed []string
	for i, bump := range bumps {
		if bump.Via == "" || len(need.Through) == mostNested || i-len(passed) >= mostBumpsTried {
			passed = append(passed, fmt.Sprintf("%s from %s to %s", bump.Name, bump.From, bump.To))
			continue
		}
		inner := d
		inner.need, inner.need.Name, inner.bump = need, bump.Name, bump
		passage, source, ok := inner.line()
		if !ok {
			return false
		} else if source == nil {
			continue
		}
		inner.pinned = source.Commits[len(source.Commits)-1]
		s, changes, ok := d.searchLine(inner.inner("Bisect "+plain.Short(bump.Name)+" in "+plain.Short(d.bump.Name), source), source, -1)
		if !ok {
			return false
		} else if len(changes) > 0 && !d.unfit(s.candidate(changes[0].Last)) {
			found.Inner, ok = inner.name(passage, s, changes)
			return ok
		}
		inner.noteNothing(s, source)
	}
	if len(passed) > 0 {
		d.note("In %s, %s moves %s. Inside a dependency only submodules are followed, %d deep in all.", plain.Short(d.bump.Name), plain.Short(swap.Commit), list(passed), mostNested)
	}
	return true
}
