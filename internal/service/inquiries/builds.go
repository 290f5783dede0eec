package inquiries

import (
	"cmp"
	"context"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/record"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/store"
)

// A build on kept files may be stale, so such builds only lead a bisection to its answer. The candidates on
// which the answer rests are then run on clean builds, whose runs take the place of the others there. If the
// answer does not survive that, no incremental run counts, and every further build is clean.

// alikeRuns is how many runs must all have ended alike before the ends are built clean, as an all-clear will need them.
const alikeRuns = 3

// byBuild is the finished runs of one candidate.
type byBuild struct{ incremental, clean []record.Run }

func (s *snapshot) runsByBuild() map[string]byBuild {
	sorted := map[string]byBuild{}
	for _, run := range s.finished() {
		own := sorted[run.Candidate.Key()]
		switch {
		case run.Voided || run.Origin != record.Planned:
		case run.Reading.Incremental:
			own.incremental = append(own.incremental, run)
		default:
			own.clean = append(own.clean, run)
		}
		sorted[run.Candidate.Key()] = own
	}
	return sorted
}

// endings returns the ways in which runs ended, each once. A metric's values are all one way.
func (s *snapshot) endings(runs []record.Run) (ways []outcome.Kind) {
	for _, run := range runs {
		switch kind := run.Reading.Outcome; {
		case kind == outcome.Infrastructure:
		case s.Spec.Measures() && (s.informative(run) || isCut(run)):
			ways = append(ways, outcome.Pass)
		case kind == outcome.Timeout:
			ways = append(ways, outcome.Failure)
		default:
			ways = append(ways, kind)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ways)))
}

// steady says that no build has given two results.
func (s *snapshot) steady(sorted map[string]byBuild) bool {
	for _, own := range sorted {
		if len(s.endings(own.incremental)) > 1 || len(s.endings(own.clean)) > 1 {
			return false
		}
	}
	return true
}

// weighBuilds settles which incremental runs count. Where a plain failure
// comes and goes with the commit, one clean run that agrees vouches for them.
func (s *snapshot) weighBuilds() {
	s.superseded = map[int64]bool{}
	sorted := s.runsByBuild()
	steady, seen := s.steady(sorted), s.endings(s.finished())
	plain := steady && !s.Spec.Measures() && slices.Contains(seen, outcome.Pass) && slices.Contains(seen, outcome.Failure)
	for _, own := range sorted {
		before, after := s.endings(own.incremental), s.endings(own.clean)
		s.builds.Stale = s.builds.Stale || steady && len(before) > 0 && len(after) > 0 && before[0] != after[0]
	}
	for _, own := range sorted {
		vouched := plain && len(s.endings(own.clean)) > 0
		for _, run := range own.incremental {
			s.superseded[run.ID] = s.builds.Stale || len(own.clean) > 0 && !vouched
		}
	}
}

// stepOnBuilds is stepBisection, with no answer that rests on an incremental build.
func (e *Coordinator) stepOnBuilds(ctx context.Context, s *snapshot) (store.Step, error) {
	if len(s.Spec.Keep) == 0 {
		return e.stepBisection(ctx, s)
	}
	s.builds = s.Standing.Builds
	for {
		s.weighBuilds()
		step, err := e.stepBisection(ctx, s)
		if err != nil {
			return step, err
		}
		lacking := s.unchecked(step)
		if !s.builds.Stale && s.misledByBuilds(step, lacking) {
			s.builds = record.Builds{Stale: true}
			continue
		}
		err = e.checkBuilds(ctx, s, &step, lacking)
		step.Standing.Builds = s.builds
		return step, err
	}
}

// misledByBuilds says that an answer has changed under its check, or that the incremental runs make no sense.
func (s *snapshot) misledByBuilds(step store.Step, lacking []stages.Candidate) bool {
	if len(s.builds.Checking) > 0 && slices.ContainsFunc(lacking, func(c stages.Candidate) bool { return !slices.Contains(s.builds.Checking, c.Key()) }) {
		return true
	}
	found := s.obstacle()
	return (step.Standing.Bisection.OrderDependent || found != nil && !found.passing) && slices.ContainsFunc(s.counted(), isIncremental)
}

