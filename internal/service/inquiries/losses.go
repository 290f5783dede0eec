package inquiries

import (
	"context"
	"fmt"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/compare"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/store"
)

// weighLosses decides with lost attempts as failures where they come from some
// commit on, which has the given probability, and as infrastructure errors
// elsewhere. While that is open and nothing else is to be found, they count, so
// that the search spends its runs on settling it.
func (s *snapshot) weighLosses(fromCommit float64, decide func() (store.Step, error)) (store.Step, error) {
	with := func(counted bool) (store.Step, error) {
		s.countLosses(counted)
		return decide()
	}
	switch {
	case fromCommit >= float64(s.Spec.Confidence):
		return with(true)
	case fromCommit < lossesPlausible:
		return with(false)
	}
	without, err := with(false)
	if err != nil || !cleared(without) && without.State != record.State(bisect.Inconclusive) && !s.onlyLossesShow() {
		return without, err
	}
	step, err := with(true)
	if err != nil || !cleared(step) {
		return step, err
	}
	s.countLosses(false)
	if cleared(without) && without.Standing.Bisection != nil {
		without.Standing.Bisection.RuledOut = max(without.Standing.Bisection.RuledOut, step.Standing.Bisection.RuledOut)
	}
	return without, nil
}

func cleared(step store.Step) bool {
	return step.State == record.State(bisect.NoRegression) || step.State == record.State(compare.Same)
}

// onlyLossesShow says that no run has failed but by a lost attempt, or for a
// metric that an end has lost all of its runs.
func (s *snapshot) onlyLossesShow() bool {
	runs := s.counted()
	if s.Spec.Measures() {
		return all(at(runs, s.good), outcome.Infrastructure) || all(at(runs, s.bad), outcome.Infrastructure)
	}
	return !slices.ContainsFunc(runs, func(run record.Run) bool { return s.sample(run).Failed })
}

// countLosses shows the runs that lost an attempt as failures, or as their last attempts ended.
func (s *snapshot) countLosses(counted bool) {
	if s.lossy == nil {
		s.lossy = map[int64]record.Reading{}
		for _, run := range s.finished() {
			if run.Reading.Loss != nil {
				s.lossy[run.ID] = *run.Reading
			}
		}
	}
	s.lossesCount = counted
	for i, run := range s.runs {
		if reading, lossy := s.lossy[run.ID]; lossy {
			reading.LossCounts = counted && (!s.Spec.Measures() || reading.Loss.Value != nil)
			s.runs[i].Reading = new(reading.Counted())
		}
	}
}

// addRecounted adds to the new readings those whose lost attempts began or ceased to count.
func (s *snapshot) addRecounted(readings map[int64]record.Reading) {
	for _, run := range s.runs {
		if reading, lossy := s.lossy[run.ID]; lossy && reading.LossCounts != run.Reading.LossCounts {
			reading.LossCounts = run.Reading.LossCounts
			readings[run.ID] = reading
		}
	}
}

// trials returns the runs whose command ran at a position that is known.
func (s *snapshot) trials(position func(record.Run) (int, bool)) (trials []outcome.Trial) {
	runs := s.counted()
	if !slices.ContainsFunc(runs, func(run record.Run) bool { return run.Reading.Loss != nil }) {
		return nil
	}
	for _, run := range runs {
		lost, kind := run.Reading.Loss != nil, run.Reading.Outcome
		if run.Origin != record.Planned || !lost && (kind == outcome.Infrastructure || kind == outcome.Skip) {
			continue
		}
		if at, known := position(run); known {
			trials = append(trials, outcome.Trial{At: at, Lost: lost})
		}
	}
	return trials
}

// lossesOnLine is the probability that attempts are lost from some commit of a line on.
func (s *snapshot) lossesOnLine(line []string) float64 {
	positions := map[string]int{}
	return outcome.LossesFromCommit(s.trials(func(run record.Run) (int, bool) {
		commit := run.Candidate.Suspect()
		if _, known := positions[commit]; !known {
			positions[commit] = slices.Index(line, commit)
		}
		at, plain := positions[commit], run.Candidate.OnMainLine()
		if s.Spec.Find == job.Fix {
			return -at, plain && at >= 0
		}
		return at, plain && at >= 0
	}))
}

