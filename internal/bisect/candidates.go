package bisect

import (
	"math"
	"slices"
)

// candidates returns the commits worth weighing, in order: the outermost sites,
// a fresh commit on each side, the neighbours of likely culprits, and the sites
// on either side of those.
func (b *belief) candidates(pending []int) []int {
	first, last := b.sites[0].at, b.sites[len(b.sites)-1].at
	commits := slices.Concat([]int{first, last}, b.freshOnEachSide(), pending)
	// A gap that is settled would draw the quantiles away from those that are not.
	open, total := make([]float64, len(b.Culprit)), 0.0
	for gap, p := range b.Culprit {
		if open[gap] = p; b.isClosed(gap) {
			open[gap] = p * max(0, 1-p)
		}
		total += open[gap]
	}
	reverted := newSpans(b.Reverted)
	count := min(candidateQuantiles+2*(b.Slots-1), manyRuns-1)
	gap, before := 0, 0.0
	for q := range count {
		want := total * (float64(q) + 0.5) / float64(count)
		for ; gap < len(open)-1 && before+open[gap] < want; gap++ {
			before += open[gap]
		}
		span := b.gap(gap)
		share := (want - before) / max(open[gap], 1e-300)
		if b.BuildCost >= 1 && b.Slots == 1 {
			share = 0.5 // A dear build gets runs until its side is known, so it should halve its gap.
		}
		at := b.prior.quantile(span, share)
		commits = append(commits, span.First-1, span.Last, b.blocked.freeFrom(at))
		if span.size() < 4*count || b.blocked.holds(at) || len(b.prior.bends) > 0 {
			commits = append(commits, b.blocked.freeUpTo(at-1))
		}
		if window, ok := reverted.around(at); ok {
			commits = append(commits, b.blocked.freeUpTo(window.First-1), b.blocked.freeFrom(window.Last+1))
		}
		commits = slices.Concat(commits, b.aroundSkips(span), b.prebuiltAround(at))
	}
	commits = slices.DeleteFunc(commits, func(at int) bool { return at < first || at > last || b.blocked.holds(at) })
	slices.Sort(commits)
	return slices.Compact(commits)
}

// freshOnEachSide returns the middles of the longest gaps before and after the
// culprits. Only a new build tells a level apart from the luck of the old ones.
func (b *belief) freshOnEachSide() []int {
	var longest [2]Span
	for gap := range b.Culprit {
		side := &longest[int(math.Round(b.upTo[gap]))]
		if span := b.gap(gap); span.size() > side.size() {
			*side = span
		}
	}
	return []int{longest[0].middle(), longest[1].middle()}
}
