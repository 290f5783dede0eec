package regression

import (
	"math"
	"slices"

	"bisectd/internal/job"
	"bisectd/internal/stats/changepoint"
)

// Shape says how a series changed.
type Shape string

// The shapes. A series that has Stopped gets no more values, while others of its job do.
const (
	Step    Shape = "step"
	Creep   Shape = "creep"
	Stopped Shape = "stopped"
)

const (
	// falseChanges is the share of a job's steady series, all together, that may show a lasting change.
	falseChanges = 0.001
	// HalfWeightAge is the age, in points or in days, at which a change ranks like a new one of half its size.
	HalfWeightAge = 180
	// SilentCommits is how many commits must have been measured without a series, at least, for it to have stopped.
	SilentCommits = 3
)

// Change is the one that matters most in a series, of those that are still in effect.
type Change struct {
	Shape Shape
	Worse bool
	// Lasting is false for a suspect.
	Lasting       bool
	Before, After float64
	// It came after From and up to To. At is its likeliest place, or where a creep or the series ended.
	From, To, At Commit
	// Weight ranks it among changes of its age.
	Weight float64
}

// Survey returns the change of each series that has one, by its id. Unlike Review, it tells
// of what is old, imported, slow or for the better. Measured holds the job's measured commits, in order.
func Survey(series []Series, measured []Commit) map[int64]Change {
	var all []*analysis
	for _, s := range series {
		if len(s.Points) > 0 {
			all = append(all, analyze(s))
		}
	}
	threshold, changes := newThreshold(all), map[int64]Change{}
	for _, c := range all {
		change, found := c.stop(measured)
		if !found {
			change, found = c.mainChange(threshold)
		}
		if found {
			changes[c.ID] = change
		}
	}
	return changes
}

// stop says that the series has been silent for over twice as long as it ever was.
func (c *analysis) stop(measured []Commit) (Change, bool) {
	last, longest := -1, 0
	for _, p := range c.Points {
		at, _ := slices.BinarySearchFunc(measured, p.Position, func(c Commit, position int) int { return c.Position - position })
		if last >= 0 {
			longest = max(longest, at-last)
		}
		last = at
	}
	if silent := len(measured) - 1 - last; c.Kind == Outcome || longest == 0 || silent < SilentCommits || silent <= 2*longest {
		return Change{}, false
	}
	// It ranks like a small step, since benchmarks are removed on purpose, and tests more often still.
	weight, value := map[Kind]float64{Metric: 0.04, Test: 0.01}[c.Kind], c.Points[len(c.Points)-1].Value
	return Change{Shape: Stopped, Lasting: true, Before: value, After: value, From: measured[last], To: measured[last+1], At: measured[last], Weight: weight}, true
}

func (c *analysis) mainChange(threshold *threshold) (best Change, found bool) {
	if c.isSteady {
		return best, false
	}
	var highest float64
	offer := func(change Change, s detection, index int) {
		change.Worse, change.Before, change.After = s.after > s.before, c.turn(s.before), c.turn(s.after)
		change.At, change.Weight = c.Points[index].Commit, min(s.size(), 1)
		if !change.Worse {
			change.Weight /= 2
		}
		if score := change.Weight / (1 + float64(len(c.Points)-index)/HalfWeightAge); score > highest && !s.isBelow(job.Effect{}) {
			best, highest, found = change, score, true
		}
	}
	steps, strong := c.changes, zFor(falseChanges/float64(threshold.series[c.class()]))
	if c.Kind == Metric {
		if creep, others := changepoint.FindCreep(c.values, c.changes); creep != nil && creep.Strength >= strong {
			if steps = others; !c.isUndone(creep.Last, creep.Before, creep.After) {
				s := detection{analysis: c, before: creep.Before, after: creep.After}
				offer(Change{Shape: Creep, Lasting: true, From: c.Points[creep.First].Commit, To: c.Points[creep.Last].Commit}, s, creep.Last)
			}
		}
	}
	for i, step := range c.changes {
		s := c.detectionOf(i)
		sure := s.lasting && s.strength >= strong || (s.lasting || s.after > s.before) && threshold.cleared(s)
		if sure && slices.Contains(steps, step) && !s.span.empty() && !c.isUndone(s.index, s.before, s.after) {
			offer(Change{Shape: Step, Lasting: s.lasting, From: s.span.good, To: s.span.bad}, s, s.index)
		}
	}
	return best, found
}

// isUndone says that a lasting level after an index is more than half of the way back.
func (c *analysis) isUndone(index int, before, after float64) bool {
	return slices.ContainsFunc(c.changes, func(later changepoint.ChangePoint) bool {
		back := math.Signbit(later.After-later.Before) != math.Signbit(after-before)
		return later.Confirmed && later.Index > index && back && (later.After-before)/(after-before) < 0.5
	})
}
