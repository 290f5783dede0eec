package stages

import (
	"cmp"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// Bump is a submodule or a pinned package that a commit moves to another version.
type Bump struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	From string `json:"from"`
	To   string `json:"to"`
	// Files holds those that pin it, the topmost first.
	Files []string `json:"files"`
	// Via is the name under which its repository is known, if it is: a submodule's path, or the job's name for it.
	Via string `json:"via,omitempty"`
	// Use is a command that may point the project at a checkout of it.
	Use string `json:"use,omitempty"`
	// Cause says that the runs show the change to come with it.
	Cause bool `json:"cause,omitempty"`
}

// Label names it on the line of a commit's bumps.
func (b Bump) Label() string { return b.Name + " " + b.To }

// The kinds of Bump that are not tested as the others are.
const (
	submodule = "submodule"
	goModule  = "go"
)

// Bumps is what git says of the dependencies that a commit moves.
type Bumps struct {
	// List has each after those that it needs.
	List []Bump `json:"list,omitempty"`
	// Notes say what could not be read.
	Notes []string `json:"notes,omitempty"`
}

// Held says that a candidate has only the first few of a commit's bumps.
type Held struct {
	Commit string `json:"commit" doc:"The commit whose bumps are meant"`
	Kept   int    `json:"kept" doc:"How many of them it has"`
	Of     int    `json:"of"`
}

// ownChanges stands, among the bumps of a commit, for all else that it does.
const ownChanges = "its other changes"

// followBumps says which dependencies a culprit moves, and looks for the cause inside them.
func (p *planner) followBumps(f *finding) bool {
	if f.Setting != nil || len(f.Suspects) > 1 {
		return true
	}
	bumps, known := p.bumpsOf(Question{Commit: f.Suspects[0]})
	if !known {
		return false
	}
	b := &bumped{planner: p, finding: f, list: slices.Clone(bumps)}
	if !b.follow() {
		return false
	}
	slices.SortStableFunc(b.list, func(x, y Bump) int { return cmp.Compare(y.rank(), x.rank()) })
	f.Bumps, f.BumpCount = b.list[:min(len(b.list), mostBumpsShown)], len(b.list)
	return true
}

func (b Bump) rank() int { return map[bool]int{true: 2}[b.Cause] + map[bool]int{true: 1}[b.Via != ""] }

// bumpsOf returns a commit's bumps, or asks for them.
func (p *planner) bumpsOf(need Question) ([]Bump, bool) {
	bumps, known := p.history.Bumps[need.Key()]
	if !known {
		p.decision.Need.Dependency = &need
	}
	for _, note := range bumps.Notes {
		p.note("%s", note)
	}
	return bumps.List, known
}

// bumped is the work on one culprit's bumps.
type bumped struct {
	*planner
	finding *finding
	list    []Bump
	// errorRate is what the next search may add to the culprit's.
	errorRate float64
}

func (b *bumped) follow() bool {
	var open []int
	for i, bump := range b.list {
		if bump.Via != "" {
			open = append(open, i)
		}
	}
	switch {
	case len(open) == 0 && len(b.list) < 2:
		return true
	case b.PlainOnly:
		b.note("The bisection does not look into what %s bumps, since an image for each commit cannot test other versions of it.", b.finding.where())
		return true
	}
	left, ok := b.errorRateLeft(b.finding)
	if b.errorRate = left / 2; !ok {
		return false
	}
	sorted := len(open) != 1
	if sorted {
		if open, ok = b.whichBump(open); !ok {
			return false
		}
	}
	var tried []string
	for _, i := range open[:min(len(open), mostBumpsTried)] {
		found, ok := b.enter(b.list[i], &tried)
		if b.finding.Dependency = found; !ok || found != nil {
			b.list[i].Cause = found != nil
			return ok
		}
	}
	if len(open) > mostBumpsTried {
		b.note("Only %d of the %d dependencies were searched; name fewer with --dependency.", mostBumpsTried, len(open))
	}
	if sorted || len(tried) == 0 && len(b.list) == 1 || len(b.list) == 1 && b.list[0].Kind == submodule || b.spent() {
		return true
	}
	_, ok = b.whichBump(nil)
	return ok
}

// sides returns the candidates just before the culprit, and at it.
func (b *bumped) sides() (parent, culprit Candidate) {
	s := b.finding.measured()
	return s.candidate(s.position(s.change.First - 1)), s.candidate(s.position(s.change.Last))
}

// whichBump takes the culprit without its bumps, and then with one after another. It
// returns those of the open ones that may still hold the cause.
func (b *bumped) whichBump(open []int) ([]int, bool) {
	name, last := b.finding.where(), len(b.list)+1
	parent, culprit := b.sides()
	inner := innerLine{kind: BumpsStage, title: "Find which bump of " + name + " it is", noun: "change", suspects: []string{parent.Commit, ownChanges}}
	if len(b.list) == 1 {
		inner.title = "Run " + name + " with " + plain.Short(b.list[0].Name) + " held back"
	}
	for _, bump := range b.list {
		inner.suspects = append(inner.suspects, bump.Label())
	}
	inner.candidate = func(at int) Candidate {
		c := culprit
		if at == 0 {
			return parent
		} else if at < last {
			c.Held, c.Edited = &Held{Commit: b.finding.Suspects[0], Kept: at - 1, Of: len(b.list)}, pinnedIn(b.list[at-1:])
		}
		return c
	}
	s, changes, ok := b.searchLine(inner, &Line{Commits: inner.suspects}, -1)
	if !ok {
		return nil, false
	}
	var suspects []int
	for _, change := range changes {
		for at := change.First; at <= change.Last; at++ {
			suspects = append(suspects, at-2)
		}
		switch {
		case change.First < change.Last:
			b.note("At %s, the runs cannot tell %s apart, since it cannot be tested with only some of them.", name, list(inner.suspects[change.First:change.Last+1]))
		case change.First > 1:
			b.list[change.First-2].Cause = true
		case len(changes) == 1:
			b.note("With its bumps held back, %s is still %s. So the cause is among its other changes, unless the job does not install what %s pins.",
				name, b.orientation.say("bad", "good"), plain.Short(b.list[0].Files[0]))
		}
	}
	if len(changes) == 0 {
		b.note("Which bump of %s it is was not settled%s.", name, b.forWantOf(s))
		return open, true
	}
	// A job need not install from the file that holds a package back, while a submodule is always checked out.
	unheeded := slices.Contains(suspects, -1)
	return slices.DeleteFunc(open, func(i int) bool { return !slices.Contains(suspects, i) && (!unheeded || b.list[i].Kind == submodule) }), true
}

// pinnedIn lists the files that pin some bumps.
func pinnedIn(bumps []Bump) (files []string) {
	for _, bump := range bumps {
		files = append(files, bump.Files...)
	}
	return slices.Compact(slices.Sorted(slices.Values(files)))
}

// redirectedIn lists the files that are edited to take a package from its checkout, unless that takes a command.
func redirectedIn(bump Bump) []string {
	if bump.Kind == submodule || bump.Use != "" {
		return nil
	}
	return pinnedIn([]Bump{bump})
}

// forWantOf says why a search ended without an answer, if the budget is why.
func (b *bumped) forWantOf(s *search) string {
	if s.State == bisect.Inconclusive && b.spent() {
		return ", since the budget ended; raise it to go on"
	}
	return ""
}
