package outcome

import (
	"testing"

	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/runner/attempt"
)

func TestAReportedRunCountsAsAWatchedOneThatEndedSo(t *testing.T) {
	endings := map[attempt.Reported]attempt.PhaseResult{
		attempt.ReportedPass:    {Phase: attempt.Command},
		attempt.ReportedFailure: {Phase: attempt.Command, ExitCode: 1},
		attempt.ReportedTimeout: {Phase: attempt.Command, TimedOut: true},
	}
	searches := []job.Search{{}, {OnTimeout: job.TimeoutIsSkip}, {FailurePattern: "boom"}, {Test: "TestA"}, {Test: "TestA", FailurePattern: "boom"}}
	results := []attempt.Result{
		{},
		{Matched: map[string]bool{"boom": true}},
		{Tests: []measure.Test{{Name: "TestA", Status: measure.Passed}}},
		{Tests: []measure.Test{{Name: "TestA", Status: measure.Failed}}},
		{Tests: []measure.Test{{Name: "TestB", Status: measure.Failed}}},
	}
	for said, command := range endings {
		for _, search := range searches {
			for _, watched := range results {
				reported, spec := watched, job.Spec{Search: search}
				reported.Reported, watched.Phases = said, []attempt.PhaseResult{command}
				if got, want := Of(spec, reported), Of(spec, watched); got.Kind != want.Kind || got.Flaw != want.Flaw {
					t.Errorf("%+v under %+v is %+v, want %+v", reported, search, got, want)
				}
			}
		}
	}
}
