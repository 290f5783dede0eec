package bayes

import "math"

// A grid is the levels that are considered at one scale of noise.
type grid struct {
	*ladder
	steps stepPrior
	// scale is that of a run's noise, and luck that of a build's, if the levels are blurred by it.
	scale, luck float64
	// logPrior is that of the scale.
	logPrior float64
	levels   []float64
	peaks    []peak
}

func (g *grid) segment(level int) Segment {
	return Segment{Level: g.levels[level], Next: Predictive{Centre: g.levels[level], Scale: g.scale}}
}

func (m *metric) stepPrior(scale float64) stepPrior {
	if m.flat {
		return flatSteps
	}
	if m.MinEffect == 0 {
		return unsaidSteps(m.noticeable(ofRise, scale))
	}
	// However little the user cares about, a culprit mostly makes half of the rise or more.
	return newStepPrior(m.MinEffect, max(m.MinEffect, m.noticeable(0.5, scale)))
}

// noticeable is the step that stands out from the noise, and beside a share of the rise from end to end.
func (m *metric) noticeable(share, scale float64) float64 {
	return max(UnsaidEffect*scale, min(m.rise*share, besideRise*scale), min(m.rise/20, trifle))
}

func (m *metric) grid(index int) *grid {
	if m.grids[index] == nil {
		g := m.newGrid(m.scales.at(index))
		g.logPrior, g.peaks = m.scales.logPrior(index), peaks(m.sorted, g.scale)
		m.grids[index] = g
	}
	return m.grids[index]
}

// newGrid has the levels within two scales of an anchor.
func (m *metric) newGrid(scale float64) *grid {
	g := &grid{scale: scale, steps: m.stepPrior(scale)}
	spacing, margin := scale*min(0.9, max(0.15, gridSpacing/math.Sqrt(float64(len(m.Runs))))), 2*scale
	if m.flat {
		spacing /= 2 // A bound is read from it.
	}
	origin := m.anchors[len(m.anchors)/2]
	cells := cellsNear(m.anchors, origin, spacing, margin)
	for len(cells) > maxLevels && spacing <= margin {
		spacing *= 1.5
		cells = cellsNear(m.anchors, origin, spacing, max(spacing/2, margin))
	}
	g.ladder, g.levels = g.steps.ladder(cells, spacing), make([]float64, len(cells))
	for l, cell := range cells {
		g.levels[l] = origin + cell*spacing
	}
	return g
}

// cellsNear returns the rising whole numbers of spacings from origin that lie near an anchor.
func cellsNear(anchors []float64, origin, spacing, margin float64) []float64 {
	cells, next := make([]float64, 0, 32), math.Inf(-1)
	for _, anchor := range anchors {
		next = max(next, math.Ceil((anchor-origin-margin)/spacing))
		for ; next*spacing <= anchor-origin+margin; next++ {
			cells = append(cells, next)
		}
	}
	return cells
}

// overScales adds the models of one kind of noise at every scale that
// matters, and returns the index of the best. From each start it walks both
// ways until the weight has become negligible and is still falling.
func (m *metric) overScales(prior float64, modelsAt func(g *grid) []model, starts ...int) (best int) {
	weights, bestWeight := map[int]float64{}, math.Inf(-1)
	weightAt := func(index int) float64 {
		weight, ok := weights[index]
		if ok {
			return weight
		}
		g := *m.grid(index)
		g.logPrior += math.Log(prior)
		weight = math.Inf(-1)
		for _, a := range modelsAt(&g) {
			m.add(a)
			weight = max(weight, a.logWeight())
		}
		if weights[index] = weight; weight > bestWeight {
			best, bestWeight = index, weight
		}
		return weight
	}
	for _, start := range starts {
		start = max(m.scales.lowest, min(m.scales.highest, start))
		// A start that is off by a factor of two loses less than this.
		if weightAt(start) < m.best-15-float64(len(m.Runs))/2 {
			continue
		}
		for _, direction := range []int{+1, -1} {
			previous := weightAt(start)
			for index := start + direction; m.scales.holds(index); index += direction {
				weight := weightAt(index)
				// The next would fall at least as much again.
				if math.IsInf(weight, -1) || weight < previous && 2*weight-previous < m.best+math.Log(m.Negligible/4) {
					break
				}
				previous = weight
			}
		}
	}
	return best
}
