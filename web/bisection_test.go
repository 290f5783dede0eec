package web

import (
	"slices"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
)

func TestTheEndsShowOnlyWhatRunsGave(t *testing.T) {
	ends := func(metric *api.Metric, tested api.TestedCommit) *api.Bisection {
		good, bad := tested, tested
		good.Commit.Commit, bad.Commit.Commit = "a", "b"
		return &api.Bisection{Inquiry: api.Inquiry{Metric: metric}, Good: "a", Bad: "b", Commits: []api.TestedCommit{good, bad}}
	}
	if levels := endLevels(ends(&api.Metric{Name: "mistyped"}, api.TestedCommit{Verdict: bisect.Undecided, Runs: 1})); levels != nil {
		t.Errorf("runs without a value give the levels %v", levels)
	}
	if levels := endLevels(ends(nil, api.TestedCommit{Verdict: bisect.Bad, Runs: 3, Failures: 3})); !slices.Equal(levels, []float64{1, 1}) {
		t.Errorf("runs that all failed give the levels %v", levels)
	}
}
