package bayes

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"bisectd/internal/stats"
)

// A noise model explains the runs under one idea of the noise.
type model interface {
	// logWeight is the log of its prior times the likelihood of all runs.
	logWeight() float64
	// solve works out where the changes are, if the model is true.
	solve() solution
}

// A solution is the posterior within one model.
type solution struct {
	// culprit and other hold each gap's probability of a worsening that
	// matters, and of any other change.
	culprit, other []float64
	// lastSegment holds each site's probability of starting the last segment.
	lastSegment []float64
	// draw makes a draw whose last segment starts at the given site.
	draw   func(site int, rng *rand.Rand) Draw
	creeps bool
}

// Posterior is what the runs say about a line.
type Posterior struct {
	// Culprit holds each gap's probability of a worsening that matters.
	Culprit []float64
	// Other holds each gap's probability of an improvement or a slight change.
	Other []float64
	// Creep is the probability that the level rises, by as much as matters, without a step.
	Creep float64
	// Draws are a weighted sample of the posterior.
	Draws []Draw

	branches []branch
	seed     uint64
}

// A branch is the draws of one model whose last segment starts at one site.
type branch struct {
	probability float64
	site        int
	draw        func(site int, rng *rand.Rand) Draw
}

// weigh applies Bayes' rule across models.
func weigh(line *Line, models []model) *Posterior {
	weights := make([]float64, len(models))
	for i, a := range models {
		weights[i] = a.logWeight()
	}
	normalizeLogs(weights)
	// Of the models with little weight, a few stand in for all.
	pooled := line.Negligible / 2
	for i, w := range weights {
		if w >= line.Negligible {
			continue
		}
		if weights[i], pooled = 0, pooled+w; pooled >= line.Negligible {
			weights[i], pooled = line.Negligible, pooled-line.Negligible
		}
	}
	normalize(weights)

	p := &Posterior{
		Culprit: make([]float64, len(line.Shares)),
		Other:   make([]float64, len(line.Shares)),
		seed:    uint64(len(line.Runs)),
	}
	for i, a := range models {
		if weights[i] == 0 {
			continue
		}
		s := a.solve()
		floats.AddScaled(p.Culprit, weights[i], s.culprit)
		floats.AddScaled(p.Other, weights[i], s.other)
		if s.creeps {
			p.Creep += weights[i]
		}
		for site, share := range s.lastSegment {
			if share > stats.Tiny { // The terms of a less likely branch may underflow.
				p.branches = append(p.branches, branch{weights[i] * share, site, s.draw})
			}
		}
	}
	p.Draws = p.Sample(drawCount)
	return p
}

// Sample returns n weighted draws. The sites at which the last segment may
// start get draws in proportion to the root of their probability, so that the
// rivals of a leading suspect are still heard when it is nearly certain.
func (p *Posterior) Sample(n int) []Draw {
	rng := rand.New(rand.NewPCG(p.seed, uint64(n))) //nolint:gosec // Reproducible by design.
	bySite := make([][]branch, len(p.Culprit)+1)
	mass := make([]float64, len(bySite))
	for _, b := range p.branches {
		bySite[b.site] = append(bySite[b.site], b)
		mass[b.site] += b.probability
	}
	quota := make([]float64, len(mass))
	for site, m := range mass {
		quota[site] = math.Sqrt(m)
	}
	normalize(quota)

	draws, total := make([]Draw, 0, n), 0.0
	due := rng.Float64()
	for site, branches := range bySite {
		expected := quota[site] * float64(n)
		due += expected
		count := int(due)
		due -= float64(count)
		// A site that is due less than one draw stands in for those that got none.
		weight := mass[site] / float64(count)
		if expected < 1 {
			weight = mass[site] / expected
		}
		stride := mass[site] / float64(count)
		ahead, i := rng.Float64()*stride, 0
		for range count {
			for ; i < len(branches)-1 && ahead > branches[i].probability; i++ {
				ahead -= branches[i].probability
			}
			draw := branches[i].draw(site, rng)
			draw.Weight = weight
			draws = append(draws, draw)
			total += weight
			ahead += stride
		}
	}
	for i := range draws {
		draws[i].Weight /= total
	}
	return draws
}

// Modal is near 1 if a metric's runs at the last site plainly fall on several modes, and else near 0.
func (p *Posterior) Modal() float64 {
	modal := 0.0
	for i := range p.Draws {
		draw := &p.Draws[i]
		if next := draw.Segments[len(draw.Segments)-1].Next; next.Share > flukeRate || next.Offsets != nil {
			modal += draw.Weight
		}
	}
	// The power leaves out the early runs, when two modes are merely possible.
	return math.Pow(modal, 8)
}

// Luck returns the probability that each build has a lasting offset of its own.
func (p *Posterior) Luck() (luck float64) {
	for i := range p.Draws {
		if p.Draws[i].again != nil {
			luck += p.Draws[i].Weight
		}
	}
	return luck
}

// CulpritUpTo returns, for each site, the probability of at least one culprit
// at or before it. The expected number of culprits is exact; the draws only
// say how often they come several at a time.
func (p *Posterior) CulpritUpTo() []float64 {
	upTo := make([]float64, len(p.Culprit)+1)
	expected := 0.0
	for gap, probability := range p.Culprit {
		expected += probability
		var some, count float64
		for i := range p.Draws {
			if n := p.Draws[i].CulpritsUpTo(gap + 1); n > 0 {
				some += p.Draws[i].Weight
				count += p.Draws[i].Weight * float64(n)
			}
		}
		estimate := expected
		if count > 0 {
			estimate *= some / count
		}
		upTo[gap+1] = min(1, max(upTo[gap], probability, estimate))
	}
	return upTo
}
