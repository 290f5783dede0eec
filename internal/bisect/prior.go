package bisect

import (
	"cmp"
	"slices"
	"sort"

	"bisectd/internal/stats"
)

// A prior spreads a mass of 1 over the commits 1 to Last.
type prior struct {
	// each is what every commit has.
	each float64
	// bends holds, in order, the commits from which the further mass of hints and leads changes.
	bends []bend
}

// A bend gives the further mass of each commit from one on, and that of all before it.
type bend struct {
	from         int
	each, before float64
}

// leads returns the hints and the leads alike, within the line.
func (v *survey) leads() []Lead {
	leads := slices.Clone(v.Leads)
	for _, hint := range v.Hints {
		for _, at := range hint {
			leads = append(leads, Lead{Span{at, at}, 1 / float64(len(hint))})
		}
	}
	for i, lead := range leads {
		leads[i] = Lead{Span{max(1, lead.First), min(v.Last, lead.Last)}, min(lead.Weight, 1/stats.Tiny)}
	}
	return slices.DeleteFunc(leads, func(lead Lead) bool { return lead.size() < 1 || !(lead.Weight > 0) })
}

// newPrior gives the leads a share of the mass, or less if they weigh less than one hint.
func (v *survey) newPrior(hintShare float64) *prior {
	p, total := &prior{}, 0.0
	for _, lead := range v.leads() {
		each := lead.Weight / float64(lead.size())
		p.bends, total = append(p.bends, bend{from: lead.First, each: each}, bend{from: lead.Last + 1, each: -each}), total+lead.Weight
	}
	p.each = (1 - hintShare*min(1, total)) / float64(v.Last)
	slices.SortStableFunc(p.bends, func(a, b bend) int { return cmp.Compare(a.from, b.from) })
	var last bend
	for i, b := range p.bends {
		last = bend{b.from, last.each + b.each*hintShare/max(1, total), last.upTo(b.from - 1)}
		p.bends[i] = last
	}
	return p
}

func (b bend) upTo(at int) float64 { return b.before + max(0, b.each)*float64(at-b.from+1) }

func (p *prior) hintedUpTo(at int) float64 {
	if i := sort.Search(len(p.bends), func(i int) bool { return p.bends[i].from > at }); i > 0 {
		return p.bends[i-1].upTo(at)
	}
	return 0
}

func (p *prior) mass(s Span) float64 {
	return p.each*float64(s.size()) + (p.hintedUpTo(s.Last) - p.hintedUpTo(s.First-1))
}

// fraction returns the share of a span's mass that lies at or before a commit.
func (p *prior) fraction(s Span, at int) float64 {
	return p.mass(Span{s.First, at}) / p.mass(s)
}

// quantile returns the first commit of a span by which it has a share of its mass.
func (p *prior) quantile(s Span, share float64) int {
	want := share * p.mass(s)
	return s.First + sort.Search(s.size()-1, func(i int) bool { return p.mass(Span{s.First, s.First + i}) >= want })
}

// revertBoost returns the further prior of a change in a gap that holds one
// edge of a reverted window. A gap that holds both sees no net change.
func (v *survey) revertBoost(gap int) float64 {
	span := v.gap(gap)
	for _, window := range v.Reverted {
		if span.holds(window.First) != span.holds(window.Last+1) {
			return revertShare
		}
	}
	return 0
}
