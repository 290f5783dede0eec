package inquiries

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/store"
)

// decideUnasked lets the inquiries whose runs were voided elsewhere decide again,
// since no server does that for one that a command ran.
func (e *Coordinator) decideUnasked(ctx context.Context) error {
	ids, err := e.Store.Unasked(ctx)
	for _, id := range ids {
		if failed := e.Advance(ctx, id); !errors.Is(failed, store.ErrStale) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

// withoutRuns turns the step of an inquiry that nobody asked to go on into a
// conclusion: what the runs that it still has can bear.
func (e *Coordinator) withoutRuns(ctx context.Context, s *snapshot, step store.Step) store.Step {
	const inconclusive = record.State(bisect.Inconclusive)
	concludes := func(step store.Step) bool { return !step.State.Open() && step.State != record.Failed }
	if !concludes(step) {
		spent := *s
		spent.Spec.MaxRuns = s.made()
		last, err := e.decide(ctx, &spent)
		if err == nil {
			step = last
		}
		if !concludes(step) || step.State == inconclusive {
			reason := fmt.Sprintf("The runs that still count do not settle it, and it makes no more until someone asks; `bisectd resume %d` does.", s.ID)
			step = store.Step{State: inconclusive, Reason: reason, Standing: step.Standing}
			step.Standing.AwaitsResume = true
			if bisection := step.Standing.Bisection; bisection != nil {
				bisection.Reason, bisection.Culprits = reason, nil
			}
			if comparison := step.Standing.Comparison; comparison != nil {
				comparison.Reason = reason
			}
		}
	}
	step.Standing.Notes = slices.Concat(s.voidNotes(), step.Standing.Notes)
	return step
}

// voidNotes says which act had the inquiry decide again.
func (s *snapshot) voidNotes() []string {
	for _, act := range slices.Backward(s.acts) {
		if act.Verb != record.Note {
			cause := strings.TrimSuffix(fmt.Sprintf("%s %s: %s", act.Actor, act.Summary, strings.TrimSpace(act.Reason)), ": ")
			return []string{fmt.Sprintf("It decided again, with no new run, since %s.", strings.TrimSuffix(plain.Line(cause), "."))}
		}
	}
	return nil
}
