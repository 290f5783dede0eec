package bayes

import (
	"cmp"
	"math"
	"slices"
)

// A peak is a cluster of values, whatever their sites.
type peak struct{ centre, count float64 }

// peaks returns the densest clusters of sorted values, the largest first.
func peaks(sorted []float64, scale float64) []peak {
	var found []peak
	for rest := slices.Clone(sorted); len(rest) > 0 && len(found) <= proposals; {
		from, to, start := 0, 0, 0
		for end, value := range rest {
			for value-rest[start] > Apart*scale {
				start++
			}
			// Of equally full windows, the tightest is the most like a bell.
			if count := end + 1 - start; count > to-from || count == to-from && value-rest[start] < rest[to-1]-rest[from]-scale/1e6 {
				from, to = start, end+1
			}
		}
		var m moments
		for _, value := range rest[from:to] {
			m.add(value)
		}
		found, rest = append(found, peak{m.mean, m.n}), slices.Delete(rest, from, to)
	}
	return found
}

// A split is a distance between two modes, and the runs that were seen in each.
type split struct{ distance, low, high float64 }

// splits returns the distances that the peaks suggest, the best supported first.
func splits(found []peak, scale float64) []split {
	var all []split
	for _, low := range found {
		for _, high := range found {
			distance := high.centre - low.centre
			if distance < (Apart-0.5)*scale {
				continue
			}
			i := slices.IndexFunc(all, func(s split) bool { return math.Abs(s.distance-distance) < 1.5*scale })
			if i < 0 {
				all = append(all, split{distance, low.count, high.count})
				continue
			}
			s, count := &all[i], low.count+high.count
			s.distance += (distance - s.distance) * count / (s.low + s.high + count)
			s.low, s.high = s.low+low.count, s.high+high.count
		}
	}
	slices.SortStableFunc(all, func(a, b split) int { return cmp.Compare(b.low*b.high, a.low*a.high) })
	return all
}

// readDistance is the prior mass of the distances that fit as well as one that was read from the
// runs, with a standard error. The prior is even in the logarithm over three and a half powers of e.
func readDistance(standardError, distance float64) float64 {
	return standardError * math.Sqrt(2*math.Pi) / (3.5 * distance)
}

// logPrior falls off beyond a distance of one half. It falls no faster than
// that of a step, or a far mode that both ends have would pass for a change.
func (s split) logPrior(scale float64) float64 {
	far := 2 * s.distance
	return math.Log(readDistance(scale*math.Sqrt(1/s.low+1/s.high), s.distance) / (1 + far*min(1, far)))
}

// twoModes gives the models in which a share of all runs, good or bad, lands
// a fixed distance higher: a slower machine, a collection, a cold cache.
func (m *metric) twoModes(g *grid) []model {
	var models []model
	all := splits(g.peaks, g.scale)
	for _, s := range all[:min(len(all), proposals)] {
		share := (s.high + 1) / (s.low + s.high + 3)
		// The share, too, was read from the runs. Its prior density is 2(1-share).
		sharePrior := min(1, 2*(1-share)*math.Sqrt(2*math.Pi*share*(1-share)/(s.low+s.high+3)))
		inverse := 1 / g.scale
		likelihood := likelihoodOf(m.bySite, g.scale, func(row []float64, value float64) {
			for l, level := range g.levels {
				row[l] *= (1-share)*inMode.density((value-level)*inverse) + share*inMode.density((value-level-s.distance)*inverse)
			}
		})
		c := m.chainOn(g, likelihood, func(l int) Segment {
			return Segment{Level: g.levels[l] + share*s.distance, Next: Predictive{Centre: g.levels[l], Scale: g.scale, Share: share, Distance: s.distance}}
		})
		models = append(models, c.weighed(g.logPrior+s.logPrior(g.scale)+math.Log(sharePrior)))
	}
	return models
}

// closest estimates the scale within a mode from the closest neighbours along the line.
func (m *metric) closest() float64 {
	// About half of all neighbours share a mode, and a third of those lie within 0.6 scales.
	return m.scales.differences[len(m.scales.differences)/6] / 0.6
}
