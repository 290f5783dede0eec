package bisect

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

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

// A prospect is a view that has not been searched yet.
type prospect struct {
	view
	// logOdds are the screening's, of a culprit in it.
	logOdds float64
	// owed says that the suite has no answer until this view has one.
	owed bool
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

// leads are the gaps in which metrics that are not judged step. Together they are worth one hint.
func (q *suite) leads() []Lead {
	series := make([]*panel.Series, len(q.others))
	for j, c := range q.others {
		if series[j] = c.quiet; c.quiet == nil {
			series[j] = q.Series(c.positions)
		}
	}
	// One that has the judged metric's own noise would only repeat what that has shown by chance.
	series = slices.DeleteFunc(series, func(s *panel.Series) bool { return q.main.quiet != nil && q.main.quiet.Follows(s) })
	probabilities := panel.StepsTogether(series, q.shares)
	var leads []Lead
	total, open := max(1, floats.Sum(probabilities)), q.openGaps(probabilities)
	for gap, p := range probabilities {
		if p > q.errorRate() && open[gap] {
			leads = append(leads, Lead{q.gap(gap), p / total})
		}
	}
	return leads
}

// openGaps says where a lead may still hold the one judged metric's step. Where the
// runs have excluded that, it would only raise the suspicion of a second culprit.
func (q *suite) openGaps(leads []float64) []bool {
	open := slices.Repeat([]bool{len(q.judged) > 1}, len(leads))
	for _, v := range []view{{column: q.main}, {column: q.main, quiet: true}} {
		if v.series() == nil {
			continue
		}
		odds, least := make([]float64, len(leads)), q.leastStep(v)
		for gap, step := range v.series().Steps(nil) {
			odds[gap] = step.LogFactor(least) + math.Log(q.shares[gap]+leads[gap])
		}
		total := floats.LogSumExp(odds)
		for gap := range open {
			open[gap] = open[gap] || !q.acquits(odds[gap]-total)
		}
	}
	return open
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

// screen returns the views that may hold a culprit which is not yet known, the likeliest first.
// A metric that shares its noise changes against the suite or with it. Its quiet view
// shows the first and the main view the second, so that no slow run counts many times.
func (q *suite) screen() []prospect {
	var prospects []prospect
	for _, quiet := range []bool{false, true} {
		cuts := q.cuts(quiet)
		for _, c := range q.judged {
			v := view{column: c, quiet: quiet}
			if v.series() == nil || !quiet && c.quiet != nil && c != q.main {
				continue
			}
			steps, least, prior := v.series().Steps(cuts), q.leastStep(v), math.Log(changeOdds/q.among(v))
			if !quiet && c.quiet != nil && len(cuts) > 0 {
				// Ruling out a faint further change in all metrics would cost what the quiet view saved.
				least = max(least, usualStep*c.raw.Noise)
			}
			for _, v.Stretch = range cuts.Stretches(q.Sites()) {
				p := prospect{view: v, logOdds: prior + q.logFactor(steps, v.Stretch, least), owed: v == q.mainView()}
				newest := panel.Stretch{From: v.To, To: v.To}
				promising := p.logOdds > math.Log((1-sure)/2) || v.From < v.To && v.series().SpikesIn(newest, usualStep*least) > 1
				if (p.owed || promising && !q.misleads(v)) && !q.searched(v) {
					prospects = append(prospects, p)
				}
			}
		}
	}
	slices.SortStableFunc(prospects, func(a, b prospect) int { return cmp.Compare(b.logOdds, a.logOdds) })
	return prospects
}

// misleads says that a quiet view rises from end to end because the other metrics
// got better, as far as the raw values show. While no culprit is known the main
// view is owed an answer, so placing that rise would only cost runs.
func (q *suite) misleads(v view) bool {
	if !v.quiet || len(q.places) > 0 {
		return false
	}
	c, least := v.column, q.leastStep(v)
	rawRise, _ := c.raw.Rise(v.From, v.To)
	rise, _ := c.quiet.Rise(v.From, v.To)
	explains := func(raw, quiet panel.Estimate) bool {
		hidesCulprit := raw.LogRatio(usualStep*least)+math.Log(changeOdds) > 0
		return quiet.Size > max(0, rise.Size-least) && !hidesCulprit && q.acquits(raw.LogRatio(quiet.Size))
	}
	// If the rise is one step, the runs between the ends tell as well.
	steps := c.quiet.Steps(nil)
	gap := panel.Plainest(steps)
	return explains(rawRise, rise) || explains(c.raw.Steps(nil)[gap], steps[gap])
}

// logFactor is the log Bayes factor of a culprit in a stretch, times the stretch's share of the prior.
func (q *suite) logFactor(steps []panel.Estimate, sites panel.Stretch, least float64) float64 {
	top, sum := -math.MaxFloat64, 0.0
	for gap := sites.From; gap < sites.To; gap++ {
		if factor := steps[gap].LogFactor(least); factor > top {
			top, sum = factor, sum*math.Exp(top-factor)+q.shares[gap]
		} else {
			sum += q.shares[gap] * math.Exp(factor-top)
		}
	}
	return top + math.Log(sum)
}

// unsettled returns the raw views whose ends leave room for a step that matters,
// the most room first. The screening weighs a metric as one of many; this holds
// each of them, however noisy, to the same bound. Before a range is cleared, it
// also returns those that scatter more at the newer end.
func (q *suite) unsettled() []prospect {
	if len(q.judged) == 1 || q.unplaced() >= 0 {
		return nil // Its own views have bounded a single metric, and an unplaced change clears nothing.
	}
	var prospects []prospect
	cuts, score, plain := q.cuts(false), q.score(1), q.score(float64(len(q.judged)))
	for _, c := range q.judged {
		for _, stretch := range cuts.Stretches(q.Sites()) {
			v := view{column: c, Stretch: stretch}
			rise, noise := c.raw.Rise(stretch.From, stretch.To)
			margin := cmp.Or(q.saidStep(c), noise)
			if len(cuts) > 0 {
				margin *= usualStep
			}
			most := rise.Size + rise.Margin(score)
			if !rise.Known() || q.searched(v) {
				continue
			}
			if len(cuts) == 0 && c.raw.Widens(stretch.From, stretch.To, plain) {
				prospects = append(prospects, prospect{v, 0, true})
				continue
			}
			if most <= margin || rise.Size <= 0 && c.raw.Noise == 0 {
				continue
			}
			if !q.keepsWithMain(c, stretch, margin) {
				prospects = append(prospects, prospect{v, most / margin, true})
			}
		}
	}
	slices.SortStableFunc(prospects, func(a, b prospect) int { return cmp.Compare(b.logOdds, a.logOdds) })
	return prospects
}

// keepsWithMain says that a metric's own part rises by less than a margin over a
// stretch, and that the main metric stands for the rest of it.
func (q *suite) keepsWithMain(c *column, sites panel.Stretch, margin float64) bool {
	if c.quiet == nil {
		return false
	}
	if own, _ := c.quiet.Rise(sites.From, sites.To); own.Size+own.Margin(q.score(1)) > margin {
		return false
	}
	ahead, _ := q.Series(c.less(q.main.positions)).Rise(sites.From, sites.To)
	return ahead.Size <= ahead.Margin(q.score(float64(len(q.judged))))
}

// score is the normal score that chance takes one of some metrics beyond at the error rate.
func (q *suite) score(metrics float64) float64 {
	return max(0, -distuv.UnitNormal.Quantile(q.errorRate()/metrics))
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
	// An earlier run that lacks the metric does not show that its commit cannot be tested.
	e.Runs = slices.DeleteFunc(e.Runs, func(r Run) bool { return r.Reused && !r.Skip && math.IsNaN(r.Value) })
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
