package bayes

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bisectd/internal/stats"
)

// Probe is a place to run: inside a gap, with a Fraction of the gap's prior at
// or before it. At 0 and 1 it is the site on either side.
type Probe struct {
	Gap      int
	Fraction float64
}

func (p Probe) site() (int, bool) {
	return p.Gap + int(p.Fraction), p.Fraction == 0 || p.Fraction == 1
}

// Goal says what a search wants to learn.
type Goal struct {
	// Suspects holds the number of answers that runs can tell apart in each gap.
	Suspects []int
	// Whether is the worth of learning whether a metric has a culprit, against learning where.
	Whether float64
	// OneCulprit leaves open whether there are further culprits. A draw then counts by its likeliest.
	OneCulprit bool
}

// Information returns, for each probe, how much a run there is expected to add
// to the log odds of the true answer: whether there are culprits, and where.
// This is the extrinsic Jensen-Shannon divergence of Naghshvar, Javidi and
// Wigger. It is close to the mutual information while no answer leads, and then
// prefers the runs that confirm the leader soonest.
func (p *Posterior) Information(probes []Probe, goal Goal) []float64 {
	o := newOutcomes(p.Draws)
	groups, sizes := p.answerGroups(goal)
	whether := p.whetherWeight(goal.Whether)
	// joint holds the probability of each group and outcome. A group has two
	// rows: for a culprit after the probe in its gap, and for one at or before it.
	joint, overall, some := table(2*len(sizes), o.bins()), make([]float64, o.bins()), make([]float64, o.bins())
	information := make([]float64, len(probes))
	for n, probe := range probes {
		for i, group := range groups {
			o.add(joint[2*group], joint[2*group+1], i, probe)
		}
		clear(some)
		for _, row := range joint[2:] {
			floats.Add(some, row)
		}
		floats.AddTo(overall, some, joint[0])
		gain := (whether - 1) * (weightedEntropy(overall) - weightedEntropy(some) - weightedEntropy(joint[0]))
		for r, row := range joint {
			gain += oddsGain(row, overall, sizes[r/2])
			clear(row)
		}
		information[n] = max(0, gain)
	}
	return information
}

// oddsGain is the expected rise in the log odds of one answer if it is true,
// times the probability of its group. The group holds size answers that are
// alike; row is the joint probability of the group and each outcome.
func oddsGain(row, overall []float64, size float64) float64 {
	mass, gain := floats.Sum(row), 0.0
	for outcome, joint := range row {
		if joint > 0 {
			otherwise := (max(0, overall[outcome]-joint/size) + stats.Tiny) / (max(0, 1-mass/size) + stats.Tiny)
			gain += joint * math.Log(joint/mass/otherwise)
		}
	}
	return gain
}

// answerGroups numbers the draws so that those with culprits in the same gaps
// share a number, and counts the answers in each group. No worsening is group 0.
func (p *Posterior) answerGroups(goal Goal) (groups []int, sizes []float64) {
	numbers := map[uint64]int{0: 0}
	groups, sizes = make([]int, len(p.Draws)), []float64{1}
	for i := range p.Draws {
		key, size := uint64(0), 1.0
		for _, gap := range p.askedGaps(&p.Draws[i], goal) {
			key = key*uint64(len(p.Culprit)+1) + uint64(gap+1) //nolint:gosec // Gaps are not negative.
			size *= float64(goal.Suspects[gap])
		}
		if key == 0 && p.Draws[i].Creep != nil {
			key = math.MaxUint64
		}
		if _, ok := numbers[key]; !ok {
			numbers[key], sizes = len(numbers), append(sizes, size)
		}
		groups[i] = numbers[key]
	}
	return groups, sizes
}

// askedGaps returns the gaps of those culprits of a draw that the goal asks about.
func (p *Posterior) askedGaps(draw *Draw, goal Goal) (gaps []int) {
	for _, segment := range draw.Segments {
		if segment.Culprit {
			gaps = append(gaps, segment.Site-1)
		}
	}
	if goal.OneCulprit && len(gaps) > 1 {
		each := func(gap int) float64 { return p.Culprit[gap] / float64(goal.Suspects[gap]) }
		return []int{slices.MaxFunc(gaps, func(a, b int) int { return cmp.Compare(each(a), each(b)) })}
	}
	return gaps
}

// weightedEntropy is the sum of the masses times the entropy of their shares.
func weightedEntropy(masses []float64) float64 {
	var sum, entropy float64
	for _, mass := range masses {
		if mass > 0 {
			sum += mass
			entropy -= mass * math.Log(mass)
		}
	}
	if sum == 0 {
		return 0
	}
	return entropy + sum*math.Log(sum)
}

func (p *Posterior) whetherWeight(usual float64) float64 {
	if p.Draws[0].Segments[0].Next.passesOrFails() {
		return 1
	}
	return usual + (modalWhether-usual)*p.Modal()
}
