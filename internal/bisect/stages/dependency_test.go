package stages

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/bisect"
)

// route is a dependency's line, as git would give it.
type route struct {
	Passage
	Line
}

func (w *world) answer(history *History, q Question) {
	if history.Bumps == nil {
		history.Bumps, history.Passages, history.Lines = map[string]Bumps{}, map[string]Passage{}, map[string]Line{}
	}
	if q.Name == "" {
		history.Bumps[q.Key()] = Bumps{List: w.bumps[q.Key()]}
	} else {
		history.Passages[q.Key()], history.Lines[q.Key()] = w.routes[q.Key()].Passage, w.routes[q.Key()].Line
	}
}

// addDependencies adds to a tree the name of each bump that it has, and the commits of the dependencies' versions.
func (w *world) addDependencies(held tree, c Candidate) {
	for i, b := range w.bumps[bumper] {
		version := b.From
		if held[bumper] && (c.Held == nil || i < c.Held.Kept) {
			version, held[b.Name] = b.To, true
		}
		if len(c.Dependencies) > 0 && c.Dependencies[0].Name == b.Name {
			version, held["checkout"] = c.Dependencies[0].Commit, true
		}
		for commit := range w.ancestors(version) {
			held[commit] = true
		}
	}
	for key, nested := range w.bumps {
		if _, commit, isNested := strings.Cut(key, "@"); isNested && held[commit] {
			version := nested[0].To
			if len(c.Dependencies) > 1 {
				version = c.Dependencies[1].Commit
			}
			for commit := range w.ancestors(version) {
				held[commit] = true
			}
		}
	}
}

const bumper = "m22"

// bumping has m22 move a dependency from the first to the last of its commits, which are NAME0 to NAME40.
func (w *world) bumping(name, kind string, known bool) *world {
	if w.bumps == nil {
		w.bumps, w.routes = map[string][]Bump{}, map[string]route{}
	}
	b := Bump{Name: name, Kind: kind, From: name + "0", To: name + "40", Files: []string{"lock"}}
	if known {
		b.Via = name
	}
	w.bumps[bumper] = append(w.bumps[bumper], b)
	w.routes[bumper+":"+name] = route{Line: Line{Commits: append([]string{b.From}, w.chain(name, b.From, 40)...)}}
	return w
}

func (w *world) bumpingMany(count int) *world {
	for i := range count {
		w.bumping(fmt.Sprint("p", i, "-"), "npm", false)
	}
	return w
}

// along replaces the line of the one dependency, d.
func (w *world) along(r route) *world {
	w.routes[bumper+":d"] = r
	w.bumps[bumper][0].From, w.bumps[bumper][0].To = r.Commits[0], r.Commits[len(r.Commits)-1]
	return w
}

// fromReleaseBranch starts d's line on three commits that fork from d0.
func (w *world) fromReleaseBranch(undone ...Revert) *world {
	release := w.chain("r", "d0", 3)
	slices.Reverse(release)
	return w.along(route{Passage{Turn: 3}, Line{Commits: slices.Concat(release, w.routes[bumper+":d"].Commits), Reverts: undone}})
}

func (w *world) downgrading() *world {
	commits := w.routes[bumper+":d"].Commits
	slices.Reverse(commits)
	return w.along(route{Passage{Turn: 40}, Line{Commits: commits}})
}

// mergingInD makes d20 the merge of a branch of eight.
func (w *world) mergingInD() *world {
	branch := w.chain("b", "d15", 8)
	w.parents["d20"] = append(w.parents["d20"], "b8")
	w.routes[bumper+":d^d20"] = route{Line: Line{Commits: slices.Concat([]string{"d15"}, branch, []string{"d20"})}}
	return w.along(route{Line: Line{Commits: w.routes[bumper+":d"].Commits, Merges: []int{20}}})
}

