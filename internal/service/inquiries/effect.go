package inquiries

import (
	"fmt"
	"slices"

	"bisectd/internal/record"
	"bisectd/internal/stats"
)

// baseLevel returns the metric's level before the change: its median at the
// older end or at side A, and over all runs until that has a value.
func (s *snapshot) baseLevel() (level float64, known bool) {
	runs := slices.DeleteFunc(s.counted(), func(run record.Run) bool { return run.Reading.Value == nil })
	base := s.good
	if s.Kind == record.Bisection {
		base.Commit, _ = s.Spec.Ends(s.good.Commit, s.bad.Commit)
	}
	if own := at(runs, base); len(own) > 0 {
		runs = own
	}
	if len(runs) == 0 {
		return 0, false
	}
	values := make([]float64, len(runs))
	for i, run := range runs {
		values[i] = *run.Reading.Value
	}
	return stats.Median(values), true
}

// unfitEffect stops a search whose min_effect is an amount that cannot be set against its metric.
func (s *snapshot) unfitEffect() *obstacle {
	metric := s.Standing.Metric
	if metric == nil {
		return nil
	}
	if err := s.Spec.MinEffect.CheckUnit(metric.Name, metric.Unit); err != nil {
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
