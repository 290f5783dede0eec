package render

import (
	"fmt"
	"math"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/measure"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/stats"
)

// RunSide says on which side a run lies: A or B of a comparison, and good or bad of a
// bisection. It is empty for a run that shows neither, and while a metric's levels are not known.
func RunSide(result api.Result, run api.Run) string {
	if c := result.Comparison; c != nil {
		return map[[2]bool]string{{true, false}: "A", {false, true}: "B"}[[2]bool{c.A.Has(run), c.B.Has(run)}]
	}
	b := result.Bisection
	switch {
	case run.Outcome == outcome.Cut && b.Metric != nil && b.Metric.Worse == measure.Lower:
		return string(bisect.Good)
	case run.Outcome == outcome.Timeout, run.Outcome == outcome.Cut, b.Metric == nil && run.Outcome == outcome.Failure:
		return string(bisect.Bad)
	case b.Metric == nil && run.Outcome == outcome.Pass:
		return string(bisect.Good)
	case b.Metric == nil || run.Value == nil:
		return ""
	}
	good, bad := levelsOf(*b)
	switch {
	case b.Metric.Spread || good == nil || bad == nil:
		// One value does not show a scatter, or a level that is not yet known.
		return verdictAt(*b, run)
	case math.Abs(*run.Value-*good) <= math.Abs(*run.Value-*bad):
		return string(bisect.Good)
	}
	return string(bisect.Bad)
}

// levelsOf returns the median values of the commits that are good, and of those that are bad.
func levelsOf(b api.Bisection) (good, bad *float64) {
	values := map[bisect.Verdict][]float64{}
	for _, c := range b.Commits {
		values[c.Verdict] = append(values[c.Verdict], c.Values...)
	}
	if len(values[bisect.Good]) == 0 || len(values[bisect.Bad]) == 0 {
		return nil, nil
	}
	return new(stats.Median(values[bisect.Good])), new(stats.Median(values[bisect.Bad]))
}

func verdictAt(b api.Bisection, run api.Run) string {
	for _, c := range b.Commits {
		if c.Has(run) && (c.Verdict == bisect.Good || c.Verdict == bisect.Bad) {
			return string(c.Verdict)
		}
	}
	return ""
}

// NeitherSide tells of a comparison's runs that are no evidence, such as checks, if it has any.
func NeitherSide(c api.Comparison) string {
	if others := c.Runs - c.A.Runs - c.B.Runs; others > 0 {
		return fmt.Sprint(others, " counted for neither side")
	}
	return ""
}
