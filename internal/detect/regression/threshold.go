package regression

import "slices"

const (
	// falseSuspects is the share of a steady job's runs that may open a suspect, whatever its number of series.
	falseSuspects = 0.03
	// falseLasting is the like for a lasting change. It is far lower, since every place is tried on every run.
	falseLasting = 2e-6
)

// threshold is what a detection must clear to open a regression. Among thousands of
// series some point is always far out, and real noise has longer tails than any
// formula, so a suspect must also beat the job's own record: it must lie further
// out, for as many points in a row, than any series did on nearly all earlier runs.
type threshold struct {
	// series counts the metrics under true, and the tests with the outcome under false.
	series map[bool]int
	// record holds each run's highest surprise in any series, for each streak.
	record map[streak]map[*Run]float64
}

// streak is so many points in a row, of a metric or else of failures.
type streak struct {
	metric bool
	points int
}

func newThreshold(analyses []*analysis) threshold {
	b := threshold{map[bool]int{}, map[streak]map[*Run]float64{}}
	for _, c := range analyses {
		metric := c.Kind == Metric
		b.series[metric]++
		for points := 1; points <= lastingPoints; points++ {
			key := streak{metric, points}
			if b.record[key] == nil {
				b.record[key] = map[*Run]float64{}
			}
			highest := b.record[key]
			for end := points; end <= len(c.surprises); end++ {
				run := c.Points[end-1].Run
				highest[run] = max(highest[run], slices.Min(c.surprises[end-points:end]))
			}
		}
	}
	return b
}

func (b threshold) cleared(s detection) bool {
	metric := s.Kind == Metric
	series := float64(b.series[metric])
	if s.lasting {
		return s.strength >= zFor(falseLasting/series)
	}
	if metric && s.strength < zFor(falseSuspects/series) {
		return false
	}
	points := min(s.end-s.index, lastingPoints)
	own := slices.Min(s.surprises[s.end-points : s.end])
	highest := b.record[streak{metric, points}]
	var earlier, asFar float64
	for run, surprise := range highest {
		if run.Position < s.span.bad.Position {
			if earlier++; surprise >= own {
				asFar++
			}
		}
	}
	return asFar <= falseSuspects*earlier
}
