package record

import (
	"slices"
	"time"

	"bisectd/internal/detect/regression"
	"bisectd/internal/refusal"
)

// Regression is a regression as it is kept.
type Regression struct {
	ID          int64
	Job         string
	Repo, Forge string
	// ReceiveOnly says that its job cannot run.
	ReceiveOnly bool
	Status      regression.Status
	Reason      string
	Waiting     string
	Good, Bad   regression.Commit
	// Rewritten says that Good or Bad is no longer on the branch.
	Rewritten bool
	// Shifts holds as many of SeriesCount as were asked for, in their order.
	Shifts      []Shift
	SeriesCount int
	Tasks       []Task
	// Acts holds what people have said of it, the oldest first.
	Acts []RegressionAct

	DecidedBy string
	CreatedAt time.Time
	UpdatedAt time.Time
}

// Shift is how far a series moved in a regression.
type Shift struct {
	Series                  Series
	Before, After, Strength float64
}

// RegressionAct is a person's word on a regression.
type RegressionAct struct {
	ID, Regression int64
	Verb           regression.Verb
	// Before is the status that it found, if that is known.
	Before        regression.Status
	Reason, Actor string
	At            time.Time
}

// Repeats says that an act is the regression's last one again.
func (r Regression) Repeats(act RegressionAct) bool {
	if len(r.Acts) == 0 {
		return false
	}
	last := r.Acts[len(r.Acts)-1]
	return last.Verb == act.Verb && last.Actor == act.Actor && last.Reason == act.Reason && (act.Verb != regression.Reopen || r.Status.Open())
}

// After returns the regression as an act leaves it.
func (r Regression) After(act RegressionAct) (Regression, error) {
	switch closed := r.Status == regression.Accepted || r.Status == regression.Dismissed; {
	case act.Verb == regression.Reopen && (!closed || r.DecidedBy == ""):
		return r, refusal.Conflict("regression %d is %s, and only what a person has accepted or dismissed can be reopened", r.ID, r.Status)
	case act.Verb == regression.Reopen:
		if r.Status = r.closedAs(); !r.Status.Open() {
			r.Status = regression.Suspect
		}
		r.Reason, r.DecidedBy = "It was reopened by "+act.Actor+".", ""
	case r.DecidedBy == "":
		r.Status, r.Reason, r.DecidedBy = act.Verb.Closes(), act.Reason, act.Actor
	case r.Status != act.Verb.Closes():
		return r, refusal.Conflict("%s has %s regression %d: %.300q; to change that, reopen it first, as `bisectd regressions reopen %[3]d` does", r.DecidedBy, r.Status, r.ID, r.Reason)
	}
	return r, nil
}

// closedAs returns the status that the regression had when a person last closed it, if that is known.
func (r Regression) closedAs() regression.Status {
	for _, act := range slices.Backward(r.Acts) {
		if act.Before != r.Status {
			return act.Before
		}
	}
	return ""
}
