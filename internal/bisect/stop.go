package bisect

import (
	"fmt"
	"math"
	"slices"

	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

// There is one rule: a search ends when the probability that its answer is wrong,
// its risk, is at most a share of the error rate. It holds for the commits that are named, for
// the claim that there are none, and for the bound on the ends' difference.

func (v *survey) allowedRisk() float64 { return riskShare * v.errorRate() }

// namingRisk is what a named commit may have. Modes halve it: they are read from
// the runs that they then explain, which makes the posterior too sure.
func (b *belief) namingRisk() float64 {
	share := max(riskShare, min(mostRiskShare, riskShare*float64(len(b.runs))/plainRuns))
	if b.Kind != PassFail {
		share /= 1 + b.Modal()
	}
	return share * b.errorRate()
}

// answer returns the gaps that would be named now, perhaps none, and the risk of
// that. It passes over the two gaps beside the site at which the search is stuck.
func (b *belief) answer(stuck int) (gaps []int, risk float64) {
	var wrong, weakest, elsewhere float64
	for gap, p := range b.Culprit {
		switch {
		case gap == stuck-1 || gap == stuck:
		case p > 0.5 && b.isClosed(gap):
			gaps, wrong, weakest = append(gaps, gap), wrong+1-p, max(weakest, 1-p)
		default:
			elsewhere += p
		}
	}
	// What lies elsewhere if the named ones are right is a further culprit.
	further := elsewhere - wrong
	if b.screened {
		further *= 1 - likely // A job that saw these would likely have seen that one too.
	}
	switch {
	case len(gaps) == 0:
		return nil, b.riskOfClearing()
	case further > 1-sure:
		return gaps, 1
	case b.looksForHidden() && weakest <= b.namingRisk() && further > riskShare*b.allowedRisk():
		// The prior has few steps just at MinEffect, so those that hide count more.
		weakest = max(weakest, further*b.hiddenShare(gaps)/riskShare)
	}
	// Each named commit keeps to the risk, and all of them together to the error rate.
	return gaps, max(weakest, wrong*b.namingRisk()/b.errorRate())
}

// riskOfClearing is the probability of a culprit that leaves the newer end worse than
// the older, and also gets past the ends' own runs, which are asked next.
func (b *belief) riskOfClearing() float64 {
	var some, unseen float64
	last := len(b.sites) - 1
	for i := range b.Draws {
		if draw := &b.Draws[i]; draw.CulpritsUpTo(last) > 0 {
			if some += draw.Weight; draw.LevelAt(last) > draw.LevelAt(0) {
				unseen += draw.Weight * b.passesEnds(draw)
			}
		}
	}
	if some > 0 && b.upTo[last] < 0.5 {
		return b.upTo[last] * max(unseen/some, b.Creep)
	}
	return b.upTo[last] * max(riskShare, b.Creep)
}

// passesEnds is at most how often the ends' runs hide a draw's culprit. They bound
// a metric's step if MinEffect is given, but not a change in the share of slow runs.
func (b *belief) passesEnds(draw *bayes.Draw) float64 {
	before, after := draw.Segments[0].Next, draw.Segments[len(draw.Segments)-1].Next
	if b.Kind != PassFail && b.MinEffect > 0 && before.Share == after.Share {
		return riskShare / 2
	}
	return riskShare
}

// looksForHidden says that the user asked for small steps, and that the search has
// been cheap: under four runs for each halving of the range. CouldMiss tells the rest.
func (v *survey) looksForHidden() bool {
	return v.Kind == Metric && v.MinEffect > 0 && float64(v.freshRuns()) < 4*math.Log2(float64(v.Last))
}

// hiddenShare is the share of further culprits that make an answer wrong: those
// that a few runs would show, but that reverting the named ones would not, as they
// have under half of the effect of each. A worsening that is partly undone looks so.
func (b *belief) hiddenShare(gaps []int) float64 {
	var further, hidden float64
	for _, draw := range b.Sample(effectDraws) {
		if draw.CulpritsUpTo(len(b.sites)) <= len(gaps) {
			continue
		}
		named, other := math.Inf(1), 0.0
		for j, segment := range draw.Segments[1:] {
			if step := segment.Level - draw.Segments[j].Level; slices.Contains(gaps, segment.Site-1) {
				named = min(named, step)
			} else {
				other = max(other, step)
			}
		}
		if further += draw.Weight; other < named/2 && other > 1.5*draw.Segments[0].Next.Scale {
			hidden += draw.Weight
		}
	}
	return hidden / max(further, stats.Tiny)
}

// between returns the runs of two sites, as sites 0 and 1.
func (v *survey) between(from, to int) []bayes.Run {
	var runs []bayes.Run
	for _, r := range v.runs {
		if r.Site == from || r.Site == to {
			r.Site = (r.Site - from) / (to - from)
			runs = append(runs, r)
		}
	}
	return runs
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
		d.Why, d.Reason = Untestable, "The tested commits do not get worse, but an end of the range cannot be tested."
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
	} else if ruledOut > 0 && v.Kind == Spread {
		d.Reason = fmt.Sprintf("The runs rule out that the bad commit's scatter is worse by %.3g%% or more.", 100*ruledOut)
	} else if ruledOut > 0 {
		d.Reason = fmt.Sprintf("The runs rule out that the bad commit is worse by %.3g%% or more.", 100*ruledOut)
	}
}
