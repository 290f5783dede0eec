package render

import (
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/job"
)

func TestALongSubjectIsCutAndKeepsItsPullRequest(t *testing.T) {
	long := api.Commit{Commit: "3f2a91c", About: api.About{Subject: strings.Repeat("é", 200) + " (#412)", PullRequest: new(412)}}
	if got, want := Commit(long), "3f2a91c “"+strings.Repeat("é", 99)+"…” (PR 412)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNumbersClaimNoMoreThanIsKnown(t *testing.T) {
	seconds := &api.Metric{Name: "latency", Unit: "s"}
	for got, want := range map[string]string{
		Probability(0.9499): "94%",
		Probability(0.9959): "99.5%",
		Probability(1):      "over 99.9%",
		Percent(0.0312):     "3.1%",
		Percent(12.5):       "1,250%",
		Size(nil, -0.4):     "−40 points",
		Seconds(16200):      "4.5 h",
		Count(1200, "run"):  "1,200 runs",
		Change(seconds, api.Effect{Before: 0.002, After: 0.003, Size: new(0.5), SizeInterval: &bisect.Interval{Low: 0.4, High: 0.6}}): "latency 2 ms → 3 ms, +50% (+40% to +60%)",
		Change(seconds, api.Effect{After: 1}):                                                   "latency 0 s → 1 s",
		Change(seconds, api.Effect{Before: 2, TimesOut: true}):                                  "latency 2 s → timeouts",
		Change(seconds, api.Effect{Before: 9, After: 2, Size: new(-0.8), TimedOutBefore: true}): "latency timeouts → 2 s",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnAnswerNamesNobodyBelowTheConfidence(t *testing.T) {
	first, last := api.Commit{Commit: "aaaaaaaaa"}, api.Commit{Commit: "bbbbbbbbb"}
	b := &api.Bisection{RangeCommits: 40, Range: &api.Range{First: first, Last: last, Commits: 12}}
	b.Spec.Confidence = 0.95
	for state, want := range map[string]string{
		"inconclusive": "No commit is named. If there is a culprit, it lies in the 12 commits from aaaaaaa to bbbbbbb, at 95% confidence.",
		"paused":       "Paused. The bisection has narrowed from 40 commits to the 12 commits from aaaaaaa to bbbbbbb.",
	} {
		if b.State = state; Answer(api.Result{Bisection: b}) != want {
			t.Errorf("got %q, want %q", Answer(api.Result{Bisection: b}), want)
		}
	}
}

func TestADifferenceInSomeRunsIsNotGivenAsNoChange(t *testing.T) {
	c := &api.Comparison{InSomeRuns: true, Effect: &api.Effect{Before: 102, After: 102, Size: new(0.0)}}
	c.State, c.Reason = "worse", "B is worse than A in a third of its runs."
	if got := Answer(api.Result{Comparison: c}); got != c.Reason {
		t.Errorf("got %q", got)
	}
}

func TestACheckSaysThatItAllowedForSharedNoise(t *testing.T) {
	c := api.Culprit{Suspects: []string{"a"}, Verified: new(true)}
	c.Verification = &api.Verification{Reverted: api.Counts{Runs: 2, Median: new(801.0)}, InPlace: api.Counts{Runs: 15, Median: new(728.0)}, Quiet: true}
	if got := RevertCheck(&api.Metric{}, c, job.Regression); !strings.HasSuffix(got, "728 (judged less the noise that the other metrics show)") {
		t.Errorf("got %q", got)
	}
}

func TestSeveralSuspectsAreRevertedTogether(t *testing.T) {
	hidden := api.Culprit{Suspects: []string{"a", "b"}, Verified: new(true)}
	hidden.Verification = &api.Verification{Reverted: api.Counts{Runs: 25}, InPlace: api.Counts{Runs: 60, Failures: 8}}
	if got, want := RevertCheck(nil, hidden, job.Regression), "verified: with them all reverted on the bad commit, 0 of 25 runs failed; without the revert, 8 of 60 runs failed"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
