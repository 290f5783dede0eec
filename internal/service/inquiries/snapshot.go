package inquiries

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
)

// snapshot is all that one decision is made from. Its methods do no I/O.
type snapshot struct {
	record.Inquiry
	// runs are in the order of time, those in flight last.
	runs []record.Run
	acts []record.Act
	// explaining holds those of the job's explain, which are not among runs.
	explaining []record.Run
	// checks holds the finished runs that only checked an answer, and exposed those that ceased to count when
	// isolation was set for all further runs. Neither are among runs.
	checks, exposed []record.Run
	isolation       *attempt.Isolation
	// setAside holds the reused runs that the planner no longer counts.
	setAside []int64
	// kept is what earlier decisions have worked out.
	kept cached
	// scripts holds the paths of those that are carried.
	scripts []string
	// good and bad are a bisection's ends, or a comparison's A and B.
	good, bad record.CandidateTree
	// lossy holds the stored readings of the runs that lost an attempt, which runs
	// shows as failures while lossesCount is set.
	lossy       map[int64]record.Reading
	lossesCount bool
	// staleCache says that the runs which kept another tree's files in their cache do not count.
	staleCache bool
	// superseded says, by run, whether one on an incremental build has ceased to count, and builds how far their check has come.
	superseded map[int64]bool
	builds     record.Builds
	// built holds what this machine need not build.
	built []attempt.Built
}

// informative says that a run gave a sample.
func (s *snapshot) informative(run record.Run) bool {
	switch reading := run.Reading; {
	case reading.Outcome == outcome.Timeout:
		return true
	case s.Spec.Measures():
		return s.hasValue(*reading)
	default:
		return reading.Outcome == outcome.Pass || reading.Outcome == outcome.Failure
	}
}

// finished returns the runs that this inquiry goes by. A run from before it
// began or was resumed counts only for its sample: whatever kept such a run
// from giving one may have been mended since.
func (s *snapshot) finished() []record.Run {
	var runs []record.Run
	misled := s.misled()
	for _, run := range s.runs {
		if run.InFlight() {
			continue
		}
		earlier := run.Reused || run.ID <= s.ForgivenThrough
		if !earlier || s.informative(run) && run.Reading.Flaw == "" && !misled(run) {
			runs = append(runs, run)
		}
	}
	return runs
}

// counted returns the finished runs that still count.
func (s *snapshot) counted() []record.Run {
	return slices.DeleteFunc(s.finished(), func(run record.Run) bool {
		return run.Voided || s.superseded[run.ID] || s.staleCache && run.Reading.InheritedCache
	})
}

// inFlight returns the runs that are still awaited.
func (s *snapshot) inFlight() []record.Run {
	if s.timeIsUp() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.runs), func(run record.Run) bool { return !run.InFlight() })
}

func (s *snapshot) timeIsUp() bool {
	return s.Spec.MaxTime > 0 && s.Active >= time.Duration(s.Spec.MaxTime)
}

// made counts the runs that were charged to the budget.
func (s *snapshot) made() int {
	count := 0
	for _, run := range slices.Concat(s.finished(), s.explaining, s.checks, s.exposed) {
		if !run.Reused && run.Origin == record.Planned && !run.InFlight() {
			count++
		}
	}
	return count
}

// spent says that no further run may start.
func (s *snapshot) spent() bool {
	return s.timeIsUp() || s.made()+len(s.inFlight()) >= s.Spec.MaxRuns
}

// settings returns those of a search that is shown so many runs of its own.
func (s *snapshot) settings(shown int) bisect.Settings {
	settings := searchSettings(s.Spec)
	// The search charges the runs that it is shown, which may be fewer or more than were made.
	settings.MaxRuns = max(1, s.Spec.MaxRuns-s.made()+shown)
	if s.Spec.MinEffect.IsAmount() && !s.Spec.Metric.Several() {
		level, _ := s.baseLevel()
		settings.MinEffect = s.Spec.MinEffect.ShareOf(level)
	}
	if s.Standing.Metric != nil {
		settings.Worse = s.Standing.Metric.Worse
	}
	if run, build, _ := s.costs(); run > 0 && !s.buildsAgain() {
		settings.BuildCost = s.nextBuildSeconds(build) / (run + ownSeconds)
	}
	return settings
}

func searchSettings(spec job.Spec) bisect.Settings {
	return bisect.Settings{
		Kind: kindOf(spec), Worse: cmp.Or(spec.Worse, measure.Higher), MinEffect: spec.MinEffect.ShareOf(0), Confidence: float64(spec.Confidence),
		MaxRuns: spec.MaxRuns, MinRuns: spec.MinRuns, Slots: spec.Slots, Deterministic: spec.Deterministic,
	}
}

