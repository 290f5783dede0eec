package api

import "slices"

// MetricChange is the change in one metric.
type MetricChange struct {
	Metric
	Effect
}

// ComparedMetric is how B stands to A in one of several metrics.
type ComparedMetric struct {
	MetricChange
	State      string `json:"state" enum:"worse,better,inconclusive"`
	InSomeRuns bool   `json:"in_some_runs,omitempty" doc:"The sides differ in a share of their runs, which the change of the typical run does not show"`
}

// MetricOf returns the metric that a culprit's effect is in, or nil for passes and failures.
func (b Bisection) MetricOf(c Culprit) *Metric {
	if len(c.Metrics) == 0 {
		return b.Metric
	}
	return &c.Metrics[0].Metric
}

// EvidenceMetrics lists those in which the tested commits are shown: each culprit's, or else the one that leads, which may be nil.
func (b Bisection) EvidenceMetrics() (metrics []*Metric) {
	for _, c := range b.Culprits {
		m := b.MetricOf(c)
		if m != nil && slices.ContainsFunc(b.Commits, func(t TestedCommit) bool { return len(t.ByMetric[m.Name]) > 0 }) &&
			!slices.ContainsFunc(metrics, func(listed *Metric) bool { return listed.Name == m.Name }) {
			metrics = append(metrics, m)
		}
	}
	if len(metrics) == 0 {
		return []*Metric{b.Metric}
	}
	return metrics
}

// ValuesOf returns a tested commit's values in one of EvidenceMetrics.
func (b Bisection) ValuesOf(t TestedCommit, metric *Metric) []float64 {
	if metric == nil || b.Metric != nil && metric.Name == b.Metric.Name {
		return t.Values
	}
	return t.ByMetric[metric.Name]
}

// In returns the run with its value in one of several judged metrics.
func (r Run) In(metric string) Run {
	r.Value = nil
	if value, ok := r.Values[metric]; ok {
		r.Value = &value
	}
	return r
}

// Creep is a change that is spread over a stretch of commits. Its effect is the total, without any culprit's step.
type Creep struct {
	Range
	Effect
	Levels []CreepLevel `json:"levels" doc:"The fitted level at each tested commit, in order"`
}

// CreepLevel is the fitted level at one commit.
type CreepLevel struct {
	Commit string  `json:"commit"`
	At     int     `json:"at" doc:"The commits since the older of the ends"`
	Level  float64 `json:"level"`
}

// Unplaced is a metric that changes from end to end at no commit that is named. Its effect is the total, without any culprit's step.
type Unplaced struct {
	MetricChange
	Levels []UnplacedLevel `json:"levels,omitempty" doc:"For the first five, the fitted level at each tested commit, in order"`
}

// UnplacedLevel is the fitted level of such a metric at one commit.
type UnplacedLevel struct {
	At    int     `json:"at" doc:"The commits since the oldest that was searched"`
	Level float64 `json:"level"`
}

// Scatter says how the bad commit's runs vary more than the good one's.
type Scatter struct {
	Before     float64 `json:"before" doc:"The standard deviation at the good commit"`
	After      float64 `json:"after" doc:"The same at the bad commit"`
	SecondMode bool    `json:"second_mode,omitempty" doc:"The bad commit's runs fall in two groups"`
}
