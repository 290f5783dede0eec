package bayes

import (
	"slices"

	"bisectd/internal/stats"
)

// Line is the evidence about a row of sites. Gap i lies between sites i and i+1.
type Line struct {
	// Shares holds each gap's prior share of a change. They sum to 1.
	Shares []float64
	// Odds are the prior odds of a first change, anywhere on the line.
	Odds float64
	// Places holds each site's commit. Without them the level cannot creep.
	Places []int
	// Runs are in the order of time. Every site has at least one.
	Runs []Run
	// MinEffect is the smallest step that makes a culprit, on the scale of the
	// values. At 0 it is scaled to the noise.
	MinEffect float64
	// Negligible is the probability below which a noise model may be left out.
	Negligible float64
	// flat says that no prior favours any size of step.
	flat bool
}

// Flat returns the line of two sites with no prior in favour of any size of
// step, or of none. Its posterior is what the runs alone show.
func (l Line) Flat() *Line {
	l.Odds, l.flat = 1/stats.Tiny, true
	return &l
}

// Run is one observation at a site.
type Run struct {
	Site int
	// Value is higher when worse: 0 or 1 for a pass or a failure, and for a
	// metric a number on which noise adds, such as a logarithm.
	Value float64
	// Member numbers the machine that ran it, from 0.
	Member int
	// Reused marks a run from before the search.
	Reused bool
	// stray marks a run that tells a drift nothing.
	stray bool
}

func (l *Line) sites() int { return len(l.Shares) + 1 }

// valuesBySite keeps the order of time within each site.
func (l *Line) valuesBySite() [][]float64 {
	counts := make([]int, l.sites())
	for _, r := range l.Runs {
		counts[r.Site]++
	}
	values, free := make([][]float64, l.sites()), make([]float64, len(l.Runs))
	for site, n := range counts {
		values[site], free = free[:0:n], free[n:]
	}
	for _, r := range l.Runs {
		values[r.Site] = append(values[r.Site], r.Value)
	}
	return values
}

func (l *Line) members() int {
	n := 0
	for _, r := range l.Runs {
		n = max(n, r.Member+1)
	}
	return n
}

func (l *Line) fittedRuns() (n int) {
	for _, r := range l.Runs {
		if !r.stray {
			n++
		}
	}
	return n
}

// nextMember guesses that members take turns, so that the longest idle is next.
func (l *Line) nextMember() int {
	lastRun := make([]int, l.members())
	for i, r := range l.Runs {
		lastRun[r.Member] = i
	}
	return slices.Index(lastRun, slices.Min(lastRun))
}
