package bisect

import (
	"fmt"
	"math"

	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

// crept returns how far a draw's level has risen by a site, apart from the steps of some culprits.
func (b *belief) crept(draw *bayes.Draw, site int, culprits []Change) float64 {
	rise := draw.LevelAt(site) - draw.LevelAt(0)
	for _, c := range culprits {
		if gap := b.siteFrom(c.Last) - 1; gap < site {
			before, after := across(draw, gap)
			rise -= after.Level - before.Level
		}
	}
	return rise
}

// creepShares returns the share of the whole creep that each site has seen.
func (b *belief) creepShares(culprits []Change) []float64 {
	shares := make([]float64, len(b.sites))
	for site := range shares {
		for i := range b.Draws {
			shares[site] += b.Draws[i].Weight * b.crept(&b.Draws[i], site, culprits)
		}
	}
	total := max(stats.Tiny, shares[len(shares)-1])
	for site, rise := range shares {
		shares[site] = max(0, min(1, rise/total))
	}
	return shares
}

// creepSpan leaves out the sites at either end that see less than a twentieth of it.
func (b *belief) creepSpan(shares []float64) Span {
	from, to := 0, len(shares)-1
	for from+1 < to && shares[from+1] < (1-sure)/2 {
		from++
	}
	for to-1 > from && 1-shares[to-1] < (1-sure)/2 {
		to--
	}
	return Span{b.sites[from].at + 1, b.sites[to].at}
}

// describeCreep gives the rise that a decision's culprits leave unexplained.
func (b *belief) describeCreep(d *Decision) *Creep {
	creep, anywhere := &Creep{Span: b.creepSpan(b.creepShares(d.Culprits))}, side{seen: Interval{math.Inf(-1), math.Inf(1)}}
	creep.Effect, _ = b.measure(b.Sample(effectDraws), anywhere, anywhere, func(draw *bayes.Draw) (before, after float64) {
		return draw.LevelAt(0), draw.LevelAt(0) + b.crept(draw, len(b.sites)-1, d.Culprits)
	})
	for _, c := range d.Commits {
		if c.Verdict != Skipped {
			creep.Levels = append(creep.Levels, Point{c.At, c.Level})
		}
	}
	return creep
}

// endGradual ends a search whose ends differ, though no commit makes a step that matters.
func (b *belief) endGradual(d *Decision) {
	first, last := b.ends()
	d.State, d.Why, d.Forecast, d.Range, d.PRegression = Inconclusive, Unplaceable, Forecast{}, Span{first.at + 1, last.at}, 1
	d.Reason = "The bad commit is worse than the good one, but the runs show no single commit that makes it so."
	if last.at-first.at == 1 {
		return
	}
	d.Why, d.Gradual, d.Creep = Creeping, true, b.describeCreep(d)
	d.Range = d.Creep.Span
	if size := d.Creep.Effect.Size; size != nil && b.Kind != PassFail && b.Creep >= sure {
		d.Reason = fmt.Sprintf("It gets worse gradually, by %.3g%% over %d commits, and no single commit makes a step that matters.", 100*math.Abs(*size), d.Range.size())
	}
	shares := b.creepShares(nil)
	for i, c := range d.Commits {
		if c.Verdict == Skipped || c.Verdict == Flaky {
			continue
		}
		share := shares[b.siteFrom(c.At)]
		d.Commits[i].PBad, d.Commits[i].Verdict = share, Undecided
		if share >= sure {
			d.Commits[i].Verdict = Bad
		} else if share <= 1-sure {
			d.Commits[i].Verdict = Good
		}
	}
}
