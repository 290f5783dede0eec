package bisect

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bisectd/internal/stats/bayes"
)

// describe says what is known so far, as a running decision with no plan.
func (b *belief) describe() Decision {
	d := Decision{State: Running, Why: Narrowing, PRegression: min(1, max(b.Creep, b.upTo[len(b.sites)-1])), Gaps: b.gaps(b.Culprit), Ends: b.describeEnds()}
	if d.Range = b.shortestRange(d.Gaps); b.Creep > 0.5 && b.upTo[len(b.sites)-1] < b.Confidence {
		d.Range = b.creepSpan(b.creepShares(nil))
	}
	d.Forecast = b.forecast()
	d.Improvements = b.changes(b.improvements(), false)

	levels, seen := b.levels(), b.seenOnLevels()
	d.Commits = b.tested(func(site int) Tested {
		return Tested{Verdict: b.verdict(site, levels), PBad: b.upTo[site], Level: seen[site].hold(b.axis.from(levels[site]))}
	})
	return d
}

// levels returns each site's mean level, on the axis.
func (b *belief) levels() []float64 {
	levels := make([]float64, len(b.sites))
	for i := range b.Draws {
		for site := range levels {
			levels[site] += b.Draws[i].Weight * b.Draws[i].LevelAt(site)
		}
	}
	return levels
}

// seenOnLevels returns, for each site, what the runs gave between the likely changes around it.
func (b *belief) seenOnLevels() []Interval {
	seen := make([]Interval, 0, len(b.sites))
	var samples []Sample
	for i, s := range b.sites {
		samples = append(samples, s.samples...)
		if i == len(b.Culprit) || b.Culprit[i]+b.Other[i] >= 0.5 {
			seen, samples = append(seen, slices.Repeat([]Interval{b.axis.seen(samples)}, i+1-len(seen))...), nil
		}
	}
	return seen
}

// gaps covers the whole line, given the probabilities between the sites.
func (v *survey) gaps(probabilities []float64) []Gap {
	var gaps []Gap
	if first := v.sites[0].at; first > 0 {
		gaps = append(gaps, Gap{Span: Span{1, first}})
	}
	for gap, p := range probabilities {
		gaps = append(gaps, Gap{v.gap(gap), max(0, min(1, p))})
	}
	if last := v.sites[len(v.sites)-1].at; last < v.Last {
		gaps = append(gaps, Gap{Span: Span{last + 1, v.Last}})
	}
	return gaps
}

// shortestRange returns the fewest adjacent gaps that hold a culprit at the
// asked confidence, given that there is one.
func (b *belief) shortestRange(gaps []Gap) Span {
	// Of several culprits it need hold only one.
	want, shortest := b.Confidence*b.upTo[len(b.sites)-1], Span{1, b.Last}
	from, held := 0, 0.0
	for _, gap := range gaps {
		for held += gap.Probability; held >= want && from < len(gaps) && gaps[from].First <= gap.First; from++ {
			if span := (Span{gaps[from].First, gap.Last}); span.size() < shortest.size() {
				shortest = span
			}
			held -= gaps[from].Probability
		}
	}
	return shortest
}

// improvements returns the gaps in which things certainly got better.
func (b *belief) improvements() []int {
	// An improvement blames nobody, and no run is spent on making it more certain.
	certain := min(b.Confidence, sure)
	var gaps []int
	for gap, p := range b.Other {
		if p < certain {
			continue
		}
		rose := 0.0
		for i := range b.Draws {
			if before, after := across(&b.Draws[i], gap); after.Level > before.Level {
				rose += b.Draws[i].Weight
			}
		}
		if p-rose >= certain {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// across returns a draw's segments on the two sides of a gap.
func across(draw *bayes.Draw, gap int) (before, after *bayes.Segment) {
	return &draw.Segments[draw.SegmentAt(gap)], &draw.Segments[draw.SegmentAt(gap+1)]
}

// tested lists the sites, as judged, and the skipped commits.
func (v *survey) tested(judge func(site int) Tested) []Tested {
	commits := make([]Tested, 0, len(v.sites)+len(v.skipped))
	for i, s := range v.sites {
		t := judge(i)
		t.At = s.at
		if v.Kind == PassFail && floats.Min(s.values) != floats.Max(s.values) {
			t.Verdict = Flaky
		}
		commits = append(commits, t)
	}
	for _, at := range v.skipped {
		t := Tested{At: at, Verdict: Skipped, PBad: 0.5}
		if next := v.siteFrom(at); next > 0 && next < len(v.sites) {
			before, after := commits[next-1], commits[next]
			t.PBad = before.PBad + (after.PBad-before.PBad)*float64(at-before.At)/float64(after.At-before.At)
		} else if len(v.sites) > 0 {
			t.PBad = commits[min(next, len(v.sites)-1)].PBad
		}
		commits = append(commits, t)
	}
	slices.SortFunc(commits, func(a, b Tested) int { return cmp.Compare(a.At, b.At) })
	return commits
}

func (b *belief) verdict(site int, levels []float64) Verdict {
	switch {
	case b.Kind == Metric && b.Creep < 0.5 && b.fellOnBothLevels(site, levels):
		return Flaky
	case b.upTo[site] >= sure:
		return Bad
	case b.upTo[site] > 1-sure:
		return Undecided
	case site > 0 && b.Creep > 1-sure && b.upTo[len(b.sites)-1] < 0.5:
		return Undecided // In a creep, a commit is worse with no culprit before it.
	case b.Kind == PassFail && b.sites[site].values[0] == 1:
		// It only failed, though no culprit in the range is the cause.
		if levels[site] > 0.5 {
			return Bad
		}
		return Undecided
	}
	return Good
}

// fellOnBothLevels says that a site has values clearly at the level of the
// older end, and others clearly at that of the newer.
func (b *belief) fellOnBothLevels(site int, levels []float64) bool {
	// A value is at a level within a third of the step.
	values := b.sites[site].values
	lowest, highest := floats.Min(values), floats.Max(values)
	if lowest == highest || levels[len(levels)-1] <= levels[0] {
		return false
	}
	agreeing := 0.0
	for i := range b.Draws {
		draw := &b.Draws[i]
		first, last := draw.Segments[0].Next, draw.Segments[len(draw.Segments)-1].Next
		good, bad := first.Centre, last.Centre
		if last.Share > first.Share {
			bad += last.Distance
		}
		if step := bad - good; step > bayes.Apart*first.Scale && lowest < good+step/3 && highest > bad-step/3 {
			agreeing += draw.Weight
		}
	}
	return agreeing > 0.5
}
