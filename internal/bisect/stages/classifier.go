package stages

import (
	"math"
	"slices"
	"sort"

	"bisectd/internal/bisect"
	"bisectd/internal/stats"
)

const (
	// revertOdds are the odds, before any run, that reverting a culprit takes its
	// effect away. leastOdds is the evidence that a check needs at any confidence.
	revertOdds = 4
	leastOdds  = 9
	// rateFloor keeps one stray result from outweighing several others.
	rateFloor = 0.02
	// classifierPatience is the runs after which a check gives up, or half as many as
	// the search took if that is more.
	classifierPatience = 20
	// classifierMemory is the runs on each level that are enough to count on.
	classifierMemory = 24
	// farBetter is the gain, in the share of runs told apart, that is not luck.
	farBetter = 0.25
)

// classifier tells whether a tree has a culprit's effect, by the levels that the
// search has fitted. A run only counts as above or below the middle of the step,
// which takes no model of the noise: how often a run lands on the wrong side is
// counted in the search's own runs.
type classifier struct {
	middle float64
	// ifGood and ifBad are the chances of a run above the middle.
	ifGood, ifBad float64
	patience      int
	// acquits says that Good would let a culprit go, and so takes more evidence.
	acquits bool
}

// reading is what a classifier says of a candidate.
type reading struct {
	// verdict is Good or Bad as the search sees them, Skipped or Undecided.
	verdict bisect.Verdict
	// wanted is the least number of further runs that could settle it, and
	// likely the number to expect. They are 0 once it is settled or given up.
	wanted, likely int
}

// baseline is what a round's checks measure against.
type baseline struct {
	// good is the fitted height that the tree should have without the culprit.
	good float64
	// began is the index in Evidence.Runs of the first check, and drift how much
	// worse the machine has got since.
	began int
	drift float64
}

// classifier measures a finding's step, as it would be from the baseline. Of the
// fitted levels it takes only differences, which hold whatever the machine does.
func (p *planner) classifier(f *finding, base baseline) classifier {
	s := f.measured()
	from, to := p.fittedStep(s)
	g := classifier{middle: 0.5, ifGood: base.good, ifBad: max(base.good, 0) + min(to-from, p.orientation.rise(s.change.Effect))}
	if !p.orientation.passFail {
		before, after := p.latestHeights(s, base.began)
		g = divide(before, after)
		g.middle += base.good - from + base.drift
	}
	g.ifGood, g.ifBad = min(max(g.ifGood, rateFloor), 1-rateFloor), min(max(g.ifBad, rateFloor), 1-rateFloor)
	g.patience = max(classifierPatience, len(s.evidence.Runs)/2)
	return g
}

// latestHeights returns, sorted, the last runs on either side of a change that
// were made before the checks began.
func (p *planner) latestHeights(s step, began int) (before, after []float64) {
	latest := func(side []int) (heights []float64) {
		if earlier := sort.Search(len(side), func(i int) bool { return s.origins[side[i]] >= began }); earlier > 0 {
			side = side[:earlier]
		}
		for _, i := range side[max(len(side)-classifierMemory, 0):] {
			if height, known := p.height(p.runs[s.origins[i]]); known {
				heights = append(heights, height)
			}
		}
		slices.Sort(heights)
		return heights
	}
	earlier, later := s.sides(s.change.Span)
	return latest(earlier), latest(later)
}

// fittedStep returns the fitted heights on the two sides of a change.
func (p *planner) fittedStep(s step) (from, to float64) {
	for _, tested := range s.Commits {
		switch {
		case tested.Verdict == bisect.Skipped:
		case tested.At < s.change.First:
			from = p.orientation.height(tested.Level)
		case tested.At >= s.change.Last:
			return from, p.orientation.height(tested.Level)
		}
	}
	return from, from
}

