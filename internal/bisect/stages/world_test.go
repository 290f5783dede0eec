package stages

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"bisectd/internal/bisect"
)

// world is a simulated repository with planted effects, and a stand-in for the
// engine. The commits of the main line are m0, m1 and so on.
type world struct {
	history  History
	branches map[string]Branch
	parents  map[string][]string
	// undoes holds the commit that each revert undoes.
	undoes map[string]string
	// act runs a tree.
	act      func(tree, *rand.Rand) Run
	conflict func(Candidate) bool
	// byCommit makes the command ignore reverts, as if it ran a prebuilt image.
	byCommit bool
	// diffs holds those of the commits that have more than one hunk. In a tree, hunk 3 of m17 is m17#3.
	diffs map[string]Diff
	// documents is what a revert may leave in place.
	documents []Selection
	// bumps and routes hold the answers to questions about dependencies, by their keys.
	bumps    map[string][]Bump
	routes   map[string]route
	evidence Evidence
}

// tree holds the commits whose changes are in effect.
type tree map[string]bool

func m(at int) string { return fmt.Sprint("m", at) }

func newWorld(last int) *world {
	w := &world{branches: map[string]Branch{}, parents: map[string][]string{}, undoes: map[string]string{}}
	w.history = History{Main: Line{Commits: append([]string{"m0"}, w.chain("m", "m0", last)...)}, Older: "m0"}
	return w
}

// chain adds the commits name1 to nameN after a fork.
func (w *world) chain(name, fork string, n int) []string {
	var commits []string
	for i := 1; i <= n; i++ {
		commit := fmt.Sprint(name, i)
		w.parents[commit], fork = []string{fork}, commit
		commits = append(commits, commit)
	}
	return commits
}

// merge makes a commit the merge of a new branch of n commits.
func (w *world) merge(commit, name, fork string, n int, clean bool) *world {
	commits := w.chain(name, fork, n)
	w.parents[commit] = append(w.parents[commit], commits[n-1])
	w.branches[commit] = Branch{Line: Line{Commits: commits}, Clean: clean}
	w.onLineOf(commit, func(l *Line) { l.Merges = append(l.Merges, slices.Index(l.Commits, commit)) })
	return w
}

// revert makes a commit undo another of its line, or of a branch merged there.
func (w *world) revert(by, of string) *world {
	w.undoes[by] = of
	w.onLineOf(by, func(l *Line) {
		revert := Revert{Of: slices.Index(l.Commits, of), By: slices.Index(l.Commits, by)}
		for merge, branch := range w.branches {
			if revert.Of < 0 && slices.Contains(branch.Commits, of) {
				revert.Of, revert.Commit = slices.Index(l.Commits, merge), of
			}
		}
		l.Reverts = append(l.Reverts, revert)
	})
	return w
}

func (w *world) onLineOf(commit string, change func(*Line)) {
	for merge, branch := range w.branches {
		if slices.Contains(branch.Commits, commit) {
			change(&branch.Line)
			w.branches[merge] = branch
			return
		}
	}
	change(&w.history.Main)
}

// from makes a commit of the main line the older end.
func (w *world) from(start int) *world {
	w.history.Start, w.history.Older = start, m(start)
	return w
}

func (w *world) ancestors(commits ...string) tree {
	held := tree{}
	for len(commits) > 0 {
		commit := commits[len(commits)-1]
		if commits = commits[:len(commits)-1]; !held[commit] {
			held[commit] = true
			commits = append(commits, w.parents[commit]...)
		}
	}
	return held
}

// brought lists a commit and, for a merge, all that it brought in.
func (w *world) brought(commit string) []string {
	commits := []string{commit}
	for _, inner := range w.branches[commit].Commits {
		commits = append(commits, w.brought(inner)...)
	}
	return commits
}

func (w *world) tree(t testing.TB, c Candidate) tree {
	held := w.ancestors(append([]string{c.Commit}, c.Onto...)...)
	// Undoing a revert puts back what it undid.
	var toggle func(commit string, in bool)
	toggle = func(commit string, in bool) {
		for _, each := range w.brought(commit) {
			held[each] = in
		}
		if undone, isRevert := w.undoes[commit]; isRevert {
			toggle(undone, !in)
		}
	}
	for _, commit := range w.history.Main.Commits {
		for _, each := range w.brought(commit) {
			if undone, isRevert := w.undoes[each]; isRevert && held[each] {
				toggle(undone, false)
			}
		}
	}
	for _, commit := range c.Reverts {
		if !held[commit] {
			t.Fatalf("candidate %s reverts a commit that is not in effect", c.Key())
		}
		toggle(commit, w.byCommit)
	}
	for _, setting := range c.Settings {
		held[setting] = true
	}
	w.addHunks(held, c)
	w.addDependencies(held, c)
	return held
}

// fails makes runs fail at a rate that depends on the tree.
func (w *world) fails(rate func(tree) float64) *world {
	w.act = func(t tree, rng *rand.Rand) Run { return Run{Sample: bisect.Sample{Failed: rng.Float64() < rate(t)}} }
	return w
}

// breaks makes every run fail whose tree has any of the commits.
func (w *world) breaks(commits ...string) *world {
	return w.failsIf(func(t tree) bool { return slices.ContainsFunc(commits, func(c string) bool { return t[c] }) })
}

func (w *world) failsIf(broken func(tree) bool) *world {
	w.act = func(t tree, _ *rand.Rand) Run { return Run{Sample: bisect.Sample{Failed: broken(t)}} }
	return w
}

