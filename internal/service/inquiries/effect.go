package inquiries

import (
	"fmt"
	"slices"

	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/record"
	"bisectd/internal/stats"
)

// baseLevel returns the metric's level before the change: its median at the
// older end or at side A, and over all runs until that has a value.
func (s *snapshot) baseLevel() (level float64, known bool) {
	runs := s.baseRuns()
	if len(runs) == 0 || s.Spec.Metric.Several() {
		return 0, false
	}
	values := make([]float64, len(runs))
	for i, run := range runs {
		values[i] = *run.Reading.Value
	}
	return stats.Median(values), true
}

// baseRuns returns the runs with a value at the older end or at side A, and until there are some, all.
func (s *snapshot) baseRuns() []record.Run {
	runs := slices.DeleteFunc(s.counted(), func(run record.Run) bool { return !s.hasValue(*run.Reading) })
	base := s.good
	if s.Kind == record.Bisection && s.Spec.Find == job.Fix {
		base = s.bad
	}
	if own := at(runs, base); len(own) > 0 {
		return own
	}
	return runs
}

// unfitEffect stops a search whose min_effect is an amount that cannot be set against its metric.
func (s *snapshot) unfitEffect() *obstacle {
	var err error
	if metric := s.Standing.Metric; metric != nil {
		err = s.Spec.MinEffect.CheckUnit(metric.Name, metric.Unit)
	}
	// Of several metrics, one that it fits is enough.
	if err != nil && (!s.Spec.Metric.Several() || !slices.ContainsFunc(s.selected().all, func(m measure.Measurement) bool {
		return s.selected().judged[m.Name] && s.Spec.MinEffect.CheckUnit(m.Name, m.Unit) == nil
	})) {
		return &obstacle{message: err.Error()}
	}
	return nil
}

// effectNotes says where an amount could not be applied.
func (s *snapshot) effectNotes() []string {
	if !s.Spec.MinEffect.IsAmount() {
		return nil
	}
	if level, known := s.baseLevel(); !known || level != 0 {
		return nil
	}
	return []string{fmt.Sprintf("The metric starts from 0, so changes of less than %v count too.", s.Spec.MinEffect)}
}
