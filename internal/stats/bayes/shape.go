package bayes

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"bisectd/internal/stats"
)

// A learned model assumes no shape of the noise: each run, less its level, lies
// near some earlier run less that one's. So it learns any number of modes. It
// allows one change, which shifts the whole shape.
type learned struct {
	*metric
	scale, spacing float64
	// steps are the sizes that are tried, each with the probability that it is a culprit.
	steps, culprit []float64
	// weights holds, by site, each step's probability of arriving there. At site 0 is that of no change.
	weights [][]float64
	weight  float64
	// shapes holds the first segment of each fit that was drawn.
	shapes map[[2]int]Segment
}

// crossings returns the sorted differences between the last and the first few of values along the line.
func crossings(values []float64) []float64 {
	n := min(fewValues, (len(values)+1)/2)
	differences := make([]float64, 0, n*n)
	for _, late := range values[len(values)-n:] {
		for _, early := range values[:n] {
			differences = append(differences, late-early)
		}
	}
	slices.Sort(differences)
	return differences
}

// likelySteps returns the multiples of a spacing that most of the crossings lie near.
func (m *metric) likelySteps(g *grid, spacing float64) []float64 {
	type vote struct {
		step  float64
		count int
	}
	var votes []vote
	for _, cell := range cellsNear(m.crossings, 0, spacing, g.scale) {
		if step := cell * spacing; m.flat || step > g.steps.least-spacing/2 {
			votes = append(votes, vote{step, sort.SearchFloat64s(m.crossings, step+g.scale) - sort.SearchFloat64s(m.crossings, step-g.scale)})
		}
	}
	slices.SortStableFunc(votes, func(a, b vote) int { return cmp.Compare(b.count, a.count) })
	steps := make([]float64, min(len(votes), fewValues))
	for i := range steps {
		steps[i] = votes[i].step
	}
	return steps
}

// anyShape gives the learned model. All scales share the room for each run's neighbours.
func (m *metric) anyShape() func(g *grid) []model {
	room := tableOf[neighbour](len(m.Runs), min(len(m.Runs), 3*fewValues))
	return func(g *grid) []model { return m.learnShape(g, room) }
}

func (m *metric) learnShape(g *grid, room [][]neighbour) []model {
	a := &learned{metric: m, scale: g.scale, spacing: g.scale / math.Sqrt2, shapes: map[[2]int]Segment{}}
	near := a.nearness(room)
	none := 0.0
	for _, run := range near {
		none += math.Log(run.sum * run.inverse / run.count)
	}
	// Even if its step explained which level each run is on, it could not catch up.
	if g.logPrior+none+float64(len(m.Runs))*math.Ln2+math.Log(m.Odds+1) < m.best+math.Log(m.Negligible) {
		return nil
	}
	a.steps = m.likelySteps(g, a.spacing)
	count := max(1, len(a.steps))
	a.culprit = make([]float64, count)
	all := slices.Repeat([]float64{math.Inf(-1)}, len(m.sites)*count)
	a.weights = slices.Collect(slices.Chunk(all, count))
	all[0] = none
	for k, step := range a.steps {
		culprit, other := g.steps.around(step, a.spacing/2)
		a.culprit[k] = culprit / (culprit + other)
		for gap, gain := range a.gains(near, step) {
			a.weights[gap+1][k] = none + gain + math.Log(m.Odds*m.Shares[gap]*(culprit+other)*a.spacing)
		}
	}
	a.weight = g.logPrior + normalizeLogs(all)
	return []model{a}
}

// A nearness is how one run fits those before it, if the level never changes.
type nearness struct {
	site int
	// sum is the density that count earlier runs give it, in units of 1/inverse.
	sum, count, inverse float64
	// older and newer are those of them at other sites. A step between the two sites moves them.
	older, newer []neighbour
}

// A neighbour is an earlier run, with its distance in units of 1/inverse, and the density that it gives.
type neighbour struct {
	site              int
	distance, density float64
}

