package bayes

import (
	"math"
	"sort"

	"bisectd/internal/stats"
)

// InferSpread returns the posterior for the scatter of a metric. A run's value is
// the log of its deviation over stats.MedianDeviation, so that a level is the log of a
// standard deviation. Both are multiplied by sign, which is -1 if less scatter is worse.
func InferSpread(line *Line, sign float64) *Posterior {
	m := newMetric(line)
	// One run tells as much of a log scale as of a level whose noise has this scale.
	s := scatter{m, m.newGrid(1 / math.Sqrt2), sign}
	s.addWidths(calm, noisePriors.normal+noisePriors.calm)
	s.addWidths(spiky, noisePriors.irregular)
	s.addWidths(stalling, noisePriors.stalling)
	if sign > 0 && !m.flat {
		for l := range s.grid.levels {
			s.addFarShares(l)
		}
	}
	return weigh(line, m.models)
}

// scatter collects the models of a line's deviations.
type scatter struct {
	*metric
	grid *grid
	sign float64
}

// folded is the density of a distance from the centre.
func (s *shape) folded(z float64) float64 { return s.density(z) + s.density(-z) }

// addWidths adds the model in which noise keeps its shape, and a change widens or narrows it.
func (s scatter) addWidths(noise *shape, prior float64) {
	inverses := make([]float64, len(s.grid.levels))
	for l, level := range s.grid.levels {
		inverses[l] = math.Exp(-s.sign * level)
	}
	likelihood := likelihoodOf(s.bySite, 1, func(row []float64, value float64) {
		deviation := stats.MedianDeviation * math.Exp(s.sign*value)
		for l, inverse := range inverses {
			z := min(1/stats.Tiny, deviation*inverse)
			row[l] *= max(stats.Tiny, z*noise.folded(z))
		}
	})
	segment := s.grid.segment
	if noise != calm && s.sign > 0 {
		// A plan that expected no strays here would seek them for ever, as proof of a rising share.
		segment = func(l int) Segment { return s.straying(l, noise.above) }
	}
	s.add(s.chain(s.grid.ladder, likelihood, segment).weighed(math.Log(prior)))
}

// scales returns a run's deviation in units of a level's scatter.
func (s scatter) scales(value float64, level int) float64 {
	return min(1/stats.Tiny, stats.MedianDeviation*math.Exp(value-s.grid.levels[level]))
}

// farOut returns the typical deviation of the runs that a level's scatter cannot give, and their number.
func (s scatter) farOut(level int) (scales, runs float64) {
	far := s.sorted[sort.Search(len(s.sorted), func(i int) bool { return s.scales(s.sorted[i], level) > Apart }):]
	if len(far) == 0 {
		return 2 * Apart, 0
	}
	return s.scales(far[len(far)/2], level), float64(len(far))
}

// straying describes a level that a share of the runs lie far from.
func (s scatter) straying(level int, share float64) Segment {
	segment := s.grid.segment(level)
	distance, _ := s.farOut(level)
	segment.Next.Share, segment.Next.Distance = share, math.Log(distance/stats.MedianDeviation)
	return segment
}

// addFarShares adds the models in which most runs keep to one level, and a change sends
// more of them far out: to a second mode, or anywhere. The standard deviation grows by that too.
func (s scatter) addFarShares(level int) {
	distance, runs := s.farOut(level)
	rise := func(share float64) float64 { return math.Log1p((share-flukeRate)*(1-share)*distance*distance) / 2 }
	if rise(0.5) < s.grid.steps.least {
		return
	}
	add := func(density func(z float64) float64, prior float64) {
		likelihood := likelihoodOf(s.bySite, 1, func(row []float64, value float64) {
			z := s.scales(value, level)
			near, far := z*calm.folded(z), z*density(z)
			for l, share := range slowShares {
				row[l] *= max(stats.Tiny, near+share*(far-near))
			}
		})
		s.add(s.chain(slowLadder, likelihood, func(l int) Segment {
			segment := s.straying(level, slowShares[l])
			segment.Level += rise(min(0.5, slowShares[l]))
			return segment
		}).weighed(math.Log(prior * s.grid.start[level])))
	}
	add(func(z float64) float64 { return stalling.stray(z) / stalling.above }, noisePriors.stalling)
	modePrior := noisePriors.intermittent
	if runs > 0 {
		modePrior *= readDistance(1/math.Sqrt(runs), distance)
	}
	add(func(z float64) float64 { return nearRun.density(z - distance) }, modePrior)
}
