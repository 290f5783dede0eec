package bayes

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Noise that is not normal has no closed form with luck. Each build has a level of its own on
// the grid instead, near its segment's, so that a site's likelihood is blurred over the levels.

// withLuck gives the models of one kind of noise some luck as well.
func withLuck(modelsAt func(g *grid) []model) func(g *grid) []model {
	return func(g *grid) []model {
		g.luck = g.scale * math.Sqrt(someLuck/(1-someLuck))
		return modelsAt(g)
	}
}

// chainOn returns the chain over a grid's levels, with the grid's luck.
func (m *metric) chainOn(g *grid, fits likelihood, segment func(level int) Segment) *chain {
	if g.luck == 0 {
		return m.chain(g.ladder, fits, segment)
	}
	own, builds := table(len(m.sites), len(g.levels)), make([]band, len(g.levels))
	for l, level := range g.levels {
		builds[l] = g.buildsAround(level)
	}
	blurred := func(site int, row []float64) float64 {
		logFactor := fits(site, own[site])
		for l, b := range builds {
			row[l] = floats.Dot(b.shares, b.of(own[site]))
		}
		return logFactor
	}
	c := m.chain(g.ladder, blurred, func(level int) Segment {
		s := segment(level)
		s.Next.Scale = math.Hypot(g.scale, g.luck)
		return s
	})
	c.again = func(site int, next Predictive) Predictive {
		b := builds[sort.SearchFloat64s(g.levels, next.Centre)]
		mean, deviation := stat.PopMeanStdDev(b.of(g.levels), floats.MulTo(make([]float64, len(b.shares)), b.shares, b.of(own[site])))
		if !math.IsNaN(deviation) { // No level near this one fits the site.
			next.Centre, next.Scale = mean, math.Hypot(g.scale, deviation)
		}
		return next
	}
	return c
}

// A band holds the prior shares of a row of levels.
type band struct {
	from   int
	shares []float64
}

func (b band) of(byLevel []float64) []float64 { return byLevel[b.from : b.from+len(b.shares)] }

// buildsAround returns the prior of a build's own level.
func (g *grid) buildsAround(level float64) band {
	from, to := sort.SearchFloat64s(g.levels, level-Apart*g.luck), sort.SearchFloat64s(g.levels, level+Apart*g.luck)
	b := band{from, make([]float64, to-from)}
	for i, own := range b.of(g.levels) {
		b.shares[i] = normalDensity((own - level) / g.luck)
	}
	normalize(b.shares)
	return b
}