// nearness has one for each run but the first.
func (a *learned) nearness(room [][]neighbour) []nearness {
	near, memory := make([]nearness, len(a.Runs)-1), len(room[0])
	for i, run := range a.Runs[1:] {
		earlier, row, older, newer := a.Runs[max(0, i+1-memory):i+1], room[i], 0, memory
		n := nearness{site: run.Site, count: float64(len(earlier))}
		// Two runs differ by the root of 2 scales. With more, the bell narrows by Silverman's rule.
		n.inverse = math.Pow(n.count, 0.2) / math.Sqrt2 / a.scale
		for _, r := range earlier {
			distance := (run.Value - r.Value) * n.inverse
			other := neighbour{r.Site, distance, nearRun.density(distance)}
			if n.sum += other.density; r.Site < run.Site {
				row[older], older = other, older+1
			} else if r.Site > run.Site {
				row[newer-1], newer = other, newer-1
			}
		}
		n.older, n.newer = row[:older], row[newer:]
		near[i] = n
	}
	return near
}

// gains returns, for each gap, the log of how much better a step there fits than none.
func (a *learned) gains(near []nearness, step float64) []float64 {
	gains, changes := slices.Repeat([]float64{1}, len(a.Shares)), make([]float64, len(a.Shares)+1)
	logFactor := 0.0
	for i := range near {
		n := &near[i]
		// An earlier run counts differently for the gaps between its site and this one's.
		shift, share := step*n.inverse, 1/n.sum
		changes[n.site] -= moved(changes, n.older, -shift, share) + moved(changes, n.newer, shift, -share)
		ratio := 1.0
		for gap := range gains {
			ratio, changes[gap] = ratio+changes[gap], 0
			if ratio > stats.Tiny {
				gains[gap] *= ratio
			} else {
				gains[gap] *= stats.Tiny
			}
		}
		if i%rescaleEvery == rescaleEvery-1 {
			logFactor += math.Log(normalize(gains))
			floats.AddConst(leastLikelihood, gains)
		}
	}
	for gap, gain := range gains {
		gains[gap] = logFactor + math.Log(gain)
	}
	return gains
}

// moved adds at each neighbour's site a share of the change in its density, and returns their sum.
func moved(changes []float64, neighbours []neighbour, shift, share float64) (sum float64) {
	for _, r := range neighbours {
		change := (nearRun.density(r.distance+shift) - r.density) * share
		changes[r.site] += change
		sum += change
	}
	return sum
}

func (a *learned) logWeight() float64 { return a.weight }

func (a *learned) solve() solution {
	gaps := len(a.Shares)
	s := solution{culprit: make([]float64, gaps), other: make([]float64, gaps), lastSegment: make([]float64, gaps+1), draw: a.draw}
	for site, weights := range a.weights {
		if s.lastSegment[site] = floats.Sum(weights); site > 0 {
			s.culprit[site-1] = floats.Dot(weights, a.culprit)
			s.other[site-1] = s.lastSegment[site] - s.culprit[site-1]
		}
	}
	return s
}

func (a *learned) draw(site int, rng *rand.Rand) Draw {
	if site == 0 {
		return Draw{Segments: []Segment{a.firstSegment(0, 0)}}
	}
	k := pick(a.weights[site], rng)
	first, step := a.firstSegment(site, k), a.steps[k]+a.spacing*(rng.Float64()-0.5)
	return Draw{Segments: []Segment{first, first.stepped(site, step, rng.Float64() < a.culprit[k])}}
}

// firstSegment takes a step out of the runs, and describes the rest.
func (a *learned) firstSegment(site, k int) Segment {
	if segment, ok := a.shapes[[2]int{site, k}]; ok {
		return segment
	}
	rest := make([]float64, len(a.Runs))
	for i, r := range a.Runs {
		if rest[i] = r.Value; site > 0 && r.Site >= site {
			rest[i] -= a.steps[k]
		}
	}
	slices.Sort(rest)
	level, offsets := quantilesAround(rest)
	segment := Segment{Level: level, Next: Predictive{Centre: level, Scale: a.scale, Offsets: offsets}}
	a.shapes[[2]int{site, k}] = segment
	return segment
}

// quantilesAround describes sorted values by a few evenly spaced quantiles, as offsets from their mean.
func quantilesAround(sorted []float64) (mean float64, offsets []float64) {
	offsets = make([]float64, min(len(sorted), fewValues/2))
	for i := range offsets {
		offsets[i] = sorted[(2*i+1)*len(sorted)/(2*len(offsets))]
	}
	mean = stat.Mean(offsets, nil)
	floats.AddConst(-mean, offsets)
	return mean, offsets
}
