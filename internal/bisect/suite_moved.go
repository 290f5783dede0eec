package bisect

import (
	"fmt"
	"math"

	"bisectd/internal/stats/panel"
)

// sortOutMetrics works out which metrics moved at each culprit. It gives a
// decision if a few more runs would tell of some metric.
func (q *suite) sortOutMetrics() (Decision, bool) {
	for i, p := range q.places {
		if !q.convicts(p.evidence) {
			continue
		}
		var unsure *column
		if q.places[i].moved, unsure = q.moved(p); unsure == nil || q.runsLeft() == 0 {
			continue
		}
		raw, _ := q.stepsAt(unsure, p.gap)
		around := raw.Stretch
		runs := q.runsAround(p, around)
		// So many on each side tell a step of one standard deviation.
		enough := int(2 * math.Pow(q.score(float64(len(q.judged))), 2))
		if owed := float64(max(0, enough-runs[0]) + max(0, enough-runs[1])); owed > 0 {
			a := q.repeat(p, around, 1, owed/2, owed)
			a.Reason = fmt.Sprintf("A culprit is placed; repeating it and its parent, to see whether %s got worse there too.", unsure.Name)
			return q.describe(a), true
		}
	}
	return Decision{}, false
}

// moved lists the judged metrics that got worse at a culprit. Besides the one that
// found it, each is a chance to seem so, and they share the risk. It also
// returns a metric, if there is one, that is halfway to being listed.
func (q *suite) moved(p place) (moved []MetricChange, unsure *column) {
	cuts, plain, halfway := q.cuts(true), q.score(q.chances()), q.score(math.Sqrt(q.chances()))
	found := p.by.column.raw.StepAt(p.gap, cuts).Size
	// Two metrics that share their noise show far more plainly than either alone that they moved alike.
	alike := func(c *column) bool {
		apart := q.Series(c.less(p.by.column.positions)).StepAt(p.gap, cuts)
		return math.Abs(apart.Size) < found/2 && apart.Size+found/2 > apart.Margin(plain)
	}
	for _, c := range q.judged {
		finder := c == p.by.column
		if finder && (!p.by.quiet || p.Effect.AtLeast) {
			moved = append(moved, p.Metrics...)
			continue
		}
		raw, quiet := q.stepsAt(c, p.gap)
		if finder {
			// The search has told the quiet step from warm-up, modes and drift, which a mean cannot.
			shared, _ := q.stepIn(q.Series(c.shared), p.gap)
			quiet, _ = q.stepIn(c.quiet, p.gap)
			quiet.Size = c.position(p.Effect.After) - c.position(p.Effect.Before)
			raw.Size = quiet.Size + shared.Size
		}
		least := q.leastStep(view{column: c, quiet: c.quiet != nil})
		rises := func(step panel.Step, score float64) bool { return step.Size >= least && step.Rises(score) }
		size, standsOut, nearly := raw.Size, finder, rises(raw, halfway)
		if quiet.Known() {
			evidence := raw.LogRatio(quiet.Size)
			standsOut = finder || rises(quiet, plain) && q.convicts(evidence)
			nearly = nearly || rises(quiet, halfway) && !q.acquits(evidence)
			// The quiet step is the sharper, unless the raw values show that the others moved too.
			if standsOut && math.Abs(raw.Size-quiet.Size) <= raw.Margin(q.score(2)) {
				size = quiet.Size
			}
		}
		if standsOut || rises(raw, plain) || c.quiet != nil && raw.Size >= least && alike(c) {
			if effect, ok := q.effect(c, raw, p.gap, size); ok {
				moved = append(moved, MetricChange{Name: c.Name, Effect: effect, StandsOut: standsOut})
			}
		} else if nearly {
			unsure = c
		}
	}
	return moved, unsure
}

// stepsAt measures a metric's step in a gap, in its raw values and in any quiet ones.
func (q *suite) stepsAt(c *column, gap int) (raw, quiet panel.Step) {
	raw, rawSlopes := q.stepIn(c.raw, gap)
	if c.quiet == nil || raw.Size <= 0 {
		return raw, quiet
	}
	quiet, slopes := q.stepIn(c.quiet, gap)
	if slopes && !rawSlopes {
		raw, _ = raw.LessSlope(q.commits) // Only their noise hides it from the raw values.
	}
	return raw, quiet
}

// stepIn measures a series' step in a gap. If it plainly slopes around that, the slope is not part of the step.
func (q *suite) stepIn(series *panel.Series, gap int) (step panel.Step, slopes bool) {
	step = series.StepAt(gap, q.cuts(true))
	if less, slope := step.LessSlope(q.commits); slope.Differs(q.score(q.chances())) {
		return less, true
	}
	return step, false
}

// chances counts those of a metric to seem to move, so that all together keep to the risk.
func (q *suite) chances() float64 { return float64(len(q.judged)) / riskShare }

// effect describes a step of some size. Its intervals are those of the raw values.
func (q *suite) effect(c *column, raw panel.Step, gap int, size float64) (Effect, bool) {
	before, after := q.valuesIn(c, panel.Stretch{From: raw.From, To: gap}), q.valuesIn(c, panel.Stretch{From: gap + 1, To: raw.To})
	if len(before) == 0 || len(after) == 0 || !raw.Known() {
		return Effect{}, false
	}
	e := Effect{Before: q.Middle(before), After: q.Middle(after)}
	margin := 0.0
	if c.raw.Noise > 0 {
		e.After, margin = c.worsened(e.Before, size), raw.Margin(q.score(2))
	}
	between := func(a, b, estimate float64) Interval { return Interval{min(a, b, estimate), max(a, b, estimate)} }
	around := func(own, other []float64, estimate float64) Interval {
		centre, reach := q.Middle(own), margin*math.Sqrt(float64(len(other))/float64(len(own)+len(other)))
		if reach == 0 {
			return Interval{estimate, estimate}
		}
		return between(c.worsened(centre, -reach), c.worsened(centre, reach), estimate)
	}
	e.BeforeInterval, e.AfterInterval = around(before, after, e.Before), around(after, before, e.After)
	if share := e.After/e.Before - 1; isNumber(share) {
		e.Size, e.SizeInterval = &share, &Interval{share, share}
		if margin > 0 {
			e.SizeInterval = new(between(c.worsened(e.Before, raw.Size-margin)/e.Before-1, c.worsened(e.Before, raw.Size+margin)/e.Before-1, share))
		}
	}
	return e, true
}
