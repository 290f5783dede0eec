package record

import "time"

// Verb names a way of steering an inquiry.
type Verb string

// The verbs.
const (
	Pause  Verb = "pause"
	Resume Verb = "resume"
	Cancel Verb = "cancel"
	Void   Verb = "void"
	Unvoid Verb = "unvoid"
	Skip   Verb = "skip"
	Unskip Verb = "unskip"
	AddRun Verb = "add-run"
	Hint   Verb = "hint"
	Note   Verb = "note"
	Budget Verb = "budget"
	Widen  Verb = "widen"
	Reopen Verb = "reopen"
	Split  Verb = "split"
)

// GoesOn says that whoever does the act wants its runs made, even if nobody else would make them.
func (v Verb) GoesOn() bool { return v == Resume || v == Split }

// Voids says that the act leaves its runs out of the evidence.
func (v Verb) Voids() bool { return v == Void || v == Reopen }

// Act is something that a person did to an inquiry.
type Act struct {
	ID     int64
	Verb   Verb
	Actor  string
	Reason string
	// Summary says what was done, in a few words.
	Summary string
	Commits []string
	Runs    []int64
	ActedAt time.Time
}

// MarksRuns says that the act voids runs or restores them.
func (v Verb) MarksRuns() bool { return v.Voids() || v == Unvoid }

// Skips holds each commit that an act ever skipped, and whether it still is.
func Skips(acts []Act) map[string]bool {
	skipped := map[string]bool{}
	for _, act := range acts {
		for _, commit := range act.Commits {
			if act.Verb == Skip || act.Verb == Unskip && skipped[commit] {
				skipped[commit] = act.Verb == Skip
			}
		}
	}
	return skipped
}
