package series

import (
	"context"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/detect/regression"
	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/record"
)

// mostNamed is how many metrics a task names one by one. So many of the longest names fit into a key; where more moved, it judges all.
const mostNamed = 100

// setMetrics has a task judge every metric that moved.
func setMetrics(keys job.Overrides, spec job.Spec, shifts []record.Shift) {
	var names []string
	worse := shifts[0].Series.WorseFor(spec)
	for _, shift := range shifts {
		if series := shift.Series; series.Kind == regression.Metric {
			if names = append(names, series.Name); series.WorseFor(spec) != worse {
				worse = "" // Each then has the direction that its runs report.
			}
		}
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

// addUnmoved tells the last of a regression's tasks, if that is a bisection with culprits, which series they did not move.
func (m Monitor) addUnmoved(ctx context.Context, watch record.Watch, r record.Regression, all []record.Series, tasks []regression.Task) error {
	if len(tasks) == 0 || r.Tasks[len(r.Tasks)-1].State != record.State(bisect.Found) {
		return nil
	}
	inquiry, err := m.Inquiries.Store.Inquiry(ctx, r.Tasks[len(r.Tasks)-1].Inquiry)
	if err != nil || !inquiry.Spec.Metric.Several() || inquiry.Standing.Bisection == nil {
		return err
	}
	// The job's own runs say nothing of another leg of a matrix.
	own := slices.DeleteFunc(slices.Clone(all), func(s record.Series) bool { return s.Kind != regression.Metric || elsewhere(watch, s) != "" })
	measurements := make([]measure.Measurement, len(own))
	for i, s := range own {
		measurements[i].Name = s.Name
	}
	judged, _ := inquiry.Spec.Metric.Select(measurements) // A name that fits no series clears none.
	unmoved := map[string]bool{}
	for _, metric := range judged {
		unmoved[metric.Name] = true
	}
	for _, culprit := range inquiry.Standing.Bisection.Culprits {
		if len(culprit.Metrics) == 0 {
			return nil // Its runs timed out, so any of them may have moved.
		}
		for _, change := range culprit.Metrics {
			delete(unmoved, change.Name)
		}
	}
	last := &tasks[len(tasks)-1]
	for _, s := range own {
		if unmoved[s.Name] {
			last.Unmoved = append(last.Unmoved, s.ID)
		}
	}
	return nil
}
