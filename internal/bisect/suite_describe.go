package bisect

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"bisectd/internal/stats/panel"
)

// pending turns the answer of a view that is not done into the suite's. Culprits
// that are certain are named even if the budget ends before a further one is placed.
func (q *suite) pending(a answer) Decision {
	if a.Why == BudgetSpent && len(q.cuts(false)) > 0 {
		d := q.conclude()
		d.Unplaced = q.unplacedBeside(d)
		d.Reason += fmt.Sprintf(" The budget ended before the runs could place or rule out a further change in %s.", a.Metric)
		return d
	}
	d := q.describe(a)
	if len(q.judged) > 1 && a.Why != Confirming {
		d.Reason = a.Metric + ": " + d.Reason
	}
	return d
}

// conclude decides once no view needs runs.
func (q *suite) conclude() Decision {
	var culprits, improvements []Change
	var lead view
	for _, p := range q.places {
		if !q.convicts(p.evidence) {
			continue
		}
		if p.Metrics = p.moved; p.moved == nil {
			p.Metrics, _ = q.moved(p)
		}
		if len(culprits) == 0 {
			lead = p.by
		}
		culprits = append(culprits, p.Change)
		for _, c := range q.improvements(q.answerOf(p.by)) {
			if !slices.ContainsFunc(improvements, func(known Change) bool { return known.Span == c.Span }) {
				improvements = append(improvements, c)
			}
		}
	}
	unplaced := q.unplaced()
	switch {
	case len(culprits) > 0:
		d := q.describe(q.answerOf(lead))
		if lead.quiet || len(q.judged) > 1 {
			d.CouldMiss = max(d.CouldMiss, q.mostRise(q.judged))
		}
		d.Culprits, d.Improvements = largestFirst(culprits), improvements
		d.markCulprits()
		if unplaced >= 0 || d.Creep != nil {
			d.Unplaced = q.unplacedBeside(d)
		}
		if unplaced >= 0 {
			d.Reason += fmt.Sprintf(" There is a further change in %s, which no run places at one commit.", q.answers[unplaced].Metric)
		}
		return d
	case unplaced >= 0:
		d := q.pending(q.answers[unplaced])
		d.Unplaced = q.unplacedBeside(d)
		return d
	}
	d := q.describe(q.answerOf(q.mainView()))
	if d.State == NoRegression && len(q.judged) > 1 {
		compared := comparedAtEnds(q.evidence)
		ruledOut := max(d.RuledOut, q.mostRise(slices.DeleteFunc(slices.Clone(q.judged), func(c *column) bool { return !compared[c.Name] })))
		if i := slices.IndexFunc(q.answers, func(a answer) bool { return !a.quiet && a.Scatter != nil }); i >= 0 {
			d = q.describe(q.answers[i])
			ruledOut = max(ruledOut, d.RuledOut)
		}
		d.RuledOut, d.Reason = ruledOut, clearReason(q.evidence, ruledOut)
		if d.Scatter != nil {
			d.Reason += fmt.Sprintf(" But the bad commit's runs of %s scatter more.", d.Metric)
		}
	}
	return d
}

// unplaced indexes an answer in which a metric is worse in a way that no commit
// can be named for, or is -1. Only raw values show that.
func (q *suite) unplaced() int {
	return slices.IndexFunc(q.answers, func(a answer) bool { return !a.quiet && a.State == Inconclusive && a.Why != Untestable })
}

// clearReason speaks only for the metrics that both ends report.
func clearReason(e Evidence, ruledOut float64) string {
	compared := len(comparedAtEnds(e))
	each, some := fmt.Sprintf("each of %d metrics", compared), fmt.Sprintf("any of %d metrics", compared)
	switch {
	case compared == 0:
		return "The two ends report no judged metric in common, so none is cleared."
	case compared == 1:
		each, some = "the one metric that both ends report", "the one metric that both report"
	case compared < len(Judged(e.Metrics)):
		each, some = each+" that both ends report", some+" that both report"
	}
	if ruledOut == 0 {
		return fmt.Sprintf("The bad commit is no worse than the good one in %s.", some)
	}
	return fmt.Sprintf("For %s, the runs rule out that the bad commit is worse by %.3g%% or more.", each, 100*ruledOut)
}

// mostRise is the largest share by which one of some metrics may get worse between the culprits.
func (q *suite) mostRise(metrics []*column) (most float64) {
	score := q.score(1)
	for _, c := range metrics {
		for _, stretch := range q.cuts(false).Stretches(q.Sites()) {
			rise, _ := c.raw.Rise(stretch.From, stretch.To)
			if bound := rise.Size + rise.Margin(score); rise.Known() && bound > 0 && (c.raw.Noise > 0 || rise.Size > 0) {
				most = max(most, c.shareOf(q.level(c), bound))
			}
		}
	}
	return most
}

// largestFirst orders some changes, and the metrics of each.
func largestFirst(changes []Change) []Change {
	for i, c := range changes {
		slices.SortStableFunc(c.Metrics, func(a, b MetricChange) int { return bySize(a.Effect, b.Effect) })
		if len(c.Metrics) > 0 {
			changes[i].Effect = c.Metrics[0].Effect
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return bySize(a.Effect, b.Effect) })
	return changes
}

// bySize puts the larger effect first. A change from 0 is the largest.
func bySize(a, b Effect) int {
	size := func(e Effect) float64 {
		if e.Size == nil {
			return math.Inf(1)
		}
		return math.Abs(*e.Size)
	}
	return cmp.Compare(size(b), size(a))
}

