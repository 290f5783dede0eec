package bisect

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

// plan fills the free slots with the runs that tell most for their cost.
func (b *belief) plan() []int {
	room := b.room()
	if room == 0 {
		return nil
	}
	if len(b.prior.bends) > 0 {
		b = b.believe(planHintShare)
	}
	// An end that was never tried comes first: it may show a broken command.
	next := b.startable(slices.Concat(b.untriedEnds(), b.owed(), b.confirmations()))
	if len(next) == room {
		return next
	}

	pending := slices.Concat(b.InFlight, next)
	commits := b.candidates(pending)
	probes := b.probes(commits)
	information := b.Information(probes, b.goal())
	if floats.Max(information) < stats.Tiny {
		// The rivals are too improbable for any draw to tell of them.
		if pair := b.weakestPair(); len(pair) > 0 {
			return append(next, slices.Repeat(pair, room)[:room-len(next)]...)
		}
	}
	var overlap *bayes.Overlap
	if b.Slots > 1 {
		overlap = b.Overlap(probes, information)
	}
	reverted, costs := newSpans(b.Reverted), b.runCosts(commits)
	for noted := 0; len(next) < room; {
		for ; overlap != nil && noted < len(pending); noted++ {
			if i, ok := slices.BinarySearch(commits, pending[noted]); ok {
				overlap.Plan(i)
			}
		}
		best, bestWorth := 0, -1.0
		for i, at := range commits {
			worth := (information[i] + stats.Tiny) * b.yieldPerCost(at, pending, b.buildShare(probes[i], information[i])/costs[i]) / costs[i]
			worth *= b.worthOfEnd(at)
			if overlap != nil {
				worth *= overlap.Fresh(i)
			}
			if reverted.holds(at) {
				worth *= revertShare
			}
			if worth > bestWorth*(1+1e-6) {
				best, bestWorth = at, worth
			}
		}
		next, pending = append(next, best), append(pending, best)
	}
	return next
}

func (v *survey) untriedEnds() []int {
	return slices.DeleteFunc([]int{0, v.Last}, func(at int) bool { return v.isSite(at) || v.blocked.holds(at) })
}

// weakestPair returns the two sides of the least certain of the likely culprits.
func (b *belief) weakestPair() []int {
	var pair []int
	weakest := math.Inf(1)
	for gap, p := range b.Culprit {
		if p > 0.5 && p < weakest {
			weakest, pair = p, []int{b.sites[gap].at, b.sites[gap+1].at}
		}
	}
	return b.leastRunFirst(pair)
}

func (b *belief) goal() bayes.Goal {
	// Whether there is a culprit counts double, since a "no" saves the whole
	// search. Dear builds already favour the ends, which are built.
	goal := bayes.Goal{Suspects: make([]int, len(b.Culprit)), Whether: 1 + 1/(1+b.BuildCost)}
	for gap := range goal.Suspects {
		if goal.Suspects[gap] = b.gap(gap).size(); b.isClosed(gap) {
			goal.Suspects[gap] = 1
		}
	}
	// While the first culprit is unplaced, no run is spent on a further one that is too unlikely to hold up an answer.
	further := floats.Sum(b.Culprit) - b.upTo[len(b.Culprit)]
	goal.OneCulprit = further < 1-sure && 1-floats.Max(b.Culprit) > b.namingRisk()
	return goal
}

// worthOfEnd is over 1 for the outermost sites. If there is no culprit, their runs
// count twice: they also narrow the bound that clears the range, as no other run does.
func (b *belief) worthOfEnd(at int) float64 {
	if first, last := b.ends(); at != first.at && at != last.at {
		return 1
	}
	return 2 - b.upTo[len(b.sites)-1]
}

// buildShare is the part of a build that its first run is charged: the share
// that the run tells of all that the commit can.
func (b *belief) buildShare(p bayes.Probe, information float64) float64 {
	all := b.Culprit[p.Gap] * stat.Entropy([]float64{p.Fraction, 1 - p.Fraction})
	// A commit away from the suspects tells of the levels alone. It is charged more, but not without bound.
	return min(4, information/(all+stats.Tiny))
}

// yieldPerCost is the chance that a run at a commit gives a sample, over its cost.
func (v *survey) yieldPerCost(at int, pending []int, buildShare float64) float64 {
	switch {
	case v.isSite(at) && v.BuildCost < 1 && v.Runs[len(v.Runs)-1].At == at:
		return backToBack // Where a build costs more than a run, there are too few built commits to take turns.
	case v.isSite(at), v.isPrebuilt(at):
		return 1
	case slices.Contains(pending, at):
		return math.Pow(1-v.skipRisk(at), 2)
	}
	return (1 - v.skipRisk(at)) / (1 + buildShare*v.BuildCost)
}

func (b *belief) probes(commits []int) []bayes.Probe {
	probes := make([]bayes.Probe, len(commits))
	for i, at := range commits {
		gap := max(0, b.siteFrom(at)-1)
		probes[i] = bayes.Probe{Gap: gap, Fraction: b.prior.fraction(b.gap(gap), at)}
	}
	return probes
}

func (b *belief) planReason(d *Decision) (Why, string) {
	lead := 0
	for gap, p := range b.Culprit {
		if p > b.Culprit[lead] {
			lead = gap
		}
	}
	p := b.Culprit[lead]
	switch {
	case len(d.Next) == 0:
		return waiting.why, waiting.reason
	case slices.Contains(b.owed(), d.Next[0]):
		return repeating.why, repeating.reason
	case d.PRegression < likely:
		return TestingEnds, fmt.Sprintf("A regression is not yet plain (%s likely); comparing older commits with newer ones.", percent(d.PRegression))
	case b.Creep > likely && p < 0.5:
		return Narrowing, "It seems to get worse gradually; looking for a step along the way."
	case b.isClosed(lead) && 1-p <= b.affordableRisk(true):
		return Narrowing, "One culprit is placed, but it may not explain the whole change; looking for another."
	case b.isClosed(lead) && p > 0.5:
		return Confirming, fmt.Sprintf("The leading suspect is %s likely; testing it against its neighbours.", percent(p))
	case b.isSite(d.Next[0]):
		return Narrowing, fmt.Sprintf("Repeating a commit whose side of the change is uncertain; %s.", commitsHold(d.Range))
	}
	return Narrowing, fmt.Sprintf("Splitting the suspects where a run tells most; %s.", commitsHold(d.Range))
}
