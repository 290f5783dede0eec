package bisect

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bisectd/internal/stats/bayes"
	"bisectd/internal/stats/panel"
)

// A view is one series for the search: a judged metric over a stretch of sites,
// raw or quiet. The quiet one is less the noise that the metric shares. It shows
// a step in far fewer runs, but not whether this metric or the others took it.
type view struct {
	column *column
	quiet  bool
	panel.Stretch
}

func (v view) series() *panel.Series {
	if v.quiet {
		return v.column.quiet
	}
	return v.column.raw
}

// prepare builds the series, chooses the main metric, and gathers the leads.
func (q *suite) prepare() {
	for _, c := range q.judged {
		if c.raw = q.Series(c.positions); c.shared != nil {
			c.quiet = q.Series(c.less(c.shared))
		}
	}
	q.main = mostTypical(q.judged)
	// The main metric alone screens the timeouts, as values well beyond its worst.
	positions, worst := slices.Clone(q.main.positions), 0.0
	for _, position := range positions {
		if position > worst {
			worst = position
		}
	}
	for row, i := range q.rows {
		if q.evidence.Runs[i].TimedOut {
			positions[row] = worst + 1
		}
	}
	q.main.raw = q.Series(positions)

	q.shares = make([]float64, q.Sites()-1)
	for gap := range q.shares {
		q.shares[gap] = float64(q.gap(gap).size())
	}
	floats.Scale(1/floats.Sum(q.shares), q.shares)
	q.evidence.Leads = slices.Concat(q.evidence.Leads, q.leads())
}

// mostTypical returns the steadiest of the metrics that are most often reported and share most of their noise.
func mostTypical(metrics []*column) *column {
	fewest := slices.MinFunc(metrics, byAbsence).absent()
	metrics = slices.DeleteFunc(slices.Clone(metrics), func(c *column) bool { return c.absent() > fewest })
	sharing := slices.DeleteFunc(slices.Clone(metrics), func(c *column) bool { return c.quiet == nil })
	if len(sharing) == 0 {
		return metrics[0]
	}
	slices.SortStableFunc(sharing, func(a, b *column) int { return cmp.Compare(a.quiet.Noise*b.raw.Noise, b.quiet.Noise*a.raw.Noise) })
	return slices.MinFunc(sharing[:(len(sharing)+1)/2], func(a, b *column) int { return cmp.Compare(a.raw.Noise, b.raw.Noise) })
}

func byAbsence(a, b *column) int { return a.absent() - b.absent() }

func (c *column) absent() (n int) {
	for _, value := range c.values {
		if math.IsNaN(value) {
			n++
		}
	}
	return n
}

// among is how many times less likely a view's metric is to change, on the
// whole line, than the one metric of a plain search.
func (q *suite) among(v view) float64 {
	among, together := float64(len(q.judged)), !v.quiet && v.column.quiet != nil
	further, main := len(q.cuts(false)) > 0, v.column == q.main && !v.quiet
	if main && (together || !further) {
		among = 1 // It stands for a change in all.
	}
	if further {
		// A culprit explains why the search began. A further one is still at even odds in a large suite.
		among = max(furtherAmong, among*changeOdds)
	}
	if together {
		among *= togetherAmong // The metric's own changes are the quiet view's.
	}
	return among
}

// level is a value that is typical of a metric where it is first reported.
func (q *suite) level(c *column) float64 {
	for site := range q.Sites() {
		if values := q.valuesIn(c, panel.Stretch{From: site, To: site}); len(values) > 0 {
			return q.Middle(values)
		}
	}
	return c.unit
}

// saidStep is the smallest step that the user cares for, on a metric's scale, or 0.
func (q *suite) saidStep(c *column) float64 {
	if share := cmp.Or(c.MinEffect, q.MinEffect); share > 0 {
		return c.distance(q.level(c), share)
	}
	return 0
}

// leastStep is the smallest that makes a culprit. Where none is said, a quiet view
// looks for down to half of what the raw one does, which takes about 100 runs to confirm.
func (q *suite) leastStep(v view) float64 {
	return cmp.Or(q.saidStep(v.column), bayes.UnsaidEffect*max(v.series().Noise, v.column.raw.Noise/2))
}

// search decides one view.
func (q *suite) search(v view) Decision {
	s, e := q.Settings, q.evidence
	s, e.Runs = v.column.Alone(s, e.Runs)
	if v.quiet {
		q.quieten(v.column, e.Runs)
		if least := q.leastStep(v); s.MinEffect == 0 && least > bayes.UnsaidEffect*v.series().Noise {
			s.MinEffect = v.column.shareOf(v.column.unit*v.column.sign, least)
		}
	}
	e.Among, e.judged, e.Untestable = q.among(v)/floats.Sum(q.shares[v.From:v.To]), len(q.judged), slices.Clone(e.Untestable)
	if commits, added := q.addedIn(v.column); added && v.column != q.main {
		e.Untestable = append(e.Untestable, Span{0, commits.Last - 1}) // findAdded looks there.
	}
	if v.From > 0 {
		e.Untestable = append(e.Untestable, Span{0, q.commits[v.From] - 1})
	}
	if v.To < q.Sites()-1 {
		e.Untestable = append(e.Untestable, Span{q.commits[v.To] + 1, e.Last})
	}
	return decideMetric(s, e, v.column.Name)
}

// decideMetric decides on the runs of one metric of a suite.
func decideMetric(s Settings, e Evidence, name string) Decision {
	e.Runs = slices.DeleteFunc(e.Runs, lacksInReuse)
	e.Metrics = nil
	d := decideVetted(s, e)
	d.Metric = name
	for _, changes := range [][]Change{d.Culprits, d.Improvements} {
		for i, c := range changes {
			changes[i].Metrics = []MetricChange{{Name: name, Effect: c.Effect}}
		}
	}
	return d
}
