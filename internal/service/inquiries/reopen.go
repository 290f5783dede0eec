package inquiries

import (
	"context"
	"fmt"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/refusal"
)

// reopen voids the runs on which the conclusion rests, so that the search must earn it again.
func (a *act) reopen(context.Context) error {
	standing, state := a.inquiry.Standing.Bisection, bisect.State(a.inquiry.State)
	if standing == nil || state != bisect.Found && state != bisect.NoRegression {
		return refusal.Conflict("bisection %d has no conclusion to reject, as its state is %s; resume it, or raise its budget", a.inquiry.ID, state)
	}
	for _, stage := range standing.Stages {
		for i, point := range stage.Points {
			if decisive(standing, stage, i) {
				a.change.Runs = append(a.change.Runs, point.Runs...)
			}
		}
	}
	slices.Sort(a.change.Runs)
	a.change.Runs = slices.Compact(a.change.Runs)
	a.change.Summary = fmt.Sprintf("rejected the conclusion, and voided the %d runs that it rested on", len(a.change.Runs))
	return nil
}

// decisive says that a stage's point is a culprit, the point before one or a
// verification; or, where nothing was found, an end.
func decisive(standing *stages.Standing, stage stages.Stage, i int) bool {
	if len(standing.Culprits) == 0 {
		return i == 0 || i == len(stage.Points)-1
	}
	if stage.Kind == stages.VerifyStage {
		return i > 0
	}
	if stage.Kind == stages.BumpsStage || stage.Kind == stages.DependencyStage {
		next := stage.Points[min(i+1, len(stage.Points)-1)]
		return stage.State != bisect.Found || next.At >= stage.Range.First && stage.Points[i].At <= stage.Range.Last
	}
	return slices.ContainsFunc(stage.Points[i:min(i+2, len(stage.Points))], func(point stages.Point) bool {
		return slices.ContainsFunc(standing.Culprits, func(c stages.Culprit) bool {
			return c.Merge == point.Candidate.Commit || slices.Contains(c.Suspects, point.Candidate.Suspect())
		})
	})
}
