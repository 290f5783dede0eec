package bayes

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// A drift is an offset that runs share because of when or where they ran. Its
// variances are in units of one run's own.
type drift struct {
	prior float64
	// From one run to the next the offset keeps a share of itself and gains
	// fresh variance. It starts with the initial variance.
	initial, keep, fresh float64
	// Before the run numbered shiftAt, it also gains the variance shift.
	shiftAt int
	shift   float64
	// byMember gives each member an offset of its own.
	byMember bool
	// logWeight is that of its model with one step.
	logWeight float64
}

// drifts lists what may have happened to the machines during these runs.
func (m *metric) drifts() []drift {
	drifts := []drift{
		// Load that comes and goes.
		{prior: 0.03, initial: 2, keep: 0.7, fresh: 2 * (1 - 0.7*0.7)},
		// A machine that wanders slowly, and one that wanders faster than it scatters.
		{prior: 0.02, keep: 1, fresh: 0.1},
		{prior: 0.01, keep: 1, fresh: 2},
	}
	fresh := slices.IndexFunc(m.Runs, func(r Run) bool { return !r.Reused })
	shifts := m.likelyShifts()
	for _, variance := range shiftVariances {
		half := 1 / float64(len(shiftVariances))
		for _, at := range shifts {
			drifts = append(drifts, drift{prior: half * machinePriors.shift, keep: 1, shiftAt: at, shift: variance})
		}
		if fresh > 0 {
			drifts = append(drifts, drift{prior: half * machinePriors.reused, keep: 1, shiftAt: fresh, shift: variance})
		}
		if m.members() > 1 {
			drifts = append(drifts, drift{prior: half * machinePriors.members, initial: variance / 4, keep: 1, byMember: true})
			// Now and then each member also wanders in its own way.
			drifts = append(drifts, drift{prior: half * machinePriors.members * 0.1, initial: variance / 4, keep: 1, fresh: 0.5, byMember: true})
		}
	}
	return drifts
}

// likelyShifts returns the runs before which a shift fits best: if the values
// are taken as they are, and if the best single change is taken out of them.
func (m *metric) likelyShifts() []int {
	var all moments
	for _, r := range m.Runs {
		all.add(r.Value)
	}
	firstBad, before, after := m.bestChange(all)
	var shifts []int
	for _, levels := range [][2]float64{{all.mean, all.mean}, {before, after}} {
		type cut struct {
			at  int
			fit float64
		}
		cuts, sum := make([]cut, len(m.Runs)-1), 0.0
		for i, r := range m.Runs[:len(cuts)] {
			if sum += r.Value - levels[0]; r.Site >= firstBad {
				sum -= levels[1] - levels[0]
			}
			cuts[i] = cut{i + 1, sum * sum / (float64(i+1) * (all.n - float64(i+1)))}
		}
		slices.SortStableFunc(cuts, func(a, b cut) int { return cmp.Compare(b.fit, a.fit) })
		for _, c := range cuts[:min(len(cuts), proposals)] {
			shifts = append(shifts, c.at)
		}
	}
	slices.Sort(shifts)
	return slices.Compact(shifts)
}

// bestChange returns the single change that leaves the least squares.
func (m *metric) bestChange(all moments) (firstBad int, before, after float64) {
	var count, sum float64
	best := math.Inf(-1)
	for i, site := range m.sites[:len(m.sites)-1] {
		count, sum = count+site.n, sum+site.n*(site.mean-all.mean)
		if fit := sum * sum / (count * (all.n - count)); fit > best {
			best, firstBad, before, after = fit, i+1, all.mean+sum/count, all.mean-sum/(all.n-count)
		}
	}
	return firstBad, before, after
}

// addDrifts adds the models in which the machine drifts. The likeliest get luck too, or a second step.
func (m *metric) addDrifts() {
	runs := m.fittedRuns()
	if !canRegress(runs) {
		return
	}
	origin, drifts := m.sorted[len(m.sorted)/2], m.drifts()
	for i, d := range drifts {
		drifts[i].logWeight = m.addOneStep(&d, d.whiten(m.Line, origin, false), origin, math.Log(d.prior))
	}
	// The work grows with the square of the sites. So many have enough repeats for the machine to be steadied.
	if len(m.sites) <= 2 || len(m.sites) > 4*fewValues || !canRegress(runs-2) {
		return
	}
	slices.SortStableFunc(drifts, func(a, b drift) int { return cmp.Compare(b.logWeight, a.logWeight) })
	least := m.best + math.Log(m.Negligible)
	for _, d := range drifts[:proposals] {
		if d.logWeight > least {
			w := d.whiten(m.Line, origin, true)
			for _, k := range lucks {
				m.addOneStep(&d, w.withLuck(k.share/(1-k.share)), origin, math.Log(d.prior*k.odds*noisePriors.luck/noisePriors.normal))
			}
			if t := m.regressTwice(w, math.Log(d.prior)); t != nil {
				t.complete = func(steps []placedStep, scale float64, rng *rand.Rand) Draw {
					return m.warmed(d.draw(w, origin, steps, scale, rng))
				}
				m.add(t)
			}
		}
	}
}

func (m *metric) addOneStep(d *drift, w *whitened, origin, logPrior float64) (logWeight float64) {
	r := m.regress(w, m.Odds, m.stepPrior)
	r.complete = func(site int, step, scale float64, rng *rand.Rand) Draw {
		return m.warmed(d.draw(w, origin, []placedStep{{site, step}}, scale, rng))
	}
	m.add(r.weighed(logPrior))
	return r.weight
}

// draw samples the first level, given the steps.
func (d *drift) draw(w *whitened, origin float64, steps []placedStep, scale float64, rng *rand.Rand) Draw {
	sum, offset := w.values[0], w.nextValue
	for _, step := range steps {
		sum, offset = sum-step.size*w.constant[step.site], offset-step.size*w.nextColumns[step.site]
	}
	level := sum/w.self[0] + rng.NormFloat64()*scale/math.Sqrt(w.self[0])
	offset -= level * w.nextColumns[0]
	next := Predictive{Centre: origin + level + offset, Scale: scale * math.Sqrt(1+w.nextVariance)}
	// Levels are those of the machine as it is now, or of the average member.
	first := Segment{Level: next.Centre, Next: next}
	if d.byMember {
		first.Level -= offset
	}
	draw := Draw{Segments: []Segment{first}}
	if w.luck > 0 {
		draw.again = w.again(level, steps, scale)
	}
	return draw
}