func isIncremental(run record.Run) bool { return run.Reading.Incremental }

// unchecked returns the candidates on which a step's answer rests, and that have had only incremental builds.
func (s *snapshot) unchecked(step store.Step) []stages.Candidate {
	if s.builds.Stale || step.State.Open() {
		return nil
	}
	sorted, listed := s.runsByBuild(), map[string]bool{}
	// A value may be stale by any amount, so a metric's ends show whether the culprits are all.
	return slices.DeleteFunc(step.Standing.Bisection.RestsOn(s.Spec.Measures()), func(c stages.Candidate) bool {
		own, again := sorted[c.Key()], listed[c.Key()]
		listed[c.Key()] = true
		return again || len(own.incremental) == 0 || len(own.clean) > 0
	})
}

// checkBuilds holds back an answer until these candidates have been run on clean builds.
func (e *Coordinator) checkBuilds(ctx context.Context, s *snapshot, step *store.Step, lacking []stages.Candidate) error {
	bisection := step.Standing.Bisection
	switch {
	case len(lacking) == 0:
		if !step.State.Open() {
			s.builds.Checking = nil
		}
		s.tellOfBuilds(step)
		return nil
	case s.spent() && bisection.State == bisect.Inconclusive:
		step.Standing.Notes = append(step.Standing.Notes, "The builds were incremental, and the budget ended before any was checked on a clean one.")
		return nil
	}
	if len(bisection.Culprits) > 0 {
		suspects := bisection.Culprits[0].Suspects
		bisection.Range = &stages.Range{First: suspects[0], Last: suspects[len(suspects)-1], Commits: len(suspects)}
	}
	if s.spent() {
		withhold(step, record.State(bisect.Inconclusive), "The budget ended before the answer was checked on clean builds. A few more runs would settle it.")
		return nil
	}
	withhold(step, record.Running, "Checking the answer on clean builds, since one on kept files may be stale.")
	bisection.Forecast = bisect.Forecast{Runs: len(lacking), Low: len(lacking), High: 2 * len(lacking)}
	if len(s.builds.Checking) == 0 {
		for _, candidate := range lacking {
			s.builds.Checking = append(s.builds.Checking, candidate.Key())
		}
	}
	var err error
	step.Next, err = e.candidates(ctx, s, lacking[:min(len(lacking), s.Spec.Slots, s.Spec.MaxRuns-s.made())], map[string]string{})
	return err
}

// incremental returns the keys of a step's next candidates that may build on kept files. The others
// need a clean build now or are certain to: a comparison's sides, a verification, the last split, and mostly the ends.
func (s *snapshot) incremental(step store.Step) (keys []string) {
	bisection := step.Standing.Bisection
	if len(s.Spec.Keep) == 0 || bisection == nil || step.Standing.Builds.Stale {
		return nil
	}
	runs, sorted := s.counted(), s.runsByBuild()
	alike := !s.Spec.Measures() && len(runs) >= alikeRuns && len(s.endings(runs)) == 1
	verifying := len(bisection.Stages) > 0 && bisection.Stages[len(bisection.Stages)-1].Kind == stages.VerifyStage
	for _, next := range step.Next {
		own := sorted[next.Key()]
		atEnd := sameCandidate(next, s.good) || sameCandidate(next, s.bad)
		// The first end's build is the one from which the others start.
		second := s.Spec.Measures() && atEnd && len(s.runs)+len(keys) > 0 && len(own.incremental)+len(own.clean) == 0
		// The commit that tells two suspects apart is the culprit or its parent.
		left := bisection.Range
		last := left != nil && left.Commits <= 2 && (next.Commit == left.First || next.Commit == left.Last) && len(own.incremental) == 0
		if !cmp.Or(
			slices.Contains(step.Standing.Builds.Checking, next.Key()), verifying && len(next.Reverts) > 0, second, last,
			len(own.incremental) > 0 && (len(own.clean) > 0 || alike && atEnd),
		) {
			keys = append(keys, next.Key())
		}
	}
	return keys
}
