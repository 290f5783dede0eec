package bisect

import (
	"math"

	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

// forecast asks of each draw how much is still to be learned if it is true, and how much
// one run can tell. A search that has overrun what that draw would need has half as much again to go.
func (b *belief) forecast() Forecast {
	goal, made := logOdds(1-b.namingRisk()), float64(b.freshRuns())
	var sample []stats.Weighted
	// A third of the draws is enough for a forecast.
	for i := 0; i < len(b.Draws); i += 3 {
		draw, runs, needed := &b.Draws[i], 0.0, 2.0*fewRuns
		for j, segment := range draw.Segments {
			if segment.Culprit {
				gap := segment.Site - 1
				p := b.Culprit[gap]
				if !b.isClosed(gap) {
					p /= float64(b.gap(gap).size())
				}
				capacity := max(2/float64(max(b.MaxRuns, DefaultMaxRuns)), bayes.Capacity(draw.Segments[j-1].Next, segment.Next))
				// Evidence grows about twice as fast once one suspect leads.
				runs += (max(0, -logOdds(p)) + max(0, goal-max(0, logOdds(p)))/2) / capacity
				needed += waste * (math.Log(float64(b.Last)) + goal/2) / capacity
			}
		}
		if runs == 0 {
			runs = b.runsToClear(logOdds(b.Confidence))
		} else {
			runs += max(0, made-needed) / 2
		}
		// Even where the truth is known, the runs' luck stretches or shrinks what is left.
		luck := [...]float64{0.3, 0.65, 1, 1.5, 2.8}[i%5]
		sample = append(sample, stats.Weighted{Value: waste * runs * luck, Weight: draw.Weight})
	}
	q := stats.Quantiles(sample, 0.1, 0.5, 0.9)
	return b.forecastOf(q[0], q[1], q[2])
}

// runsToClear forecasts a search in which nothing regressed. The odds of a
// regression fall about as the number of runs to the power of 3.5.
func (b *belief) runsToClear(goal float64) float64 {
	missing := max(0, goal+logOdds(b.upTo[len(b.sites)-1]))
	return float64(len(b.runs)+2) * math.Expm1(min(missing, 8)/3.5)
}

func logOdds(p float64) float64 {
	p = max(1e-12, min(1-1e-12, p))
	return math.Log(p / (1 - p))
}

// forecastOf rounds to whole runs, at least one and within the budget.
func (v *survey) forecastOf(low, runs, high float64) Forecast {
	most := float64(max(0, v.left) + len(v.InFlight))
	whole := func(x float64) int { return int(min(most, max(1, x))) }
	return Forecast{Runs: whole(math.Round(runs)), Low: whole(math.Floor(low)), High: whole(math.Ceil(high))}
}
