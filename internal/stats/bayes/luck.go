package bayes

import (
	"math"
	"slices"
)

// Luck is a part of the noise that belongs to the build, as code layout gives, so
// that repeating a commit does not average it away.

// A repeat returns the outlook of a further run at a site, whose build is partly known.
type repeat func(site int, unbuilt Predictive) Predictive

// luck is that of normal noise.
type luck struct {
	// build and run are the variances of a build's offset and of one run.
	build, run float64
	sites      []moments
}

// addLuck starts from the scale of normal noise. Between two sites, luck is a step like any other.
func (m *metric) addLuck(start int) {
	if !m.flat {
		m.overScales(noisePriors.luck, m.withSomeLuck, start)
		m.overScales(noisePriors.luck, m.withMostlyLuck, start, m.scales.index(m.betweenSites()))
	}
}

// withSomeLuck gives the models in which runs differ more than builds do, and far more.
// The grid's scale is that of the runs, which many repeats fix more finely than the grid is.
func (m *metric) withSomeLuck(g *grid) []model {
	variance := g.scale * g.scale
	var models []model
	for _, k := range lucks {
		models = append(models, m.lucky(g, &luck{variance * k.share / (1 - k.share), variance, m.sites}, normalDensity, math.Log(k.odds))...)
	}
	return models
}

// withMostlyLuck gives the model in which a commit's runs agree closely and
// every commit differs a little, as with instruction counts and file sizes.
// Those differences come of the code, so their tails are heavier than a layout's.
func (m *metric) withMostlyLuck(g *grid) []model {
	var repeats, squares float64
	for _, site := range m.sites {
		repeats, squares = repeats+site.n-1, squares+site.squares
	}
	variance := g.scale * g.scale
	run, logPrior := min(variance/2.5, max(variance/16, m.scales.floor*m.scales.floor)), 0.0
	if repeats > 0 {
		// The runs' own scale is read from the repeats; its prior is even over four powers of e.
		run = min(variance/2.5, max(squares/repeats, m.scales.floor*m.scales.floor))
		logPrior = math.Log(math.Sqrt(math.Pi/repeats) / 4)
	}
	return m.lucky(g, &luck{variance - run, run, m.sites}, bell.density, logPrior)
}

func (m *metric) lucky(g *grid, k *luck, density func(z float64) float64, logPrior float64) []model {
	if k.run < m.scales.floor*m.scales.floor {
		return nil
	}
	logRun := math.Log(2 * math.Pi * k.run)
	likelihood := func(i int, row []float64) (logFactor float64) {
		site := m.sites[i]
		inverse := 1 / math.Sqrt(k.build+k.run/site.n)
		for l, level := range g.levels {
			row[l] = inverse * density((site.mean-level)*inverse)
		}
		if site.n == 1 {
			return 0
		}
		return -((site.n-1)*logRun + math.Log(site.n) + site.squares/k.run) / 2
	}
	c := m.chain(g.ladder, likelihood, func(level int) Segment {
		segment := g.segment(level)
		segment.Next.Scale = math.Sqrt(k.build + k.run)
		return segment
	})
	c.again, c.warmUp = k.again, m.warmUp
	return []model{c.weighed(g.logPrior + logPrior)}
}

func (k *luck) again(site int, unbuilt Predictive) Predictive {
	own := k.sites[site]
	known := k.build / (k.build + k.run/own.n)
	return Predictive{Centre: unbuilt.Centre + known*(own.mean-unbuilt.Centre), Scale: math.Sqrt(k.run + (1-known)*k.build)}
}

// betweenSites estimates the scale of the builds' offsets.
func (m *metric) betweenSites() float64 {
	differences := make([]float64, len(m.sites)-1)
	for i := range differences {
		differences[i] = math.Abs(m.sites[i+1].mean - m.sites[i].mean)
	}
	slices.Sort(differences)
	return differences[len(differences)/2]
}
