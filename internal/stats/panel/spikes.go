package panel

import (
	"math"
	"slices"

	"bisectd/internal/stats"
)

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
				s.spikes = append(s.spikes, spike{runs[k], at(k) - centre})
			}
		}
	}
}

// A spike is a run that was cut down, with how far it lay from those around it.
type spike struct {
	run      int
	distance float64
}

// SpikesIn counts the runs of some sites that lie a distance above those around them, if
// runs seldom stray so far elsewhere, or downward. A change in only some runs looks so.
func (s *Series) SpikesIn(sites Stretch, distance float64) int {
	var here, elsewhere, runs float64
	for _, spike := range s.spikes {
		if site := s.design.runs[spike.run].Site; sites.From <= site && site <= sites.To && spike.distance >= distance {
			here++
		} else if math.Abs(spike.distance) >= distance {
			elsewhere++
		}
	}
	for _, own := range s.design.bySite[sites.From : sites.To+1] {
		runs += float64(len(own))
	}
	if here/runs <= stats.Outlier*elsewhere/max(1, float64(len(s.values))-runs) {
		return 0
	}
	return int(here)
}

// withoutStrays leaves out the spikes that lie twice as far from their site's median as they were
// cut to, where most of its runs stay. They say nothing of its level, and even cut down would double the variance.
func (s *Series) withoutStrays() *Series {
	strays := map[int][]int{}
	for _, spike := range s.spikes {
		if site := s.design.runs[spike.run].Site; math.Abs(spike.distance) > 2*stats.Outlier*s.Noise {
			strays[site] = append(strays[site], spike.run)
		}
	}
	kept := *s
	kept.values = slices.Clone(s.values)
	for site, runs := range strays {
		if 2*float64(len(runs)) < s.count(site) {
			for _, run := range runs {
				kept.values[run] = math.NaN()
			}
		}
	}
	return &kept
}

func middleOfThree(a, b, c float64) float64 { return max(min(a, b), min(max(a, b), c)) }
