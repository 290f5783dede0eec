package bayes

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// An account explains the runs under one idea of the noise.
type account interface {
	// logWeight is the log of its prior times the likelihood of all runs.
	logWeight() float64
	// solve works out where the changes are, if the account is true.
	solve() solution
}

// A solution is the posterior within one account.
type solution struct {
	// culprit and other hold each gap's probability of a worsening that
	// matters, and of any other change.
	culprit, other []float64
	// lastSegment holds each site's probability of starting the last segment.
	lastSegment []float64
	// draw tells a story whose last segment starts at the given site.
	draw func(site int, rng *rand.Rand) Story
}

// Posterior is what the runs say about a line.
type Posterior struct {
	// Culprit holds each gap's probability of a worsening that matters.
	Culprit []float64
	// Other holds each gap's probability of an improvement or a slight change.
	Other []float64
	// Stories are a weighted sample of the posterior.
	Stories []Story

	branches []branch
	seed     uint64
}

// A branch is the stories of one account whose last segment starts at one site.
type branch struct {
	probability float64
	site        int
	draw        func(site int, rng *rand.Rand) Story
}

// storyCount is enough to rank the next runs; more saved no runs in simulation.
const storyCount = 192

// weigh applies Bayes' rule across accounts.
func weigh(line *Line, accounts []account) *Posterior {
	weights := make([]float64, len(accounts))
	for i, a := range accounts {
		weights[i] = a.logWeight()
	}
	normalizeLogs(weights)
	// Of the accounts with little weight, a few stand in for all.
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
	for i, a := range accounts {
		if weights[i] == 0 {
			continue
		}
		s := a.solve()
		floats.AddScaled(p.Culprit, weights[i], s.culprit)
		floats.AddScaled(p.Other, weights[i], s.other)
		for site, share := range s.lastSegment {
			if share > negligibleBranch {
				p.branches = append(p.branches, branch{weights[i] * share, site, s.draw})
			}
		}
	}
	p.Stories = p.Draw(storyCount)
	return p
}

// negligibleBranch keeps draws away from branches whose terms underflow.
const negligibleBranch = 1e-12

// Draw returns n weighted stories. The sites at which the last segment may
// start get stories in proportion to the root of their probability, so that the
// rivals of a leading suspect are still heard when it is nearly certain.
func (p *Posterior) Draw(n int) []Story {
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

	stories, total := make([]Story, 0, n), 0.0
	due := rng.Float64()
	for site, branches := range bySite {
		expected := quota[site] * float64(n)
		due += expected
		count := int(due)
		due -= float64(count)
		// A site that is due less than one story stands in for those that got none.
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
			story := branches[i].draw(site, rng)
			story.Weight = weight
			stories = append(stories, story)
			total += weight
			ahead += stride
		}
	}
	for i := range stories {
		stories[i].Weight /= total
	}
	return stories
}

// Modal returns the probability that a metric's runs at the last site fall on two modes.
func (p *Posterior) Modal() float64 {
	modal := 0.0
	for i := range p.Stories {
		story := &p.Stories[i]
		if next := story.Segments[len(story.Segments)-1].Next; !next.passesOrFails() && next.Share > flukeRate {
			modal += story.Weight
		}
	}
	return modal
}

// CulpritUpTo returns, for each site, the probability of at least one culprit
// at or before it. The expected number of culprits is exact; the stories only
// say how often they come several at a time.
func (p *Posterior) CulpritUpTo() []float64 {
	upTo := make([]float64, len(p.Culprit)+1)
	expected := 0.0
	for gap, probability := range p.Culprit {
		expected += probability
		var some, count float64
		for i := range p.Stories {
			if n := p.Stories[i].CulpritsUpTo(gap + 1); n > 0 {
				some += p.Stories[i].Weight
				count += p.Stories[i].Weight * float64(n)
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
