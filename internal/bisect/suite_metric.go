package bisect

import (
	"math"
	"slices"

	"bisectd/internal/measure"
)

// SuiteMetric is one of the metrics that a run reports.
type SuiteMetric struct {
	Name  string
	Worse measure.Direction
	// Judged metrics convict. The others only cancel noise and show where to look.
	Judged bool
	// MinEffect, if not 0, takes the place of the setting for this metric.
	MinEffect float64
}

// MetricChange is the change in one metric of a suite.
type MetricChange struct {
	Name   string `json:"name"`
	Effect Effect `json:"effect"`
	// Levels holds, for the largest few of Decision.Unplaced, the fitted level at each tested commit that reports it.
	Levels []Point `json:"levels,omitempty"`
	// StandsOut says that it moved against the rest of the suite, so that the
	// change also shows, and more plainly, in the values of [WithoutSharedNoise].
	StandsOut bool `json:"-"`
}

// Alone returns the settings and the runs of this metric by itself. A run that
// neither reported it nor timed out has a Value that is no number.
func (m SuiteMetric) Alone(s Settings, runs []Run) (Settings, []Run) {
	s.Worse = m.Worse
	if m.MinEffect > 0 {
		s.MinEffect = m.MinEffect
	}
	runs = slices.Clone(runs)
	for i := range runs {
		if runs[i].Value = m.valueIn(runs[i].Sample); runs[i].TimedOut {
			runs[i].Value = 0
		}
		runs[i].Values = nil
	}
	return s, runs
}

func (m SuiteMetric) valueIn(s Sample) float64 {
	if value, ok := s.Values[m.Name]; ok {
		return value
	}
	return math.NaN()
}

// Judged returns the metrics that convict. If none is marked, all do.
func Judged(metrics []SuiteMetric) []SuiteMetric {
	if judged := slices.DeleteFunc(slices.Clone(metrics), func(m SuiteMetric) bool { return !m.Judged }); len(judged) > 0 {
		return judged
	}
	return metrics
}