// divide draws the line between the sorted heights of two levels. It takes the
// middle of the step, unless another tells them apart far better, as it may where
// the noise has two modes.
func divide(good, bad []float64) classifier {
	if len(good) == 0 || len(bad) == 0 {
		return classifier{}
	}
	at := func(middle float64) classifier {
		above := func(sorted []float64) float64 {
			below := sort.Search(len(sorted), func(i int) bool { return sorted[i] > middle })
			return (float64(len(sorted)-below) + 0.5) / float64(len(sorted)+1)
		}
		return classifier{middle: middle, ifGood: above(good), ifBad: above(bad)}
	}
	best := at(stats.Median(good)/2 + stats.Median(bad)/2)
	toBeat := best.ifBad - best.ifGood + farBetter
	all := slices.Sorted(slices.Values(slices.Concat(good, bad)))
	for i := 1; i < len(all); i++ {
		if g := at(all[i-1]/2 + all[i]/2); g.ifBad-g.ifGood > toBeat {
			best, toBeat = g, g.ifBad-g.ifGood
		}
	}
	return best
}

// leastChecks is the fewest runs of a check. One green run is not a proof.
func (p *planner) leastChecks() int {
	if p.Deterministic {
		return max(p.MinRuns, 1)
	}
	return max(p.MinRuns, 2)
}

// trial is Wald's sequential test. Each run above the middle adds up to the log
// odds that a tree is bad, and each other adds down, until they reach bad or good.
type trial struct {
	up, down, bad, good float64
}

func (p *planner) trial(g classifier) trial {
	if p.Deterministic {
		return trial{up: 1, down: -1, bad: 1, good: -1}
	}
	enough := math.Log(max(p.Confidence/p.errorRate()/revertOdds, leastOdds))
	t := trial{up: math.Log(g.ifBad / g.ifGood), down: math.Log((1 - g.ifBad) / (1 - g.ifGood)), bad: enough, good: -enough}
	// That a revert helps is claimed on its own runs, whatever was expected.
	t.good = min(t.good, math.Log(p.errorRate()/p.Confidence))
	if g.acquits {
		t.good = -enough - 2*math.Log(revertOdds)
	}
	return t
}

// weigh goes through the runs. A verdict, once reached, stands until they lean
// the other way.
func (t trial) weigh(above []bool) (verdict bisect.Verdict, odds float64) {
	verdict = bisect.Undecided
	for _, isAbove := range above {
		if isAbove {
			odds += t.up
		} else {
			odds += t.down
		}
		switch {
		case odds >= t.bad:
			verdict = bisect.Bad
		case odds <= t.good:
			verdict = bisect.Good
		case (verdict == bisect.Bad) != (odds > 0):
			verdict = bisect.Undecided
		}
	}
	return verdict, odds
}

// read says what a candidate's runs show, or how many more it needs.
func (p *planner) read(g classifier, candidate Candidate) reading {
	r, t := p.record(candidate), p.trial(g)
	r.claimed = true
	switch {
	case p.untestable(candidate, r) || p.skips(r):
		return reading{verdict: bisect.Skipped}
	case t.up <= 0:
		return reading{verdict: bisect.Undecided}
	}
	var above []bool
	for _, i := range r.runs {
		if run := p.runs[i]; run.speaks() {
			above = append(above, p.orientation.heightOf(p.orientation.sample(run)) > g.middle)
		}
	}
	verdict, odds := t.weigh(above)
	missing := max(p.leastChecks()-len(above), 0)
	switch {
	case missing == 0 && (verdict != bisect.Undecided || len(above) >= g.patience):
		return reading{verdict: verdict}
	case verdict != bisect.Undecided:
		return reading{verdict: bisect.Undecided, wanted: missing, likely: missing}
	}
	// Count the runs to the verdict that is expected, at best and at the usual pace.
	goal, best, chance := t.good, t.down, g.ifGood
	if g.acquits {
		goal, best, chance = t.bad, t.up, g.ifBad
	}
	at := func(pace float64) int {
		return max(missing, min(int(math.Ceil((goal-odds)/pace)), g.patience-len(above)), 1)
	}
	result := reading{verdict: bisect.Undecided, wanted: at(best), likely: at(best)}
	if !p.Deterministic {
		result.likely = max(at(chance*t.up+(1-chance)*t.down), result.wanted)
	}
	return result
}
