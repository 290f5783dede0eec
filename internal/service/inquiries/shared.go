package inquiries

import (
	"slices"

	"bisectd/internal/record"
	"bisectd/internal/runner/outcome"
)

// A pod or CI job that runs another's build gets only what that left in its checkout. If more was needed, its
// result says nothing of the commit. So such runs are checked as those on another tree's cache are; see inherited.go.

// leastUnexplained is how many runs on shared builds must fail, where their builders passed, to be taken for more than chance.
const leastUnexplained = 3

func (s *snapshot) onSharedBuild(run record.Run) bool {
	return s.Spec.Runner.Remote() && s.Spec.Build != "" && run.Reading.InheritedCache && run.Reading.BuildSeconds == 0
}

// sharedBuildsFail says that no run has passed on a shared build, though their builders did.
func (s *snapshot) sharedBuildsFail() bool {
	shared, failed := map[string]int{}, map[string]bool{}
	var passed []string
	for _, run := range s.finished() {
		key, ok := run.Candidate.Key(), run.Reading.Outcome == outcome.Pass
		switch {
		case run.Voided, run.Reading.Outcome == outcome.Infrastructure, isCut(run):
		case s.onSharedBuild(run) && ok:
			return false
		case s.onSharedBuild(run):
			shared[key]++
		case ok:
			passed = append(passed, key)
		default:
			failed[key] = true
		}
	}
	unexplained := 0
	for _, key := range slices.Compact(slices.Sorted(slices.Values(passed))) {
		if !failed[key] {
			unexplained += shared[key]
		}
	}
	return unexplained >= leastUnexplained
}

// buildsAgain says that repeats of a candidate mostly build it again, as remote ones do where builds cannot be shared.
func (s *snapshot) buildsAgain() bool {
	balance, seen := 0, map[string]bool{}
	for _, run := range s.finished() {
		if run.Reused || run.OwnCache || !s.informative(run) {
			continue
		}
		switch key := run.Candidate.Key(); {
		case run.Reading.BuildSeconds == 0:
			balance--
		case seen[key]:
			balance++
		default:
			seen[key] = true
		}
	}
	return s.Spec.Runner.Remote() && (balance > 0 || s.staleCache || s.Spec.PlainOnly())
}
