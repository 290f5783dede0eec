package bisect

import (
	"slices"

	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

// Steadied returns a metric's runs of two sides, which are in the order of time, as a steady machine
// of the typical speed would have given them. To [Contrast], a drift is noise that grows without bound.
func Steadied(s Settings, runs []Run) []Run {
	if s.Kind != Metric || s.Deterministic {
		return runs
	}
	v := newSurvey(s, Evidence{Last: 1, Runs: runs})
	steady := bayes.Steadied(v.runs, len(v.sites))
	// A streak on one side is not the machine's doing, and taking it off would only unsettle the other.
	for side := range 2 {
		if len(v.sites) < 2 || unrest(steady, side) >= unrest(v.runs, side) {
			return runs
		}
	}
	gains := make([]float64, len(steady))
	for n, r := range steady {
		gains[n] = r.Value - v.runs[n].Value
	}
	runs, typical, n := slices.Clone(runs), stats.Median(gains), 0
	for i, r := range runs {
		if v.isSite(r.At) && v.isSample(r) {
			runs[i].Value, n = v.axis.from(steady[n].Value-typical), n+1
		}
	}
	return runs
}

// unrest is that of one site's runs.
func unrest(runs []bayes.Run, site int) float64 {
	var values []float64
	for _, r := range runs {
		if r.Site == site {
			values = append(values, r.Value)
		}
	}
	return misfit(values)
}
