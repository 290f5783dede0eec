package api

// MetricChange is the change in one metric.
type MetricChange struct {
	Metric
	Effect
}

// ComparedMetric is how B stands to A in one of several metrics.
type ComparedMetric struct {
	MetricChange
	State string `json:"state" enum:"worse,better,inconclusive"`
}

// MetricOf returns the metric that a culprit's effect is in, or nil for passes and failures.
func (b Bisection) MetricOf(c Culprit) *Metric {
	if len(c.Metrics) == 0 {
		return b.Metric
	}
	return &c.Metrics[0].Metric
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

// Scatter says how the bad commit's runs vary more than the good one's.
type Scatter struct {
	Before     float64 `json:"before" doc:"The standard deviation at the good commit"`
	After      float64 `json:"after" doc:"The same at the bad commit"`
	SecondMode bool    `json:"second_mode,omitempty" doc:"The bad commit's runs fall in two groups"`
}
