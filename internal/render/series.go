package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"bisectd/internal/api"
	"bisectd/internal/detect/regression"
	"bisectd/internal/job"
)

// Day gives the date of a time in UTC, which is how a date without a time is kept.
func Day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// SeriesLabel says what a series holds, where its name does not: a test gives both "failures" and a "duration".
func SeriesLabel(s api.Series) string {
	switch {
	case s.Kind == string(regression.Test):
		return "failures"
	case s.Kind == string(regression.Outcome):
		return "whole run"
	case s.TimesTest:
		return "duration"
	}
	return ""
}

// SeriesChangeSize says "+21%", "+18% creep" or "stopped", for a series that has a change.
func SeriesChangeSize(s api.Series) string {
	size := ShiftSize(s.Kind, s.Change.Before, s.Change.After)
	switch regression.Shape(s.Change.Shape) {
	case regression.Stopped:
		return "stopped"
	case regression.Creep:
		return size + " creep"
	default:
		return size
	}
}

// SeriesChangeSentence says what became of a series that has a change. It keeps the name as it is spelled.
func SeriesChangeSentence(s api.Series) string {
	c, metric, subject := s.Change, SeriesMetric(s.Kind, s.Name, s.Unit), s.Name
	switch {
	case c.Shape == string(regression.Stopped) && metric == nil:
		return s.Name + OnVariant(s.Variant) + " no longer runs"
	case metric == nil:
		return ShiftSentence(api.Shift{Metric: s.Name, Variant: s.Variant, Kind: s.Kind, Before: c.Before, After: c.After})
	case s.TimesTest:
		subject = "The duration of " + subject
	}
	subject += OnVariant(s.Variant)
	verb := map[bool]string{true: "rose", false: "fell"}[c.After > c.Before]
	switch regression.Shape(c.Shape) {
	case regression.Stopped:
		return subject + " is no longer reported"
	case regression.Creep:
		verb = "slowly " + verb
	default:
	}
	return fmt.Sprintf("%s %s from %s to %s", subject, verb, Level(metric, c.Before), Level(metric, c.After))
}

// Watched says what a job is watched on.
func Watched(spec job.Spec) string {
	switch {
	case spec.Measures():
		return spec.Metric.String()
	case spec.Test != "":
		return spec.Test
	case spec.FailurePattern != "":
		return "pass or failure"
	}
	return "every metric and test"
}

// HealthSummary says what is amiss with a job, given the problem that keeps it from being watched, if any.
func HealthSummary(h api.Health, problem string) string {
	var said []string
	add := func(holds bool, text string) {
		if holds {
			said = append(said, text)
		}
	}
	if h.Overdue {
		add(true, "no result has come since "+Day(*h.LastResultAt))
	}
	add(h.OpenRegressions > 0, Count(h.OpenRegressions, "open regression"))
	add(h.Worse > 0, humanize.Comma(int64(h.Worse))+" series got worse")
	add(h.Stopped > 0, humanize.Comma(int64(h.Stopped))+" series stopped")
	add(h.Flaky > 0, Count(h.Flaky, "flaky test"))
	add(h.State == api.JobEmpty, "no results yet")
	add(len(said) == 0 && h.State == api.JobHealthy, "nothing got worse")
	summary := strings.Join(said, ", ")
	if problem != "" {
		return strings.TrimSuffix(strings.TrimSuffix(problem, ".")+". "+Capital(summary), ". ")
	}
	return summary
}
