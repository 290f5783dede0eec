package bayes

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// odds are the prior odds of one more change, anywhere on the line: of a first,
// which the line gives, of a second, and of each later one.
type odds struct{ first, second, later float64 }

// A pair holds two numbers for one level: one about a line's first change, and
// one about its later changes.
type pair struct{ first, later float64 }

// A kernel is the prior of one kind of step between levels.
type kernel interface {
	// forward adds to each level the mass that steps there from the others.
	forward(to, from []pair)
	// backward adds to each level the mean worth of the levels that it steps to.
	backward(from, to []pair)
	// step returns the probability of one step.
	step(from, to int) float64
}

// A ladder is the levels that a site may have, and the steps between them.
type ladder struct {
	// start is the prior of the first site's level.
	start          []float64
	culprit, other kernel
	// second are the prior odds of a second change.
	second float64
}

// A likelihood fills a row with that of a site's runs at each level, and returns
// the log of a factor that it left out. Most models are only weighed and then
// dropped, so their rows are not kept.
type likelihood func(site int, row []float64) (logFactor float64)

// A chain is the model in which runs are independent given their site's
// level. It is a hidden Markov chain along the sites, whose state is the level
// and the changes so far: none, one or several. A gap holds at most one change,
// the net effect of its commits.
type chain struct {
	*ladder
	odds       odds
	shares     []float64
	likelihood likelihood
	// segment describes a level for a draw.
	segment func(level int) Segment
	again   repeat
	warmUp  *warmUp
	weight  float64
}

func (l *Line) chain(steps *ladder, fits likelihood, segment func(level int) Segment) *chain {
	return &chain{ladder: steps, odds: odds{l.Odds, steps.second, furtherOdds}, shares: l.Shares, likelihood: fits, segment: segment}
}

// A state is the probability of one level, by the changes so far.
type state struct{ none, one, several float64 }

// leaving returns the mass of a state that changes in a gap with a share of the prior.
func (o *odds) leaving(s state, share float64) pair {
	return pair{share * o.first * s.none, share * (o.second*s.one + o.later*s.several)}
}

// weighed works out the chain's weight. logFactor is the log of the model's
// prior, and of the likelihood of any runs that belong to no site.
func (c *chain) weighed(logFactor float64) *chain {
	c.weight = logFactor + c.forward(func(int, []float64, []state, []pair) {})
	return c
}

func (c *chain) logWeight() float64 { return c.weight }

// forward returns the log likelihood of all runs. It visits each site with the
// likelihood of its runs, the belief given the runs up to it, and the mass that
// arrived by a change just before it. Each site's likelihood is scaled so that
// the belief sums to 1.
func (c *chain) forward(visit func(site int, fits []float64, belief []state, arrived []pair)) (logLikelihood float64) {
	levels := len(c.start)
	fits, belief, pairs := make([]float64, levels), make([]state, levels), make([]pair, 2*levels)
	leaving, arrived := pairs[:levels], pairs[levels:]
	for l, prior := range c.start {
		belief[l].none = prior
	}
	for site := range len(c.shares) + 1 {
		if site > 0 {
			clear(arrived)
			c.culprit.forward(arrived, leaving)
			c.other.forward(arrived, leaving)
		}
		logLikelihood += c.likelihood(site, fits)
		surprise := leastLikelihood * leastLikelihood
		for l, s := range belief {
			surprise += fits[l] * (s.none + s.one + s.several + arrived[l].first + arrived[l].later)
		}
		logLikelihood += math.Log(surprise)
		floats.Scale(1/surprise, fits)
		share := c.shares[min(site, len(c.shares)-1)]
		for l, fit := range fits {
			s := belief[l]
			s = state{fit * s.none, fit * (s.one + arrived[l].first), fit * (s.several + arrived[l].later)}
			belief[l], leaving[l] = s, c.odds.leaving(s, share)
		}
		visit(site, fits, belief, arrived)
	}
	return logLikelihood
}

// solve combines the forward pass with a backward one.
func (c *chain) solve() solution {
	sites, levels := len(c.shares)+1, len(c.start)
	t := newSampler(c)
	s := solution{
		culprit:     make([]float64, sites-1),
		other:       make([]float64, sites-1),
		lastSegment: make([]float64, sites),
		draw:        t.draw,
	}
	// rest is the likelihood of the runs from a site on, after one change or
	// several; stepped is the same just before a change to that site.
	rest, stepped := make([]pair, levels), make([]pair, levels)
	for l := range rest {
		rest[l] = pair{1, 1}
	}
	floats.AddConst(1, t.steady[sites-1])
	for site := sites - 1; site > 0; site-- {
		gap := site - 1
		for l, fit := range t.fits[site] {
			rest[l] = pair{rest[l].first * fit, rest[l].later * fit}
			t.steady[site][l] *= fit
			s.lastSegment[site] += (t.arrived[site][l].first + t.arrived[site][l].later) * t.steady[site][l]
		}
		copy(t.steady[gap], t.steady[site])

		clear(stepped)
		changed := func(k kernel) (p float64) {
			k.backward(stepped, rest)
			for l, before := range t.belief[gap] {
				leaving := c.odds.leaving(before, c.shares[gap])
				p += leaving.first*stepped[l].first + leaving.later*stepped[l].later
			}
			return p
		}
		s.culprit[gap] = changed(c.culprit)
		s.other[gap] = changed(c.other) - s.culprit[gap]
		for l, again := range stepped {
			rest[l].first += c.shares[gap] * c.odds.second * again.later
			rest[l].later += c.shares[gap] * c.odds.later * again.later
		}
	}
	for _, last := range t.belief[sites-1] {
		s.lastSegment[0] += last.none
	}
	return s
}
