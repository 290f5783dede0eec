package bayes

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// slowLadder is the prior over slowShares. Most intermittent slowdowns are new,
// and those in every run belong to the other models.
var slowLadder = func() *ladder {
	// A new slow mode takes a fifth of the runs or more; fewer are spikes. An old one
	// had up to half of them, and its share rises by over two fifths.
	n := len(slowShares)
	start, worse := make([]float64, n), matrix(table(n, n))
	start[0] = 1 - slowBefore
	floats.AddConst(slowBefore/float64(n/2), start[1:1+n/2])
	for from, share := range slowShares {
		for to, next := range slowShares {
			if from == 0 && to > 1 {
				worse[from][to] = next * (1 - next)
			} else if next-share > 0.42 {
				worse[from][to] = 1
			}
		}
		normalize(worse[from])
		floats.Scale(culpritShare, worse[from])
	}
	return &ladder{start, worse, matrix(table(n, n)), secondRiseOdds}
}()

// intermittent gives the models in which two modes stay where they are, and
// a change makes the slow one come up more often. One has a slow mode that no
// run has shown yet, which is why a few good runs do not clear a bad end.
func (m *metric) intermittent(g *grid) []model {
	// A centre that was read from the runs has the prior mass of those that fit as well.
	width := func(p peak) float64 { return g.scale * math.Sqrt(2*math.Pi/p.count) }
	low := g.peaks[0]
	unseen := m.sorted[len(m.sorted)-1] - low.centre + max(2*g.steps.least, 6*g.scale)
	models := []model{m.slowShare(g, low.centre, unseen, width(low)/2)}
	if len(g.peaks) == 1 {
		return models
	}
	high := g.peaks[1]
	if low.centre > high.centre {
		low, high = high, low
	}
	if distance := high.centre - low.centre; distance >= max(g.steps.least, (Apart-0.5)*g.scale) {
		models = append(models, m.slowShare(g, low.centre, distance, width(low)*width(high)*m.slowDensity(g, distance)))
	}
	return models
}

// slowDensity is the prior density of a slow mode's distance. It comes up in
// about half of the runs, so half of the distance is the step that the user saw.
func (m *metric) slowDensity(g *grid, distance float64) float64 {
	density, _ := g.steps.around(max(g.steps.least+2*g.scale, distance/2), g.scale)
	ratio := min(1, distance/g.steps.least/slowEffect)
	matters := ratio * ratio * ratio
	if g.scale < 1.5*m.scales.floor {
		// Values are tied. Rounding turns a small, steady step into a higher value in only some runs.
		matters = max(matters, slowBefore/2)
	}
	return matters * density / 2
}

func (m *metric) slowShare(g *grid, centre, distance, prior float64) model {
	likelihood := likelihoodOf(m.bySite, g.scale, func(row []float64, value float64) {
		fast, slow := inMode.density((value-centre)/g.scale), inMode.density((value-centre-distance)/g.scale)
		for l, share := range slowShares {
			row[l] *= fast + share*(slow-fast)
		}
	})
	c := m.chain(slowLadder, likelihood, func(l int) Segment {
		return Segment{Level: centre + slowShares[l]*distance, Next: Predictive{Centre: centre, Scale: g.scale, Share: slowShares[l], Distance: distance}}
	})
	return c.weighed(g.logPrior + math.Log(prior))
}
