package stats

import "math"

// OrderEffect is how much worse a site's runs are after a run at one group of
// sites than after a run at another.
type OrderEffect struct {
	// Size is the mean over the sites that ran after both. So a cost of switching
	// between two sites, which both pay alike, cancels.
	Size float64
	// Score is Size in standard errors, without its sign. It is 0 for too few runs.
	Score float64
}

// Sequel is a run, with the site of the run before it.
type Sequel struct {
	Run
	After int
}

// MeasureOrder compares the runs that followed the sites from cut on with those
// that followed an earlier site. Only runs of one site are compared.
func MeasureOrder(runs []Sequel, sites, cut int) OrderEffect {
	cells := make([][2]moments, sites)
	for _, r := range runs {
		cells[r.Site][min(1, max(0, r.After-cut+1))].add(r.Value)
	}
	var compared, sum, variance, squares, freedom float64
	for _, cell := range cells {
		early, late := cell[0], cell[1]
		if early.n > 0 && late.n > 0 {
			compared, sum, variance = compared+1, sum+late.mean-early.mean, variance+1/early.n+1/late.n
		}
		squares, freedom = squares+early.squares+late.squares, freedom+max(0, early.n-1)+max(0, late.n-1)
	}
	if compared == 0 || freedom == 0 {
		return OrderEffect{}
	}
	return OrderEffect{sum / compared, math.Abs(sum) / max(leastStep, math.Sqrt(variance*squares/freedom))}
}
