package inquiries

import (
	"context"
	"fmt"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/store"
)

// The job's explain runs in place of its command, once at each culprit and once at its parent. A profiler
// slows what it watches, so those runs are kept apart from the evidence, and no other bisection reuses them.

func explains(run record.Run) bool { return run.Candidate.Explain }

// partExplaining takes the runs of explain out of the evidence, and adds the readings of those that are new.
func (e *Coordinator) partExplaining(ctx context.Context, s *snapshot, readings map[int64]record.Reading) error {
	for _, run := range s.runs {
		if !explains(run) {
			continue
		}
		if run.State == record.RunDone && run.Reading == nil {
			attempts, err := e.Store.Attempts(ctx, run.ID)
			if err != nil {
				return err
			}
			byExitCode, result := job.Default(), attempts[len(attempts)-1].Result
			run.Reading = new(judge(byExitCode, result, outcome.Of(byExitCode, result), &record.Standing{}))
			readings[run.ID] = *run.Reading
		}
		s.explaining = append(s.explaining, run)
	}
	s.runs = slices.DeleteFunc(s.runs, explains)
	return nil
}

// pair is a run on a culprit's good side and one on its bad side.
type pair [2]record.Run

// typicalRuns returns a culprit's, if it has both.
func (s *snapshot) typicalRuns(c stages.Culprit) (runs pair, found bool) {
	for side, id := range []int64{c.GoodRun, c.BadRun} {
		at := slices.IndexFunc(s.runs, func(run record.Run) bool { return run.ID == id })
		if at < 0 {
			return runs, false
		}
		runs[side] = s.runs[at]
	}
	return runs, true
}

// sidesOf returns the candidates of a culprit and its parent, the good one first.
func (s *snapshot) sidesOf(c stages.Culprit, typical pair) [2]record.CandidateTree {
	sides, newer := [2]record.CandidateTree{typical[0].Candidate, typical[1].Candidate}, 1
	if s.Spec.Find == job.Fix {
		newer = 0
	}
	// A flaky culprit's typical run may be a later commit's.
	own := sides[newer].Candidate
	own.Commit = c.Suspects[len(c.Suspects)-1]
	if at := slices.IndexFunc(s.runs, func(run record.Run) bool { return run.Candidate.Key() == own.Key() }); at >= 0 {
		sides[newer] = s.runs[at].Candidate
	}
	return sides
}

// explainRun returns the run of explain at a candidate, if one was planned and still counts.
func (s *snapshot) explainRun(candidate record.CandidateTree) (record.Run, bool) {
	candidate.Explain = true
	runs := slices.DeleteFunc(at(s.explaining, candidate), func(run record.Run) bool { return run.Voided })
	if len(runs) == 0 {
		return record.Run{}, false
	}
	return runs[len(runs)-1], true
}

// awaitExplain holds back an answer until explain has run at these candidates, or the budget has ended.
func (e *Coordinator) awaitExplain(ctx context.Context, s *snapshot, step *store.Step, candidates []record.CandidateTree) (waits bool, err error) {
	var lacking []stages.Candidate
	inFlight := 0
	for _, candidate := range candidates {
		run, planned := s.explainRun(candidate)
		wanted := candidate.Candidate
		if wanted.Explain = true; !planned && !slices.ContainsFunc(lacking, func(c stages.Candidate) bool { return c.Key() == wanted.Key() }) {
			lacking = append(lacking, wanted)
		} else if planned && run.InFlight() {
			inFlight++
		}
	}
	if len(lacking)+inFlight == 0 {
		return false, nil
	}
	room := s.Spec.MaxRuns - s.made() - inFlight
	if s.timeIsUp() || inFlight == 0 && room < min(len(lacking), len(pair{})) {
		step.Standing.Notes = append(step.Standing.Notes, "The budget ended before --explain had run; raise it to go on.")
		return false, nil
	}
	bisection := step.Standing.Bisection
	first := bisection.Culprits[0]
	bisection.Range = &stages.Range{First: first.Suspects[0], Last: first.Suspects[len(first.Suspects)-1], Commits: len(first.Suspects)}
	withhold(step, record.Running, "Running the command of --explain at the culprit and its parent.")
	left := len(lacking) + inFlight
	bisection.Forecast = bisect.Forecast{Runs: left, Low: left, High: left}
	step.Next, err = e.candidates(ctx, s, lacking[:max(0, min(len(lacking), room, s.Spec.Slots-inFlight))], map[string]string{})
	return true, err
}

// explainedBy returns the finished runs of explain on a culprit's two sides, and says of those that went wrong.
func (s *snapshot) explainedBy(sides [2]record.CandidateTree) (runs pair, notes []string, found bool) {
	for side, candidate := range sides {
		run, planned := s.explainRun(candidate)
		if !planned || run.InFlight() {
			return runs, nil, false
		}
		// On the bad side of a failure, the profiled command is expected to fail.
		expected := side == 1 && !s.Spec.Measures() && run.Reading.Outcome == outcome.Failure
		if runs[side] = run; run.Reading.Outcome != outcome.Pass && !expected {
			notes = append(notes, fmt.Sprintf("The command of --explain did not pass at %s: %s; see `bisectd logs %d`.", plain.Short(candidate.Commit), run.Reading.Detail, run.ID))
		}
	}
	return runs, notes, true
}
