// Package stages leads a bisection through its stages: the first-parent line, a
// wider range, merged branches, verification by revert, and a further search with
// the culprits reverted. Every stage is derived from the stored runs, so a bisection resumes
// anywhere. It does no I/O and reads no clock.
package stages

import "bisectd/internal/bisect"

// Settings are those of the search on each line, and those of the stages.
// MaxRuns and Slots hold for the bisection as a whole.
type Settings struct {
	bisect.Settings
	// FindFix looks for the commit at which things got better.
	FindFix     bool
	FirstParent bool
	NoVerify    bool
	// Split goes on to the fewest files and hunks of each culprit.
	Split bool
	// PlainOnly says that the runner can test commits but no changed trees, so
	// the bisection stops at merges and verifies nothing.
	PlainOnly bool
	// MayCut says that the one judged metric is a duration, so that a run can be cut short; see bisect.Cuts.
	MayCut bool
	// QuickRuns is that of the main line's bisect.Evidence.
	QuickRuns int
}

// Line is a chain of suspects, the oldest first. They are first-parent commits, or the names of
// other things, such as settings.
type Line struct {
	Commits []string `json:"commits"`
	// Merges holds the positions of the commits that have several parents.
	Merges []int `json:"merges,omitempty"`
	// Reverts holds the pairs in which one commit of the line undoes another.
	Reverts []Revert `json:"reverts,omitempty"`
}

// Revert says that the commit at By undoes the one at Of. Where it undoes only
// one commit of the branch that Of merged, Commit names that one.
type Revert struct {
	Of     int    `json:"of"`
	By     int    `json:"by"`
	Commit string `json:"commit,omitempty"`
}

// Branch is the commits that a merge brought in: the first-parent chain of its
// second parent, less what its first parent holds. An octopus merge has none.
type Branch struct {
	Line
	// Clean says that the merge's tree is what merging the branch gives by itself.
	Clean bool `json:"clean"`
}

// History is what git says of the range.
type History struct {
	// Main ends on the newer end. The commits before Start are those that the
	// bisection may widen into.
	Main Line `json:"main"`
	// Start is the position of the older end, or of the newest commit of Main
	// that the older end contains.
	Start int `json:"start"`
	// Older is the older end. It differs from the commit at Start when it lies
	// on another branch.
	Older string `json:"older"`
	// Branches holds, by merge commit, the branches that the bisection asked for.
	Branches map[string]Branch `json:"branches,omitempty"`
	// Settings are suspects too. They follow the newer end's commit, each in addition to those before it.
	Settings []Setting `json:"settings,omitempty"`
	// Lines holds, by name, the lines inside culprits that the bisection asked for.
	Lines map[string]Line `json:"lines,omitempty"`
	// Diffs and Undoings hold the other answers to a Need, by the key of what it names.
	Diffs    map[string]Diff    `json:"diffs,omitempty"`
	Undoings map[string]Undoing `json:"undoings,omitempty"`
	Bumps    map[string]Bumps   `json:"bumps,omitempty"`
	Passages map[string]Passage `json:"passages,omitempty"`
}

// Run is one finished run.
type Run struct {
	ID        int64
	Candidate Candidate
	// Skip says that the candidate cannot be tested.
	Skip bool
	// Silent marks a run that says nothing on the question: it gave no value,
	// or failed in another way. It costs budget, and a candidate that keeps
	// doing so is skipped.
	Silent bool
	// Omits marks a silent run that passed, and reported other metrics than the judged.
	Omits bool
	// Retries counts the attempts after the first.
	Retries int
	// Messages, of a failure, tell it from other failures; see Messages.
	Messages []string
	bisect.Sample
}

// Evidence is all that has been run and said.
type Evidence struct {
	// Runs are in the order of time, without the voided ones.
	Runs     []Run
	InFlight []Candidate
	// Metrics lists what the runs report in Values, if that is more than the one judged metric.
	Metrics []bisect.SuiteMetric
	// Prebuilt holds the candidates whose first run needs no build.
	Prebuilt []Candidate
	// Conflicts holds, by key, the candidates whose tree cannot be made, with why.
	Conflicts map[string]string
	// Skipped holds the commits that a person declared untestable.
	Skipped []string
	// Hints each hold commits that a person suspects, on any line; the merge
	// that brought in such a commit is listed with it.
	Hints [][]string
	// Nominees are the culprits that a proxy named, each with the merges that brought it in.
	Nominees []string
	// Spent says that no further run may start, whatever MaxRuns allows.
	Spent bool
}
