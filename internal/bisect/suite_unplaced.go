package bisect

import (
	"math"
	"slices"

	"bisectd/internal/stats/panel"
)

// unplacedBeside lists the judged metrics that plainly get worse between the
// culprits, other than the one whose rise a decision already describes.
func (q *suite) unplacedBeside(d Decision) []MetricChange {
	var changes []MetricChange
	stretches, plain := q.cuts(false).Stretches(q.Sites()), q.score(q.chances())
	for _, c := range q.judged {
		if c.Name == d.Metric && (d.Creep != nil || d.State != Found) {
			continue
		}
		var total panel.Estimate
		for _, stretch := range stretches {
			if rise, _ := c.raw.Rise(stretch.From, stretch.To); rise.Known() {
				total = panel.Estimate{Size: total.Size + rise.Size, Error: math.Hypot(total.Error, rise.Error), Freedom: rise.Freedom}
			}
		}
		if total.Size >= q.leastStep(view{column: c}) && total.Size > total.Margin(plain) {
			changes = append(changes, MetricChange{Name: c.Name, Effect: c.effectFrom(q.level(c), total.Size, total.Margin(q.score(2)))})
		}
	}
	slices.SortStableFunc(changes, func(a, b MetricChange) int { return bySize(a.Effect, b.Effect) })
	// Every later decision is stored with them, and a suite may have thousands that creep.
	const mostFitted = 5
	for i, change := range changes[:min(len(changes), mostFitted)] {
		c := q.judged[slices.IndexFunc(q.judged, func(c *column) bool { return c.Name == change.Name })]
		for _, stretch := range stretches {
			changes[i].Levels = append(changes[i].Levels, q.levelsIn(c, stretch)...)
		}
	}
	return changes
}

// levelsIn fits a level that never falls to a metric's medians over a stretch, so that a slope and a step
// each keep their shape. It lies between those of the stretch's ends, on which the total rests.
func (q *suite) levelsIn(c *column, sites panel.Stretch) (levels []Point) {
	var medians, runs []float64
	for site := sites.From; site <= sites.To; site++ {
		if values := q.valuesIn(c, panel.Stretch{From: site, To: site}); len(values) > 0 {
			levels = append(levels, Point{q.commits[site], q.Middle(values)})
			medians, runs = append(medians, c.position(q.Middle(values))), append(runs, float64(len(values)))
		}
	}
	last := len(levels) - 1
	if last < 2 {
		return levels
	}
	low, high := min(medians[0], medians[last]), max(medians[0], medians[last])
	for i, median := range medians {
		medians[i] = max(low, min(high, median))
	}
	for i, fitted := range neverFalling(medians[1:last], runs[1:last]) {
		levels[1+i].Level = c.worsened(levels[0].Level, fitted-medians[0])
	}
	return levels
}

// neverFalling is the isotonic regression of some weighted values, by pooling adjacent violators.
func neverFalling(values, weights []float64) (fitted []float64) {
	type pool struct {
		mean, weight float64
		size         int
	}
	var pools []pool
	for i, value := range values {
		p := pool{value, weights[i], 1}
		for n := len(pools) - 1; n >= 0 && pools[n].mean > p.mean; n-- {
			weight := pools[n].weight + p.weight
			p, pools = pool{(pools[n].mean*pools[n].weight + p.mean*p.weight) / weight, weight, pools[n].size + p.size}, pools[:n]
		}
		pools = append(pools, p)
	}
	for _, p := range pools {
		fitted = append(fitted, slices.Repeat([]float64{p.mean}, p.size)...)
	}
	return fitted
}

// effectFrom describes a rise from a level, which is known within a margin.
func (c *column) effectFrom(level, rise, margin float64) Effect {
	low, high := c.worsened(level, rise-margin), c.worsened(level, rise+margin)
	e := Effect{Before: level, After: c.worsened(level, rise), BeforeInterval: Interval{level, level}, AfterInterval: Interval{min(low, high), max(low, high)}}
	if share := e.After/level - 1; isNumber(low/level) && isNumber(high/level) {
		e.Size, e.SizeInterval = &share, &Interval{min(low/level, high/level) - 1, max(low/level, high/level) - 1}
	}
	return e
}
