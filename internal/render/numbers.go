package render

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/job"
	"bisectd/internal/measure"
)

// Count says "1 run" or "1,200 runs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Probability rounds down, so that it never claims more than is known.
func Probability(p float64) string {
	switch {
	case p >= 0.999:
		return "over 99.9%"
	case p >= 0.99:
		return fmt.Sprintf("%.1f%%", math.Floor(p*1000)/10)
	case p < 0.01:
		return "under 1%"
	}
	return fmt.Sprintf("%.0f%%", math.Floor(p*100))
}

// Percent gives a share with the digits that matter.
func Percent(share float64) string {
	percent := math.Abs(share * 100)
	if percent >= 9.95 || percent == 0 {
		return humanize.Comma(int64(math.Round(percent))) + "%"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(percent, 'g', 2, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
}

// Seconds gives a length of time roughly.
func Seconds(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < 10*time.Second:
		return fmt.Sprintf("%.1f s", seconds)
	case d < 100*time.Second:
		return fmt.Sprintf("%.0f s", seconds)
	case d < 100*time.Minute:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.1f h", d.Hours())
	}
	return fmt.Sprintf("%.1f days", d.Hours()/24)
}

// Level gives a metric's value, or a failure rate where there is no metric.
func Level(metric *api.Metric, level float64) string {
	if metric == nil {
		return fmt.Sprintf("%.0f%%", level*100)
	}
	return measure.Human(level, metric.Unit)
}

// Quantity names what is judged.
func Quantity(metric *api.Metric) string {
	if metric == nil {
		return "failure rate"
	}
	if metric.Spread {
		return "spread of " + metric.Name
	}
	return metric.Name
}

// AllJudged is Judged, but counts several metrics and does not name the one that leads.
func AllJudged(i api.Inquiry) string {
	if !i.Spec.Metric.Several() {
		return Judged(i)
	}
	what := Count(i.JudgedMetrics, "metric")
	if i.JudgedMetrics <= 1 {
		what = "metrics " + Subject(i.Spec.Metric.String())
	}
	return Quantity(&api.Metric{Name: what, Spread: i.Spec.Judge == job.Spread})
}

// Size gives an effect with its sign: a percentage, or points of a failure rate.
func Size(metric *api.Metric, size float64) string {
	sign := "+"
	if size < 0 {
		sign = "−"
	} else if size == 0 {
		sign = ""
	}
	if metric == nil && math.Abs(size) < 0.0095 {
		return sign + strings.TrimSuffix(Percent(size), "%") + " points"
	}
	if metric == nil {
		return fmt.Sprintf("%s%.0f points", sign, math.Abs(size*100))
	}
	return sign + Percent(size)
}

// Change says "latency 2.64 s → 3.2 s, +21% (+15% to +27%)".
func Change(metric *api.Metric, e api.Effect) string {
	if flip := Flip(metric, e); flip != "" {
		return flip
	}
	text := Quantity(metric) + " " + Before(metric, e) + " → "
	if e.TimesOut {
		return text + "timeouts"
	}
	text += Level(metric, e.After)
	if e.Size == nil || e.TimedOutBefore {
		return text
	}
	if times := timesWithInterval(metric, e); times != "" {
		return text + ", " + times
	}
	text += ", " + Size(metric, *e.Size)
	if e.SizeInterval != nil {
		if between := SizeInterval(metric, *e.SizeInterval); between != bareSize(metric, *e.Size) {
			text += " (" + between + ")"
		}
	}
	return text
}

// Before gives the level before a change.
func Before(metric *api.Metric, e api.Effect) string {
	if e.TimedOutBefore {
		return "timeouts"
	}
	return Level(metric, e.Before)
}

func bareSize(metric *api.Metric, size float64) string {
	return strings.TrimSuffix(Size(metric, size), " points")
}

// SizeInterval says "+15% to +27%", or its one value if its ends read the same.
func SizeInterval(metric *api.Metric, interval bisect.Interval) string {
	low, high := bareSize(metric, interval.Low), bareSize(metric, interval.High)
	if low == high {
		return low
	}
	return low + " to " + high
}

// Forecast says "about 8 runs (4 to 15), 3 min".
func Forecast(f api.Forecast) string {
	text := "about " + Count(f.Runs, "run")
	if f.Low < f.High {
		text += fmt.Sprintf(" (%d to %d)", f.Low, f.High)
	}
	if f.Seconds != nil {
		text += ", " + Seconds(*f.Seconds)
	}
	return text
}
