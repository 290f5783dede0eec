package bayes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// On a machine that drifts, each build's luck is one more column of the regression, with a normal prior.

// products returns the inner products of all columns, of a line that was whitened with them.
func (w *whitened) products() [][]float64 {
	products := table(len(w.self), len(w.self))
	for s, row := range products {
		for t := range row {
			row[t] = w.crossed[max(s, t)][min(s, t)]
		}
		row[s] = w.self[s]
	}
	return products
}

// atSite turns a sum over the runs from each site on into that over one site's runs.
func atSite(sums []float64, site int) float64 {
	if site == len(sums)-1 {
		return sums[site]
	}
	return sums[site] - sums[site+1]
}

// withLuck integrates out an offset of each site, whose variance is in units of one run's own.
func (w *whitened) withLuck(variance float64) *whitened {
	lucky, products, own := *w, w.products(), make([]float64, len(w.self))
	lucky.values, lucky.nextColumns = slices.Clone(w.values), slices.Clone(w.nextColumns)
	for site := range own {
		for s, row := range products {
			own[s] = atSite(row, site)
		}
		precision := 1/variance + atSite(own, site)
		offset, foretold := atSite(lucky.values, site)/precision, atSite(lucky.nextColumns, site)
		for s, row := range products {
			floats.AddScaled(row, -own[s]/precision, own)
		}
		floats.AddScaled(lucky.values, -offset, own)
		floats.AddScaled(lucky.nextColumns, -foretold/precision, own)
		lucky.nextValue -= foretold * offset
		lucky.squares -= offset * offset * precision
		lucky.logDeterminant += math.Log(variance * precision)
	}
	lucky.self, lucky.constant, lucky.crossed = own, products[0], products
	for s, row := range products {
		lucky.self[s] = row[s]
	}
	lucky.nextVariance += variance
	lucky.plain, lucky.luck = w, variance
	return &lucky
}

// again reads a build's luck from what a first level and some steps leave of its runs.
func (w *whitened) again(level float64, steps []placedStep, scale float64) repeat {
	product := func(s, t int) float64 {
		switch {
		case max(s, t) == len(w.self):
			return 0
		case s == t:
			return w.plain.self[s]
		}
		return w.plain.crossed[max(s, t)][min(s, t)]
	}
	return func(site int, unbuilt Predictive) Predictive {
		withSite := func(s int) float64 { return product(s, site) - product(s, site+1) }
		left := atSite(w.plain.values, site) - level*withSite(0)
		for _, step := range steps {
			left -= step.size * withSite(step.site)
		}
		precision := 1/w.luck + withSite(site) - withSite(site+1)
		unbuilt.Centre += left / precision
		unbuilt.Scale = scale * math.Sqrt(1+w.plain.nextVariance+1/precision)
		return unbuilt
	}
}
