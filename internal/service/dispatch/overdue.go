package dispatch

import (
	"context"
	"fmt"
	"time"

	"bisectd/internal/measure"
	"bisectd/internal/runner/attempt"
)

// A command is overdue once it has taken overdueFactor times as long as any run before it, and leastOverdue.
const (
	overdueFactor = 5
	leastOverdue  = 5 * time.Second
)

// lateness follows how long a command takes that no timeout will end.
type lateness struct {
	began time.Time
	told  bool
}

// tellIfOverdue gives it as the run's reason for waiting, once, that its command takes far longer than all before it.
func (s *supervision) tellIfOverdue(ctx context.Context, phase attempt.Phase, now time.Time) {
	late := &s.lateness
	if phase != attempt.Command || s.assignment.Spec.Timeout > 0 || s.assignment.CutAfter > 0 || s.assignment.Candidate.Explain || late.told {
		return
	}
	if late.began.IsZero() {
		late.began = now
	}
	if taken := now.Sub(late.began); taken >= leastOverdue {
		// After an error here, the next look tries again.
		if inquiry, err := s.Store.Inquiry(ctx, s.assignment.Inquiry); err == nil {
			reason := overdue(taken, inquiry.Standing.LongestRun)
			late.told = reason != "" && s.Store.ExplainWait(ctx, s.assignment, reason) == nil
		}
	}
}

// overdue says that a command is overdue, if it is, given the seconds of the longest run so far.
func overdue(taken time.Duration, longest float64) string {
	if longest == 0 || taken.Seconds() < overdueFactor*longest {
		return ""
	}
	return fmt.Sprintf("its command has taken over %s, far longer than any run before it (%s at most). No timeout is set, so it is waited out; if it hangs, start again with --timeout",
		measure.Human(taken.Truncate(time.Second).Seconds(), "s"), measure.Human(longest, "s"))
}
