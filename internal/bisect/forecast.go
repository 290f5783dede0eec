package bisect

import (
	"math"

	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

const (
	// waste is how many runs the search takes for each that a perfect one would.
	waste = 1.2
	// luckOfRuns is the standard deviation of the log of the runs left, when the
	// truth is known and only the runs' luck is not.
	luckOfRuns = 0.6
	// leastCapacity keeps a step that no run could see from forecasting endless runs.
	leastCapacity = 0.002
)

// forecast asks of each draw how much is still to be learned if it is true,
// and how much one run can tell.
func (b *belief) forecast() Forecast {
	goal := logOdds(b.Confidence)
	var sample []stats.Weighted
	// A third of the draws is enough for a forecast.
	for i := 0; i < len(b.Draws); i += 3 {
		draw, runs := &b.Draws[i], 0.0
		for j, segment := range draw.Segments {
			if segment.Culprit {
				gap := segment.Site - 1
				p := b.Culprit[gap]
				if !b.isClosed(gap) {
					p /= float64(b.gap(gap).size())
				}
				capacity := max(leastCapacity, bayes.Capacity(draw.Segments[j-1].Next, segment.Next))
				// Evidence grows about twice as fast once one suspect leads.
				runs += (max(0, -logOdds(p)) + max(0, goal-max(0, logOdds(p)))/2) / capacity
			}
		}
		if runs == 0 {
			runs = b.runsToClear(goal)
		}
		// Five evenly spaced quantiles of the normal distribution.
		luck := [...]float64{-1.4, -0.55, 0, 0.55, 1.4}[i%5]
		sample = append(sample, stats.Weighted{Value: waste * runs * math.Exp(luckOfRuns*luck), Weight: draw.Weight})
	}
	q := stats.Quantiles(sample, 0.1, 0.5, 0.9)
	return b.forecastOf(q[0], q[1], q[2])
}

// runsToClear forecasts a search in which nothing regressed. The odds of a
// regression fall about as a power of the number of runs.
func (b *belief) runsToClear(goal float64) float64 {
	const power = 3.5
	missing := max(0, goal+logOdds(b.upTo[len(b.sites)-1]))
	return float64(len(b.runs)+2) * math.Expm1(min(missing, 8)/power)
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
