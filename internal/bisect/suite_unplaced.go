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
	return changes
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
