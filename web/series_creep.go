package web

import (
	"slices"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/detect/regression"
)

// drawCreep puts one flag and one slope for a series' creep in place of the small steps that it is seen as.
func (c *seriesChart) drawCreep(values []float64) {
	creep := c.Change
	if creep == nil || creep.Shape != string(regression.Creep) {
		return
	}
	first, last := api.IndexOf(c.Points, creep.From.Commit), api.IndexOf(c.Points, creep.To.Commit)
	if last < 0 {
		return
	}
	within := func(step api.Change) bool { return first < step.Index && step.Index <= last }
	steps := slices.DeleteFunc(slices.Clone(c.Changes), func(step api.Change) bool {
		share := (step.After - step.Before) / (creep.After - creep.Before)
		return step.Regression == nil && within(step) && share > 0 && share < 1
	})
	whole := flagOf(c.Kind, api.Change{Index: last, Status: creep.Status, Direction: creep.Direction, Before: creep.Before, After: creep.After})
	whole.Label = "creep"
	c.Plot.Changes = append(each(steps, func(step api.Change) seriesFlag { return flagOf(c.Kind, step) }), whole)
	// One slope would be untrue across a real step, or from a start that the chart does not reach.
	if first < 0 || slices.ContainsFunc(steps, within) {
		return
	}
	steps = append(steps, api.Change{Index: first}, api.Change{Index: last + 1})
	slices.SortFunc(steps, func(a, b api.Change) int { return a.Index - b.Index })
	c.Plot.Levels = levelsOf(values, steps, c.Metric == nil)
	slope := slices.IndexFunc(c.Plot.Levels, func(l seriesLevel) bool { return l.First == first })
	c.Plot.Levels[slope] = seriesLevel{bisect.Span{First: first, Last: last}, creep.Before, creep.After}
}
