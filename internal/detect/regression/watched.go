package regression

import (
	"slices"

	"bisectd/internal/job"
	"bisectd/internal/measure"
)

// The names of the series of outcomes in which only one thing is a failure.
const (
	Timeouts = "timeouts"
	// Losses has the ticks in which the command was attempted again after ending oddly, as with 255.
	// Where those come from some commit on, they are its failures.
	Losses = "lost attempts"
)

// Subject is the series that a job judges. Its zero value stands for all of them.
type Subject struct {
	Kind Kind
	// Names is sorted, and empty for the outcome.
	Names []string
}

// SubjectOf returns what a job is watched on, given the names that it has reported.
// If a metric or test of its own is not among them, the error says why.
func SubjectOf(search job.Search, names map[Kind][]string) (Subject, error) {
	switch {
	case search.Measures():
		measurements := make([]measure.Measurement, len(names[Metric]))
		for i, name := range names[Metric] {
			measurements[i].Name = name
		}
		found, err := search.Metric.Select(measurements)
		subject := Subject{Kind: Metric}
		for _, m := range found {
			subject.Names = append(subject.Names, m.Name)
		}
		slices.Sort(subject.Names)
		return subject, err
	case search.Test != "":
		tests := make([]measure.Test, len(names[Test]))
		for i, name := range names[Test] {
			tests[i].Name = name
		}
		found, err := measure.FindTest(tests, search.Test)
		if err != nil {
			return Subject{Kind: Test}, err
		}
		return Subject{Test, []string{found.Name}}, nil
	case search.FailurePattern != "":
		return Subject{Kind: Outcome}, nil
	}
	return Subject{}, nil
}

// Covers says whether a series is watched. Timeouts are whatever the subject,
// since a run that is cut short is worse than any value that it might have given.
func (s Subject) Covers(kind Kind, name string) bool {
	if kind == Outcome && (name == Timeouts || name == Losses && s.Kind != Metric) {
		return true
	}
	_, named := slices.BinarySearch(s.Names, name)
	return s.Kind == "" || s.Kind == kind && (kind == Outcome || named)
}