// markCulprits makes the gaps, the verdicts and the words tell of all culprits, whichever metric showed them.
func (d *Decision) markCulprits() {
	d.mark(d.Culprits)
	if len(d.Culprits) > 1 {
		d.Reason = fmt.Sprintf("The runs place %d changes for the worse.", len(d.Culprits))
	}
}

func (d *Decision) mark(culprits []Change) {
	d.Gaps, d.Commits = slices.Clone(d.Gaps), slices.Clone(d.Commits)
	for _, c := range culprits {
		d.PRegression = max(d.PRegression, c.Probability)
		for i, gap := range d.Gaps {
			if gap.holds(c.Last) {
				d.Gaps[i].Probability = max(gap.Probability, c.Probability)
			}
		}
		for i := range d.Commits {
			if t := &d.Commits[i]; t.At >= c.Last {
				if t.PBad = max(t.PBad, c.Probability); t.Verdict == Good || t.Verdict == Undecided {
					t.Verdict = Bad
				}
			}
		}
	}
}

// describe restates a view's decision for the whole line, in the metric's raw values.
func (q *suite) describe(a answer) Decision {
	d, c, whole := a.Decision, a.column, q.mainView().Stretch
	if a.Stretch != whole || a.quiet && len(q.cuts(true)) > len(q.cuts(false)) && a.Why != Confirming {
		d.Gaps = q.gaps(a.Gaps)
		d.Commits = q.tested(c, d)
	}
	if a.Stretch != whole || a.quiet {
		d.Ends = q.ends(c)
	}
	if d.Improvements = q.improvements(a); a.quiet && d.Creep != nil {
		// It may be the other metrics that creep, the other way.
		raw, _ := c.raw.Rise(a.From, a.To)
		quiet, _ := c.quiet.Rise(a.From, a.To)
		if 2*(quiet.Size-raw.Size) > c.position(d.Creep.Effect.After)-c.position(d.Creep.Effect.Before) {
			d.Creep = nil
		}
	}
	for _, p := range q.places {
		if q.convicts(p.evidence) && !d.OrderDependent {
			d.mark([]Change{p.Change})
		}
	}
	return d
}

// improvements returns those of a view that are its metric's own.
func (q *suite) improvements(a answer) []Change {
	return slices.DeleteFunc(slices.Clone(a.Improvements), func(c Change) bool {
		return a.quiet && !q.convicts(q.ownEvidence(a.column, q.gapUpTo(c.Last)))
	})
}

// gaps spreads a view's probabilities over the gaps of all sites. A step that
// was the other metrics' leaves none.
func (q *suite) gaps(of []Gap) []Gap {
	edges := slices.Compact(slices.Concat([]int{0}, q.commits, []int{max(1, q.evidence.Last)}))
	gaps := make([]Gap, len(edges)-1)
	for i := range gaps {
		gaps[i].Span = Span{edges[i] + 1, edges[i+1]}
		if slices.ContainsFunc(q.places, func(p place) bool { return p.holds(edges[i+1]) && !q.convicts(p.evidence) }) {
			continue
		}
		for _, part := range of {
			common := Span{max(part.First, gaps[i].First), min(part.Last, gaps[i].Last)}
			gaps[i].Probability += part.Probability * float64(max(0, common.size())) / float64(part.size())
		}
		gaps[i].Probability = min(1, gaps[i].Probability)
	}
	return gaps
}

// tested judges the commits by a decision's gaps. Their levels are the medians between the culprits.
func (q *suite) tested(c *column, d Decision) []Tested {
	commits := slices.DeleteFunc(slices.Clone(d.Commits), func(t Tested) bool {
		_, isSite := slices.BinarySearch(q.commits, t.At)
		return isSite
	})
	for _, stretch := range q.cuts(false).Stretches(q.Sites()) {
		level := q.level(c)
		if values := q.valuesIn(c, stretch); len(values) > 0 {
			level = q.Middle(values)
		}
		for _, at := range q.commits[stretch.From : stretch.To+1] {
			commits = append(commits, Tested{At: at, Verdict: Undecided, Level: level})
		}
	}
	slices.SortFunc(commits, func(a, b Tested) int { return a.At - b.At })
	gaps, upTo := d.Gaps, 0.0
	for i := range commits {
		t := &commits[i]
		for ; len(gaps) > 0 && gaps[0].Last <= t.At; gaps = gaps[1:] {
			upTo += gaps[0].Probability
		}
		switch t.PBad = min(1, upTo); {
		case t.Verdict == Skipped:
		case t.PBad <= 1-sure:
			t.Verdict = Good
		case t.PBad >= sure:
			t.Verdict = Bad
		}
	}
	return commits
}

// ends are the outermost sites at which a metric has a result, if there are two.
func (q *suite) ends(c *column) *[2]End {
	from, to := 0, q.Sites()-1
	for from < to && q.end(c, from).Runs == 0 {
		from++
	}
	for from < to && q.end(c, to).Runs == 0 {
		to--
	}
	if from == to {
		return nil
	}
	return &[2]End{q.end(c, from), q.end(c, to)}
}

func (q *suite) end(c *column, site int) End {
	end, values := End{At: q.commits[site]}, q.valuesIn(c, panel.Stretch{From: site, To: site})
	for _, row := range q.RunsAt(site) {
		if q.evidence.Runs[q.rows[row]].TimedOut {
			end.Failures++
		}
	}
	if end.Runs = len(values) + end.Failures; len(values) > end.Failures {
		end.Level = new(q.Middle(values))
	}
	return end
}
