package bisect

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

// changes describes the culprits or the improvements in some gaps, the largest first.
func (b *belief) changes(gaps []int, culprits bool) []Change {
	if len(gaps) == 0 {
		return nil
	}
	draws, probabilities := b.Draws, b.Other
	if culprits {
		// The smallest effect that matters says nothing of how large this one is.
		line := b.line()
		line.MinEffect /= 4
		draws, probabilities = b.infer(line).Sample(effectDraws), b.Culprit
	}
	changes, steps := make([]Change, len(gaps)), map[Span]float64{}
	for i, gap := range gaps {
		given := draws
		if !culprits {
			given = improvingAt(draws, gap)
		}
		effect, step := b.effect(given, gap)
		changes[i] = Change{Span: b.gap(gap), Probability: min(1, probabilities[gap]), Effect: effect}
		steps[b.gap(gap)] = math.Abs(step)
	}
	slices.SortStableFunc(changes, func(x, y Change) int { return cmp.Compare(steps[y.Span], steps[x.Span]) })
	return changes
}

// improvingAt returns the draws that get better in a gap. An improvement is told on less
// evidence than an interval needs, so its size is given that it is one.
func improvingAt(draws []bayes.Draw, gap int) []bayes.Draw {
	return slices.DeleteFunc(slices.Clone(draws), func(draw bayes.Draw) bool {
		before, after := across(&draw, gap)
		return after.Level > before.Level
	})
}

// effect measures the change in a gap, and also returns it as a step on the axis.
func (b *belief) effect(draws []bayes.Draw, gap int) (Effect, float64) {
	from, to := b.sideOf(gap, -1), b.sideOf(gap, +1)
	plain := b.Kind == Metric && b.Creep < 0.5 && plainlyApart(from, to)
	if plain {
		// The runs leave no question, and a reader expects a level among them.
		from.value, to.value = from.or(b.axis.from(from.middle)), to.or(b.axis.from(to.middle))
		from.known, to.known = true, true
	}
	return b.measure(draws, from, to, func(draw *bayes.Draw) (float64, float64) {
		before, after := across(draw, gap)
		if plain && after.Next.Share > before.Next.Share {
			// Should only some runs be slow, these are the ones that the levels describe.
			return before.Next.Centre, after.Next.Centre + after.Next.Distance
		}
		return before.Level + draw.CreepAt(gap), after.Level + draw.CreepAt(gap)
	})
}

// measure sums up the two levels that each draw gives for a change.
func (b *belief) measure(draws []bayes.Draw, from, to side, levelsOf func(*bayes.Draw) (before, after float64)) (Effect, float64) {
	var levels, steps, befores, afters, sizes []stats.Weighted
	for i := range draws {
		before, after := levelsOf(&draws[i])
		weight := draws[i].Weight
		if before == after {
			weight *= stats.Tiny // The effect is given that there is a change.
		}
		levels, steps = append(levels, stats.Weighted{Value: before, Weight: weight}), append(steps, stats.Weighted{Value: after - before, Weight: weight})
	}
	// Two separate medians could come from different models, and misstate the step.
	level, step := stats.Quantiles(slices.Clone(levels), 0.5)[0], stats.Quantiles(slices.Clone(steps), 0.5)[0]
	back := amongRuns(level, step, from, to) - level
	for i, before := range levels {
		add := func(sample *[]stats.Weighted, value float64) {
			*sample = append(*sample, stats.Weighted{Value: value, Weight: before.Weight})
		}
		x, y := from.level(b.axis.from(before.Value+back)), to.level(b.axis.from(before.Value+back+steps[i].Value))
		add(&befores, x)
		add(&afters, y)
		if size, ok := b.axis.size(x, y); ok {
			add(&sizes, size)
		}
	}
	e := Effect{Before: from.or(b.axis.from(level + back)), After: to.or(b.axis.from(level + back + step)), AtLeast: to.timedOut}
	e.BeforeInterval, e.AfterInterval = b.interval(befores, e.Before), b.interval(afters, e.After)
	if size, ok := b.axis.size(e.Before, e.After); ok && len(sizes) > 0 {
		interval := b.interval(sizes, size)
		e.Size, e.SizeInterval = &size, &interval
	}
	return e, step
}

