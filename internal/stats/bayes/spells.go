package bayes

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A spell is a noise model in which failures depend on the moment: time passes in
// quiet and troubled stretches, and neighbours in time tend to share one. A pass
// then clears a commit only as far as a failure nearby shows that the moment
// was troubled. It allows one change.
type spell struct {
	prior float64
	// length is the mean number of runs in a troubled stretch, and troubled their share of the time.
	length, troubled float64
	// quiet and rough are the failure rates of a good and a bad commit in each kind of stretch.
	quiet, rough [2]float64
}

// spells span the lengths from a few runs, when a run takes most of a clock
// second, to a hundred and more, when it takes milliseconds.
var spells = []spell{
	// The fault shows only at certain times.
	{0.030, 4, 0.5, [2]float64{0, 0}, [2]float64{0, 1}},
	{0.025, 12, 0.5, [2]float64{0, 0}, [2]float64{0, 1}},
	{0.015, 40, 0.5, [2]float64{0, 0}, [2]float64{0, 1}},
	{0.005, 150, 0.5, [2]float64{0, 0}, [2]float64{0, 1}},
	{0.015, 15, 0.4, [2]float64{0, 0}, [2]float64{0, 0.6}},
	// An outage fails every commit for a while.
	{0.010, 5, 0.15, [2]float64{0, 1}, [2]float64{1, 1}},
	{0.005, 5, 0.15, [2]float64{0, 0.5}, [2]float64{1, 1}},
}

// follow returns the log likelihood of the runs if the sites from firstBad on
// are bad, and the probability that the next run's moment is troubled.
func (s *spell) follow(runs []Run, firstBad int) (logLikelihood, troubled float64) {
	ends := 1 / s.length
	begins := ends * s.troubled / (1 - s.troubled)
	// chance is that of each outcome, by side and kind of stretch.
	var chance [2][2][2]float64
	for side := range 2 {
		for kind, rate := range [2]float64{withFlukes(s.quiet[side]), withFlukes(s.rough[side])} {
			chance[side][0][kind], chance[side][1][kind] = 1-rate, rate
		}
	}
	quiet, rough := 1-s.troubled, s.troubled
	for i := range runs {
		side := 0
		if runs[i].Site >= firstBad {
			side = 1
		}
		c := &chance[side][int(runs[i].Value)]
		quiet, rough = quiet*c[0], rough*c[1]
		quiet, rough = quiet*(1-begins)+rough*ends, quiet*begins+rough*(1-ends)
		if sum := quiet + rough; sum < leastLikelihood {
			quiet, rough, logLikelihood = quiet/sum, rough/sum, logLikelihood+math.Log(sum)
		}
	}
	return logLikelihood + math.Log(quiet+rough), rough / (quiet + rough)
}

func withFlukes(rate float64) float64 { return max(flukeRate, min(1-flukeRate, rate)) }

// spellModel holds a spell's weight for each first bad site. At 0 every site
// is bad, and past the last none is; neither has a culprit.
type spellModel struct {
	*spell
	weights, next []float64
	weight        float64
}

func (s *spell) model(line *Line, bySite [][]float64) model {
	sites := line.sites()
	a := &spellModel{spell: s, weights: make([]float64, sites+1), next: make([]float64, sites+1)}
	var failures float64 // Those before firstBad.
	for firstBad := range a.weights {
		if failures > 2 && s.rough[0] == 0 { // So many flukes are not worth the work.
			a.weights[firstBad] = math.Inf(-1)
			continue
		}
		if firstBad < sites {
			failures += floats.Sum(bySite[firstBad])
		}
		prior := 0.5
		if firstBad > 0 && firstBad < sites {
			prior = line.Odds * culpritShare * line.Shares[firstBad-1]
		}
		a.weights[firstBad], a.next[firstBad] = s.follow(line.Runs, firstBad)
		a.weights[firstBad] += math.Log(prior)
	}
	a.weight = math.Log(s.prior) + normalizeLogs(a.weights)
	return a
}

func (a *spellModel) logWeight() float64 { return a.weight }

func (a *spellModel) solve() solution {
	sites := len(a.weights) - 1
	s := solution{culprit: a.weights[1:sites], other: make([]float64, sites-1), lastSegment: slices.Clone(a.weights[:sites])}
	s.lastSegment[0] += a.weights[sites]
	s.draw = func(site int, rng *rand.Rand) Draw {
		switch {
		case site > 0:
			bad := a.segment(1, site)
			bad.Site, bad.Culprit = site, true
			return Draw{Segments: []Segment{a.segment(0, site), bad}}
		case rng.Float64()*s.lastSegment[0] < a.weights[0]:
			return Draw{Segments: []Segment{a.segment(1, 0)}}
		}
		return Draw{Segments: []Segment{a.segment(0, sites)}}
	}
	return s
}

func (a *spellModel) segment(side, firstBad int) Segment {
	rate := func(troubled float64) float64 {
		return withFlukes(a.quiet[side] + troubled*(a.rough[side]-a.quiet[side]))
	}
	return Segment{Level: rate(a.troubled), Next: failing(rate(a.next[firstBad]))}
}
