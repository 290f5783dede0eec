package bisect

import (
	"maps"
	"math"
	"slices"
	"sort"

	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

// Cuts says which runs may be cut short on a line whose values are durations, and what such runs count for.
//
// A run is cut at a limit between two levels that lie far apart. It then shows on which side of
// the limit its commit lies, and nothing more. So a search is shown it on the level of the nearest
// whole runs past the limit, and only while no difference among those is in question.
type Cuts struct {
	// anchors are the commits that have whole runs, in order.
	anchors []anchor
	// durations holds those of all whole runs, sorted. The runs that timed out stand at timeout.
	durations []float64
	timeout   float64
	// noise and alike are distances between logarithms.
	noise, alike float64
}

type anchor struct {
	at        int
	durations []float64
	// fresh says that this search made one of them, and cutAfter is the longest that one of its runs was let go.
	fresh    bool
	cutAfter float64
}

// past returns the durations beyond a limit.
func (a *anchor) past(limit float64) []float64 {
	return slices.DeleteFunc(slices.Clone(a.durations), func(d float64) bool { return d <= limit })
}

// NewCuts takes the runs of a line in the order of time.
func NewCuts(s Settings, runs []Run) *Cuts {
	c, byCommit := &Cuts{}, map[int]*anchor{}
	if slices.ContainsFunc(runs, func(r Run) bool { return r.TimedOut }) {
		for _, r := range runs {
			c.timeout = max(c.timeout, r.Value, r.Seconds)
		}
	}
	// The first run often fills caches, so a repeat of its commit takes its place.
	if len(runs) > 0 && slices.ContainsFunc(runs[1:], func(r Run) bool { return r.At == runs[0].At && r.Value > 0 && cutMargin*r.Value < runs[0].Value }) {
		runs = runs[1:]
	}
	for _, r := range runs {
		if byCommit[r.At] == nil {
			byCommit[r.At] = &anchor{at: r.At}
		}
		a, duration := byCommit[r.At], r.Value
		if r.TimedOut {
			duration = c.timeout
		}
		if a.cutAfter = max(a.cutAfter, r.AtLeast); !r.Skip && r.AtLeast == 0 && duration > 0 {
			a.durations, a.fresh = append(a.durations, duration), a.fresh || !r.Reused
		}
	}
	for _, at := range slices.Sorted(maps.Keys(byCommit)) {
		if a := byCommit[at]; len(a.durations) > 0 {
			c.anchors, c.durations = append(c.anchors, *a), append(c.durations, a.durations...)
		}
	}
	c.noise = noiseOfNeighbours(c.durations)
	if c.alike = min(max(stats.Outlier*c.noise, bayes.UsualNoise()), mostAlike); s.MinEffect > 0 {
		c.alike = min(c.alike, math.Log1p(s.MinEffect)/2)
	}
	slices.Sort(c.durations)
	return c
}

// noiseOfNeighbours estimates the standard deviation of some logarithms, of which most follow one on the same level.
func noiseOfNeighbours(durations []float64) float64 {
	var distances []float64
	for i := 1; i < len(durations); i++ {
		if d := math.Abs(math.Log(durations[i] / durations[i-1])); d < math.Log(cutMargin) {
			distances = append(distances, d)
		}
	}
	if len(distances) == 0 {
		return bayes.UsualNoise() / stats.Outlier
	}
	return stats.Median(distances) // For normal noise, that is 0.95 standard deviations.
}

// around returns the nearest anchors at or before a commit and at or after it, if it has both.
func (c *Cuts) around(at int) (from, to int, ok bool) {
	to = sort.Search(len(c.anchors), func(i int) bool { return c.anchors[i].at >= at })
	if to < len(c.anchors) && c.anchors[to].at == at {
		return to, to, true
	}
	return to - 1, to, to > 0 && to < len(c.anchors)
}

// Limit returns the seconds after which a run at a commit may be cut short, or 0 if it must be whole.
func (c *Cuts) Limit(at int) float64 {
	from, to, ok := c.around(at)
	if !ok {
		return 0
	}
	limit := c.limitBelow(slices.Max(slices.Concat(c.anchors[from].durations, c.anchors[to].durations)))
	if _, shown := c.level(at, limit); limit == 0 || !shown {
		return 0
	}
	for _, a := range c.anchors {
		quick := slices.Min(a.durations) <= limit
		switch {
		case quick && max(slices.Max(a.durations), a.cutAfter) >= limit:
			return 0 // One commit has runs on both sides, so no run is plainly on one.
		case quick && (a.at == at-1 || a.at == at+1) && !c.HasWhole(at):
			return 0 // If it is slow it is a culprit, which is owed a whole run.
		}
	}
	return limit
}

// limitBelow returns a limit in the highest wide gap among the durations up to one, or 0.
func (c *Cuts) limitBelow(duration float64) float64 {
	for i := sort.SearchFloat64s(c.durations, duration); i > 0; i-- {
		quick, slow := c.durations[i-1], c.durations[i]
		if limit := max(math.Sqrt(quick*slow), cutMargin*quick, quick+leastSaving); cutMargin*limit <= slow {
			return limit
		}
	}
	return 0
}

// HasWhole says that this search has made a whole run at a commit.
func (c *Cuts) HasWhole(at int) bool {
	from, to, ok := c.around(at)
	return ok && from == to && c.anchors[to].fresh
}

// level returns the duration to expect of a run at a commit that outlasts a limit. There is none
// between whole runs past the limit that differ, since only whole runs can place that change.
func (c *Cuts) level(at int, limit float64) (duration float64, known bool) {
	from, to, ok := c.around(at)
	if !ok {
		return 0, false
	}
	before, after := c.anchors[from].past(limit), c.anchors[to].past(limit)
	switch next := sort.SearchFloat64s(c.durations, limit); {
	case len(before)+len(after) == 0 && next < len(c.durations):
		return c.durations[next], true
	case len(before)+len(after) == 0:
		return limit, true
	case len(before) > 0 && len(after) > 0 && !c.isLevel(from, limit):
		return 0, false
	}
	return stats.Median(slices.Concat(before, after)), true
}

// isLevel says that the row of anchors past a limit, around one of them, shows no change.
func (c *Cuts) isLevel(one int, limit float64) bool {
	for one > 0 && len(c.anchors[one-1].past(limit)) > 0 {
		one--
	}
	var levels []float64
	for _, a := range c.anchors[one:] {
		past := a.past(limit)
		if len(past) == 0 {
			break
		}
		levels = append(levels, stats.Median(past))
	}
	return math.Log(slices.Max(levels)/slices.Min(levels)) <= c.alike
}

// StandIn returns what a search is shown in place of a run that was cut short, if anything.
func (c *Cuts) StandIn(r Run) (Sample, bool) {
	duration, known := c.level(r.At, r.AtLeast)
	sample := r.Sample
	if sample.AtLeast, sample.TimedOut = 0, duration == c.timeout; !sample.TimedOut {
		sample.Value = duration
	}
	return sample, known
}

// Scattered returns the nth stand-in with the noise of the whole runs, so that stand-ins do not pass for exact values.
func (c *Cuts) Scattered(s Sample, n int) Sample {
	s.Value *= math.Exp(min(c.noise, mostAlike) * evenNormal(n))
	return s
}

// Effect measures a change by the durations of the whole runs on its two sides.
func (c *Cuts) Effect(before, after []float64, confidence float64) Effect {
	around := func(centre float64, runs ...int) Interval {
		variance := 0.0
		for _, n := range runs {
			variance += c.noise * c.noise / float64(n)
		}
		// Half of the error rate is left for the noise itself, which few runs give.
		reach := math.Exp(math.Sqrt(2*variance) * math.Erfinv((1+confidence)/2))
		return Interval{centre / reach, centre * reach}
	}
	e := Effect{Before: stats.Median(before), After: stats.Median(after)}
	e.BeforeInterval, e.AfterInterval = around(e.Before, len(before)), around(e.After, len(after))
	ratio := around(e.After/e.Before, len(before), len(after))
	e.Size, e.SizeInterval = new(e.After/e.Before-1), &Interval{ratio.Low - 1, ratio.High - 1}
	return e
}
