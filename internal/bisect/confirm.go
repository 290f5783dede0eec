package bisect

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A search that follows noise always ends at two neighbours that differ. Further
// runs of those two test that, whatever the shape of the noise: if they are
// alike, a run of each fits the suspicion at most once in four times.

// tosses is how often a fair coin must fall one way to reach the confidence.
func (v *survey) tosses() int { return int(math.Ceil(-math.Log2(v.errorRate()))) }

// largeStep is the step, in smallest effects, that would matter even if only
// about half of the runs showed it.
const largeStep = 3.1

// runsToConfirm returns the least numbers of runs at a metric's suspect and its parent.
func (b *belief) runsToConfirm(gap int) (parent, suspect int) {
	before, after := b.sideOf(gap, -1), b.sideOf(gap, +1)
	switch {
	case after.middle-before.middle > largeStep*b.axis.minEffect:
		// The first run of each is what raised the suspicion, so it does not count.
		return 1 + (b.tosses()+1)/2, 1 + b.tosses()/2
	case floats.Max(before.values) >= after.middle:
		// Good commits have given runs as bad as the suspect's, so its own may be such runs.
		return 1 + b.tosses()/2, 1 + (b.tosses()+1)/2
	case plainlyApart(before, after) || math.Round(floats.Sum(b.Culprit)) > 1:
		// Several culprits share the error rate, so each is tested harder anyway.
		return 2, 2
	}
	// A regression often widens the noise, so that a bad commit gives a good
	// value far more often than the noise of good commits suggests.
	return 3, 2
}

// unconfirmed lists the runs that a suspect and its parent are owed.
func (b *belief) unconfirmed(gap int) []int {
	if b.Kind != Metric {
		return nil
	}
	parent, suspect := b.runsToConfirm(gap)
	return shortfall(&b.sites[gap], &b.sites[gap+1], parent, suspect)
}

// confirmations returns what is owed around likely culprits. Made early, those
// runs also count toward the confidence.
func (b *belief) confirmations() []int {
	const likely = 0.7
	var commits []int
	for gap, p := range b.Culprit {
		if p > likely && b.isClosed(gap) {
			commits = append(commits, b.unconfirmed(gap)...)
		}
	}
	return commits
}