// slows gives a metric with 3% noise, which each commit multiplies by its factor.
func (w *world) slows(factors map[string]float64) *world {
	w.act = func(t tree, rng *rand.Rand) Run {
		value := 2.5 * math.Exp(0.03*rng.NormFloat64())
		for commit, factor := range factors {
			if t[commit] {
				value *= factor
			}
		}
		return Run{Sample: bisect.Sample{Value: math.Round(value*1e4) / 1e4}}
	}
	return w
}

// except changes the runs of some trees.
func (w *world) except(change func(tree, *rand.Rand, *Run)) *world {
	act := w.act
	w.act = func(t tree, rng *rand.Rand) Run {
		run := act(t, rng)
		change(t, rng, &run)
		return run
	}
	return w
}

// played is a finished bisection.
type played struct {
	Standing
	// runs are all of the evidence, and spent counts those made for this bisection.
	runs  []Run
	spent int
	// setbacks counts the decisions that went back to an earlier stage.
	setbacks int
}

// play plays the engine to the end, and holds every decision to its promises.
// Runs in flight finish in a random order.
func (w *world) play(t testing.TB, s Settings, seed uint64) played {
	t.Helper()
	rng := rand.New(rand.NewPCG(seed, 1))
	history, e := w.history, w.evidence
	history.Branches, e.Conflicts, e.Runs = map[string]Branch{}, map[string]string{}, slices.Clone(e.Runs)
	history.Diffs, history.Undoings = map[string]Diff{}, map[string]Undoing{}
	var memo Memo
	var result played
	var limits []float64 // One for each run in flight.
	for range 5000 {
		d := memo.Decide(s, history, e)
		if q := d.Need.Dependency; q != nil {
			w.answer(&history, *q)
			continue
		}
		if merge := d.Need.Branch; merge != "" {
			history.Branches[merge] = w.branches[merge]
			continue
		}
		if w.supply(&history, d.Need) {
			continue
		}
		checkPromises(t, s.fill(), e, d, result.spent)
		if len(d.Stages) < len(result.Stages) {
			result.setbacks++
		}
		result.Standing, result.runs = d.Standing, e.Runs
		if d.State != bisect.Running {
			return result
		}
		conflicts := len(e.Conflicts)
		for _, candidate := range d.Next {
			if _, known := e.Conflicts[candidate.Key()]; known && len(e.Conflicts) == conflicts {
				t.Fatalf("asked again for %s, which conflicts", candidate.Key())
			}
			if w.conflict != nil && w.conflict(candidate) {
				e.Conflicts[candidate.Key()] = "both change main.go"
			} else {
				e.InFlight, limits = append(e.InFlight, candidate), append(limits, d.CutAfter[candidate.Key()])
				result.spent++
			}
		}
		if len(e.Conflicts) == conflicts {
			i := rng.IntN(len(e.InFlight))
			run := w.act(w.tree(t, e.InFlight[i]), rng)
			if limit := limits[i]; limit > 0 && run.Seconds > limit {
				run = Run{Sample: bisect.Sample{AtLeast: limit, Seconds: limit}}
			}
			limits = slices.Delete(limits, i, i+1)
			run.ID, run.Candidate = int64(len(e.Runs)+1), e.InFlight[i]
			e.Runs, e.InFlight = append(e.Runs, run), slices.Delete(e.InFlight, i, i+1)
		}
	}
	t.Fatalf("seed %d: the bisection does not end: %s", seed, result.Reason)
	return result
}

func checkPromises(t testing.TB, s Settings, e Evidence, d Decision, spent int) {
	t.Helper()
	_, err := json.Marshal(d)
	for _, promise := range []struct {
		kept bool
		what string
	}{
		{err == nil, "it can be stored"},
		{d.Reason != "" && len(d.Stages) > 0, "it has a reason and a stage"},
		{d.State != bisect.Running || len(d.Next)+len(e.InFlight) > 0, "a running bisection has something to run"},
		{d.State == bisect.Running || len(d.Next)+len(e.InFlight) == 0, "a finished bisection has nothing to run"},
		{(d.State == bisect.Found) == (len(d.Culprits) > 0), "culprits are named when found, and only then"},
		{len(d.Next)+len(e.InFlight) <= s.Slots, "it keeps to the slots"},
		{len(d.Next)+spent <= s.MaxRuns, "it keeps to the budget"},
		{d.Forecast.Low <= d.Forecast.Runs && d.Forecast.Runs <= d.Forecast.High, "the forecast lies in its range"},
		{!s.PlainOnly || !slices.ContainsFunc(d.Next, func(c Candidate) bool { return len(c.Onto)+len(c.Reverts) > 0 }), "a plain runner gets plain commits"},
	} {
		if !promise.kept {
			t.Fatalf("after %d runs, the decision breaks the promise that %s: %+v", len(e.Runs), promise.what, d)
		}
	}
}

// summary writes the culprits as a test expects them, such as
// "b5 in m21 verified" or "m14..m19".
func (h played) summary() string {
	if h.State != bisect.Found {
		return string(h.State)
	}
	var culprits []string
	for _, c := range h.Culprits {
		text := c.Suspects[0]
		if len(c.Suspects) > 1 {
			text += ".." + c.Suspects[len(c.Suspects)-1]
		}
		if c.Merge != "" {
			text += " in " + c.Merge
		}
		if c.RevertedBy != "" {
			text += " reverted by " + c.RevertedBy
		}
		if c.Verified != nil {
			text += map[bool]string{true: " verified", false: " refuted"}[*c.Verified]
		}
		if v := c.Verification; v != nil && v.Earlier {
			text += " at " + c.VerifiedAt
		}
		if c.Split != nil {
			text += " by" + partsOf(c.Split)
		}
		culprits = append(culprits, text)
	}
	summary := and(culprits)
	for _, c := range h.OtherFailures {
		summary += ", not " + c.Suspects[0]
	}
	return summary
}
