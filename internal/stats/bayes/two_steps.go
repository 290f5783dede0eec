package bayes

import (
	"math"
	"math/rand/v2"
	"sort"

	"bisectd/internal/stats"
)

// twoSteps is the regression with two changes. Without it, a drift would take a
// second culprit for the machine's doing, and be sure that there is none.
type twoSteps struct {
	sites int
	// pairs holds each way to place the changes, in the order of the later one, and weights its probability.
	pairs   []stepPair
	weights []float64
	weight  float64
	// complete draws all but the steps, which it is given by site.
	complete func(steps []placedStep, scale float64, rng *rand.Rand) Draw
}

type placedStep struct {
	site int
	size float64
}

// A stepPair has its later step on a given side of the smallest culprit, and its earlier step given that.
type stepPair struct {
	earlySite, lateSite int
	early, late         fit
}

// regressTwice takes a whitened line that has its columns' products with each other. It leaves out
// the pairs whose weights, at any sizes, are together negligible beside the best model, and returns nil if that is all.
func (m *metric) regressTwice(w *whitened, logPrior float64) *twoSteps {
	most := len(w.self) * len(w.self)
	t := &twoSteps{sites: len(w.self)}
	least := m.best + math.Log(m.Negligible/float64(most)) - logPrior + w.logFactor()
	changes := make([]change, t.sites)
	for b := 1; b < t.sites; b++ {
		changes[b] = w.change(b)
		lone, own := changes[b].step, changes[b].precision
		for a := 1; a < b; a++ {
			alone, precision := changes[a].step, changes[a].precision
			// The later step's estimate is what the earlier one leaves.
			overlap := (w.crossed[b][a] - w.constant[a]*w.constant[b]/w.self[0]) / precision
			rest := max(stats.Tiny, own-overlap*overlap*precision)
			step := (lone*own - overlap*alone*precision) / rest
			scale, weight := m.scales.fit(changes[a].squares-step*step*rest, w.runs-3)
			weight += math.Log(m.Odds * m.Shares[a-1] * furtherOdds * m.Shares[b-1] / math.Sqrt(precision*rest))
			late := fit{scale: scale, step: step, spread: scale / math.Sqrt(rest), steps: m.stepPrior(scale)}
			// No step's prior density exceeds the inverse of its usual size.
			needed := math.Exp(least-weight) * late.steps.sizes[1]
			if needed*late.steps.sizes[1] > 1 {
				continue
			}
			culprit, other := late.steps.around(late.step, late.spread)
			for _, side := range [...]struct{ culprit, density, step float64 }{{1, culprit, max(step, late.steps.least)}, {0, other, min(step, late.steps.slight)}} {
				if side.density < needed {
					continue
				}
				early := fit{scale: scale, step: alone - overlap*side.step, spread: scale / math.Sqrt(precision), steps: late.steps}
				worse, others := early.steps.around(early.step, early.spread)
				early.culprit, late.culprit = worse/(worse+others), side.culprit
				t.pairs, t.weights = append(t.pairs, stepPair{a, b, early, late}), append(t.weights, weight+math.Log(side.density*(worse+others)))
			}
		}
	}
	if len(t.pairs) == 0 {
		return nil
	}
	t.weight = logPrior + normalizeLogs(t.weights) - w.logFactor()
	return t
}

func (t *twoSteps) logWeight() float64 { return t.weight }

func (t *twoSteps) solve() solution {
	s := solution{culprit: make([]float64, t.sites-1), other: make([]float64, t.sites-1), lastSegment: make([]float64, t.sites), draw: t.draw}
	add := func(site int, f fit, weight float64) {
		s.culprit[site-1] += weight * f.culprit
		s.other[site-1] += weight * (1 - f.culprit)
	}
	for i, p := range t.pairs {
		s.lastSegment[p.lateSite] += t.weights[i]
		add(p.earlySite, p.early, t.weights[i])
		add(p.lateSite, p.late, t.weights[i])
	}
	return s
}

func (t *twoSteps) draw(site int, rng *rand.Rand) Draw {
	first := func(site int) int {
		return sort.Search(len(t.pairs), func(i int) bool { return t.pairs[i].lateSite >= site })
	}
	from := first(site)
	p := t.pairs[from+pick(t.weights[from:first(site+1)], rng)]
	early, earlyCulprit := p.early.draw(rng)
	late, lateCulprit := p.late.draw(rng)
	draw := t.complete([]placedStep{{p.earlySite, early}, {site, late}}, p.late.scale, rng)
	middle := draw.Segments[0].stepped(p.earlySite, early, earlyCulprit)
	draw.Segments = append(draw.Segments, middle, middle.stepped(site, late, lateCulprit))
	return draw
}
