package render

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"bisectd/internal/api"
	"bisectd/internal/measure"
)

// manyTimes is the factor from which a percentage is hard to read.
const manyTimes = 3

// factor returns how many times the larger of two levels is the smaller, given the effect between them.
func factor(size float64) float64 { return max(1+size, 1/(1+size)) }

func timesOf(size float64) string {
	if f := factor(size); f < 9.95 {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", f), ".0")
	}
	return humanize.Commaf(math.Round(factor(size)))
}

// Times says "87 times slower" of a large change in a metric, and nothing of any other.
func Times(metric *api.Metric, e api.Effect) string {
	if metric == nil || e.Size == nil || e.TimesOut || e.TimedOutBefore || e.Before <= 0 || *e.Size <= -1 || factor(*e.Size) < manyTimes {
		return ""
	}
	rose, fell := "higher", "lower"
	switch {
	case metric.Spread:
		rose, fell = "wider", "narrower"
	case metric.Unit == measure.Seconds && metric.Worse == measure.Higher:
		rose, fell = "slower", "faster"
	case strings.HasSuffix(metric.Unit, measure.PerSecond) && metric.Worse == measure.Lower:
		rose, fell = "faster", "slower"
	}
	if *e.Size < 0 {
		return timesOf(*e.Size) + " times " + fell
	}
	return timesOf(*e.Size) + " times " + rose
}

// timesWithInterval is Times with "(80 to 95)", or with percentages where the interval reaches the other way.
func timesWithInterval(metric *api.Metric, e api.Effect) string {
	times, between := Times(metric, e), e.SizeInterval
	if times == "" || between == nil {
		return times
	}
	if between.Low <= -1 || between.Low*between.High <= 0 {
		return times + " (" + SizeInterval(metric, *between) + ")"
	}
	least, most := timesOf(between.Low), timesOf(between.High)
	if *e.Size < 0 {
		least, most = most, least
	}
	if least == most {
		return times
	}
	return fmt.Sprintf("%s (%s to %s)", times, least, most)
}

// Flip says "passed before, fails after" or its reverse where every run did so, and otherwise nothing.
func Flip(metric *api.Metric, e api.Effect) string {
	switch {
	case metric == nil && e.Before == 0 && e.After == 1:
		return "passed before, fails after"
	case metric == nil && e.Before == 1 && e.After == 0:
		return "failed before, passes after"
	}
	return ""
}
