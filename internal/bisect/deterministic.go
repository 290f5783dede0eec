package bisect

import (
	"fmt"
	"math"
	"slices"
)

// trust decides as git bisect does, taking every result at its word. A value is
// bad if it is nearer to the newer end's than to the older's.
func (v *survey) trust() Decision {
	last := len(v.sites) - 1
	good, bad := v.trusted(0), v.trusted(last)
	differ := bad > good && (v.Kind == PassFail || bad-good >= v.axis.minEffect)
	gap := v.boundary((good + bad) / 2)

	d := Decision{State: Running, Why: Narrowing, Range: Span{1, v.Last}, Ends: v.describeEnds()}
	probabilities := make([]float64, last)
	if differ {
		d.Range, d.PRegression, probabilities[gap] = v.gap(gap), 1, 1
	}
	d.Gaps = v.gaps(probabilities)
	d.Commits = v.tested(func(site int) Tested {
		t := Tested{Verdict: Good, Level: v.axis.from(v.trusted(site))}
		if differ && site > gap {
			t.PBad = 1
		}
		if differ && v.trusted(site) > (good+bad)/2 || v.Kind == PassFail && t.Level == 1 {
			t.Verdict = Bad
		}
		return t
	})

	switch {
	case differ && len(v.untriedEnds()) > 0:
		// What is bad is judged by the ends, and those may have had only runs that went stale.
		v.proceed(&d, check{commits: v.untriedEnds(), why: TestingEnds, reason: "Testing the two ends, which tell good from bad."})
	case !differ:
		if v.proceed(&d, v.trustedChecks(v.nearEnds(), 0, last)) {
			v.clear(&d, 0) // Trust bounds nothing.
		}
	case v.isClosed(gap):
		if v.proceed(&d, v.trustedChecks(v.untriedEnds(), gap, gap+1)) {
			d.State, d.Why, d.Reason = Found, Placed, "A good commit is followed by a bad one, and every result is trusted."
			d.Culprits = []Change{{Span: d.Range, Probability: 1, Effect: v.trustedEffect(gap)}}
		}
	case v.hasBudget(&d):
		d.Next = v.halve(d.Range)
		d.Reason = fmt.Sprintf("Halving the %d commits between a good one and a bad one.", d.Range.size())
		runs := math.Log2(float64(d.Range.size())) * float64(v.MinRuns)
		d.Forecast = v.forecastOf(runs, runs, runs)
	}
	return d
}

// trusted returns a site's result: the median of its fresh runs if it has any,
// and of two the worse.
func (v *survey) trusted(site int) float64 {
	s := &v.sites[site]
	var values []float64
	for i, value := range s.values {
		if s.fresh == 0 || !s.samples[i].Reused {
			values = append(values, -value)
		}
	}
	return 0 - middleOf(values)
}

// boundary returns the gap after the newest good site. Whatever went wrong
// before that site was mended, and does not explain the newer end.
func (v *survey) boundary(threshold float64) int {
	gap := len(v.sites) - 2
	for gap > 0 && v.trusted(gap) > threshold {
		gap--
	}
	return gap
}

// trustedChecks lists what is owed before a conclusion that rests on some sites.
func (v *survey) trustedChecks(nearEnds []int, sites ...int) check {
	var stale []int
	for _, site := range sites {
		if v.sites[site].fresh == 0 {
			stale = append(stale, v.sites[site].at)
		}
	}
	return firstOwed(nearingEnds.at(nearEnds), checkingOld.at(stale), repeating.at(v.owed()))
}

// halve fills the free slots with commits that split the suspects evenly.
func (v *survey) halve(suspects Span) []int {
	p, reverted := v.newPrior(planHintShare), newSpans(v.Reverted)
	inside := Span{suspects.First, suspects.Last - 1}
	next := slices.DeleteFunc(slices.Concat(v.untriedEnds(), v.owed()), func(at int) bool { return slices.Contains(v.InFlight, at) })
	next = next[:min(len(next), v.room())]
	pending := slices.Concat(v.InFlight, next)

	commits, parts := v.aroundSkips(suspects), 2*min(v.Slots, manyRuns)
	costs := v.costsOfSides(func(site int) bool { return v.sites[site].at >= suspects.Last })
	if costs != evenCosts {
		parts = max(parts, manyRuns)
	}
	for q := 1; q < parts; q++ {
		at := p.quantile(suspects, float64(q)/float64(parts))
		commits = append(commits, v.blocked.freeFrom(at), v.blocked.freeUpTo(at-1))
		commits = append(commits, v.prebuiltAround(at)...)
		if window, ok := reverted.around(at); ok {
			commits = append(commits, v.blocked.freeUpTo(window.First-1), v.blocked.freeFrom(window.Last+1))
		}
	}
	commits = slices.DeleteFunc(commits, func(at int) bool { return !inside.holds(at) || v.blocked.holds(at) })
	for len(next) < v.room() {
		best, bestWorth := 0, 0.0
		for _, at := range commits {
			worth := splitWorth(p, suspects, pending, at) * (1 - v.skipRisk(at)) / (costs.at(p.fraction(suspects, at)) + v.buildCostAt(at))
			if reverted.holds(at) {
				worth *= revertShare
			}
			if worth > bestWorth {
				best, bestWorth = at, worth
			}
		}
		if bestWorth == 0 {
			break
		}
		next, pending = append(next, best), append(pending, best)
	}
	return next
}

// splitWorth is the information of a run at a commit, once the pending runs have answered.
func splitWorth(p *prior, suspects Span, pending []int, at int) float64 {
	for _, other := range pending {
		switch {
		case other == at:
			return 0
		case other < at:
			suspects.First = max(suspects.First, other+1)
		default:
			suspects.Last = min(suspects.Last, other)
		}
	}
	f := p.fraction(suspects, at)
	return -p.mass(suspects) * (f*math.Log(f) + (1-f)*math.Log1p(-f))
}

func (v *survey) trustedEffect(gap int) Effect {
	read := func(site int) side {
		s := &v.sites[site]
		i := slices.Index(s.values, v.trusted(site))
		if pooled := v.pool(s.samples[i:i+1], s.values[i:i+1]); pooled.known {
			return pooled
		}
		return side{value: s.samples[i].Value}
	}
	before, after := read(gap), read(gap+1)
	e := Effect{
		Before: before.value, BeforeInterval: Interval{before.value, before.value},
		After: after.value, AfterInterval: Interval{after.value, after.value}, AtLeast: after.timedOut,
	}
	if size, ok := v.axis.size(e.Before, e.After); ok {
		e.Size, e.SizeInterval = &size, &Interval{size, size}
	}
	return e
}
