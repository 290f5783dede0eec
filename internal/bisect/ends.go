package bisect

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

// The posterior asks whether one commit made things worse. To clear a range is
// to say more: that its last commit is no worse than its first, however the
// change is spread between them. Only the runs of those two can show that.

// ends returns the outermost sites.
func (v *survey) ends() (first, last *site) { return &v.sites[0], &v.sites[len(v.sites)-1] }

// describeEnds counts the runs of the outermost sites.
func (v *survey) describeEnds() *[2]End {
	describe := func(s *site) End {
		end := End{At: s.at, Runs: len(s.samples), Failures: Failures(v.Kind, s.samples)}
		if v.Kind == PassFail {
			end.Level = new(float64(end.Failures) / float64(end.Runs))
		} else if typical := s.samples[slices.Index(s.values, middleOf(s.values))]; !typical.TimedOut {
			end.Level = &typical.Value
		}
		return end
	}
	first, last := v.ends()
	return &[2]End{describe(first), describe(last)}
}

// mostRise bounds, on the axis, how much worse one site is than another.
func (v *survey) mostRise(from, to int, confidence float64) float64 {
	if v.Kind == PassFail {
		return stats.RiseRuledOut(v.sites[from].values, v.sites[to].values, confidence)
	}
	var runs []bayes.Run
	for _, r := range v.runs {
		if r.Site == from || r.Site == to {
			r.Site = (r.Site - from) / (to - from)
			runs = append(runs, r)
		}
	}
	return bayes.StepRuledOut(runs, confidence)
}

// endsMargin is the rise from end to end that matters, on the axis. Where the
// user names none, it is the one by which a comparison tells two sides apart.
func (v *survey) endsMargin() float64 {
	switch first, last := v.ends(); {
	case v.MinEffect > 0:
		return v.axis.minEffect
	case v.Kind == PassFail:
		return RateMargin
	default:
		block := stats.RankBlock{A: slices.Sorted(slices.Values(first.values)), B: slices.Sorted(slices.Values(last.values))}
		return ValueMargin * stats.BlockNoise([]stats.RankBlock{block})
	}
}

// judgeEnds decides a search in which no single commit makes things worse.
func (b *belief) judgeEnds(d *Decision) {
	first, last := b.ends()
	if min(len(first.samples), len(last.samples)) < endRuns {
		b.proceed(d, b.checksOfEnds())
		return
	}
	end, margin := len(b.sites)-1, b.endsMargin()
	leastRise := func(confidence float64) float64 { return -b.mostRise(end, 0, confidence) }
	looksWorse := leastRise(0.5) >= margin && leastRise(b.Confidence) > 0
	// The ends are looked at after every run, so a claim that they differ keeps a tenth of the error rate.
	if looksWorse && min(first.fresh, last.fresh) >= endRuns && leastRise(1-b.errorRate()/10) > margin/2 {
		if b.proceed(d, b.checkOfOrder(namingScore)) {
			d.State, d.Forecast, d.Range, d.Gradual = Inconclusive, Forecast{}, Span{first.at + 1, last.at}, last.at-first.at > 1
			d.Why, d.Reason = Creeping, "The bad commit is worse than the good one, but the runs show no single commit that makes it so."
		}
		return
	}
	if !b.proceed(d, b.checksOfEnds()) {
		return
	}
	rise := max(0, b.mostRise(0, end, b.boundConfidence()))
	if looksWorse || math.IsInf(rise, 1) || b.MinEffect > 0 && rise > margin {
		b.proceed(d, check{commits: b.endsInTurn(), why: TestingEnds, reason: "No single commit stands out; comparing the two ends with each other."})
		return
	}
	again, spoiled := b.checkOfFirstRuns()
	switch {
	case !b.proceed(d, firstOwed(b.checkOfOrder(clearingScore), again, b.checkOfRareFailures(rise))):
	case spoiled:
		b.distrust(d, "The older commit gave one result at first, and quite another ever since the newer one had run.")
	default:
		b.clear(d, b.effectOfRise(rise))
	}
}

// boundConfidence is that of the bound which clears a range. A search stops when
// the bound first looks good, so it keeps half of the error rate, unless no run
// failed: an unbroken row of passes offers no luckier moment to stop.
func (v *survey) boundConfidence() float64 {
	if first, last := v.ends(); v.Kind == PassFail && floats.Max(first.values)+floats.Max(last.values) == 0 {
		return max(0.5, v.Confidence)
	}
	return 1 - v.errorRate()/2
}

// effectOfRise turns a rise on the axis, from the older end, into the terms of MinEffect.
func (v *survey) effectOfRise(rise float64) float64 {
	if v.Kind == PassFail || rise == 0 {
		return rise
	}
	from := middleOf(v.sites[0].values)
	if size, ok := v.axis.size(v.axis.from(from), v.axis.from(from+rise)); ok {
		return math.Abs(size)
	}
	return math.Expm1(min(farthest, rise)) // From zero, it is a share of a typical value.
}

// endsInTurn fills the slots with runs that narrow the bound on the ends' difference.
func (v *survey) endsInTurn() []int {
	first, last := v.ends()
	if v.Kind == PassFail {
		// No run can show that a rate lies below 0, or above 1.
		if floats.Max(first.values) == 0 {
			return slices.Repeat([]int{last.at}, v.Slots)
		} else if floats.Min(last.values) == 1 {
			return slices.Repeat([]int{first.at}, v.Slots)
		}
	}
	commits := InTurn(v.Settings, [2]int{first.fresh, last.fresh}, v.Slots)
	for i, side := range commits {
		commits[i] = [...]int{first.at, last.at}[side]
	}
	return commits
}

// rareFailures is the failure rate that quick runs rule out.
const rareFailures = 0.02

// checkOfRareFailures goes on at a newer end that seems sound, if rare failures
// can be ruled out within Evidence.QuickRuns. The user did say that it is bad.
func (v *survey) checkOfRareFailures(ruledOut float64) check {
	first, last := v.ends()
	if v.Kind != PassFail || v.MinEffect > 0 || ruledOut <= rareFailures || floats.Max(first.values) > 0 {
		return check{}
	}
	spare, made := v.QuickRuns, len(last.values)
	for _, s := range v.sites {
		spare -= s.fresh
	}
	rate := floats.Sum(last.values) / float64(made)
	enough := func(more int) bool {
		runs := float64(made + more + 1)
		_, margin := stats.RateMargin(rate*runs, runs, v.boundConfidence())
		return rate+margin <= rareFailures
	}
	needed := sort.Search(max(0, spare), enough) + 1
	if needed > spare {
		return check{}
	}
	return check{slices.Repeat([]int{last.at}, needed), TestingEnds, "The runs are quick, so the bad commit is repeated until even rare failures are ruled out.", true}
}
