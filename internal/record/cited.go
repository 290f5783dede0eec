package record

import (
	"slices"

	"bisectd/internal/runner/outcome"
)

// CitedRuns returns the runs whose logs a conclusion links: the pair of each
// culprit, and among the runs at the ends the first with each outcome.
func (s Standing) CitedRuns(ends []Run) []int64 {
	type example struct {
		candidate int64
		outcome   outcome.Kind
	}
	cited, seen := []int64{}, map[example]bool{}
	for _, run := range ends {
		if kind := (example{run.Candidate.ID, run.Reading.Outcome}); !seen[kind] {
			cited, seen[kind] = append(cited, run.ID), true
		}
	}
	if found := s.Bisection; found != nil {
		for _, culprit := range slices.Concat(found.Culprits, found.Improvements) {
			cited = append(cited, culprit.GoodRun, culprit.BadRun)
		}
	}
	for _, explanation := range s.Explanations {
		cited = append(cited, explanation.ExplainRuns...)
	}
	return cited
}
