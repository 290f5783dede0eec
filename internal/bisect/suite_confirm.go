package bisect

import (
	"fmt"
	"math"
	"slices"

	"bisectd/internal/stats/panel"
)

// ownEvidence weighs, by a metric's raw values, that it took the step which its
// quiet ones show, against that it stayed and the other metrics moved. The quiet
// values give the size, so this takes a fraction of the runs of a raw search.
func (q *suite) ownEvidence(c *column, gap int) float64 {
	cuts := q.cuts(true)
	step, size := c.raw.StepAt(gap, cuts), c.quiet.StepAt(gap, cuts).Size
	// How the others differ tells the machine from a commit that moved them all alike. One that
	// moved them otherwise is rarer, and misleads, so this has no more say than that prior.
	evidence, say := step.LogRatio(size), math.Log(togetherAmong)
	if q.convicts(evidence-say) || q.acquits(evidence+say) {
		return evidence
	}
	var others []*panel.Series
	for _, other := range slices.Concat(q.judged, q.others) {
		if other != c && other.shared != nil {
			others = append(others, q.Series(other.less(c.shared)))
		}
	}
	return max(evidence-say, min(evidence+say, step.Beside(others).LogRatio(size)))
}

// convictingEvidence is ever reached at most at the error rate, if the others moved (Ville's inequality).
func (q *suite) convictingEvidence() float64 { return max(math.Ln2, -math.Log(q.errorRate())) }

func (q *suite) convicts(evidence float64) bool { return evidence >= q.convictingEvidence() }

// ownOdds are the posterior's, that a step against the suite is the metric's own.
func ownOdds(evidence float64) float64 { return togetherAmong * math.Exp(evidence) }

func (q *suite) acquits(evidence float64) bool { return ownOdds(evidence) <= q.errorRate() }

// confirm decides while a place is neither convicted nor acquitted.
func (q *suite) confirm(p place) Decision {
	c, cuts := p.by.column, q.cuts(true)
	step := c.raw.StepAt(p.gap, cuts)
	// The evidence is taken to grow with each run as a normal step's would have so far.
	pace := math.Pow(c.quiet.StepAt(p.gap, cuts).Size/step.Error, 2) / 2 / float64(len(q.valuesIn(c, step.Stretch)))
	runs := (q.convictingEvidence() - p.evidence) / pace
	a := q.repeat(p, step.Stretch, runs/4, runs, 2*runs+1/pace)
	a.PRegression = min(a.PRegression, 1/(1+1/ownOdds(p.evidence)))
	a.Reason = fmt.Sprintf("At one commit %s steps against the other metrics; checking that it got worse, and not they better.", c.Name)
	if a.Why == BudgetSpent {
		a.Reason = fmt.Sprintf("The budget is spent. At one commit %s steps against the other metrics, but the runs do not show whether it got worse or they got better.", c.Name)
	}
	return q.pending(a)
}

// repeat asks for runs on the two sides of a place, so that the sites around it
// have as many on each. It takes a forecast of the runs that are needed.
func (q *suite) repeat(p place, around panel.Stretch, low, runs, high float64) answer {
	sides, started := [2]int{p.First - 1, p.Last}, q.runsAround(p, around)
	for _, at := range q.evidence.InFlight {
		if side := slices.Index(sides[:], at); side >= 0 {
			started[side]++
		}
	}
	next := InTurn(q.Settings, started, q.Slots)
	for i, side := range next {
		next[i] = sides[side]
	}
	a := q.answerOf(p.by)
	a.Why, a.Range = Confirming, p.Span
	return q.reopen(a, next, low, runs, high)
}

// repeatEnds gives a slowdown of only some runs its chance to show, before a
// range is cleared. In one metric of many, a search of the main one cannot weigh that.
func (q *suite) repeatEnds() (Decision, bool) {
	if len(q.judged) == 1 || len(q.cuts(false)) > 0 || q.unplaced() >= 0 || q.runsLeft()+len(q.evidence.InFlight) == 0 {
		return Decision{}, false
	}
	// So many runs miss one that strikes every other run at half of the error rate.
	last, least := q.Sites()-1, int(math.Ceil(-math.Log2(q.errorRate()/2)))
	wanted := [2]int{0, least}
	for _, c := range q.judged {
		// One slow run passes for a spike, and several for a mode that the older end has too, until both have had more.
		v := view{column: c, quiet: c.quiet != nil}
		switch slow := v.series().SpikesIn(panel.Stretch{From: 1, To: last}, usualStep*q.leastStep(v)); {
		case slow == 1:
			wanted[1] = 2 * least
		case slow > 1:
			wanted = [2]int{2 * least, 2 * least}
		}
	}
	var next []int
	for side, site := range [2]int{0, last} {
		next = append(next, slices.Repeat([]int{q.commits[site]}, max(0, wanted[side]-len(q.RunsAt(site))))...)
	}
	a, owed := q.answerOf(q.mainView()), float64(len(next))
	if a.State != NoRegression || owed == 0 {
		return Decision{}, false
	}
	a.Why, a.Reason = TestingEnds, "The ends look alike; repeating them, in case some metric is worse in only some runs."
	return q.reopen(a, next[min(len(next), len(q.evidence.InFlight)):], 1, owed, owed+float64(least)).Decision, true
}

// reopen turns a view's answer back into a running one, with as many of some runs as may start.
func (q *suite) reopen(a answer, next []int, low, runs, high float64) answer {
	left, inFlight := q.runsLeft(), q.evidence.InFlight
	a.State, a.Culprits, a.Creep, a.Scatter, a.CouldMiss, a.RuledOut = Running, nil, nil, nil, 0, 0
	if left == 0 && len(inFlight) == 0 {
		a.State, a.Why = Inconclusive, BudgetSpent
		return a
	}
	if a.Next = next[:max(0, min(len(next), left, q.Slots-len(inFlight)))]; len(a.Next) == 0 {
		a.Why = Waiting
	}
	whole := func(runs float64) int {
		if most := left + len(inFlight); !(runs < float64(most)) {
			return most
		}
		return max(1, int(math.Ceil(runs)))
	}
	a.Forecast = Forecast{Runs: whole(runs), Low: whole(low), High: whole(high)}
	return a
}

// runsAround counts the runs of some sites that lie before a place, and after it.
func (q *suite) runsAround(p place, around panel.Stretch) (runs [2]int) {
	for site := around.From; site <= around.To; site++ {
		runs[min(1, max(0, site-p.gap))] += len(q.RunsAt(site))
	}
	return runs
}

// runsLeft is the number that the budget still allows to start.
func (q *suite) runsLeft() int {
	if q.evidence.Spent {
		return 0
	}
	left := q.MaxRuns - len(q.evidence.InFlight)
	for _, r := range q.evidence.Runs {
		if !r.Reused {
			left--
		}
	}
	return max(0, left)
}
