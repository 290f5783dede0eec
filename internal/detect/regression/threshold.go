package regression

import "slices"

const (
	// falseSuspects is the share of a steady job's runs that may open a suspect, whatever its number of series.
	falseSuspects = 0.03
	// falseLasting is the like for a lasting change. It is far lower, since every place is tried on every run.
	falseLasting = 2e-6
	// ownShare of the false suspects goes to the analyses without shared noise, if the job has any.
	ownShare = 2.0 / 3
	// leastOwnStrength is asked of their suspects, since peers that were chosen to fit understate the noise.
	leastOwnStrength = 4
)

// threshold is what a detection must clear to open a regression. Among thousands of
// series some point is always far out, and real noise has longer tails than any
// formula, so a suspect must also beat the job's own record: it must lie further
// out, for as many points in a row, than any series did on nearly all earlier runs.
type threshold struct {
	series [classes]int
	// failing counts the tests that have failed often enough to show a lasting change.
	failing int
	// record holds each run's highest surprise in any series, for each length of a streak that ends there.
	record [classes]map[*Run]*[lastingPoints]float64
}

// class sets apart analyses whose surprises do not compare.
type class int

const (
	failures class = iota
	asMeasured
	withoutShared
	classes
)

func (c *analysis) class() class {
	switch {
	case c.Kind != Metric:
		return failures
	case c.shared == nil:
		return asMeasured
	}
	return withoutShared
}

func newThreshold(analyses []*analysis) *threshold {
	b := &threshold{}
	for class := range classes {
		b.record[class] = map[*Run]*[lastingPoints]float64{}
	}
	for _, c := range analyses {
		if b.add(c); c.own != nil {
			b.add(c.own)
		}
		if c.Kind != Metric && FlipsOf(c.values).Failures >= lastingPoints {
			b.failing++
		}
	}
	return b
}

func (b *threshold) add(c *analysis) {
	b.series[c.class()]++
	record := b.record[c.class()]
	for i, p := range c.Points {
		highest := record[p.Run]
		if highest == nil {
			highest = new([lastingPoints]float64)
			record[p.Run] = highest
		}
		least := c.surprises[i]
		for back := range min(lastingPoints, i+1) {
			least = min(least, c.surprises[i-back])
			highest[back] = max(highest[back], least)
		}
	}
}

func (b *threshold) cleared(s detection) bool {
	if s.twin != nil && b.cleared(*s.twin) {
		return true
	}
	series, allowed := float64(b.series[s.class()]), falseSuspects
	switch {
	case s.lasting && s.Kind != Metric:
		// Tests that never fail cannot raise a false alarm, so they ask nothing more of the others.
		return s.strength >= zFor(allowed/float64(max(b.failing, 1)))
	case s.lasting:
		return s.strength >= zFor(falseLasting/series)
	case s.class() == withoutShared && s.strength < leastOwnStrength:
		return false
	case s.class() == withoutShared:
		allowed *= ownShare
	case s.Kind == Metric && b.series[withoutShared] > 0:
		allowed *= 1 - ownShare
	}
	if s.Kind == Metric && s.strength < zFor(allowed/series) {
		return false
	}
	points := min(s.end-s.index, lastingPoints)
	own := slices.Min(s.surprises[s.end-points : s.end])
	var earlier, asFar float64
	for run, highest := range b.record[s.class()] {
		if run.Position < s.likeliest.bad.Position {
			if earlier++; highest[points-1] >= own {
				asFar++
			}
		}
	}
	return asFar <= allowed*earlier
}
