package panel

import (
	"math"

	"bisectd/internal/stats"
)

// SharedNoise returns, for each column, the part of each run's value that the
// other columns foretell: its share of their common level. That level is their
// robust, weighted mean, so it also carries any step that most of them take.
// A column that steps alone, or has much noise of its own, weighs little in it.
//
// Columns are centred on 0, and may be nil. Only those that inform go into the
// level. The result is nil for a column that shares too little to gain, and NaN
// in a run that has no other column.
func (d *Design) SharedNoise(columns [][]float64, informs func(column int) bool) [][]float64 {
	var members []*member
	for j, column := range columns {
		if column == nil {
			continue
		}
		if noise := d.noise(column); noise > 0 {
			members = append(members, &member{index: j, values: column, noise: noise, informs: informs(j)})
		}
	}
	shared := make([][]float64, len(columns))
	if len(members) < 2 {
		return shared
	}
	// The median needs no weights. The shares that it gives make a better level, and so on.
	level := d.medianLevel(members)
	for range 2 {
		d.fitShares(members, level)
		level = d.weightedLevel(members, level)
	}
	d.fitShares(members, level)
	left, pairs := make([]float64, len(members)), make([]float64, len(members))
	for k, m := range members {
		part := level.without(m, make([]float64, len(d.runs)))
		for i := range part {
			part[i] *= m.share
		}
		shared[m.index] = part
		left[k], pairs[k] = d.leftWithout(m, part)
	}
	// While runs are few, a column is taken to gain as most do.
	typical := d.Middle(left)
	for k, m := range members {
		if own := pairs[k] / 2; own == 0 || own*left[k]+priorRuns*typical >= worthwhile*(own+priorRuns) {
			shared[m.index] = nil
		}
	}
	return shared
}

// A member is a noisy column, with how it follows the common level.
type member struct {
	index   int
	values  []float64
	noise   float64
	informs bool
	// slope is what the runs alone say of the share, with its variance; share also heeds the other columns'.
	slope, variance, share float64
	// own is the noise that the level leaves.
	own float64
	// weights and sums are what each run of it adds to the level's.
	weights, sums []float64
}

// A level is a weighted mean of the columns in each run.
type level struct{ weights, sums []float64 }

// without fills a column with the level that the other members give, which is
// independent of this one's own noise.
func (l level) without(m *member, column []float64) []float64 {
	for i := range column {
		weight, sum := l.weights[i], l.sums[i]
		if m.weights != nil {
			weight, sum = weight-m.weights[i], sum-m.sums[i]
		}
		if column[i] = sum / weight; weight <= finest*l.weights[i] {
			column[i] = math.NaN()
		}
	}
	return column
}

func (d *Design) newLevel() level {
	return level{make([]float64, len(d.runs)), make([]float64, len(d.runs))}
}

func (d *Design) medianLevel(members []*member) level {
	l, scores := d.newLevel(), make([]float64, 0, len(members))
	for i := range d.runs {
		scores = scores[:0]
		for _, m := range members {
			if m.informs && !math.IsNaN(m.values[i]) {
				scores = append(scores, m.values[i]/m.noise)
			}
		}
		if len(scores) > 0 {
			l.weights[i], l.sums[i] = 1, middle(scores)
		}
	}
	return l
}

// fitShares regresses each member on the level, and draws the shares toward the typical one.
func (d *Design) fitShares(members []*member, l level) {
	others := make([]float64, len(d.runs))
	levelNoise := d.noise(l.without(&member{}, others))
	var slopes []stats.Weighted
	for _, m := range members {
		if m.variance == 0 && levelNoise > 0 {
			m.slope = m.noise / levelNoise
		}
		d.regress(m, l.without(m, others))
		if square := m.slope * m.slope; m.variance > 0 && square > 0 {
			// A slope that is within its error of 0 says nothing of those that share.
			slopes = append(slopes, stats.Weighted{Value: math.Abs(m.slope), Weight: math.Pow(square/(square+m.variance), 4)})
		}
	}
	if len(slopes) == 0 {
		return
	}
	typical := stats.Quantiles(slopes, 0.5)[0]
	prior := typical * typical / (stats.Outlier * stats.Outlier)
	for _, m := range members {
		if m.variance == 0 {
			continue
		}
		expected := typical
		if m.slope < -2*math.Sqrt(m.variance) {
			expected = -typical // Its direction is the other way round.
		}
		m.share = (m.slope*prior + expected*m.variance) / (prior + m.variance)
	}
}

