package bisect

import "slices"

// skipsIn returns the stretch from the first to the last skipped commit of a span.
func (v *survey) skipsIn(span Span) (Span, bool) {
	from, _ := slices.BinarySearch(v.skipped, span.First)
	to, _ := slices.BinarySearch(v.skipped, span.Last+1)
	if from >= to {
		return Span{}, false
	}
	return Span{v.skipped[from], v.skipped[to-1]}, true
}

// skipRisk returns the chance that an untried commit between two sites is skipped.
func (v *survey) skipRisk(at int) float64 {
	next := v.siteFrom(at)
	if next == 0 || next == len(v.sites) {
		return 0
	}
	gap := v.gap(next - 1)
	broken, ok := v.skipsIn(gap)
	if !ok {
		return 0
	}
	// The stretch ends somewhere before the site on that side.
	distance, room := at-broken.Last, gap.Last-broken.Last
	if at < broken.First {
		distance, room = broken.First-at, broken.First-gap.First+1
	}
	if distance <= 0 {
		return riskBesideSkip
	}
	reach := float64(broken.size() + usualStretch)
	return riskBesideSkip * (1 - float64(distance)/float64(room)) * reach / (reach + float64(distance))
}

// aroundSkips returns commits of a gap at growing distances from its skipped ones.
func (v *survey) aroundSkips(gap Span) []int {
	broken, ok := v.skipsIn(gap)
	if !ok {
		return nil
	}
	commits := []int{v.blocked.freeFrom(gap.First), v.blocked.freeUpTo(gap.Last - 1)}
	for _, part := range []int{2, 4} {
		commits = append(commits,
			v.blocked.freeUpTo(broken.First-(broken.First-gap.First+1)/part),
			v.blocked.freeFrom(broken.Last+(gap.Last-broken.Last)/part))
	}
	return commits
}
