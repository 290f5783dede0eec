// Package regression decides what a job's series amount to: which changes are
// worth a look, which of them are one, when one is confirmed, refuted or over,
// and what to run for it. It does no I/O and reads no clock.
package regression

import (
	"math"
	"slices"

	"bisectd/internal/measure"
)

// Status is where a regression stands.
type Status string

// The statuses. People accept and dismiss; evidence gives the others.
const (
	Suspect   Status = "suspect"
	Confirmed Status = "confirmed"
	Refuted   Status = "refuted"
	Accepted  Status = "accepted"
	Dismissed Status = "dismissed"
	Recovered Status = "recovered"
)

// Statuses lists them all.
var Statuses = []Status{Suspect, Confirmed, Refuted, Accepted, Dismissed, Recovered}

// StatusesOf returns words as statuses, without checking them.
func StatusesOf(words []string) []Status {
	statuses := make([]Status, len(words))
	for i, word := range words {
		statuses[i] = Status(word)
	}
	return statuses
}

// Open says that the regression is, or may be, still in effect and unanswered.
func (s Status) Open() bool { return s == Suspect || s == Confirmed }

// Kind says what a series holds.
type Kind string

// The kinds. A test and the run's own outcome have 0 for a pass and 1 for a failure.
const (
	Metric  Kind = "metric"
	Test    Kind = "test"
	Outcome Kind = "outcome"
)

// Commit is a commit with its place on the branch.
type Commit struct {
	Hash     string
	Position int
}

// Run is what the points of one result share.
type Run struct {
	Commit
	// Imported marks history, which opens no regression by itself.
	Imported bool
}

// Point is one run's value in a series.
type Point struct {
	*Run
	Value float64
}

// Series holds the newest points of a series, in the order of ancestry.
type Series struct {
	ID     int64
	Kind   Kind
	Worse  measure.Direction
	Points []Point
	// Elsewhere, if set, says in a sentence why the job's own runs may not show a change that is real.
	Elsewhere string
}

// Regression is a change for the worse after Good and up to Bad, in one series or several.
type Regression struct {
	// ID is 0 for one that is new.
	ID        int64
	Status    Status
	Reason    string
	Good, Bad Commit
	// Rewritten says that Good or Bad is no longer on the branch.
	Rewritten bool
	// Shifts starts with the series that leads the recheck and the bisection.
	Shifts []Shift
	// Tasks holds what was run for it, the oldest first.
	Tasks []Task
	// Waiting says why its next task has not started.
	Waiting string
}

// Shift is how far one series moved.
type Shift struct {
	Series        int64
	Before, After float64
	// Strength is the evidence as a z score.
	Strength float64
}

// Purpose says what a task is for.
type Purpose string

// The purposes.
const (
	Tick      Purpose = "tick"
	Recheck   Purpose = "recheck"
	Bisection Purpose = "bisection"
)

// Order asks for a recheck or a bisection of all of a regression's metrics or, if a test or an outcome leads, of that.
type Order struct {
	Purpose Purpose
	// Lasting says that the series had stayed on its new level by then.
	Lasting bool
	MaxRuns int
	// MinEffect is 0 to leave it to the search.
	MinEffect float64
	// Confidence is that of a recheck.
	Confidence float64
	// Bystanders holds the further metrics that a bisection judges, the likeliest to have moved first.
	Bystanders []int64
}

// Task is an order with what has come of it.
type Task struct {
	Order
	Finding Finding
	// Verdicts holds the series that it judged, which need not be the regression's. It is nil without an answer.
	Verdicts map[int64]Verdict
}

// Finding is what a task has shown.
type Finding int

// The findings. A stalled task cannot run for now, and a void one ended without an answer.
const (
	Pending Finding = iota
	Stalled
	Worse
	NotWorse
	Void
)

// last returns the regression's newest task of a purpose.
func (r Regression) last(purpose Purpose) (Task, bool) {
	for _, task := range slices.Backward(r.Tasks) {
		if task.Purpose == purpose {
			return task, true
		}
	}
	return Task{}, false
}

// span is the commits after good and up to bad.
type span struct{ good, bad Commit }

func (r Regression) span() span { return span{r.Good, r.Bad} }

func (s span) empty() bool { return s.good.Position >= s.bad.Position }

func (s span) overlaps(other span) bool { return s.gap(other) < 0 }

// gap counts the commits between two spans, and is negative if they share one.
func (s span) gap(other span) int {
	return max(s.good.Position, other.good.Position) - min(s.bad.Position, other.bad.Position)
}

// Effect returns after/before - 1 for a metric, or nil where that has no bound, and after - before for a rate.
func Effect(kind Kind, before, after float64) *float64 {
	if kind != Metric {
		return new(after - before)
	}
	if effect := after/before - 1; !math.IsInf(effect, 0) && !math.IsNaN(effect) {
		return &effect
	}
	return nil
}