// nesting has d20 move a submodule of its own.
func (w *world) nesting() *world {
	w.bumps[bumper+":d@d20"] = []Bump{{Name: "n", Kind: submodule, Via: "n", From: "n0", To: "n9"}}
	w.routes[bumper+":d@d20:n"] = route{Line: Line{Commits: append([]string{"n0"}, w.chain("n", "n0", 9)...)}}
	return w
}

func (w *world) skipsIf(untestable func(tree) bool) *world {
	return w.except(func(t tree, _ *rand.Rand, run *Run) {
		if untestable(t) {
			*run = Run{Skip: true}
		}
	})
}

func (w *world) saying(message func(tree) string) *world {
	return w.except(func(t tree, _ *rand.Rand, run *Run) { run.Messages = []string{message(t)} })
}

func (d *Dependency) summary() string {
	if d == nil {
		return ""
	}
	text := map[bool]string{true: "without "}[d.Lacking] + strings.Join(slices.Compact([]string{d.Suspects[0], d.Suspects[len(d.Suspects)-1]}), "..")
	if d.Merge != "" {
		text += " in " + d.Merge
	}
	return strings.TrimSpace(text + " " + d.Inner.summary())
}

func TestIntoADependency(t *testing.T) {
	metric := Settings{Settings: bisect.Settings{Kind: bisect.Metric}}
	sub := func() *world { return newWorld(30).bumping("d", submodule, true) }
	pinned := func() *world { return newWorld(30).bumping("d", "python", true) }
	// The culprit fits the project's code to d30.
	misfit := func(t tree) bool { return t[bumper] != t["d30"] && t["checkout"] }
	for name, c := range map[string]struct {
		world        *world
		settings     Settings
		cause, found string
		note         string
		// mostRuns are those beyond the bisection's own.
		mostRuns int
	}{
		"a submodule":       {sub().slows(map[string]float64{"d27": 1.3}), metric, "d", "d27", "", 16},
		"its first commit":  {sub().breaks("d1"), Settings{}, "d", "d1", "", 12},
		"its last commit":   {pinned().breaks("d40"), Settings{Settings: bisect.Settings{Slots: 3}}, "d", "d40", "", 18},
		"a fix":             {pinned().failsIf(func(t tree) bool { return !t["d9"] }), Settings{FindFix: true}, "d", "d9", "", 14},
		"the commit's code": {sub().slows(map[string]float64{bumper: 1.3}), metric, "", "", "does about the same", 12},
		"its failing code":  {pinned().breaks(bumper), Settings{}, "", "", "is still bad", 20},
		"no repository":     {newWorld(30).bumping("d", "python", false).breaks("d5"), Settings{}, "", "", "", 0},
		"which of many":     {newWorld(30).bumpingMany(30).breaks("p17-5"), Settings{}, "p17-", "", "", 12},
		"which, and inside": {pinned().bumping("e", "python", true).bumpingMany(9).breaks("e7"), Settings{}, "e", "e7", "", 22},
		"not the named one": {pinned().bumpingMany(9).breaks("p3-1"), Settings{}, "p3-", "", "does about the same", 22},
		"a lock file that is not heeded": {pinned().bumping("e", "python", true).failsIf(func(t tree) bool { return t[bumper] && (t["e7"] || !t["checkout"]) }),
			Settings{}, "e", "e7", "unless the job does not install", 30},
		"a merge":         {sub().mergingInD().breaks("b5"), Settings{}, "d", "b5 in d20", "", 22},
		"a clash":         {sub().mergingInD().failsIf(func(t tree) bool { return t["b5"] && t["d17"] }), Settings{}, "d", "d20", "the merge is named", 22},
		"a nested one":    {sub().nesting().breaks("n4"), Settings{}, "d", "d20 n4", "", 22},
		"a downgrade":     {sub().downgrading().failsIf(func(t tree) bool { return !t["d12"] }), Settings{}, "d", "without d12", "", 14},
		"a fix left over": {pinned().fromReleaseBranch().failsIf(func(t tree) bool { return !t["r2"] }), Settings{}, "d", "without r2", "", 14},
		"a backport": {pinned().fromReleaseBranch(Revert{Of: 2, By: 3 + 35}).failsIf(func(t tree) bool { return !t["r2"] && !t["d35"] || t["d38"] }),
			Settings{}, "d", "d38", "", 22},
		"code that needs the new version": {pinned().breaks("d8").skipsIf(misfit), Settings{}, "d", "d8", "", 44},
		"the code that was fitted to it":  {pinned().breaks(bumper).skipsIf(misfit), Settings{}, "", "", "cannot be tested", 54},
		"a commit after the code's need":  {pinned().slows(map[string]float64{"d35": 1.3}).skipsIf(misfit), metric, "d", "d35", "", 22},
		"the commit that the code needs":  {pinned().slows(map[string]float64{"d30": 1.3}).skipsIf(misfit), metric, "d", "", "cannot be tested", 48},
		"untestable commits":              {sub().breaks("d12").skipsIf(func(t tree) bool { return t["d11"] && !t["d13"] }), Settings{}, "d", "d11..d13", "", 18},
		"only the new version builds":     {pinned().breaks("d8").skipsIf(func(t tree) bool { return t["checkout"] && !t["d40"] }), Settings{}, "d", "", "cannot be tested", 24},
		"a checkout that never builds":    {pinned().breaks("d8").skipsIf(func(t tree) bool { return t["checkout"] }), Settings{}, "d", "", "see `bisectd logs", 6},
		"a failure that was mended": {sub().failsIf(func(t tree) bool { return t["d3"] && !t["d30"] || t["d33"] }).
			saying(func(t tree) string { return map[bool]string{true: "wrong sum", false: "cannot import"}[t["d33"]] }), Settings{}, "d", "d33", "", 36},
		"a checkout that fails otherwise": {pinned().breaks("d8").saying(func(t tree) string { return map[bool]string{false: "wrong sum", true: "cannot import"}[t["checkout"]] }),
			Settings{}, "d", "", "fails in another way", 20},
		"a fault of the released package": {pinned().failsIf(func(t tree) bool { return t[bumper] && !t["checkout"] }), Settings{}, "", "", "does about the same", 26},
		"the budget":                      {sub().breaks("d12"), Settings{Settings: bisect.Settings{MaxRuns: 16}}, "", "", "the budget ended", 6},
		"an image a commit":               {sub().breaks("d12"), Settings{PlainOnly: true}, "", "", "an image for each commit", 0},
	} {
		t.Run(name, func(t *testing.T) {
			result := c.world.play(t, c.settings, 1)
			if len(result.Culprits) != 1 || result.Culprits[0].Suspects[0] != bumper {
				t.Fatalf("the answer is %s", result.summary())
			}
			culprit, cause := result.Culprits[0], ""
			if culprit.Bumps[0].Cause {
				cause = culprit.Bumps[0].Name
			}
			if got := culprit.Dependency.summary(); cause != c.cause || got != c.found {
				t.Errorf("found %q in the bump %q, want %q in %q", got, cause, c.found, c.cause)
			}
			if d := culprit.Dependency; d != nil && (d.Probability < bisect.DefaultConfidence || d.Probability > culprit.Probability) {
				t.Errorf("its probability is %v, and the bump's %v", d.Probability, culprit.Probability)
			}
			if notes := strings.Join(result.Notes, " "); !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
				t.Errorf("the notes are %q, want %q", notes, c.note)
			}
			inside := slices.IndexFunc(result.runs, func(run Run) bool { return run.Candidate.Varies() })
			if inside < 0 {
				inside = len(result.runs)
			}
			if len(result.runs)-inside > c.mostRuns {
				t.Errorf("it took %d runs inside, want at most %d", len(result.runs)-inside, c.mostRuns)
			}
		})
	}
}
