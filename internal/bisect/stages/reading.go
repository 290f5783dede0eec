package stages

import (
	"math"
	"slices"

	"bisectd/internal/bisect"
)

// reading says on which of a finding's two levels a candidate lies.
type reading struct {
	// verdict is Good or Bad as the search sees them, Skipped or Undecided.
	verdict bisect.Verdict
	// wanted is the least number of further runs that could settle it, and
	// likely the number to expect. They are 0 once it is settled or given up.
	wanted, likely int
	// instead, if set, is the candidate to run next, since too little is known of a level.
	instead *Candidate
}

// leastChecks is the fewest runs of a check. One green run is not a proof.
func (p *planner) leastChecks() int {
	if p.Deterministic {
		return max(p.MinRuns, 1)
	}
	return max(p.MinRuns, 2)
}

// read says what a candidate's runs show, or how many more it needs. A verdict,
// once reached, stands until they lean the other way.
func (p *planner) read(l levels, candidate Candidate) reading {
	r := p.record(candidate)
	r.claimed = true
	switch {
	case p.untestable(candidate, r) || p.skips(r) || p.lacks(r, l.metric):
		return reading{verdict: bisect.Skipped}
	case len(l.without) == 0 || len(l.with) == 0:
		return reading{verdict: bisect.Undecided}
	}
	own := l.of(r.runs)
	leaning, lacking := p.weigh(l, own)
	settled := lacking <= 1
	for n := p.leastChecks(); n < min(len(own), l.patience) && !settled; n++ {
		then, lacked := p.weigh(l, own[:n])
		settled = then == leaning && lacked <= 1
	}
	missing := max(p.leastChecks()-len(own), 0)
	switch fresh, reused := p.count(r); {
	case settled && missing == 0:
		return reading{verdict: leaning}
	case fresh+reused >= max(l.patience, p.leastChecks()):
		return reading{verdict: bisect.Undecided}
	case p.Deterministic:
		return reading{verdict: bisect.Undecided, wanted: missing, likely: missing}
	}
	// A run seldom multiplies the evidence by more than 4, and a usual one doubles it.
	runs := func(pace float64) int {
		return max(missing, min(int(math.Ceil(math.Log(lacking)/math.Log(pace))), l.patience-len(own)), 1)
	}
	result := reading{verdict: bisect.Undecided, wanted: runs(4), likely: runs(2)}
	// No number of runs on one side makes up for too few on the other.
	level, beside := l.with, l.culprit
	if leaning == bisect.Bad {
		level, beside = l.without, l.parent
	}
	if there := p.record(beside); len(level) < min(len(own), checkMemory) && len(there.runs) < l.patience && !p.untestable(beside, there) && !p.skips(there) {
		result.instead, result.wanted = &beside, 1
	}
	return result
}

// weigh says to which level some runs lean, and by what factor their evidence for it falls short. They are
// Good if the level with the effect is worse than they are, and Bad if they are worse than the level without.
func (p *planner) weigh(l levels, own []float64) (leaning bisect.Verdict, lacking float64) {
	needed := max(p.Confidence/p.errorRate()/revertOdds, leastOdds)
	if len(own) == 0 {
		return bisect.Undecided, needed
	}
	good, bad := p.worseThan(own, l.with), p.worseThan(l.without, own)
	nearerGood := good > bad
	// Where the levels are plain, runs between them are worse than one and better than the other.
	if p.orientation.passFail || p.Deterministic || p.Kind == bisect.Metric && apart(l.without, l.with) {
		nearerGood = p.middle(own) < p.middle(l.without)/2+p.middle(l.with)/2
	}
	switch {
	case !nearerGood:
		return bisect.Bad, needed / max(bad, 1)
	case l.acquits:
		needed *= revertOdds * revertOdds
	}
	return bisect.Good, needed / max(good, 1)
}

// apart says that three in four of some heights lie below three in four of some others.
func apart(low, high []float64) bool {
	low, high = slices.Sorted(slices.Values(low)), slices.Sorted(slices.Values(high))
	return low[len(low)-1-len(low)/4] < high[len(high)/4]
}

// worseThan is the evidence that the heights b are worse than the heights a.
func (p *planner) worseThan(a, b []float64) float64 {
	settings := bisect.Settings{Kind: p.Kind, Confidence: p.Confidence, Deterministic: p.Deterministic}
	if p.Kind == bisect.Spread {
		settings.Worse = p.orientation.worse
	}
	var runs []bisect.Run
	for side, heights := range [][]float64{a, b} {
		for _, height := range heights {
			runs = append(runs, bisect.Run{At: side, Sample: bisect.Sample{Value: height, Failed: p.orientation.passFail && height == 1, TimedOut: height == timeoutHeight}})
		}
	}
	return bisect.Contrast(settings, runs).Evidence.Worse
}
