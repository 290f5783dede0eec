package bisect

import (
	"math"
	"slices"
	"sort"
)

// open decides while fewer than two commits have a sample.
func (v *survey) open() Decision {
	whole := Span{1, v.Last}
	d := Decision{State: Running, Why: TestingEnds, Range: whole, PRegression: 0.5, Gaps: []Gap{{whole, 0.5}}}
	d.Commits = v.tested(func(int) Tested { return Tested{Verdict: Undecided, PBad: 0.5} })
	if !v.hasBudget(&d) {
		return d
	}
	d.Next, d.Reason = v.spread(), "Testing the two ends, to see whether they differ."
	if len(d.Next)+len(v.InFlight) == 0 {
		d.State, d.Why, d.Reason = Inconclusive, Untestable, "Fewer than two commits can be tested."
		return d
	}
	// Before any value is known, bisection's own count is the best case.
	least := 2 + math.Log2(float64(v.Last))
	d.Forecast = v.forecastOf(least+6, 2*least+8, 5*least+30)
	if v.Deterministic {
		d.Forecast = v.forecastOf(least-1, least, least+1)
	}
	return d
}

// spread fills the free slots with the two ends, and then evenly between them.
func (v *survey) spread() []int {
	taken := slices.Clone(v.InFlight)
	for _, s := range v.sites {
		taken = append(taken, s.at)
	}
	var next []int
	take := func(at int, ok bool) {
		if ok && len(next) < v.room() && !slices.Contains(taken, at) {
			next, taken = append(next, at), append(taken, at)
		}
	}
	take(v.nearEnd(0, +1))
	take(v.nearEnd(v.Last, -1))
	inner := v.room() - len(next)
	for i := range inner {
		at := v.blocked.freeFrom(int(float64(v.Last) * float64(i+1) / float64(inner+1)))
		take(at, at <= v.Last)
	}
	// Beside the only commit that worked so far, any other will do.
	for at := v.blocked.freeFrom(0); at <= v.Last && len(next)+len(v.InFlight) == 0; at = v.blocked.freeFrom(at + 1) {
		take(at, true)
	}
	return next
}

// nearEnd returns the commit that stands in for an end. Broken commits come in
// stretches, so each skip doubles the distance from the end, or halves that to the other.
func (v *survey) nearEnd(end, inward int) (int, bool) {
	for distance := 0; distance <= v.Last; distance = min(2*distance+1, (distance+v.Last)/2+1) {
		at := end + inward*distance
		if _, skipped := slices.BinarySearch(v.skipped, at); skipped {
			continue
		}
		if inward > 0 {
			at = v.blocked.freeFrom(at)
		} else {
			at = v.blocked.freeUpTo(at)
		}
		return at, at >= 0 && at <= v.Last
	}
	return 0, false
}

// nearEnds returns, for each end that lies beyond the sites, a commit to try on the way there.
func (v *survey) nearEnds() (next []int) {
	for _, side := range [][2]int{{v.sites[0].at, 0}, {v.sites[len(v.sites)-1].at, v.Last}} {
		if at, ok := v.towardEnd(side[0], side[1]); ok {
			next = append(next, at)
		}
	}
	return next
}

// towardEnd returns the end itself, or else the middle of the untried commits next to the outermost site. Once
// that site has none beside it, the rest is sampled, since the commits of a broken stretch are mostly broken alike.
func (v *survey) towardEnd(site, end int) (at int, ok bool) {
	if site == end || !v.blocked.holds(end) {
		return end, site != end
	}
	beyond := Span{min(site+1, end), max(site-1, end)}
	var longest Span
	for _, free := range v.blocked.freeIn(beyond) {
		if free.holds(site-1) || free.holds(site+1) {
			return free.middle(), true
		}
		if !ok || free.size() > longest.size() {
			longest, ok = free, true
		}
	}
	tried := sort.SearchInts(v.skipped, beyond.Last+1) - sort.SearchInts(v.skipped, beyond.First)
	return longest.middle(), ok && tried < fewRuns*usualStretch
}
