package bayes

import (
	"math"
	"math/rand/v2"
	"slices"

	"bisectd/internal/stats"
)

// A creep is a rise that is spread over many commits: a straight ramp, and a
// random walk around it that gives it any shape. It may hold one step besides.
type creep struct {
	// sites hold the runs that count, and along how far each is up the ramp, from 0 to 1.
	sites []moments
	along []float64
	// size and wander are the standard deviations of the ramp's total and of the
	// walk's, in units of one run's.
	size, wander float64
	// luck is the variance of each build's own offset, in the same unit.
	luck float64
}

// worth is how many independent runs a site's are worth.
func (c *creep) worth(s moments) float64 { return s.n / (1 + s.n*c.luck) }

// addCreeps adds the models in which the level creeps. scale is a guess at that of the
// noise, and logPrior is that of what else they assume.
func (m *metric) addCreeps(scale, logPrior float64) {
	if len(m.Places) <= 2 || !canRegress(len(m.Runs)) {
		return
	}
	// The lowest of a few runs at each end is no spike.
	all := slices.Concat(m.bySite...)
	rise := slices.Min(all[len(all)-proposals:]) - slices.Min(all[:proposals])
	if rise <= m.stepPrior(scale).slight {
		return
	}
	prior, size := logPrior+math.Log(noisePriors.creep*m.Odds/2), max(2, rise/scale)
	m.addCreepsOf(m.sites, prior, size)
	if sites, logStrays := m.withoutStrays(all, min(scale, m.scales.anchor)); logStrays != 0 {
		m.addCreepsOf(sites, prior+logStrays, size)
	}
}

func (m *metric) addCreepsOf(sites []moments, logPrior, size float64) {
	// A creep over the whole line is nearly straight, or bends by a third of its total.
	m.overSizes(sites, 0, len(sites)-1, 0.05, 0, logPrior, size)
	m.overSizes(sites, 0, len(sites)-1, 1.0/3, 0, logPrior, size)
	// Without luck, one build that is off along the way would have to be a culprit.
	m.overSizes(sites, 0, len(sites)-1, 0.05, someLuck/(1-someLuck), logPrior+math.Log(noisePriors.luck/noisePriors.normal), size)
	if from, to, mass := m.likelyRamp(sites); mass > 0 {
		m.overSizes(sites, from, to, 0.05, 0, logPrior+math.Log(mass), size)
	}
}

// overSizes adds a creep from one site to another, at sizes that triple while they fit better.
func (m *metric) overSizes(sites []moments, from, to int, bend, luck, logPrior, size float64) {
	commits := float64(m.Places[to] - m.Places[from])
	if commits < shortestCreep {
		return
	}
	along := make([]float64, len(sites))
	for s, at := range m.Places {
		along[s] = max(0, min(1, float64(at-m.Places[from])/commits))
	}
	previous := math.Inf(-1)
	for ; size < 1/stats.Tiny; size *= 3 {
		a := m.creeping(&creep{sites, along, size, bend * size, luck}, commits, logPrior)
		if m.add(a); !(a.logWeight() > previous) {
			break
		}
		previous = a.logWeight()
	}
}

// likelyRamp returns the two sites between which a straight ramp fits best, and
// the prior mass of all ramps that fit as well.
func (m *metric) likelyRamp(sites []moments) (from, to int, mass float64) {
	var n, sum, squares float64
	origin, last := m.sorted[len(m.sorted)/2], len(sites)-1
	for _, s := range sites {
		n, sum, squares = n+s.n, sum+s.n*(s.mean-origin), squares+s.squares+s.n*(s.mean-origin)*(s.mean-origin)
	}
	mean := origin + sum/n
	squares -= sum * sum / n
	// share is a site's of the line. Half of all creeps go on past an end.
	share := func(s int) float64 {
		width := float64(m.Places[min(last, s+1)]-m.Places[max(0, s-1)]) / float64(m.Places[last]-m.Places[0]) / 2
		if s == 0 || s == last {
			width += 0.5
		}
		return width / 2
	}
	var weights []float64
	best, bestFit, before, beforeSum := math.Inf(-1), 0.0, 0.0, 0.0
	for i := range last {
		before, beforeSum = before+sites[i].n, beforeSum+sites[i].n*(sites[i].mean-mean)
		// The sums are of the distance from site i, over the sites up to j.
		var x, xx, xy float64
		after, afterSum := n-before, -beforeSum
		for j := i + 1; j <= last; j++ {
			length, own := float64(m.Places[j]-m.Places[i]), sites[j].n*(sites[j].mean-mean)
			x, xx, xy = x+sites[j].n*length, xx+sites[j].n*length*length, xy+own*length
			after, afterSum = after-sites[j].n, afterSum-own
			total, product := x/length+after, xy/length+afterSum
			variance := xx/length/length + after - total*total/n
			if length < shortestCreep || product <= 0 || variance < stats.Tiny {
				continue
			}
			fit := -(n - 2) / 2 * math.Log(max(squares-product*product/variance, n*m.scales.floor*m.scales.floor))
			weight := fit + math.Log(2*share(i)*share(j))
			if weights = append(weights, weight); weight > best {
				from, to, best, bestFit = i, j, weight, fit
			}
		}
	}
	if len(weights) == 0 {
		return 0, 0, 0
	}
	return from, to, min(1, math.Exp(normalizeLogs(weights)-bestFit))
}

