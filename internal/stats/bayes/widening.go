package bayes

import (
	"math"
	"math/rand/v2"
)

// A widening is the model in which one commit makes the noise wider, with a step or without.
// Any other model takes a few high runs of the wide side for a step, or its low ones for a good commit.
type widening struct {
	fit
	// From site on, the noise is wider by a factor.
	sites, site   int
	level, factor float64
	weight        float64
}

// addWidenings tries each gap that has enough runs on both sides to show their noise.
func (m *metric) addWidenings() {
	after := make([]moments, len(m.sites)+1)
	for site := len(m.sites) - 1; site > 0; site-- {
		after[site] = after[site+1].and(m.sites[site])
	}
	var before moments
	for site := 1; site < len(m.sites); site++ {
		if before = before.and(m.sites[site-1]); min(before.n, after[site].n) >= strayFreedom {
			for _, factor := range widenings {
				m.addWidening(site, before, after[site], factor)
			}
		}
	}
}

// addWidening fits two normal samples whose scales differ by a factor: with one mean, and with two.
func (m *metric) addWidening(site int, before, after moments, factor float64) {
	counts, step := after.n/(factor*factor), after.mean-before.mean
	squares, variance, runs := before.squares+after.squares/(factor*factor), 1/before.n+1/counts, before.n+after.n
	logFactor := math.Log(noisePriors.widening*m.Odds*m.Shares[site-1]) - after.n*math.Log(factor) - math.Log(before.n+counts)/2

	steady := widening{sites: len(m.sites), site: site, level: before.mean + step*counts/(before.n+counts), factor: factor}
	steady.scale, steady.weight = m.scales.fit(squares+step*step/variance, runs-1)

	stepped := steady
	stepped.scale, stepped.weight = m.scales.fit(squares, runs-2)
	stepped.level, stepped.step, stepped.spread = before.mean, step, stepped.scale*math.Sqrt(variance)
	// A step that is slight beside the wider noise would take endless runs to rule out.
	stepped.steps = m.stepPrior(stepped.scale * math.Sqrt((1+factor*factor)/2))
	culprit, other := stepped.steps.around(step, stepped.spread)
	stepped.culprit = culprit / (culprit + other)
	stepped.weight += math.Log((culprit + other) * math.Sqrt(variance))

	for _, w := range []widening{steady, stepped} {
		if w.weight += logFactor; w.weight > m.best+math.Log(m.Negligible) {
			m.add(&w)
		}
	}
}

func (w *widening) logWeight() float64 { return w.weight }

func (w *widening) solve() solution {
	s := solution{culprit: make([]float64, w.sites-1), other: make([]float64, w.sites-1), lastSegment: make([]float64, w.sites)}
	if s.lastSegment[w.site] = 1; w.spread > 0 {
		s.culprit[w.site-1], s.other[w.site-1] = w.culprit, 1-w.culprit
	}
	s.draw = func(site int, rng *rand.Rand) Draw {
		step, culprit := w.draw(rng)
		narrow := Segment{Level: w.level, Next: Predictive{Centre: w.level, Scale: w.scale}}
		wide := narrow.stepped(site, step, culprit)
		wide.Next.Scale *= w.factor
		return Draw{Segments: []Segment{narrow, wide}}
	}
	return s
}
