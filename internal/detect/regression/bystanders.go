package regression

import (
	"cmp"
	"math"
	"slices"

	"bisectd/internal/job"
	"bisectd/internal/stats"
)

// Bystanders is Order.Bystanders for the bisection of one of the known regressions.
func Bystanders(minEffect job.Effect, series []Series, known []Regression, id int64) []int64 {
	analyses := byID(analyzeAll(series))
	regressions := make([]*tracked, len(known))
	for i, r := range known {
		regressions[i] = track(r, analyses)
	}
	if at := slices.IndexFunc(known, func(r Regression) bool { return r.ID == id }); at >= 0 {
		return regressions[at].bystanders(minEffect, 0, regressions)
	}
	return nil
}

// bystanders returns the further metrics that may have moved in the range, the likeliest first. A small
// step takes its series many points to show, and by then the bisection that could have placed it is over.
func (f *tracked) bystanders(minEffect job.Effect, subtle float64, regressions []*tracked) []int64 {
	const room = 2 // standard deviations
	taken := f.taken(regressions)
	sought := cmp.Or(minEffect, job.Effect{Size: subtle})
	scores := map[int64]float64{}
	var found []int64
	for id, c := range f.analyses {
		good, bad := c.from(Commit{Position: f.Good.Position + 1}), c.from(f.Bad)
		if c.Kind != Metric || c.Elsewhere != "" || taken[id] || good == 0 || bad == len(c.values) {
			continue
		}
		before := stats.Median(c.values[max(0, good-nearPoints):good])
		rise := stats.Median(c.values[bad:min(bad+lastingPoints, len(c.values))]) - before
		reaches := func(step float64, least job.Effect) bool {
			return !detection{analysis: c, before: before, after: before + step}.isBelow(least)
		}
		most := rise + room*c.noise
		if !(most > 0) || !reaches(most, minEffect) {
			continue
		}
		// Ruling out a step below a metric's noise would take the whole budget.
		if sought.Size > 0 && reaches(c.noise, sought) && rise < room*c.noise {
			continue
		}
		found, scores[id] = append(found, id), rise/max(c.noise, math.SmallestNonzeroFloat64)
	}
	slices.SortFunc(found, func(a, b int64) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b)) })
	return found
}

// taken returns the series that a regression at these commits holds, or has a culprit for.
func (f *tracked) taken(regressions []*tracked) map[int64]bool {
	taken := map[int64]bool{}
	for _, other := range regressions {
		if other != f && (!other.inEffect() || !other.span().overlaps(f.span())) {
			continue
		}
		for _, shift := range other.Shifts {
			taken[shift.Series] = true
		}
		bisection, _ := other.last(Bisection)
		for id, verdict := range bisection.Verdicts {
			taken[id] = taken[id] || verdict.Finding == Worse
		}
	}
	return taken
}
