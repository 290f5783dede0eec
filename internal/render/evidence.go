package render

import (
	"fmt"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/plain"
)

// CulpritRuns says which runs a culprit's change rests on, or nothing if they were not stored.
func CulpritRuns(metric *api.Metric, c api.Culprit) string {
	switch {
	case c.BeforeRuns == nil || c.AfterRuns == nil:
		return ""
	case metric != nil:
		return fmt.Sprintf("%s before it, and %d from it on", Count(c.BeforeRuns.Runs, "run"), c.AfterRuns.Runs)
	}
	return fmt.Sprintf("%s before it, and %d of %d from it on", counts(nil, *c.BeforeRuns), c.AfterRuns.Failures, c.AfterRuns.Runs)
}

// RevertCheck says what reverting a culprit showed, or nothing if it was not tried.
func RevertCheck(metric *api.Metric, c api.Culprit, find job.Find) string {
	if c.Verified == nil {
		return ""
	}
	it, end, verdict := "it", "bad", "verified"
	if len(c.Suspects) > 1 {
		it = "them all"
	}
	if find == job.Fix {
		end = "good"
	}
	end += map[bool]string{true: " commit", false: " end"}[c.Setting == nil]
	if !*c.Verified {
		verdict = "not verified"
	}
	v := c.Verification
	if v == nil {
		return fmt.Sprintf("%s by reverting %s on the %s", verdict, it, end)
	}
	reverted, inPlace := it, "without the revert"
	if len(v.With) > 0 {
		others := make([]string, len(v.With))
		for i, commit := range v.With {
			others[i] = plain.Short(commit)
		}
		reverted, inPlace = it+" and "+strings.Join(others, ", "), "with only "+strings.Join(others, ", ")+" reverted"
		verdict += " together"
	}
	if end = "the " + end; v.Earlier {
		end = plain.Short(*c.VerifiedAt) + ", the newest commit where that works"
	}
	if len(v.Documents) > 0 {
		end += ", but for " + firstOf(v.Documents)
	}
	text := fmt.Sprintf("%s: with %s reverted on %s, %s", verdict, reverted, end, counts(metric, v.Reverted))
	if v.InPlace.Runs > 0 {
		text += fmt.Sprintf("; %s, %s", inPlace, counts(metric, v.InPlace))
	}
	if v.Quiet {
		text += " (judged less the noise that the other metrics show)"
	} else if v.Steadied {
		text += " (judged less the differences that the machine made)"
	}
	return text
}

func counts(metric *api.Metric, c api.Counts) string {
	runs := Count(c.Runs, "run")
	switch {
	case metric == nil:
		return fmt.Sprintf("%d of %s failed", c.Failures, runs)
	case c.Median == nil || 2*c.Failures >= c.Runs:
		return fmt.Sprintf("%d of %s timed out", c.Failures, runs)
	case c.Deviation != nil:
		return fmt.Sprintf("%s had a standard deviation of %s", runs, Level(metric, *c.Deviation))
	case c.Runs == 1:
		return "1 run gave " + Level(metric, *c.Median)
	}
	return fmt.Sprintf("%s gave a median of %s", runs, Level(metric, *c.Median))
}

// OtherFailure tells of a commit that brought another failure than the bad commit's.
func OtherFailure(b api.Bisection, c api.Culprit) string {
	text := fmt.Sprintf("Another failure began at %s: “%s”, where the bad commit has “%s”.", Culprit(c), c.Message, b.Message)
	if c.RevertedBy != nil {
		text += " It was reverted by " + plain.Short(*c.RevertedBy) + "."
	}
	if c.BadRun != nil {
		text += fmt.Sprintf(" Run %d shows it.", *c.BadRun)
	}
	return text
}
