package inquiries

import (
	"context"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/compare"
	"bisectd/internal/record"
	"bisectd/internal/store"
)

// stepSides decides for an inquiry whose candidates were fixed when it began.
func (e *Coordinator) stepSides(ctx context.Context, s *snapshot) (store.Step, error) {
	sides, err := e.Store.Candidates(ctx, s.Sides)
	if err != nil {
		return store.Step{}, err
	}
	if s.Kind == record.Measurement {
		return s.stepMeasurement(sides), nil
	}
	s.good, s.bad = sides[0], sides[1]
	return e.decideWithLosses(ctx, s, s.lossesOnOneSide(), func() (store.Step, error) { return s.stepComparison(sides), nil })
}

func (s *snapshot) stepComparison(sides []record.CandidateTree) store.Step {
	side := func(run record.Run) int {
		if run.Candidate.ID == sides[1].ID {
			return 1
		}
		return 0
	}
	evidence := compare.Evidence{Spent: s.spent(), Metrics: s.suite(), MayCut: mayCut(s.Spec)}
	for _, run := range s.counted() {
		if s.informative(run) || isCut(run) {
			evidence.Runs = append(evidence.Runs, bisect.Run{At: side(run), Sample: s.sample(run)})
		}
	}
	for _, run := range s.inFlight() {
		evidence.InFlight = append(evidence.InFlight, side(run))
	}
	comparison := compare.Decide(s.settings(len(evidence.Runs)), evidence)
	step := store.Step{State: record.State(comparison.State), Reason: comparison.Reason, Standing: s.standing()}
	// An undecided metric is worth storing only if it stays so.
	if step.State.Open() {
		comparison.Metrics = nil
	}
	step.Standing.Comparison = &comparison
	s.describeMetrics(&step.Standing)
	// Even a B that seems better may only have failed in another way.
	if !step.State.Open() {
		step.Standing.Notes = append(step.Standing.Notes, s.otherFailures()...)
	}
	for _, run := range evidence.Runs {
		value, reported := run.Value, s.Spec.Measures() && !run.TimedOut && run.AtLeast == 0
		if comparison.Metric != "" {
			value, reported = run.Values[comparison.Metric]
		}
		if reported {
			step.Standing.Values[run.At] = append(step.Standing.Values[run.At], value)
		}
	}
	limits := map[string]float64{}
	for _, next := range comparison.Next {
		step.Next = append(step.Next, sides[next])
		limits[sides[next].Key()] = comparison.CutAfter[next]
	}
	step.CutAfter = cutLimits(limits)
	return step
}

// stepMeasurement runs the sides in their order, once each.
func (s *snapshot) stepMeasurement(sides []record.CandidateTree) store.Step {
	step := store.Step{State: record.Running, Reason: "Measuring for the job's series.", Standing: s.standing()}
	inFlight := len(s.inFlight())
	if !s.timeIsUp() {
		left := sides[min(len(sides), len(s.runs)):]
		step.Next = left[:max(0, min(len(left), s.Spec.Slots-inFlight))]
	}
	if inFlight == 0 && len(step.Next) == 0 {
		step.State = record.Measured
	}
	return step
}
