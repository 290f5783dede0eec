package regression

import (
	"math"
	"slices"

	"bisectd/internal/stats"
)

const (
	// lastingPoints on a new level make a change last, as changepoint.Detect has it.
	lastingPoints = 5
	// nearPoints is how far more points may move a step.
	nearPoints = 3 * lastingPoints
	// plausible is the log-likelihood by which a step's place may trail the best and stay in its range.
	plausible = 6.0
)

// detection is a change for the worse as one series shows it now. It comes and
// goes, and moves a little, as points arrive.
type detection struct {
	*analysis
	// The old level's points go from start up to index, and the new level's from there up to end.
	start, index, end int
	before, after     float64
	strength          float64
	lasting           bool
	// likeliest is the span between the points beside index, unless they are of one
	// commit. Span also holds every other place that is plausible, but for a suspect in a test.
	likeliest, span span
	// twin, if set, is the same change in the metric's other analysis.
	twin *detection
}

// detections returns the changes for the worse that a commit may have caused.
func (c *analysis) detections() []detection {
	var found []detection
	for i, change := range c.changes {
		if change.After <= change.Before {
			continue
		}
		// Where one commit gave both levels, the machine changed and not the code.
		if s := c.detectionOf(i); !s.span.empty() {
			found = append(found, s)
		}
	}
	if c.own != nil {
		return c.withOwn(found)
	}
	return found
}

// detectionOf places one of the changes, in either direction, among the commits.
func (c *analysis) detectionOf(i int) detection {
	change := c.changes[i]
	s := detection{analysis: c, index: change.Index, end: len(c.values), before: change.Before, after: change.After, strength: change.Strength, lasting: change.Confirmed}
	if i > 0 {
		s.start = c.changes[i-1].Index
	}
	if i+1 < len(c.changes) {
		s.end = c.changes[i+1].Index
	}
	s.likeliest = c.between(s.index, s.index)
	// A suspect's range that missed its step by a night would have its recheck refute it.
	if s.span = s.likeliest; s.lasting || c.Kind == Metric && !s.span.empty() {
		s.span = c.between(s.places())
	}
	if s.likeliest.empty() {
		s.likeliest = s.span
	}
	return s
}

// between returns the commits that may hold a step whose first point is one of first to last.
func (c *analysis) between(first, last int) span {
	return span{c.Points[first-1].Commit, c.Points[last].Commit}
}

// places returns the first and the last point at which the new level may plausibly begin.
func (s detection) places() (first, last int) {
	likelihoods := make([]float64, s.end-s.start)
	for i := 1; i < len(likelihoods); i++ {
		likelihoods[i] = likelihoods[i-1] - s.favoursAfter(s.values[s.start+i-1])
	}
	least := slices.Max(likelihoods[1:]) - plausible
	first, last = s.index, s.index
	for i := 1; i < len(likelihoods); i++ {
		if likelihoods[i] >= least {
			first, last = min(first, s.start+i), max(last, s.start+i)
		}
	}
	return first, last
}

// favoursAfter returns the log-likelihood of a value on the new level, less that on the old.
func (s detection) favoursAfter(value float64) float64 {
	if s.Kind != Metric {
		const seldom = 0.001
		before, after := min(max(s.before, seldom), 1-seldom), min(max(s.after, seldom), 1-seldom)
		return value*math.Log(after/before) + (1-value)*math.Log((1-after)/(1-before))
	}
	const oneSpike = plausible + 1
	ratio := (s.after - s.before) / s.noise * (value - s.before/2 - s.after/2) / s.noise
	if math.IsNaN(ratio) {
		return 0
	}
	return min(max(ratio, -oneSpike), oneSpike)
}

func (s detection) shift() Shift {
	return Shift{Series: s.ID, Before: s.turn(s.before), After: s.turn(s.after), Strength: s.strength}
}

// size is that of the effect; a metric that rose from 0 has no bound.
func (s detection) size() float64 {
	if effect := Effect(s.Kind, s.before, s.after); effect != nil {
		return math.Abs(*effect)
	}
	return math.Inf(1)
}

// isNews says that the change is recent, still in effect, and was not already old when it was imported.
func (s detection) isNews() bool {
	const recent = 60
	opening := s.Points[s.index:min(s.index+lastingPoints, len(s.Points))]
	return len(s.Points)-s.index <= recent &&
		slices.ContainsFunc(opening, func(p Point) bool { return !p.Imported }) &&
		!s.isBack(s.index, s.before, s.after, surely)
}

// clarity orders the detections of one regression by how few runs would show
// them. A failing test comes first, since it explains the metrics of its run.
func (s detection) clarity() float64 {
	const failing = 1000
	switch s.Kind {
	case Test:
		return 2*failing + s.after - s.before
	case Outcome:
		return failing + s.after - s.before
	}
	return min((s.after-s.before)/s.noise, failing)
}

// isNear says that a commit lies within a few points of the step.
func (s detection) isNear(commit Commit) bool {
	apart := s.index - s.from(commit)
	return max(apart, -apart) <= nearPoints
}

// mayBeginAt says that a metric's step might as well lie just before a commit
// nearby, since the points in between do not clearly belong where the detection has them.
func (s detection) mayBeginAt(commit Commit) bool {
	const clearly = 3.5
	other := s.from(commit)
	if s.Kind != Metric || other <= s.start || other >= s.end || other == s.index || !s.isNear(commit) {
		return false
	}
	lower, higher := s.values[s.start:s.index], s.values[s.index:max(other, s.index)]
	if other < s.index {
		lower, higher = s.values[other:s.index], s.values[s.index:s.end]
	}
	return stats.Median(higher)-stats.Median(lower) < clearly*s.noise*math.Sqrt(1/float64(len(lower))+1/float64(len(higher)))
}

// split returns the two steps of a change that the series shows as one, since
// too few points lie between them. The first is known.
func (s detection) split(known span) (first, second detection, ok bool) {
	const clearly, fewestAfter = 5, 2
	from := s.from(known.bad)
	for index := from + 1; s.Kind == Metric && index <= min(from+lastingPoints, s.end-fewestAfter); index++ {
		between, after := s.values[from:index], s.values[index:min(index+lastingPoints, s.end)]
		noise := s.noise
		if s.before != 0 {
			noise *= max(1, math.Abs(stats.Median(between)/s.before)) // Noise often grows with the level.
		}
		next := s.between(index, index)
		if next.empty() || slices.Min(after)-slices.Max(between) <= clearly*noise || stats.Median(between)-s.before <= clearly*s.noise/2 {
			continue
		}
		first, second = s, s
		first.index, first.end, first.after, first.likeliest, first.span = from, index, stats.Median(between), known, known
		second.start, second.index, second.likeliest, second.span = from, index, next, next
		second.before, second.after = first.after, stats.Median(s.values[index:s.end])
		return first, second, true
	}
	return first, second, false
}

// afterSpike returns the step that follows a spike at a commit, where the
// series shows them as one, since too few points on the old level lie between.
func (s detection) afterSpike(spike Commit) (later detection, ok bool) {
	// Passes among the failures of a flaky test are no return.
	const alwaysFails = 0.75
	index, back := s.firstReturn(s.from(spike), lastingPoints, s.before, s.after)
	if !back || s.Kind != Metric && s.after < alwaysFails {
		return later, false
	}
	for index < s.end && s.values[index] < s.before/2+s.after/2 {
		index++
	}
	if index >= s.end {
		return later, false
	}
	later, next := s, s.between(index, index)
	later.index, later.likeliest, later.span, later.lasting = index, next, next, s.lasting && s.end-index >= lastingPoints
	return later, !next.empty()
}
