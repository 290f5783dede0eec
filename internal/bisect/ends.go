package bisect

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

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

// A rise is how much worse the newer end is than the older, on the axis: its
// estimate, and the least and the most that their own runs allow.
type rise struct{ least, estimate, most float64 }

func (v *survey) riseOfEnds() rise {
	first, last := v.ends()
	risk := v.allowedRisk()
	switch {
	case v.Kind == PassFail:
		return rise{
			-stats.RiseRuledOut(last.values, first.values, 1-risk),
			stat.Mean(last.values, nil) - stat.Mean(first.values, nil),
			stats.RiseRuledOut(first.values, last.values, v.rateConfidence()),
		}
	case floats.Min(first.values) == floats.Max(first.values) && floats.Min(last.values) == floats.Max(last.values):
		exact := last.values[0] - first.values[0]
		return rise{exact, exact, exact}
	}
	var sample []stats.Weighted
	for _, draw := range v.infer(v.newLine(v.between(0, len(v.sites)-1), 1).Flat()).Sample(2 * effectDraws) {
		sample = append(sample, stats.Weighted{Value: draw.LevelAt(1) - draw.LevelAt(0), Weight: draw.Weight})
	}
	// The bound is read after every run, and would be crossed by luck more often than at one look.
	q := stats.Quantiles(sample, risk, 0.5, 1-risk/2)
	return rise{q[0], q[1], q[2]}
}

// rateConfidence is that of the bound on a failure rate. An unbroken row of
// passes offers no luckier moment to stop, so it may use the whole error rate.
func (v *survey) rateConfidence() float64 {
	if first, last := v.ends(); floats.Max(first.values)+floats.Max(last.values) == 0 {
		return max(0.5, v.Confidence)
	}
	return 1 - v.allowedRisk()
}

// endsMargin is the rise from end to end that matters, on the axis. Where the
// user names none, it is the one by which a comparison tells two sides apart.
func (v *survey) endsMargin() float64 {
	switch first, last := v.ends(); {
	case v.MinEffect > 0:
		return v.axis.minEffect
	case v.Kind == PassFail:
		return rateMargin
	default:
		return stats.BlockNoise([]stats.RankBlock{{A: slices.Sorted(slices.Values(first.values)), B: slices.Sorted(slices.Values(last.values))}})
	}
}

// runsOfEnds returns the runs of the outermost sites, at 0 and 1, in the order of time.
func (v *survey) runsOfEnds() (runs []Run) {
	first, last := v.ends()
	samples := [2][]Sample{first.samples, last.samples}
	for _, r := range v.between(0, len(v.sites)-1) {
		runs = append(runs, Run{At: r.Site, Sample: samples[r.Site][0]})
		samples[r.Site] = samples[r.Site][1:]
	}
	return runs
}

// endsDiffer asks of the ends' fresh runs what a comparison asks of its sides.
func (v *survey) endsDiffer() bool {
	runs := slices.DeleteFunc(v.runsOfEnds(), func(r Run) bool { return r.Reused })
	s := v.Settings
	s.MinEffect, s.Confidence = 0, 1-max(stats.Tiny, v.errorRate()/max(1, v.Among))
	if s.Kind == Spread {
		s.Kind = Metric // The samples are deviations already.
	}
	return Contrast(s, Steadied(s, runs)).Worse
}

// judgeEnds decides a search in which no single commit makes things worse.
func (b *belief) judgeEnds(d *Decision) {
	first, last := b.ends()
	owed := firstOwed(nearingEnds.at(b.nearEnds()), b.checkOfPair(0, len(b.sites)-1, b.owedByEnds(), false), repeating.at(b.owed()))
	if min(len(first.samples), len(last.samples)) < fewRuns {
		b.proceed(d, owed)
		return
	}
	rise, margin := b.riseOfEnds(), b.endsMargin()
	// More runs of the ends would neither tell a rise of just the margin from one a little under it, nor say what lies between them.
	placed := first.fresh+last.fresh >= manyRuns
	nearMargin := placed && b.Kind != PassFail && b.MinEffect > 0 && rise.most > margin
	looksWorse := (rise.estimate >= margin || nearMargin) && rise.least > 0
	if looksWorse && b.endsDiffer() {
		if b.Among > 1 {
			// It is no longer one of many that may have changed. At those odds, a few builds' luck would explain a step.
			alone := *b.survey
			alone.Among = 1
			*d = alone.believe(stopHintShare).decide()
		} else if b.proceed(d, b.checkOfOrder(stats.Outlier)) {
			b.endGradual(d)
		}
		return
	}
	scatter, suspected := b.scatterOfEnds()
	if scatter != nil {
		// The posterior takes the noise to be alike at both ends, and the wider runs for strays.
		noise := math.Hypot(stat.StdDev(first.values, nil), stat.StdDev(last.values, nil)) / math.Sqrt2
		rise.most = max(rise.most, stats.MedianRiseRuledOut(first.values, last.values, noise, b.Confidence))
	}
	if looksWorse || b.Creep > b.allowedRisk() && !placed || b.MinEffect > 0 && rise.most > margin {
		b.proceed(d, firstOwed(owed, b.comparingEnds("No single commit stands out; comparing the two ends with each other.")))
		return
	}
	again, spoiled := b.checkOfFirstRuns()
	order := b.checkOfOrder(stats.Outlier - 0.5) // A leak hides a change more often than it feigns one.
	switch {
	case !b.proceed(d, firstOwed(owed, order, again, b.checkOfRareFailures(rise.most), suspected)):
	case spoiled:
		b.distrust(d, "The older commit gave one result at first, and quite another ever since the newer one had run.")
	default:
		if b.clear(d, b.effectOfRise(max(0, rise.most))); scatter != nil && d.State == NoRegression {
			d.Scatter, d.Reason = scatter, d.Reason+scatter.sentence()
		}
	}
}

// owedByEnds lists the runs that the ends lack. A metric's newer end needs so many that a slowdown
// of every other run would have shown. With half as many at the older, no shape of noise sorts them by end.
func (v *survey) owedByEnds() []int {
	runs := fewRuns
	if v.Kind != PassFail {
		runs = max(runs, int(math.Ceil(-math.Log2(v.allowedRisk()))))
	}
	first, last := v.ends()
	return shortfall(first, last, max(fewRuns, (runs+1)/2), runs)
}

func (v *survey) comparingEnds(reason string) check {
	return check{commits: v.endsInTurn(), why: TestingEnds, reason: reason, open: true}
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

// checkOfRareFailures goes on at a newer end that seems sound, if rare failures
// can be ruled out within Evidence.QuickRuns. The user did say that it is bad.
func (v *survey) checkOfRareFailures(ruledOut float64) check {
	first, last := v.ends()
	rareFailures := bayes.UnsaidRise(0) / 2
	if v.Kind != PassFail || v.MinEffect > 0 || ruledOut <= rareFailures || floats.Max(first.values) > 0 {
		return check{}
	}
	spare, made := v.QuickRuns-v.freshRuns(), len(last.values)
	rate := floats.Sum(last.values) / float64(made)
	enough := func(more int) bool {
		runs := float64(made + more + 1)
		_, margin := stats.RateMargin(rate*runs, runs, v.rateConfidence())
		return rate+margin <= rareFailures
	}
	needed := sort.Search(max(0, spare), enough) + 1
	if needed > spare {
		return check{}
	}
	return check{
		commits: slices.Repeat([]int{last.at}, needed), why: TestingEnds, waivable: true,
		reason: "The runs are quick, so the bad commit is repeated until even rare failures are ruled out.",
	}
}
