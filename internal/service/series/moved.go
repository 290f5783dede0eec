package series

import (
	"slices"

	"bisectd/internal/detect/regression"
	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/record"
)

// mostNamed is how many metrics a task names one by one. So many of the longest names fit into a key; where more moved, it judges all.
const mostNamed = 100

// setMetrics has a task judge every metric that moved, and as many bystanders as it can name.
func setMetrics(keys job.Overrides, spec job.Spec, shifts []record.Shift, bystanders []record.Series) {
	var names []string
	worse := shifts[0].Series.WorseFor(spec)
	add := func(series record.Series) {
		if names = append(names, series.Name); series.WorseFor(spec) != worse {
			worse = "" // Each then has the direction that its runs report.
		}
	}
	for _, shift := range shifts {
		if shift.Series.Kind == regression.Metric {
			add(shift.Series)
		}
	}
	for _, series := range bystanders[:min(len(bystanders), max(0, mostNamed-len(names)))] {
		add(series)
	}
	slices.Sort(names)
	switch names = slices.Compact(names); {
	case len(names) <= mostNamed:
	case spec.Measures():
		names = spec.Metric.Names()
	default:
		names, worse = append(slices.DeleteFunc(names, func(name string) bool { return !measure.BuiltIn(name) }), "*"), ""
	}
	keys.Set("metric", job.MetricLines(names))
	keys.Set("worse", worse)
}
