package bisect

import (
	"math"
	"slices"

	"bisectd/internal/stats"
)

// State may leak from one run to the next, through a stale cache or a daemon. A
// run then tells of another commit than its own, and nothing may be concluded.
// The search chooses its runs by their results, so their order can only raise
// a suspicion. A trial, in an order that is fixed beforehand, settles it.

// trialOrder gives the end that each run of a trial is at. It is a de Bruijn
// sequence, so each end follows each end equally often, at no fixed period.
var trialOrder = [...]int{0, 0, 0, 0, 1, 0, 0, 1, 1, 0, 1, 0, 1, 1, 1, 1}

// orderedRuns returns this search's runs, each with the one that ended so many before it on its member.
// A first run inherits nothing, so it counts as following its own commit.
func (v *survey) orderedRuns(lag int) []stats.OrderedRun {
	var orderedRuns []stats.OrderedRun
	previous := map[int][]int{}
	for _, r := range v.runs {
		if r.Reused {
			continue
		}
		after, earlier := r.Site, previous[r.Member]
		if len(earlier) >= lag {
			after = earlier[len(earlier)-lag]
		}
		orderedRuns, previous[r.Member] = append(orderedRuns, stats.OrderedRun{Site: r.Site, Value: r.Value, After: after}), append(earlier, r.Site)
	}
	return orderedRuns
}

// trialSite is where a trial has the search's nth run.
func (v *survey) trialSite(n int) int { return trialOrder[n%len(trialOrder)] * (len(v.sites) - 1) }

// orderScore is 0 for an effect that is slight beside the commits' own, or beside
// the smallest that matters. One that shows at only one end counts half.
func (v *survey) orderScore(runs []stats.OrderedRun, cut int) float64 {
	first, last := v.ends()
	effect := stats.MeasureOrder(runs, len(v.sites), cut)
	if own := math.Abs(middleOf(last.values) - middleOf(first.values)); 2*math.Abs(effect.Size) < max(v.axis.minEffect, own/2) {
		return 0
	}
	return effect.Score
}

// trialScore returns the score of the longest trial, and how often it went through the whole order.
func (v *survey) trialScore(runs []stats.OrderedRun) (score float64, rounds int) {
	var trial []stats.OrderedRun
	from := 0
	for n, r := range runs {
		if r.Site != v.trialSite(n) {
			from = n + 1
		} else if n-from > len(trial) {
			trial = runs[from+1 : n+1] // The first run followed one of the search's choice.
		}
	}
	return v.orderScore(trial, 1), len(trial) / len(trialOrder)
}

// dependsOnOrder says that a trial has shown it.
func (v *survey) dependsOnOrder() bool {
	// In one round, a flaky test fits an order perfectly about once in a hundred times.
	score, rounds := v.trialScore(v.orderedRuns(1))
	return rounds >= 2 && score*score >= plainScore*plainScore+2*math.Log(max(1, v.Among))
}

// checkOfOrder asks for a trial while the order of all runs has at least some score.
func (v *survey) checkOfOrder(least float64) check {
	runs := v.orderedRuns(1)
	score, rounds := v.trialScore(runs)
	switch {
	case rounds > 0 && score < 1: // A trial within one standard error ends the suspicion.
		return check{}
	case rounds > 0:
		least = stats.Outlier - 1 // A trial that leans toward a leak goes on.
	case v.Slots > 1:
		least = max(least, stats.Outlier+1) // A trial leaves the other slots idle.
	}
	// Where runs overlap, one begins as the run ends that was a slot count before it.
	if !v.followsOrder(runs, least) && (v.Slots == 1 || !v.followsOrder(v.orderedRuns(v.Slots), least)) {
		return check{}
	}
	if len(v.InFlight) > 0 {
		return waiting
	}
	return check{
		commits: []int{v.sites[v.trialSite(len(runs))].at},
		why:     CheckingOrder,
		reason:  "Results seem to depend on which commit ran before; running the two ends in every order.",
	}
}

func (v *survey) followsOrder(runs []stats.OrderedRun, least float64) bool {
	bySide := make([]stats.OrderedRun, len(runs))
	for cut := 1; cut < len(v.sites); cut++ {
		// A leak shows among the runs of each commit, and among all runs on each side of its culprit.
		for i, r := range runs {
			bySide[i] = stats.OrderedRun{Site: min(1, r.Site/cut), After: r.After, Value: r.Value}
		}
		if v.orderScore(bySide, cut) >= least && v.orderScore(runs, cut) >= least {
			return true
		}
	}
	return false
}

// spoiledAtOnce says that the older end was plainly better until the newer end
// first ran, and that no run has been as good since. State that one bad run leaves
// for good looks so; a machine would have had to change at that very moment.
func (v *survey) spoiledAtOnce() (spoiled bool, since int) {
	runs := v.orderedRuns(1)
	first := slices.IndexFunc(runs, func(r stats.OrderedRun) bool { return r.Site > 0 })
	if v.Kind == Spread || first < 1 || !slices.ContainsFunc(runs[first:], func(r stats.OrderedRun) bool { return r.Site == 0 }) {
		return false, 0
	}
	values := make([]float64, len(runs))
	for i, r := range runs {
		values[i] = r.Value
	}
	before, best, typical := slices.Max(values[:first]), slices.Min(values[first:]), middleOf(values[first:])
	return best-before > 2*(typical-best) && typical-before >= v.axis.minEffect, len(runs) - first
}

// checkOfFirstRuns gives the older end time to be as good again as it was at
// first. Whatever the share of such runs, one comes first and none in the next n
// less than once in e times n searches.
func (v *survey) checkOfFirstRuns() (c check, spoiled bool) {
	spoiled, since := v.spoiledAtOnce()
	if spoiled && float64(since) < min(max(1, v.Among)/v.errorRate(), float64(2*len(trialOrder))) {
		return check{commits: []int{v.sites[0].at}, why: CheckingOrder, reason: "The older commit gave another result before any other commit ran; repeating it."}, true
	}
	return check{}, spoiled
}

// distrust ends a search whose runs do not tell of their own commits.
func (v *survey) distrust(d *Decision, reason string) {
	d.State, d.Forecast, d.Range, d.Reason = Inconclusive, Forecast{}, Span{1, v.Last}, reason
	d.Why, d.OrderDependent, d.Improvements = OrderMattered, true, nil
	for i := range d.Commits {
		if d.Commits[i].Verdict != Skipped {
			d.Commits[i].Verdict, d.Commits[i].PBad = Undecided, 0.5
		}
	}
}
