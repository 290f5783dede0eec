package panel

import "math"

// LessSlope returns the step with a steady slope through both of its sides taken
// out, and that slope. places says how far along the line each site is. Only the
// two sites at the gap then lie on the step's levels, so they are its stretch.
func (step Step) LessSlope(places []int) (Step, Estimate) {
	s := step.series
	var centres [2]moments
	var xx, xy, yy, freedom float64
	for side, sites := range [2]Stretch{{step.From, step.gap}, {step.gap + 1, step.To}} {
		cells := make([]struct{ x, y moments }, s.design.machines.count)
		for site := sites.From; site <= sites.To; site++ {
			for _, i := range s.design.bySite[site] {
				x, y, cell := float64(places[site]), s.values[i], &cells[s.design.machines.of[i]]
				if math.IsNaN(y) {
					continue
				}
				if centres[side].add(x); cell.x.n > 0 {
					freedom++
				}
				further := x - cell.x.mean
				xx, yy = xx+cell.x.add(x), yy+cell.y.add(y)
				xy += further * (y - cell.y.mean)
			}
		}
	}
	if xx == 0 || !step.Known() {
		return step, Estimate{}
	}
	slope, apart := s.estimate(xy/xx, xx, yy-xy*xy/xx, freedom-1), centres[1].mean-centres[0].mean
	step.Size, step.Error = step.Size-slope.Size*apart, math.Hypot(step.Error, slope.Error*apart)
	step.Stretch = Stretch{step.gap, step.gap + 1}
	return step, slope
}
