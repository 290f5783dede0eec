package bisect

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bisectd/internal/stats/bayes"
)

// A check is runs that are owed before a conclusion may stand.
type check struct {
	commits []int
	why     Why
	reason  string
	// waivable runs are not missed once the budget is spent.
	waivable bool
}

// firstOwed returns the first of some checks that asks for anything.
func firstOwed(checks ...check) check {
	for _, c := range checks {
		if c.why != "" {
			return c
		}
	}
	return check{}
}

const (
	waitingReason = "Waiting for the runs in flight."
	reusedReason  = "Checking with fresh runs that the earlier ones still hold."
	minRunsReason = "Repeating commits that have had fewer runs than was asked for."
)

// leastFailures is how often the commits from a culprit on must have failed. In
// a very short range the prior alone would convict a test that merely flakes.
const leastFailures = 3

// checksOfCulprits lists what is owed before the gaps are named.
func (b *belief) checksOfCulprits(gaps []int) check {
	var sides []int
	for _, gap := range gaps {
		pair := []int{b.sites[gap].at, b.sites[gap+1].at}
		if !b.freshRunsAgree(gap, gap+1, true) {
			return check{commits: b.leastRunFirst(pair), why: CheckingReuse, reason: reusedReason}
		}
		if b.Kind == PassFail && floats.Sum(b.sideOf(gap, +1).values) < leastFailures {
			return check{commits: pair[1:], why: Confirming, reason: "So few failures may be chance; repeating the leading suspect."}
		}
		if commits := b.unconfirmed(gap); len(commits) > 0 {
			return check{commits: commits, why: Confirming, reason: "Chance may have singled out the leading suspect; repeating it and its parent."}
		}
		sides = append(sides, pair...)
	}
	if slices.ContainsFunc(b.InFlight, func(at int) bool { return slices.Contains(sides, at) }) {
		// Failures often finish first, so what has finished is no fair sample.
		return check{why: Waiting, reason: "Waiting for the runs at the leading suspect and its parent."}
	}
	if commits := b.untestedStretches(); len(commits) > 0 {
		return check{commits, Narrowing, untestedReason, true}
	}
	return b.checkOfMinRuns()
}

const untestedReason = "Looking into long untested stretches, where an improvement could hide a further culprit."

// untestedStretches returns the middles of untested stretches that are too long for the
// confidence. A worsening and an improvement in one gap cancel, so the model
// cannot see them; it is the one kind of culprit that reverting the others does
// not reveal. At 0.99 a stretch may be a third of the range, and at 0.999 a ninth.
func (b *belief) untestedStretches() []int {
	if b.Kind == PassFail {
		return nil
	}
	longest := max(8, 10.0/3*math.Sqrt(b.errorRate())*float64(b.Last), float64(b.Last)/9)
	reverted := newSpans(b.Reverted)
	var commits []int
	for gap := range b.Culprit {
		span := b.gap(gap)
		_, broken := b.skipsIn(span)
		if at := span.middle(); float64(span.size()) > longest && !broken && !b.blocked.holds(at) && !reverted.holds(at) {
			commits = append(commits, at)
		}
	}
	return commits
}

// endRuns is the least number of runs at each end that can clear a range. Fewer
// equal values may be a coincidence of rounding.
const endRuns = 3

// newerEndRuns is the least number of runs that can show a slowdown which
// strikes every other run. Two modes that were seen are weighed by the model.
func (b *belief) newerEndRuns() int {
	// Two runs are added, since one slow run alone passes for a spike.
	const extra, seenModes = 2, 0.8
	if b.Kind != Metric || b.Modal() >= seenModes {
		return endRuns
	}
	return max(endRuns, b.tosses()+extra)
}

// checksOfEnds lists what is owed before the range is cleared.
func (b *belief) checksOfEnds() check {
	if commits := b.nearEnds(); len(commits) > 0 {
		return check{commits: commits, why: TestingEnds, reason: nearEndsReason}
	}
	first, last := &b.sites[0], &b.sites[len(b.sites)-1]
	owed := shortfall(first, last, endRuns, b.newerEndRuns())
	switch {
	case !b.freshRunsAgree(0, len(b.sites)-1, false):
		return check{commits: b.leastRunFirst([]int{first.at, last.at}), why: CheckingReuse, reason: reusedReason}
	case len(owed) > 0:
		return check{commits: owed, why: TestingEnds, reason: "The ends look alike; repeating them to be sure."}
	case slices.Contains(b.InFlight, last.at):
		return check{why: Waiting, reason: "Waiting for the runs at the bad commit."}
	}
	return b.checkOfMinRuns()
}

const nearEndsReason = "The tested commits look alike; trying those nearer to the ends."

func (v *survey) checkOfMinRuns() check {
	if owed := v.owed(); len(owed) > 0 {
		return check{owed, Repeating, minRunsReason, true}
	}
	return check{}
}

// owed lists the commits of this search that have had fewer than MinRuns.
func (v *survey) owed() []int {
	var commits []int
	for _, s := range v.sites {
		if s.fresh > 0 && len(s.samples) < v.MinRuns {
			commits = append(commits, s.at)
		}
	}
	return v.leastRunFirst(commits)
}

// shortfall lists the runs that two sites lack, taking turns from the one that has had fewer.
func shortfall(older, newer *site, olderRuns, newerRuns int) []int {
	var commits []int
	for n := min(len(older.samples), len(newer.samples)); n < max(olderRuns, newerRuns); n++ {
		if len(older.samples) <= n && n < olderRuns {
			commits = append(commits, older.at)
		}
		if len(newer.samples) <= n && n < newerRuns {
			commits = append(commits, newer.at)
		}
	}
	return commits
}

func (v *survey) leastRunFirst(commits []int) []int {
	slices.SortStableFunc(commits, func(a, b int) int {
		return cmp.Compare(v.sites[v.siteFrom(a)].fresh, v.sites[v.siteFrom(b)].fresh)
	})
	return commits
}

// freshRunsAgree says whether this search's own runs lean the same way as all
// runs together, on whether things get worse between two sites.
func (b *belief) freshRunsAgree(before, after int, worse bool) bool {
	if !slices.ContainsFunc(b.runs, func(r bayes.Run) bool { return r.Reused }) {
		return true
	}
	if b.sites[before].fresh == 0 || b.sites[after].fresh == 0 {
		return false
	}
	var fresh []bayes.Run
	for _, r := range b.runs {
		if !r.Reused && (r.Site == before || r.Site == after) {
			r.Site = (r.Site - before) / (after - before)
			fresh = append(fresh, r)
		}
	}
	// With a share of a quarter, the prior odds of a culprit are about even.
	p := b.infer([]float64{0.25}, fresh, b.axis.minEffect).Culprit[0]
	return len(fresh) > 2 && p > 0.5 == worse
}

// proceed says whether a conclusion may stand. If not, it starts what is owed.
func (v *survey) proceed(d *Decision, c check) bool {
	if c.why == "" || c.waivable && v.left <= 0 && len(v.InFlight) == 0 {
		return true
	}
	if !v.hasBudget(d) {
		if d.State == Inconclusive {
			d.Reason += " A few more runs would probably settle it."
		}
		return false
	}
	owed := float64(len(c.commits))
	d.Why, d.Reason, d.Next = c.why, c.reason, v.startable(c.commits)
	d.Forecast = v.forecastOf(1, owed, owed+2)
	return false
}
