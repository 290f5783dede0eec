package bayes

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A sorting puts each run on one of several modes around a straight ramp.
type sorting struct {
	// offsets holds the centre of each run's mode.
	offsets []float64
	// logPrior is that of the modes and of each run's falling on its own; logFit includes how near it falls.
	logPrior, logFit float64
}

// addCreepsWithModes adds the models in which the level creeps and the runs fall on several
// modes, which are scale wide. Otherwise a row of culprits would be the only way to follow both.
func (m *metric) addCreepsWithModes(scale float64) {
	if len(m.Places) <= 2 || len(m.Runs) < fewValues {
		return
	}
	best, most := sorting{logFit: math.Inf(-1)}, m.sorted[len(m.sorted)-1]-m.sorted[0]
	stride := max(scale, most/(2*fewValues))
	for total := 0.0; total < most; total += stride {
		if s := m.sortAround(total, max(scale, stride/2)); s.logFit > best.logFit {
			best = s
		}
	}
	if best.logPrior == 0 {
		return
	}
	level, modes := quantilesAround(slices.Sorted(slices.Values(best.offsets)))
	floats.AddConst(-level, best.offsets)
	plain := m.less(best.offsets)
	plain.modes = modes
	plain.addCreeps(scale, math.Log(noisePriors.irregular)+best.logPrior)
	m.models, m.best = plain.models, plain.best
}

// sortAround sorts the runs by what a ramp over the whole line leaves of them.
func (m *metric) sortAround(total, scale float64) sorting {
	s := sorting{offsets: make([]float64, len(m.Runs))}
	first, commits := m.Places[0], float64(m.Places[len(m.Places)-1]-m.Places[0])
	for i, r := range m.Runs {
		s.offsets[i] = r.Value - total*float64(m.Places[r.Site]-first)/commits
	}
	modes := peaks(slices.Sorted(slices.Values(s.offsets)), scale)
	for _, mode := range modes[1:] {
		s.logPrior += min(0, split{math.Abs(mode.centre - modes[0].centre), modes[0].count, mode.count}.logPrior(scale))
	}
	for i, rest := range s.offsets {
		own := slices.MinFunc(modes, func(a, b peak) int { return cmp.Compare(math.Abs(rest-a.centre), math.Abs(rest-b.centre)) })
		s.offsets[i] = own.centre
		s.logPrior += math.Log(own.count / float64(len(m.Runs)))
		s.logFit -= (rest - own.centre) * (rest - own.centre) / (2 * scale * scale)
	}
	s.logFit += s.logPrior
	return s
}
