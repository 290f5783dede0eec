package bisect

import (
	"fmt"

	"gonum.org/v1/gonum/floats"

	"bisectd/internal/stats/bayes"
)

// overlooked is how many further culprits may be expected when a search ends.
// One that is missed blames nobody, and reverting the others reveals it.
const overlooked = 0.09

// flakeShare returns the part of the error rate that a failing culprit may
// keep. The search follows any failure, so where good commits flake too, chance
// fools it more often than the posterior says, and the more so the smaller the rise.
func (b *belief) flakeShare(gap int) float64 {
	// Good commits are known to be sound once they have passed that many times,
	// and never failed. Until then, even a clean break may be a flaky test's luck.
	const soundRuns, leastShare, mostShare = 80, 0.25, 0.8
	before, after := b.sideOf(gap, -1), b.sideOf(gap, +1)
	if before.value == 0 && len(before.values) >= soundRuns {
		return 1
	}
	return max(leastShare, min(mostShare, after.value-before.value))
}

// noiseShare is the same for a metric. Two modes mislead the search just as a
// flaky test does. A faint step is approached in such small gains that the
// search stops right at the limit, with no margin for the model's own error.
func (b *belief) noiseShare(gap int) float64 {
	// One run tells about faintCapacity of a step of 1.3 standard deviations.
	const modalShare, faintShare, faintCapacity = 0.4, 0.7, 0.17
	capacity := 0.0
	for i := range b.Draws {
		before, after := across(&b.Draws[i], gap)
		capacity += b.Draws[i].Weight * bayes.Capacity(before.Next, after.Next)
	}
	share := 1 - (1-modalShare)*b.Modal()
	if capacity < faintCapacity {
		return min(share, faintShare)
	}
	return share
}

// culprits returns the gaps to name, or nothing if it is too early. It passes
// over the two gaps beside the site at which the search is stuck, if any.
func (b *belief) culprits(stuck int) []int {
	var gaps []int
	var errorRate, elsewhere float64
	allowed := b.errorRate()
	for gap, p := range b.Culprit {
		if gap == stuck-1 || gap == stuck {
			continue
		}
		if p <= 0.5 || !b.isClosed(gap) {
			elsewhere += p
			continue
		}
		gaps, errorRate = append(gaps, gap), errorRate+1-p
		if b.Kind == PassFail {
			allowed = min(allowed, b.flakeShare(gap)*b.errorRate())
		} else {
			allowed = min(allowed, b.noiseShare(gap)*b.errorRate())
		}
	}
	if errorRate > allowed || elsewhere > errorRate+overlooked {
		return nil
	}
	return gaps
}

// rulesOutRegression says that the newer end is no worse than the older, and
// that no culprit was seen on the way.
func (b *belief) rulesOutRegression() bool {
	var some, lasting float64
	for i := range b.Draws {
		if draw := &b.Draws[i]; draw.CulpritsUpTo(len(b.sites)) > 0 {
			some += draw.Weight
			if draw.Segments[len(draw.Segments)-1].Level > draw.Segments[0].Level {
				lasting += draw.Weight
			}
		}
	}
	p := b.upTo[len(b.sites)-1]
	if some > 0 && p < 0.5 {
		p *= lasting / some
	}
	if b.Kind == PassFail && b.MinEffect > 0 && floats.Sum(b.sites[0].values) > 0 {
		// The prior expects twice the smallest effect, but a flaky test can hide the smallest.
		p *= 2
	}
	return p <= b.errorRate()
}

// stuckAt returns the site whose many runs lie steadily between good and bad, by
// its build's own luck, if no run would place the culprit further. Else it returns -1.
func (b *belief) stuckAt() int {
	// At leastGain, a thousand runs would not even triple the odds.
	const manyRuns, leastRival, leastGain = 64, 0.02, 0.001
	if b.Kind != Metric {
		return -1
	}
	for site := 1; site < len(b.Culprit); site++ {
		before, after := b.Culprit[site-1], b.Culprit[site]
		if b.sites[site].fresh >= manyRuns && min(before, after) > leastRival && before+after >= b.Confidence &&
			floats.Max(b.Information(b.probes(b.candidates(nil)), b.goal())) < leastGain {
			return site
		}
	}
	return -1
}

// giveUp ends a search that is stuck at a site.
func (v *survey) giveUp(d *Decision, site int) {
	if len(v.InFlight) > 0 {
		d.Why, d.Reason = Waiting, waitingReason
		return
	}
	d.State, d.Forecast, d.Range = Inconclusive, Forecast{}, Span{v.gap(site - 1).First, v.gap(site).Last}
	d.Why, d.Reason = Unplaceable, fmt.Sprintf("More runs would not help: a commit lies steadily between good and bad. There is a regression, and %s.", commitsHold(d.Range))
}

// hasBudget says whether a run may start, now or when a slot is free. If none
// may and none is in flight, it ends the search.
func (v *survey) hasBudget(d *Decision) bool {
	switch {
	case v.left > 0:
		return true
	case len(v.InFlight) > 0:
		d.Why, d.Reason = Waiting, "The budget is spent; waiting for the last runs."
	default:
		d.State, d.Forecast = Inconclusive, Forecast{}
		d.Why, d.Reason = BudgetSpent, fmt.Sprintf("The budget is spent. If there is a regression, %s.", commitsHold(d.Range))
	}
	return false
}

func commitsHold(s Span) string {
	if s.size() == 1 {
		return "one commit is suspected of it"
	}
	return fmt.Sprintf("it lies within %d commits", s.size())
}

// clear ends a search whose outermost sites are alike. An end that cannot be
// tested may still differ from them.
func (v *survey) clear(d *Decision, ruledOut float64) {
	first, last := v.sites[0].at, v.sites[len(v.sites)-1].at
	d.Forecast = Forecast{}
	if first > 0 || last < v.Last {
		d.State, d.Range = Inconclusive, Span{1, v.Last}
		d.Why, d.Reason = Untestable, "The commits that can be tested do not get worse, but an end of the range cannot be tested."
		if first == 0 {
			d.Range.First = last + 1
		} else if last == v.Last {
			d.Range.Last = first
		}
		return
	}
	d.State, d.Why, d.RuledOut = NoRegression, EndsAlike, ruledOut
	d.Reason = "The bad commit is no worse than the good one."
	if ruledOut > 0 && v.Kind == PassFail {
		d.Reason = fmt.Sprintf("The runs rule out that the failure rate rose by %.3g points or more.", 100*ruledOut)
	} else if ruledOut > 0 {
		d.Reason = fmt.Sprintf("The runs rule out that the bad commit is worse by %.3g%% or more.", 100*ruledOut)
	}
}
