package inquiries

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"bisectd/internal/bisect"
	"bisectd/internal/record"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/store"
)

// What only the first run writes to BISECTD_CACHE, such as a program or its dependencies, makes
// every commit look like that one, in any order. So before two ends are called alike, one that kept
// another tree's files is run on a cache of its own. If that gives other results, the runs
// that kept such files cease to count, and every tree gets its own cache.

// runsPerCheck is how many runs on another tree's files call for one without them.
const runsPerCheck = 4

// byCache returns the runs on another tree's files, and those on a cache of their own.
func byCache(runs []record.Run) (inherited, own []record.Run) {
	for _, run := range runs {
		switch {
		case run.Voided, run.OwnCache && run.Watched: // That one checks something else.
		case run.OwnCache:
			own = append(own, run)
		case run.Reading.InheritedCache:
			inherited = append(inherited, run)
		}
	}
	return inherited, own
}

// cacheMisleads says that some candidate gives other results on a cache of its own.
func (s *snapshot) cacheMisleads() bool {
	inherited, own := byCache(s.finished())
	for len(own) > 0 {
		first := own[0]
		others := at(inherited, first.Candidate)
		// A run that checked nothing was made by an earlier search that had found this out.
		if len(others) == 0 && first.Reused || s.differ(others, at(own, first.Candidate)) {
			return true
		}
		own = slices.DeleteFunc(own, func(run record.Run) bool { return sameCandidate(run.Candidate, first.Candidate) })
	}
	return s.sharedBuildsFail()
}

// differ says that runs lie about two standard errors from the usual ones, in their outcome or
// in a value. It may well say so by chance, which costs runs and changes no answer.
func (s *snapshot) differ(usual, runs []record.Run) bool {
	expected, found := s.figures(usual), s.figures(runs)
	limit := math.Sqrt(4 + 2*math.Log(float64(max(1, len(expected)-1))))
	for name, before := range expected {
		after := found[name]
		if len(after) == 0 {
			continue
		}
		mean, deviation := stat.PopMeanStdDev(before, nil)
		rounding := 1e-9 * math.Abs(mean)
		if math.Abs(stat.Mean(after, nil)-mean) > rounding+limit*deviation*math.Sqrt(1/float64(len(before))+1/float64(len(after))) {
			return true
		}
	}
	return false
}

// figures lists the values of runs by metric, and under no name whether each passed.
func (s *snapshot) figures(runs []record.Run) map[string][]float64 {
	figures := map[string][]float64{}
	for _, run := range runs {
		figures[""] = append(figures[""], map[bool]float64{true: 1}[run.Reading.Outcome == outcome.Pass])
		if s.Spec.Metric.Several() {
			for name, value := range s.sample(run).Values {
				figures[name] = append(figures[name], value)
			}
		} else if value := run.Reading.Value; value != nil {
			figures["value"] = append(figures["value"], *value)
		}
	}
	return figures
}

// checkCaches holds back an answer until the candidates that it rests on have had their runs on caches of their own.
func (e *Coordinator) checkCaches(ctx context.Context, s *snapshot, step *store.Step) error {
	inherited, own := byCache(s.finished())
	if s.staleCache {
		step.OwnCaches = true
		s.tellOfStaleCache(&step.Standing, inherited)
		return nil
	}
	for _, candidate := range s.restingOnCaches(*step, inherited) {
		lacking := (len(at(inherited, candidate))+runsPerCheck-1)/runsPerCheck - len(at(own, candidate))
		if lacking <= 0 {
			continue
		}
		inFlight, what, check := len(s.inFlight()), "$BISECTD_CACHE", "an empty $BISECTD_CACHE, since it kept files that another commit made there"
		if slices.ContainsFunc(at(inherited, candidate), s.onSharedBuild) {
			what, check = "a shared build", "a build of its own, since its runs shared another's"
		}
		if s.spent() && inFlight == 0 {
			withhold(step, record.State(bisect.Inconclusive), "The budget ended before it was checked that "+what+" does not make the answer.")
			return nil
		}
		withhold(step, record.Running, "Checking the answer: running a commit on "+check+".")
		candidate, err := e.withTree(ctx, s, candidate)
		room := min(lacking, s.Spec.Slots, s.Spec.MaxRuns-s.made()) - inFlight
		step.Next, step.OwnCaches = slices.Repeat([]record.CandidateTree{candidate}, max(0, room)), true
		return err
	}
	return nil
}

// restingOnCaches returns the candidates at which another tree's files in the cache could have made a step's answer.
// They make a culprit only if some commits share what others do not, as where a product is named after a version.
func (s *snapshot) restingOnCaches(step store.Step, inherited []record.Run) (candidates []record.CandidateTree) {
	if cleared(step) {
		return []record.CandidateTree{s.good, s.bad}
	}
	if step.State == record.State(bisect.Found) && slices.ContainsFunc(inherited, func(run record.Run) bool { return run.Reading.MadeOnce != nil }) {
		for _, candidate := range step.Standing.Bisection.RestsOn(false) {
			candidates = append(candidates, record.CandidateTree{Candidate: candidate})
		}
	}
	return candidates
}

func (s *snapshot) tellOfStaleCache(standing *record.Standing, inherited []record.Run) {
	note := "Results differed on an empty $BISECTD_CACHE, so each commit got one of its own. Runs that kept another commit's files there, and do not count: %d."
	if slices.ContainsFunc(inherited, s.onSharedBuild) {
		note = "Results differed on a build that another run had made, so each run made its own, on an empty $BISECTD_CACHE; a part of it may lie outside the checkout. Runs that do not count: %d."
	}
	standing.Notes = append(standing.Notes, fmt.Sprintf(note, len(inherited)))
	if bisection := standing.Bisection; bisection != nil {
		bisection.SetAside = slices.Clone(bisection.SetAside)
		for _, run := range inherited {
			bisection.SetAside = append(bisection.SetAside, run.ID)
		}
	}
}
