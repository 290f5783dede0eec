package panel

import (
	"math"
	"slices"
)

// Series is a column whose spikes are cut down, ready to be screened for steps.
type Series struct {
	design *Design
	// column is as it was given, and values the same with the spikes cut down.
	column, values []float64
	spikes         []spike
	// Noise is a rough standard deviation. It is 0 for exact values.
	Noise float64
}

// Series prepares a column.
func (d *Design) Series(column []float64) *Series {
	s := &Series{design: d, column: column, values: slices.Clone(column), Noise: d.noise(column)}
	if s.Noise == 0 {
		// Rounded values mostly tie as well, but a site's repeats give them away.
		squares, freedom := s.withinSites()
		s.Noise = math.Sqrt(squares / max(1, freedom))
		return s
	}
	present := make([]int, 0, len(column))
	for _, group := range d.byGroup {
		present = slices.DeleteFunc(append(present[:0], group...), func(i int) bool { return math.IsNaN(column[i]) })
		s.cutSpikes(column, present)
	}
	return s
}

// withinSites sums the squares among the runs of one site and group.
func (s *Series) withinSites() (squares, freedom float64) {
	for _, group := range s.design.byGroup {
		site, cell := -1, moments{}
		for _, i := range group {
			if math.IsNaN(s.values[i]) {
				continue
			}
			if s.design.runs[i].Site != site {
				site, cell = s.design.runs[i].Site, moments{}
			}
			if cell.n > 0 {
				freedom++
			}
			squares += cell.add(s.values[i])
		}
	}
	return squares, freedom
}

type moments struct{ n, mean float64 }

// add returns what the value adds to the sum of squares.
func (m *moments) add(value float64) float64 {
	m.n++
	step := value - m.mean
	m.mean += step / m.n
	return step * (value - m.mean)
}

// Estimate is a difference, whose error follows Student's t. The zero value knows nothing.
type Estimate struct{ Size, Error, Freedom float64 }

func (s *Series) estimate(size, precision, squares, freedom float64) Estimate {
	variance := (max(0, squares) + priorRuns*s.Noise*s.Noise) / (freedom + priorRuns)
	return Estimate{size, max(finest, math.Sqrt(variance/precision)), freedom + priorRuns}
}

// Known is false where no runs bear on the difference.
func (e Estimate) Known() bool { return e.Error > 0 }

// misfit is how far the log likelihood of a size lies below that of the best.
func (e Estimate) misfit(size float64) float64 {
	t := (e.Size - size) / e.Error
	return (e.Freedom + 1) / 2 * math.Log1p(t*t/e.Freedom)
}

// LogRatio is the log likelihood of a size, against that of no difference.
func (e Estimate) LogRatio(size float64) float64 {
	if !e.Known() {
		return 0
	}
	return e.misfit(0) - e.misfit(size)
}

// Margin is how far the truth lies from Size, one way, as seldom as a normal
// variable exceeds a score. It uses Wallace's approximation of Student's t.
func (e Estimate) Margin(score float64) float64 {
	if !e.Known() {
		return math.Inf(1)
	}
	return e.Error * math.Sqrt(e.Freedom*math.Expm1(score*score/(e.Freedom-0.5)))
}

// Differs says that the size lies beyond its margin, either way.
func (e Estimate) Differs(score float64) bool { return math.Abs(e.Size) > e.Margin(score) }

// LogFactor is the log Bayes factor of a rise by least or more, against no
// difference. The prior of its size falls as the inverse square, so that it has
// no scale but least.
func (e Estimate) LogFactor(least float64) float64 {
	if !e.Known() || e.Size <= 0 {
		return math.Inf(-1)
	}
	size := max(e.Size, least) + e.Error
	beyond := math.Erfc((least-e.Size)/e.Error/math.Sqrt2) / 2
	return e.misfit(0) + math.Log(beyond*math.Sqrt(2*math.Pi)*e.Error*(least+e.Error)/(size*size))
}

// Rise compares the outermost sites of a stretch that have a value, by their own
// runs alone. It also returns the standard deviation of a run.
func (s *Series) Rise(from, to int) (rise Estimate, noise float64) {
	s = s.withoutStrays()
	for from < to && s.count(from) == 0 {
		from++
	}
	for from < to && s.count(to) == 0 {
		to--
	}
	if from == to {
		return Estimate{}, s.Noise
	}
	size, precision := s.between(from, to, s.design.machines)
	if precision == 0 {
		size, precision = s.between(from, to, strata{make([]int, len(s.values)), 1})
	}
	squares, freedom := s.withinSites()
	rise = s.estimate(size, precision, squares, freedom)
	return rise, rise.Error * math.Sqrt(precision)
}

// Widens says that the runs of one site scatter more than those of another, by
// more than chance gives as seldom as a normal variable exceeds a score. A spike
// for the worse counts in full, and one for the better as it was cut down.
func (s *Series) Widens(from, to int, score float64) bool {
	var logRatio, variance float64
	for side, site := range [2]int{from, to} {
		var own moments
		squares := finest * finest
		for _, i := range s.design.bySite[site] {
			if !math.IsNaN(s.column[i]) {
				squares += own.add(max(s.column[i], s.values[i]))
			}
		}
		if own.n <= priorRuns {
			return false
		}
		logRatio, variance = logRatio+float64(2*side-1)*math.Log(squares/(own.n-1)), variance+2/(own.n-2)
	}
	return logRatio > score*math.Sqrt(variance)
}

func (s *Series) count(site int) (n float64) {
	for _, i := range s.design.bySite[site] {
		if !math.IsNaN(s.values[i]) {
			n++
		}
	}
	return n
}

// between averages the difference of two sites over the strata that have both.
func (s *Series) between(from, to int, by strata) (size, precision float64) {
	cells := make([][2]moments, by.count)
	for side, site := range [2]int{from, to} {
		for _, i := range s.design.bySite[site] {
			if !math.IsNaN(s.values[i]) {
				cells[by.of[i]][side].add(s.values[i])
			}
		}
	}
	for _, c := range cells {
		if weight := c[0].n * c[1].n / max(1, c[0].n+c[1].n); weight > 0 {
			precision += weight
			size += weight / precision * (c[1].mean - c[0].mean - size)
		}
	}
	return size, precision
}
