package bisect

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"bisectd/internal/stats/panel"
)

// A prospect is a view that has not been searched yet.
type prospect struct {
	view
	// logOdds are the screening's, of a culprit in it.
	logOdds float64
	// owed says that the suite has no answer until this view has one.
	owed bool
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