// amongRuns moves a level as little as it takes for a step from there to lead from among one side's runs to among
// the other's. Levels are those of the machine as it is now, and it may have drifted since either side ran.
func amongRuns(level, step float64, from, to side) float64 {
	if from.known || to.known || len(from.values) == 0 {
		return level
	}
	low, high := max(floats.Min(from.values), floats.Min(to.values)-step), min(floats.Max(from.values), floats.Max(to.values)-step)
	return max(min(low, high), min(level, max(low, high)))
}

// A side is what the runs on one side of a change say by themselves.
type side struct {
	// known says that value is what a person would count: the share of runs that
	// failed, a median, or the one value that all gave. The last is also exact.
	known, exact bool
	value        float64
	// timedOut says that most runs did; value is then the worst that was seen.
	timedOut bool
	// values are the runs on the axis, and middle is their median.
	values []float64
	middle float64
	// seen is the range of their values, which no reported level leaves.
	seen Interval
}

func (s side) width() float64 { return floats.Max(s.values) - floats.Min(s.values) }

// plainlyApart says that the step between two sides is three times their mean width.
func plainlyApart(a, b side) bool { return 1.5*(a.width()+b.width()) < math.Abs(a.middle-b.middle) }

func (s side) or(fitted float64) float64 {
	if s.known {
		return s.value
	}
	return s.seen.hold(fitted)
}

func (s side) level(fitted float64) float64 {
	if s.exact {
		return s.value
	}
	return fitted
}

// sideOf pools the sites from a gap to the next likely change in a direction.
func (b *belief) sideOf(gap, direction int) side {
	var samples []Sample
	var values []float64
	changes := 0.0
	for site := gap + max(0, direction); changes < 0.5; site += direction {
		samples, values = append(samples, b.sites[site].samples...), append(values, b.sites[site].values...)
		if gap += direction; gap < 0 || gap >= len(b.Culprit) {
			break
		}
		changes += b.Culprit[gap] + b.Other[gap]
	}
	s := b.pool(samples, values)
	s.values, s.middle, s.seen = values, middleOf(values), b.axis.seen(samples)
	return s
}

func (v *survey) pool(samples []Sample, values []float64) side {
	if v.Kind == PassFail {
		return side{known: true, value: floats.Sum(values) / float64(len(values))}
	}
	timeouts := 0
	for _, s := range samples {
		if s.TimedOut {
			timeouts++
		}
	}
	switch {
	case 2*timeouts > len(samples):
		return side{known: true, exact: true, value: v.axis.worst, timedOut: true}
	case timeouts == 0 && len(values) > 1 && floats.Min(values) == floats.Max(values):
		return side{known: true, exact: true, value: samples[0].Value}
	}
	return side{}
}

// interval always holds the estimate.
func (b *belief) interval(sample []stats.Weighted, estimate float64) Interval {
	tail := b.allowedRisk() / 2
	q := stats.Quantiles(sample, tail, 1-tail)
	return Interval{min(q[0], estimate), max(q[1], estimate)}
}

// couldMiss bounds a further step in any gap but the named ones, by the runs
// between that gap and the nearest named ones on either side.
func (b *belief) couldMiss(named []int) float64 {
	// The rest of a run is what the fitted levels leave of it.
	levels, rests := b.levels(), make([][]float64, len(b.sites))
	runs := b.runs
	if b.Kind == Metric {
		runs = bayes.Steadied(runs, len(b.sites))
	}
	for _, r := range runs {
		if b.Kind != PassFail {
			r.Value -= levels[r.Site]
		}
		rests[r.Site] = append(rests[r.Site], r.Value)
	}
	noise := stats.Noise(slices.Concat(rests...))
	most, from := 0.0, 0
	for _, to := range append(slices.Clone(named), len(b.Culprit)) {
		for gap := from; gap < to; gap++ {
			before, after := slices.Concat(rests[from:gap+1]...), slices.Concat(rests[gap+1:to+1]...)
			if b.Kind != PassFail {
				most = max(most, stats.MedianRiseRuledOut(before, after, noise, b.Confidence))
			} else if slices.Contains(before, 0) { // What has always failed cannot be seen to fail more.
				most = max(most, stats.RiseRuledOut(before, after, b.Confidence))
			}
		}
		from = to + 1
	}
	return b.effectOfRise(most)
}