// lossesOnOneSide is the probability that one side of a comparison loses attempts, and the other does not.
func (s *snapshot) lossesOnOneSide() (probability float64) {
	for _, side := range []record.CandidateTree{s.good, s.bad} {
		probability = max(probability, outcome.LossesFromCommit(s.trials(func(run record.Run) (int, bool) {
			if run.Candidate.ID == side.ID {
				return 1, true
			}
			return 0, true
		})))
	}
	return probability
}

// decideWithLosses is weighLosses, but holds back an answer that rests on what
// is still open of the lost attempts, and tells of them.
func (e *Coordinator) decideWithLosses(ctx context.Context, s *snapshot, fromCommit float64, decide func() (store.Step, error)) (store.Step, error) {
	step, err := s.weighLosses(fromCommit, decide)
	if err != nil {
		return step, err
	}
	s.tellOfLosses(&step.Standing, fromCommit)
	sure := fromCommit >= float64(s.Spec.Confidence)
	// A metric's search does not look into attempts that gave no value. One alone is not worth the runs.
	unseen := s.Spec.Measures() && cleared(step) && fromCommit >= lossesPlausible && len(s.lossy) > 1
	switch {
	case unseen && sure:
		withhold(&step, record.State(bisect.Inconclusive), fmt.Sprintf("The runs that gave a value show no change in %s, but %s the command fails in some runs. Leave out --metric to look into that.", s.Spec.Metric, s.whereLost()))
	case sure || !unseen && (!s.lossesCount || step.State != record.State(bisect.Found)):
	case s.spent():
		withhold(&step, record.State(bisect.Inconclusive), "The budget ended before it was settled whether a commit or the infrastructure loses attempts.")
	default:
		withhold(&step, record.Running, fmt.Sprintf("Running both ends in turn, to see whether attempts are lost only %s.", s.whereLost()))
		end, runs := s.bad, s.finished()
		if sameCandidate(runs[len(runs)-1].Candidate, s.bad) {
			end = s.good
		}
		end, err = e.withTree(ctx, s, end)
		step.Next = []record.CandidateTree{end}
	}
	return step, err
}

// withhold replaces a step's answer.
func withhold(step *store.Step, state record.State, reason string) {
	step.State, step.Reason = state, reason
	if h := step.Standing.Bisection; h != nil {
		h.State, h.Reason, h.Culprits, h.OtherFailures, h.RuledOut = bisect.State(state), reason, nil, nil, 0
	}
	if c := step.Standing.Comparison; c != nil {
		c.State, c.Reason = compare.State(state), reason
	}
}

func (s *snapshot) whereLost() string {
	if s.Kind == record.Comparison {
		return "on one side"
	}
	return "from some commit on"
}

// tellOfLosses adds to a standing how many attempts were lost, and what was made of them.
func (s *snapshot) tellOfLosses(standing *record.Standing, fromCommit float64) {
	runs, lossy, byCommand, detail := s.counted(), 0, 0, ""
	for _, run := range runs {
		reading := run.Reading
		if stored, recounted := s.lossy[run.ID]; recounted {
			reading = &stored
			lossy, byCommand, detail = lossy+1, byCommand+reading.Loss.Attempts, reading.Loss.Detail
		}
		standing.LostAttempts += run.Faults
		if reading.Outcome == outcome.Infrastructure {
			standing.LostAttempts++
		}
	}
	if other := standing.LostAttempts - byCommand; other > 0 {
		standing.Notes = append(standing.Notes, fmt.Sprintf("Attempts that were lost to the infrastructure, and say nothing of their commits: %d.", other))
	}
	if lossy == 0 {
		return
	}
	where := s.whereLost()
	meaning := fmt.Sprintf("The runs do not show that this comes only %s, so it counts as an infrastructure error.", where)
	switch sure := fromCommit >= float64(s.Spec.Confidence); {
	case s.Spec.Measures() && sure:
		meaning = fmt.Sprintf("That comes %s, so these are failures; a bisection without --metric judges them.", where)
	case s.Spec.Measures() && fromCommit >= lossesPlausible:
		meaning = fmt.Sprintf("That may come only %s; leave out --metric to find out.", where)
	case sure:
		meaning = fmt.Sprintf("That comes %s, so these runs count as failures.", where)
	case s.lossesCount:
		meaning = fmt.Sprintf("That seems to come only %s, so these runs count as failures.", where)
	}
	standing.Notes = append(standing.Notes, fmt.Sprintf("In %d of the %d runs, %s (lost attempts: %d). %s", lossy, len(runs), detail, byCommand, meaning))
}