// regress takes one reweighted step of a robust regression on the differences
// between neighbours. It changes nothing where there are none.
func (d *Design) regress(m *member, level []float64) {
	for i, value := range m.values {
		if math.IsNaN(value) {
			level[i] = value
		}
	}
	misses := d.scratch[:0]
	d.neighbours(level, func(a, b int) {
		misses = append(misses, math.Abs(m.values[b]-m.values[a]-m.slope*(level[b]-level[a])))
	})
	if d.scratch = misses; len(misses) == 0 {
		return
	}
	own := deviationOf(middle(misses))
	variance := own*own + m.noise*m.noise/float64(priorRuns*len(misses))
	var products, squares float64
	d.neighbours(level, func(a, b int) {
		x, y := level[b]-level[a], m.values[b]-m.values[a]
		weight := robustWeight(y-m.slope*x, 2*variance)
		products, squares = products+weight*x*y, squares+weight*x*x
	})
	if squares > 0 {
		// A difference has twice a run's variance, and counts as two thirds of one since they overlap.
		m.slope, m.variance, m.own = products/squares, 3*variance/squares, math.Sqrt(variance)
	}
}

// robustWeight is that of Student's t: near 1 in the bell, a third for an outlier,
// and falling so fast that a value far out has no pull.
func robustWeight(miss, variance float64) float64 {
	far := stats.Outlier * stats.Outlier * variance
	return far / (far + 2*miss*miss)
}

func (d *Design) weightedLevel(members []*member, old level) level {
	l, misses := d.newLevel(), make([]float64, len(d.runs))
	common := old.without(&member{}, make([]float64, len(d.runs)))
	for _, m := range members {
		if !m.informs || m.share == 0 {
			continue
		}
		// Alone in a run, a member misses by nothing.
		for i, others := range old.without(m, misses) {
			if math.IsNaN(others) {
				others = common[i]
			}
			misses[i] = m.values[i] - m.share*others
		}
		offset, reach := d.Middle(misses), 2*stats.Outlier*m.own
		// Its own steps count as noise here. One more miss keeps a few runs from giving it all the weight.
		squares, count := m.own*m.own, 1.0
		for _, miss := range misses {
			if miss = math.Abs(miss - offset); miss < reach {
				squares, count = squares+miss*miss, count+1
			} else if miss >= reach {
				squares, count = squares+reach*reach, count+1
			}
		}
		variance := (squares/count + m.own*m.own) / 2
		if m.weights == nil {
			m.weights, m.sums = make([]float64, len(misses)), make([]float64, len(misses))
		}
		for i, miss := range misses {
			if m.weights[i], m.sums[i] = 0, 0; !math.IsNaN(miss) {
				weight := robustWeight(miss-offset, variance) * m.share / variance
				m.weights[i], m.sums[i] = weight*m.share, weight*(m.values[i]-offset)
				l.weights[i], l.sums[i] = l.weights[i]+m.weights[i], l.sums[i]+m.sums[i]
			}
		}
	}
	return l
}

// leftWithout returns how much of a member's noise is left without a part, and the pairs of
// runs that show it. Spikes count, since the machine's are what cancels best, but only up to a bound.
func (d *Design) leftWithout(m *member, part []float64) (left, pairs float64) {
	rest := make([]float64, len(part))
	for i := range rest {
		rest[i] = m.values[i] - part[i]
	}
	var with, without float64
	reach := 2 * stats.Outlier * m.noise
	d.neighbours(rest, func(a, b int) {
		with += min(reach, math.Abs(m.values[b]-m.values[a]))
		without += min(reach, math.Abs(rest[b]-rest[a]))
		pairs++
	})
	return (without + finest) / (with + finest), pairs
}