// withoutStrays leaves out the runs that lie far above their neighbours along the
// line, and returns their log likelihood as strays.
func (m *metric) withoutStrays(all []float64, scale float64) (sites []moments, logLikelihood float64) {
	sites = make([]moments, len(m.sites))
	i, strays := 0, 0
	for site, values := range m.bySite {
		for _, value := range values {
			// The level rises, so the second lowest of the next few runs is hardly below it.
			from := max(0, min(i, len(all)-2*proposals))
			next := slices.Sorted(slices.Values(all[from:min(len(all), from+2*proposals)]))
			if z := (value - next[1]) / scale; z > Apart {
				logLikelihood, strays = logLikelihood+math.Log(spiky.stray(z)/scale), strays+1
			} else {
				sites[site].add(value)
			}
			i++
		}
	}
	if strays == 0 || !canRegress(len(all)-strays) {
		return nil, 0
	}
	return sites, logLikelihood + float64(len(all)-strays)*math.Log1p(-spiky.above)
}

// A ramp holds its inner products with itself, the values and each step, once
// the walk and the constant are taken out of them all.
type ramp struct {
	self, values float64
	steps        []float64
}

// total estimates the ramp's, given a step at a site.
func (r *ramp) total(site int, step float64) float64 {
	return (r.values - step*r.steps[site]) / r.self
}

// creeping gives the model of one creep, which is spread over some commits.
func (m *metric) creeping(c *creep, commits, logPrior float64) model {
	w, slope := c.whiten(m.sorted[len(m.sorted)/2])
	r := m.regress(w, furtherOdds, func(scale float64) stepPrior {
		if m.MinEffect == 0 {
			// Unsaid, a step must stand out from the creep, however exact the values are.
			return unsaidSteps(max(m.stepPrior(scale).least, m.rise*ofRise/2))
		}
		return m.stepPrior(scale)
	})
	for site, f := range r.fits {
		// The total must matter, and no one commit's share of it may.
		least, total := m.stepPrior(f.scale).least, slope.total(site, f.step)
		spread := math.Hypot(f.scale/math.Sqrt(slope.self), f.spread*slope.steps[site]/slope.self)
		r.weights[site] += math.Log(normalBelow((total-least)/spread)*normalBelow((commits*least-total)/spread) + leastLikelihood)
	}
	r.creeps = true
	r.complete = func(site int, step, scale float64, rng *rand.Rand) Draw {
		total, spread := slope.total(site, step), scale/math.Sqrt(slope.self)
		total += spread * normalAbove((m.stepPrior(scale).least-total)/spread, rng)
		draw := c.draw(site, step, total, scale, rng)
		draw.warmUp, draw.Segments[0].Next.Offsets = m.warmUp, m.modes
		return draw
	}
	return r.weighed(logPrior)
}

// growth is the variance that the walk gains on the way to a site.
func (c *creep) growth(site int) float64 {
	return c.wander * c.wander * (c.along[site] - c.along[max(0, site-1)])
}

// whiten takes the walk out by a Kalman filter along the sites, and then the ramp.
func (c *creep) whiten(origin float64) (*whitened, *ramp) {
	sums := table(5, len(c.sites))
	w, r, columns := &whitened{self: sums[0], constant: sums[1], values: sums[2]}, &ramp{steps: sums[3]}, sums[4]
	var value, along, variance float64
	for site, s := range c.sites {
		variance += c.growth(site)
		precision := c.worth(s) / (1 + c.worth(s)*variance)
		gain := variance * precision
		surprise, constant, slope := s.mean-origin-value, 1-columns[0], c.along[site]-along
		for i, expected := range columns[:site+1] {
			weighted := (1 - expected) * precision
			w.self[i] += weighted * (1 - expected)
			w.constant[i] += weighted * constant
			w.values[i] += weighted * surprise
			r.steps[i] += weighted * slope
			columns[i] += gain * (1 - expected)
		}
		r.self, r.values = r.self+precision*slope*slope, r.values+precision*slope*surprise
		w.squares += s.squares + precision*surprise*surprise
		w.logDeterminant += math.Log1p(s.n * (variance + c.luck))
		w.runs += s.n
		value, along, variance = value+gain*surprise, along+gain*slope, variance*(1-gain)
	}

	level := r.steps[0] / w.self[0]
	r.self, r.values = max(0, r.self-level*r.steps[0])+1/(c.size*c.size), r.values-level*w.values[0]
	for i := range r.steps {
		r.steps[i] -= level * w.constant[i]
		w.self[i] -= r.steps[i] * r.steps[i] / r.self
		w.values[i] -= r.steps[i] * r.values / r.self
	}
	w.squares -= r.values * r.values / r.self
	w.logDeterminant += math.Log(r.self * c.size * c.size)
	return w, r
}

// draw samples the walk, from the last site back, given a step and the ramp's total.
func (c *creep) draw(firstBad int, step, total, scale float64, rng *rand.Rand) Draw {
	levels, variances := make([]float64, len(c.sites)), make([]float64, len(c.sites))
	level, variance := 0.0, 1/stats.Tiny
	for site, s := range c.sites {
		rest := s.mean - total*c.along[site]
		if site >= firstBad {
			rest -= step
		}
		variance = 1 / (1/(variance+c.growth(site)) + c.worth(s))
		level += variance * c.worth(s) * (rest - level)
		levels[site], variances[site] = level, variance
	}
	for site := range slices.Backward(levels) {
		pull := 0.0
		if site+1 < len(levels) {
			pull = variances[site] / (variances[site] + c.growth(site+1))
		}
		level = levels[site] + pull*(level-levels[site]) + scale*math.Sqrt(variances[site]*(1-pull))*rng.NormFloat64()
		levels[site] = level
	}
	for site := range levels {
		levels[site] += total*c.along[site] - level
	}
	draw := Draw{Segments: []Segment{{Level: level, Next: Predictive{Centre: level, Scale: scale * math.Sqrt(1+c.luck)}}}, Creep: levels}
	if c.luck > 0 {
		draw.again = (&luck{c.luck * scale * scale, scale * scale, c.sites}).again
	}
	return draw
}
