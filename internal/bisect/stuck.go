package bisect

import "fmt"

// Repeats do not average a build's own luck away, so some doubts outlast any budget.

// stuckAt returns the site whose many runs leave its side in doubt, if builds likely have luck. Else it returns -1.
func (b *belief) stuckAt() int {
	for site := range b.sites {
		if b.sites[site].fresh >= manyRuns && b.isTorn(site) && b.Luck() > likely {
			return site
		}
	}
	return -1
}

// isTorn says that a culprit lies on one side of a site or on the other. Beyond an end lies none.
func (b *belief) isTorn(site int) bool {
	if b.isEnd(site) {
		gap := max(0, site-1)
		return b.isClosed(gap) && b.Culprit[gap] > 1-sure && 1-b.Culprit[gap] > b.namingRisk()
	}
	before, after := b.Culprit[site-1], b.Culprit[site]
	return min(before, after) > b.namingRisk() && before+after >= b.Confidence
}

func (v *survey) isEnd(site int) bool { return site == 0 || site == len(v.sites)-1 }

// giveUp ends a search that is stuck at a site.
func (v *survey) giveUp(d *Decision, site int) {
	if len(v.InFlight) > 0 {
		d.Why, d.Reason = waiting.why, waiting.reason
		return
	}
	d.State, d.Why, d.Forecast = Inconclusive, Unplaceable, Forecast{}
	d.Range = Span{v.gap(max(0, site-1)).First, v.gap(min(site, len(v.sites)-2)).Last}
	doubt := "a commit lies steadily between good and bad. There is a regression, and"
	if v.isEnd(site) {
		doubt = "an end differs from its neighbour by little more than any two builds do. If there is a regression,"
	}
	d.Reason = fmt.Sprintf("More runs would not help: %s %s.", doubt, commitsHold(d.Range))
}
