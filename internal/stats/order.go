package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

// OrderEffect is how much worse a site's runs are after a run at one group of
// sites than after a run at another.
type OrderEffect struct {
	// Size is the mean over the sites that ran after both. So a cost of switching
	// between two sites, which both pay alike, cancels.
	Size float64
	// Score is Size in standard errors, without its sign. It is 0 for too few runs.
	Score float64
}

// OrderedRun is a run, with the site of the run before it.
type OrderedRun struct {
	Site, After int
	Value       float64
}

// MeasureOrder compares the runs that followed the sites from cut on with those
// that followed an earlier site. Only runs of one site are compared.
func MeasureOrder(runs []OrderedRun, sites, cut int) OrderEffect {
	cells := make([][2][]float64, sites)
	for _, r := range runs {
		cell := &cells[r.Site][min(1, max(0, r.After-cut+1))]
		*cell = append(*cell, r.Value)
	}
	var compared, sum, variance, squares, freedom float64
	for _, cell := range cells {
		if early, late := cell[0], cell[1]; len(early) > 0 && len(late) > 0 {
			compared++
			sum += stat.Mean(late, nil) - stat.Mean(early, nil)
			variance += 1/float64(len(early)) + 1/float64(len(late))
		}
		for _, values := range cell {
			if n := float64(len(values)); n > 1 {
				squares, freedom = squares+(n-1)*stat.Variance(values, nil), freedom+n-1
			}
		}
	}
	if compared == 0 || freedom == 0 {
		return OrderEffect{}
	}
	// Exact values have no standard error.
	return OrderEffect{sum / compared, math.Abs(sum) / max(1e-9, math.Sqrt(variance*squares/freedom))}
}
