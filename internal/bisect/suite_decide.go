package bisect

// decideSuite searches the first judged metric by itself.
func decideSuite(s Settings, e Evidence) Decision {
	metric := Judged(e.Metrics)[0]
	s, e.Runs = metric.Alone(s, e.Runs)
	e.Metrics = nil
	d := Decide(s, e)
	d.Metric = metric.Name
	for i, c := range d.Culprits {
		d.Culprits[i].Metrics = []MetricChange{{Name: metric.Name, Effect: c.Effect}}
	}
	return d
}

// WithoutSharedNoise returns the runs of one metric of a suite, as [SuiteMetric.Alone] does.
func WithoutSharedNoise(metric SuiteMetric, _ []SuiteMetric, runs []Run) []Run {
	_, runs = metric.Alone(Settings{}, runs)
	return runs
}
