package inquiries

import (
	"fmt"
	"maps"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/runner/outcome"
)

func (s *snapshot) patchNotes() (notes []string) {
	tested, without := map[int64]bool{}, map[string]int{}
	for _, run := range s.counted() {
		if !tested[run.Candidate.ID] {
			tested[run.Candidate.ID] = true
			for _, patch := range run.Candidate.Unapplied {
				without[patch]++
			}
		}
	}
	for _, patch := range slices.Sorted(maps.Keys(without)) {
		notes = append(notes, fmt.Sprintf("Patch %s did not apply to %d of the %d candidates tested, which ran without it.", patch, without[patch], len(tested)))
	}
	return notes
}

func (s *snapshot) teardownNotes() []string {
	failed := slices.DeleteFunc(s.finished(), func(run record.Run) bool { return run.Reused || run.Reading.Teardown == "" })
	if len(failed) == 0 {
		return nil
	}
	last := failed[len(failed)-1]
	return []string{fmt.Sprintf("The teardown failed in %d of the runs, and may have left something behind; in run %d, %s.", len(failed), last.ID, last.Reading.Teardown)}
}

// advice says what to look at when a bisection ends without a culprit.
func (s *snapshot) advice(decision stages.Decision) []string {
	if decision.State != bisect.NoRegression && decision.State != bisect.Inconclusive {
		return nil
	}
	runs, notes := s.counted(), append(s.silentEnds(), s.otherFailures()...)
	if sampled := slices.DeleteFunc(slices.Clone(runs), func(run record.Run) bool { return !s.informative(run) }); len(sampled) > 0 &&
		!slices.ContainsFunc(sampled, func(run record.Run) bool { return run.Reading.Flaw != outcome.NotStarted }) {
		notes = append(notes, fmt.Sprintf("Every result was exit code 126 or 127, so the command may be broken; see `bisectd logs %d`.", sampled[0].ID))
	}
	if decision.OrderDependent {
		notes = append(notes, "Something outlives a run: look for a cache, a daemon, a container or a database that runs share, and reset it with --setup or --teardown.")
	}
	if decision.State != bisect.NoRegression {
		return notes
	}
	switch ends := decision.Ends; {
	case !s.Spec.Measures() && all(runs, outcome.Timeout):
		notes = append(notes, fmt.Sprintf("Every run timed out after %s; if a sound run takes longer, raise --timeout.", s.Spec.Timeout))
	case !s.Spec.Measures() && s.Spec.Find != job.Fix && ends != nil && ends[0].Failures > 0 && ends[1].Failures > 0:
		notes = append(notes, s.goodFailsToo()...)
	case !s.Spec.Measures() && s.Spec.Find == job.Fix && s.Spec.Widen == 0 && ends != nil && ends[0].Failures < ends[0].Runs:
		notes = append(notes, "The bad commit passes too. To look further back, use --widen.")
	case s.Standing.Metric != nil && s.Standing.Metric.Unit == "" && s.Spec.Worse == "" && len(decision.Improvements) > 0:
		notes = append(notes, fmt.Sprintf("It was taken that %s is worse; if it is not, give --worse.", s.Standing.Metric.Worse))
	}
	if len(s.Spec.Revert)+len(s.Spec.Patch) > 0 {
		notes = append(notes, "That holds with the job's reverts and patches; one of them may be what takes the change away.")
	}
	return notes
}

// goodFailsToo says what to do where the failure is not new.
func (s *snapshot) goodFailsToo() []string {
	runs := s.counted()
	failed := slices.IndexFunc(runs, func(run record.Run) bool { return s.sample(run).Failed })
	if failed < 0 {
		return nil
	}
	note := fmt.Sprintf("The good commit fails too; `bisectd logs %d` shows whether that is the failure that you seek.", runs[failed].ID)
	if s.Spec.Widen == 0 {
		note += " If it is, look further back with --widen; if not, mend the command or give --failure-pattern."
	}
	return []string{note}
}

// unreproduced says what to try where the bad commit never failed.
func (s *snapshot) unreproduced() []string {
	own := at(s.counted(), s.bad)
	if len(own) == 0 || slices.ContainsFunc(own, func(run record.Run) bool { return s.sample(run).Failed }) {
		return nil
	}
	note := fmt.Sprintf("Check in `bisectd logs %d` that the command tests this checkout and exits non-zero on a failure. "+
		"Then try the load and the environment in which it failed, or a --min-effect below its failure rate.", own[len(own)-1].ID)
	if s.Spec.Test == "" {
		note += " To judge a number and not the exit code, give --metric."
	}
	return []string{note}
}

// silentEnds says why an end gave no sample.
func (s *snapshot) silentEnds() (notes []string) {
	for i, end := range []record.CandidateTree{s.good, s.bad} {
		own := at(s.counted(), end)
		if len(own) == 0 || slices.ContainsFunc(own, s.informative) {
			continue
		}
		last := own[len(own)-1]
		notes = append(notes, fmt.Sprintf("The %s end, %s, gave no result: in run %d, %s.", [...]string{"good", "bad"}[i], plain.Short(end.Commit), last.ID, last.Reading.Detail))
	}
	return notes
}

// otherFailures tells of the failures that were not the one sought, since a
// mistyped pattern hides every failure.
func (s *snapshot) otherFailures() []string {
	runs := s.counted()
	other := slices.DeleteFunc(slices.Clone(runs), func(run record.Run) bool { return run.Reading.Outcome != outcome.Unrelated })
	if len(other) == 0 {
		return nil
	}
	flag := "--failure-pattern"
	if s.Spec.FailurePattern == "" {
		flag = "--test"
	}
	last := other[len(other)-1]
	return []string{fmt.Sprintf("%d of the %d runs failed in another way, and did not count: in run %d, %s. If `bisectd logs %[3]d` shows the failure that you seek, mend %[5]s or leave it out.",
		len(other), len(runs), last.ID, last.Reading.Detail, flag)}
}

// all says that there are runs, and that each had this outcome.
func all(runs []record.Run, kind outcome.Kind) bool {
	return len(runs) > 0 && !slices.ContainsFunc(runs, func(run record.Run) bool { return run.Reading.Outcome != kind })
}