// costs returns the mean seconds of a run, of a build, and of a run with its share of builds.
func (s *snapshot) costs() (run, build, both float64) {
	var runs, builds float64
	for _, r := range s.finished() {
		if (s.informative(r) || isCut(r)) && r.Origin == record.Planned {
			runs, run, build = runs+1, run+r.Reading.Seconds, build+r.Reading.BuildSeconds
			if r.Reading.BuildSeconds > 0 {
				builds++
			}
		}
	}
	return run / max(runs, 1), build / max(builds, 1), (run + build) / max(runs, 1)
}

func (s *snapshot) sample(run record.Run) bisect.Sample {
	reading := run.Reading
	sample := bisect.Sample{Member: run.Member, Reused: run.Reused, Seconds: s.secondsOf(run)}
	if run.Member == "" && s.Served && s.Spec.Runner == job.Local && run.Origin == record.Planned {
		sample.Member = run.Host // Servers may differ, as a pool's members do.
	}
	switch {
	case !s.Spec.Measures():
		sample.Failed = reading.Outcome == outcome.Failure || reading.Outcome == outcome.Timeout
	case reading.Metrics > 0:
		sample.Values = s.valuesOf(run)
	case reading.Value != nil:
		sample.Value, sample.Values = *reading.Value, s.valuesOf(run)
	default:
		sample.TimedOut, sample.AtLeast = reading.Outcome == outcome.Timeout, reading.AtLeast
	}
	return sample
}

// evidence returns what the planner is told, and how many of those runs it charges.
func (s *snapshot) evidence(hints [][]string) (evidence stages.Evidence, shown int) {
	runs := s.counted()
	unconfirmed := s.trailingLosses()
	for _, run := range runs {
		lost := run.Reading.Outcome == outcome.Infrastructure
		if lost && (slices.ContainsFunc(unconfirmed, func(r record.Run) bool { return r.ID == run.ID })) {
			continue
		}
		skip := lost || run.Reading.Outcome == outcome.Skip
		silent := !skip && !s.informative(run) && !isCut(run)
		evidence.Runs = append(evidence.Runs, stages.Run{
			ID: run.ID, Candidate: run.Candidate.Candidate, Retries: run.Attempts - 1,
			Skip: skip, Silent: silent, Omits: silent && run.Reading.Outcome == outcome.Pass && run.Reading.Flaw == "",
			Sample: s.sample(run), Messages: run.Reading.Messages,
		})
		if !run.Reused {
			shown++
		}
	}
	for _, run := range s.inFlight() {
		evidence.InFlight = append(evidence.InFlight, run.Candidate.Candidate)
	}
	evidence.Prebuilt = s.prebuilt()
	evidence.Hints, evidence.Spent, evidence.Metrics = slices.Clone(hints), s.spent(), s.suite()
	for _, act := range s.acts {
		if act.Verb == record.Hint {
			evidence.Hints = append(evidence.Hints, act.Commits)
		}
	}
	s.heedProxy(&evidence)
	skipped := record.Skips(s.acts)
	maps.DeleteFunc(skipped, func(_ string, still bool) bool { return !still })
	evidence.Skipped = slices.Sorted(maps.Keys(skipped))
	return evidence, shown
}

// standing returns what every kind of inquiry shows of its runs.
func (s *snapshot) standing() record.Standing {
	standing := record.Standing{Metric: s.Standing.Metric, Runs: s.made(), LongestRun: s.longestRun()}
	_, _, standing.RunSeconds = s.costs()
	standing.Notes = slices.Concat(s.carriedNotes(), s.patchNotes(), s.teardownNotes(), s.effectNotes(), s.cutNotes(), s.unusedValueNotes(), s.hostNotes())
	return standing
}

func sameCandidate(a, b record.CandidateTree) bool {
	return a.Key() == b.Key() && slices.Equal(a.Patch, b.Patch)
}

// at returns the runs of one candidate.
func at(runs []record.Run, candidate record.CandidateTree) []record.Run {
	return slices.DeleteFunc(slices.Clone(runs), func(run record.Run) bool { return !sameCandidate(run.Candidate, candidate) })
}

// kindOf says what a job's runs yield.
func kindOf(spec job.Spec) bisect.Kind {
	switch {
	case spec.Judge == job.Spread:
		return bisect.Spread
	case spec.Measures():
		return bisect.Metric
	}
	return bisect.PassFail
}
