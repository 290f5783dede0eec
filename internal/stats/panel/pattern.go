package panel

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Beside measures the step again, less the noise that the differences among some
// other series foretell. Series that feel a machine unequally give its speed away
// by how they differ, and a step that they all take alike leaves that as it is.
// Each run is foretold by weights from the other runs, so that chance feigns no gain.
func (step Step) Beside(others []*Series) Estimate {
	d, target := step.series.design, step.series.values
	var runs, cells []int
	for site := step.From; site <= step.To; site++ {
		for _, i := range d.bySite[site] {
			if !math.IsNaN(target[i]) {
				runs, cells = append(runs, i), append(cells, 2*d.machines.of[i]+min(1, max(0, site-step.gap)))
			}
		}
	}
	levels := make([]moments, 2*d.machines.count)
	// noiseOf takes the mean of their machine and side off some values.
	noiseOf := func(value func(k int) float64) []float64 {
		clear(levels)
		noise := make([]float64, len(runs))
		for k := range noise {
			noise[k] = value(k)
			levels[cells[k]].add(noise[k])
		}
		for k := range noise {
			noise[k] -= levels[cells[k]].mean
		}
		return noise
	}
	noise := noiseOf(func(k int) float64 { return target[runs[k]] })

	// A run's pattern is the covariance, over the series, of their values with how each follows the target.
	patterns := make([]struct{ weights, follows, values, products float64 }, len(runs))
	for _, other := range others {
		own := noiseOf(func(k int) float64 { return other.values[runs[k]] })
		squares, products := floats.Dot(own, own), floats.Dot(own, noise)
		if !(squares > finest*finest) {
			continue // It is exact, or some run lacks it.
		}
		for k, i := range runs {
			n, p := levels[cells[k]].n, &patterns[k]
			pull := own[k] * n / max(1, n-1)
			weight, follows := 1/(squares-pull*own[k]+priorRuns*squares/float64(len(runs))), products-pull*noise[k]
			p.weights, p.follows = p.weights+weight, p.follows+weight*follows
			p.values, p.products = p.values+weight*other.values[i], p.products+weight*follows*other.values[i]
		}
	}
	pattern := func(k int) float64 {
		return patterns[k].products - patterns[k].follows*patterns[k].values/patterns[k].weights
	}
	foretold := noiseOf(pattern)
	slope := floats.Dot(foretold, noise) / floats.Dot(foretold, foretold)
	if !(slope > 0) || len(others) < 2 {
		return step.Estimate
	}
	rest := slices.Repeat([]float64{math.NaN()}, len(target))
	for k, i := range runs {
		rest[i] = target[i] - slope*pattern(k)
	}
	if beside := d.Series(rest).Steps(nil)[step.gap]; beside.Known() && beside.Error < worthwhile*step.Error {
		return beside
	}
	return step.Estimate
}
