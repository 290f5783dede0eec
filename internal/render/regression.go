package render

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"bisectd/internal/api"
	"bisectd/internal/detect/regression"
	"bisectd/internal/plain"
	"bisectd/internal/record"
)

// Shift says "latency 2.5 s → 3.1 s, +24%" or "TestLogin failure rate 0% → 40%, +40 points".
func Shift(s api.Shift) string {
	effect := api.Effect{Before: s.Before, After: s.After, Size: s.Effect}
	text := Change(nil, effect)
	switch {
	case s.Kind == string(regression.Metric):
		text = Change(&api.Metric{Name: s.Metric, Unit: s.Unit}, effect)
	case s.Kind == string(regression.Test):
		text = s.Metric + " " + text
	case s.Metric == regression.Timeouts || s.Metric == regression.Losses:
		text = strings.Replace(text, "failure rate", "rate of "+s.Metric, 1)
	}
	return text + OnVariant(s.Variant)
}

// ShiftSentence says what moved, and from where to where.
func ShiftSentence(shift api.Shift) string {
	metric, subject, verb := SeriesMetric(shift.Kind, shift.Metric, shift.Unit), shift.Metric, "rose"
	if metric == nil {
		subject = "The failure rate"
	}
	if shift.Kind == string(regression.Test) {
		subject += " of " + shift.Metric
	} else if metric == nil && shift.Metric != record.OutcomeSeries.Name {
		subject = "The rate of " + shift.Metric
	}
	subject += OnVariant(shift.Variant)
	if shift.After < shift.Before {
		verb = "fell"
	}
	return fmt.Sprintf("%s %s from %s to %s", subject, verb, Level(metric, shift.Before), Level(metric, shift.After))
}

// ShiftSize says how far a level moved.
func ShiftSize(kind string, before, after float64) string {
	if effect := regression.Effect(regression.Kind(kind), before, after); effect != nil {
		return Size(SeriesMetric(kind, "", ""), *effect)
	}
	return "from 0"
}

// SeriesMetric returns a series as a metric, or nil where it holds passes and failures.
func SeriesMetric(kind, name, unit string) *api.Metric {
	if kind != string(regression.Metric) {
		return nil
	}
	return &api.Metric{Name: name, Unit: unit}
}

// OnVariant says " on linux/arm64", or nothing.
func OnVariant(variant string) string {
	if variant == "" {
		return ""
	}
	return " on " + variant
}

// History says "3 series, 1,200 results since 2024-03-01 and 2 regressions", or nothing for a job without any.
func History(w api.Watch) string {
	if w.Since == nil {
		return ""
	}
	return fmt.Sprintf("%s series, %s since %s and %s",
		humanize.Comma(int64(w.Series)), Count(w.Results, "result"), Day(*w.Since), Count(w.Regressions, "regression"))
}

// Regression says what moved, and where.
func Regression(r api.Regression) string {
	text := Shift(r.Shift)
	if r.SeriesCount > 1 {
		text += fmt.Sprintf(", with %d more series", r.SeriesCount-1)
	}
	if r.RangeCommits == 1 {
		return text + ", at " + plain.Short(r.Bad)
	}
	return fmt.Sprintf("%s, in %s..%s", text, plain.Short(r.Good), plain.Short(r.Bad))
}
