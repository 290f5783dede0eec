package stages

import (
	"math"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/measure"
)

// suite is the metrics that the runs report. Where they report one, or only pass and fail, it has none.
type suite struct {
	// metrics has the directions that the searches look for.
	metrics []bisect.SuiteMetric
	judged  []bisect.SuiteMetric

	settings     Settings
	runs         []Run
	orientations map[string]orientation
	// timeouts stands in for a run that timed out, in the bisection of a fix.
	timeouts map[string]float64
}

func newSuite(s Settings, e Evidence) *suite {
	u := &suite{metrics: e.Metrics, judged: bisect.Judged(e.Metrics), settings: s, runs: e.Runs, orientations: map[string]orientation{}}
	if !s.FindFix || len(e.Metrics) == 0 {
		return u
	}
	u.metrics = slices.Clone(e.Metrics)
	for i, m := range u.metrics {
		u.metrics[i].Worse = map[measure.Direction]measure.Direction{measure.Higher: measure.Lower, measure.Lower: measure.Higher}[m.Worse]
	}
	if slices.ContainsFunc(e.Runs, func(run Run) bool { return run.TimedOut }) {
		u.timeouts = map[string]float64{}
		for _, m := range u.judged {
			u.timeouts[m.Name] = u.orient(m).timeout
		}
	}
	return u
}

// first names the first judged metric, if there is a suite.
func (u *suite) first() string {
	if len(u.judged) == 0 {
		return ""
	}
	return u.judged[0].Name
}

// orientation returns that of a judged metric.
func (u *suite) orientation(name string) orientation {
	v, known := u.orientations[name]
	if known {
		return v
	}
	metric := bisect.SuiteMetric{Worse: u.settings.Worse}
	if i := slices.IndexFunc(u.judged, func(m bisect.SuiteMetric) bool { return m.Name == name }); i >= 0 {
		metric = u.judged[i]
	}
	u.orientations[name] = u.orient(metric)
	return u.orientations[name]
}

func (u *suite) orient(metric bisect.SuiteMetric) orientation {
	s := u.settings
	s.Worse = metric.Worse
	return newOrientation(s, metric.Name, u.runs)
}

// sample is a run as a search sees it.
func (u *suite) sample(run Run) bisect.Sample {
	if len(u.metrics) == 0 {
		return u.orientation("").sample(run)
	}
	sample := run.Sample
	if sample.Value = 0; run.TimedOut && u.timeouts != nil {
		sample.Values, sample.TimedOut = u.timeouts, false
	}
	return sample
}

// in returns a planner, only for reading, that sees the runs by one metric of the suite, or by its own if none is named.
func (p *planner) in(metric string) *planner {
	if metric == "" || metric == p.orientation.metric {
		return p
	}
	other := *p
	other.orientation = p.suite.orientation(metric)
	return &other
}

// height is a run's place on the planner's scale, unless it lacks the metric.
func (p *planner) height(run Run) (float64, bool) {
	height := p.orientation.heightOf(p.orientation.sample(run))
	return height, run.speaks() && !math.IsNaN(height)
}

// omits says that a run reported other metrics, but not this one.
func (v orientation) omits(run Run) bool {
	_, reported := v.value(run)
	return run.Omits || v.metric != "" && run.speaks() && !run.TimedOut && !reported
}

// lacks says that a candidate cannot be tested in one metric of a suite, though it may be in others.
func (p *planner) lacks(r *record, metric string) bool {
	return p.alwaysOmits(r, p.in(metric).orientation.omits)
}

// byMetric gives a candidate's values in the metric of each culprit, if several are judged.
func (p *planner) byMetric(r *record) map[string][]float64 {
	if len(p.suite.judged) <= 1 || len(p.decision.Culprits) == 0 {
		return nil
	}
	values := map[string][]float64{}
	for _, f := range p.findings {
		if own := p.in(f.metric()).tally(r).Values; len(own) > 0 {
			values[f.metric()] = own
		}
	}
	return values
}

// metric names the metric of a suite that moved most at a finding.
func (f *finding) metric() string { return f.measured().metric() }

func (s step) metric() string {
	if len(s.change.Metrics) == 0 {
		return s.Metric
	}
	return s.change.Metrics[0].Name
}

// moves says that a finding has, or may have, an effect on a metric.
func (f *finding) moves(metric string) bool {
	return len(f.Metrics) == 0 || slices.ContainsFunc(f.Metrics, func(m bisect.MetricChange) bool { return m.Name == metric })
}
