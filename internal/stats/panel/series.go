package panel

import (
	"math"
	"slices"

	"bisectd/internal/stats"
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

// cutSpikes draws each run to within reach of the median of its site or, if that
// has few runs, of the five around it, which a step leaves as it is. The only run
// of an outermost site stays, since nothing says that it is no step.
func (s *Series) cutSpikes(column []float64, runs []int) {
	n, reach := len(runs), stats.Outlier*s.Noise
	at := func(k int) float64 { return column[runs[k]] }
	site := func(k int) int { return s.design.runs[runs[k]].Site }
	around := func(k int) float64 {
		switch {
		case n < 3, k == 0 && site(0) != site(1), k == n-1 && site(n-1) != site(n-2):
			return at(k)
		case k < 2:
			return middleOfThree(at(0), at(1), at(2))
		case k >= n-2:
			return middleOfThree(at(n-3), at(n-2), at(n-1))
		}
		a, b, c, e := at(k-2), at(k-1), at(k+1), at(k+2)
		return middleOfThree(at(k), max(min(a, b), min(c, e)), min(max(a, b), max(c, e)))
	}
	for from, to := 0, 0; from < n; from = to {
		own := s.design.scratch[:0]
		for ; to < n && site(to) == site(from); to++ {
			own = append(own, at(to))
		}
		centre := middle(own)
		for k := from; k < to; k++ {
			if len(own) < 3 {
				centre = around(k)
			}
			if math.Abs(at(k)-centre) > reach {
				s.values[runs[k]] = centre + math.Copysign(reach, at(k)-centre)
				s.spikes = append(s.spikes, spike{site(k), at(k) - centre})
			}
		}
	}
}

// A spike is a run that was cut down, with how far it lay from those around it.
type spike struct {
	site     int
	distance float64
}

// SpikesAt counts the runs of a site that lie some distance above its others, if
// runs elsewhere seldom stray so far. A change in only some runs looks so.
func (s *Series) SpikesAt(site int, distance float64) int {
	var here, elsewhere float64
	for _, spike := range s.spikes {
		if spike.site == site && spike.distance >= distance {
			here++
		} else if math.Abs(spike.distance) >= distance {
			elsewhere++
		}
	}
	runs := float64(len(s.design.bySite[site]))
	if here/runs <= stats.Outlier*elsewhere/max(1, float64(len(s.values))-runs) {
		return 0
	}
	return int(here)
}

func middleOfThree(a, b, c float64) float64 { return max(min(a, b), min(max(a, b), c)) }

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
// more than chance gives as seldom as a normal variable exceeds a score.
func (s *Series) Widens(from, to int, score float64) bool {
	var logRatio, variance float64
	for side, site := range [2]int{from, to} {
		var own moments
		squares := finest * finest
		for _, i := range s.design.bySite[site] {
			if !math.IsNaN(s.column[i]) {
				squares += own.add(s.column[i])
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
