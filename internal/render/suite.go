package render

import (
	"fmt"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/bisect/compare"
)

// mostChanges is how many metrics are listed for one culprit or comparison.
const mostChanges = 12

// inSomeRuns takes the place of a size, where that of the typical run would belie the answer.
const inSomeRuns = "in some runs"

// MetricChanges gives a line for each of the first few changes, and one that counts the rest.
func MetricChanges(changes []api.MetricChange) []string {
	return firstChanges(changes, func(m api.MetricChange) string { return Change(&m.Metric, m.Effect) })
}

// OtherChanges gives the lines of a culprit's metrics after the first.
func OtherChanges(c api.Culprit) []string {
	return MetricChanges(c.Metrics[min(1, len(c.Metrics)):])
}

// ComparedChanges gives the lines of the metrics in which two sides are not the same.
func ComparedChanges(c api.Comparison) []string {
	return firstChanges(c.Metrics, func(m api.ComparedMetric) string {
		if m.InSomeRuns {
			return m.State + " " + inSomeRuns + ": " + strings.Replace(Change(&m.Metric, m.Effect), Quantity(&m.Metric), Quantity(&m.Metric)+", whose typical run gives", 1)
		}
		return strings.Replace(m.State, string(compare.Inconclusive), "undecided", 1) + ": " + Change(&m.Metric, m.Effect)
	})
}

func firstChanges[T any](changes []T, say func(T) string) (lines []string) {
	for _, change := range changes[:min(len(changes), mostChanges)] {
		lines = append(lines, say(change))
	}
	if more := len(changes) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %s, which the JSON lists", Count(more, "more metric")))
	}
	return lines
}

// Sizes says "put +21%, get +9.1%", or nothing if there is no metric.
func Sizes(changes []api.MetricChange) string { return firstSizes(changes, namedSize) }

func namedSize(m api.MetricChange) string {
	if m.Size == nil || m.TimesOut || m.TimedOutBefore {
		return m.Name
	}
	return m.Name + " " + Size(&m.Metric, *m.Size)
}

func comparedSize(m api.ComparedMetric) string {
	if m.InSomeRuns {
		return m.Name + " " + inSomeRuns
	}
	return namedSize(m.MetricChange)
}

func firstSizes[T any](changes []T, say func(T) string) string {
	var named []string
	for _, m := range changes[:min(len(changes), mostMoved)] {
		named = append(named, say(m))
	}
	if more := len(changes) - len(named); more > 0 {
		named = append(named, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(named, ", ")
}

// suiteAnswer completes the opening words of a comparison of several metrics.
func suiteAnswer(c api.Comparison, opening string) string {
	var alike []api.ComparedMetric
	for _, m := range c.Metrics {
		if m.State == c.State {
			alike = append(alike, m)
		}
	}
	if c.ComparedMetrics() == 0 {
		return opening + "."
	}
	all := Count(c.ComparedMetrics(), "metric")
	if len(alike) == 0 {
		return fmt.Sprintf("%s in the %s.", opening, all)
	}
	return fmt.Sprintf("%s in %d of %s: %s.", opening, len(alike), all, firstSizes(alike, comparedSize))
}
