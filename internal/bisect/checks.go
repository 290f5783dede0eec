package bisect

import (
	"cmp"
	"math"
	"slices"
)

// A check is runs that are owed before an answer may stand, for what no posterior
// can know: whether the runs that it rests on are repeatable, fresh and complete.
type check struct {
	commits []int
	why     Why
	reason  string
	// waivable runs are not missed once the budget is spent.
	waivable bool
	// open says that more such runs may follow, until a question is settled.
	open bool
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

// The checks that several places ask for.
var (
	waiting      = check{why: Waiting, reason: "Waiting for the runs in flight."}
	checkingOld  = check{why: CheckingReuse, reason: "Checking the earlier runs against fresh ones, since the machine may have changed."}
	repeating    = check{why: Repeating, reason: "Repeating commits that have had fewer runs than was asked for.", waivable: true}
	nearingEnds  = check{why: TestingEnds, reason: "The tested commits look alike; trying those nearer to the ends."}
	lookingAside = check{why: Narrowing, reason: "Looking into long untested stretches, where an improvement could hide a further culprit.", waivable: true}
)

// at returns the check with its commits. Without any, nothing is owed.
func (c check) at(commits []int) check {
	if len(commits) == 0 {
		return check{}
	}
	c.commits = commits
	return c
}

// checkOfPair lists what two sites are owed before it is said that things get
// worse between them, or that they do not.
func (b *belief) checkOfPair(before, after int, owed []int, worse bool) check {
	pair := []int{b.sites[before].at, b.sites[after].at}
	switch {
	case !b.freshRunsAgree(before, after, worse):
		return checkingOld.at(b.leastRunFirst(pair))
	case len(owed) > 0 && worse:
		return check{commits: owed, why: Confirming, reason: "Chance may have singled out the leading suspect; repeating it and its parent."}
	case len(owed) > 0:
		return check{commits: owed, why: TestingEnds, reason: "No single commit stands out; repeating the two ends to be sure."}
	case slices.ContainsFunc(b.InFlight, func(at int) bool { return slices.Contains(pair, at) }):
		return waiting // Failures often finish first, so what has finished is no fair sample.
	}
	return check{}
}

// unconfirmed lists the runs that a suspect and its parent lack. No commit is named on a single
// run, and a regression often widens the noise, so that a bad parent may well give two good values.
// A nominee was not singled out by those values.
func (b *belief) unconfirmed(gap int) []int {
	parent := 2
	if b.Kind == Metric && !b.screened && !plainlyApart(b.sideOf(gap, -1), b.sideOf(gap, +1)) {
		parent = fewRuns
	}
	return shortfall(&b.sites[gap], &b.sites[gap+1], parent, 2)
}

// checksOfCulprits lists what is owed before the gaps are named.
func (b *belief) checksOfCulprits(gaps []int) check {
	for _, gap := range gaps {
		if c := b.checkOfPair(gap, gap+1, b.unconfirmed(gap), true); c.why != "" {
			return c
		}
	}
	return firstOwed(lookingAside.at(b.untestedStretches()), repeating.at(b.owed()))
}

// confirmations returns the repeats that likely culprits will be owed. Made
// early, those runs also count toward the confidence.
func (b *belief) confirmations() []int {
	var commits []int
	for gap, p := range b.Culprit {
		if p > likely && b.isClosed(gap) {
			commits = append(commits, b.unconfirmed(gap)...)
		}
	}
	return commits
}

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
	for n := range max(olderRuns, newerRuns) {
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

// proceed says whether a conclusion may stand. If not, it starts what is owed.
func (v *survey) proceed(d *Decision, c check) bool {
	if c.why == "" || c.waivable && v.left <= 0 && len(v.InFlight) == 0 {
		return true
	}
	if !v.hasBudget(d) {
		if d.State == Inconclusive && !c.open {
			d.Reason += " A few more runs would probably settle it."
		}
		return false
	}
	owed := float64(len(c.commits))
	d.Why, d.Reason, d.Next = c.why, c.reason, v.startable(c.commits)
	if d.Forecast = v.forecastOf(1, owed, owed+2); c.open {
		// A question that has stayed open for long is likely to stay so.
		made := float64(v.freshRuns())
		d.Forecast = v.forecastOf(1, owed+made/4, owed+made)
	}
	return false
}
