package bayes

import (
	"math/rand/v2"
	"slices"
)

// A sampler draws from a chain, from the last site back.
type sampler struct {
	*chain
	// fits, belief and arrived are the forward pass, by site.
	fits    [][]float64
	belief  [][]state
	arrived [][]pair
	// steady is the likelihood of the runs from a site on, if no change follows.
	steady  [][]float64
	choices []float64
}

func newSampler(c *chain) *sampler {
	sites, levels := len(c.shares)+1, len(c.start)
	t := &sampler{
		chain: c, fits: table(sites, levels), belief: tableOf[state](sites, levels), arrived: tableOf[pair](sites, levels),
		steady: table(sites, levels), choices: make([]float64, 2*levels),
	}
	c.forward(func(site int, fits []float64, belief []state, arrived []pair) {
		copy(t.fits[site], fits)
		copy(t.belief[site], belief)
		copy(t.arrived[site], arrived)
	})
	return t
}

// choose draws a level, and which of its two weights won.
func (t *sampler) choose(rng *rand.Rand) (level int, second bool) {
	choice := pick(t.choices, rng)
	return choice / 2, choice%2 == 1
}

func (t *sampler) draw(site int, rng *rand.Rand) Draw {
	for l, arrived := range t.arrived[site] {
		t.choices[2*l], t.choices[2*l+1] = arrived.first*t.steady[site][l], arrived.later*t.steady[site][l]
		if site == 0 {
			t.choices[2*l] = t.belief[len(t.belief)-1][l].none
		}
	}
	level, several := t.choose(rng)

	segments := make([]Segment, 0, 2)
	for site > 0 {
		segment := t.segment(level)
		segment.Site = site
		level, segment.Culprit = t.stepBack(site, level, several, rng)
		segments = append(segments, segment)
		if !several {
			break
		}
		before := t.belief[site-1][level]
		several = rng.Float64()*t.odds.leaving(before, 1).later < t.odds.later*before.several
		site = t.segmentStart(site-1, level, several, rng)
	}
	segments = append(segments, t.segment(level))
	slices.Reverse(segments)
	return Draw{Segments: segments, again: t.again, warmUp: t.warmUp}
}

// stepBack draws the level before a change that arrives at a site.
func (t *sampler) stepBack(site, level int, several bool, rng *rand.Rand) (before int, culprit bool) {
	for l, s := range t.belief[site-1] {
		mass := s.none
		if several {
			mass = t.odds.leaving(s, 1).later
		}
		t.choices[2*l], t.choices[2*l+1] = mass*t.other.step(l, level), mass*t.culprit.step(l, level)
	}
	return t.choose(rng)
}

// segmentStart draws the first site of a changed segment that reaches the given one.
func (t *sampler) segmentStart(site, level int, several bool, rng *rand.Rand) int {
	for ; site > 1; site-- {
		arrived, stayed := t.arrived[site][level].first, t.belief[site-1][level].one
		if several {
			arrived, stayed = t.arrived[site][level].later, t.belief[site-1][level].several
		}
		if rng.Float64()*(arrived+stayed) < arrived {
			break
		}
	}
	return site
}
