package bisect

import (
	"cmp"
	"slices"
)

// decideEach searches each judged metric by itself, where the others cannot
// help: for a spread, and where every result is trusted.
func decideEach(s Settings, e Evidence) Decision {
	judged := Judged(e.Metrics)
	decisions := make([]Decision, len(judged))
	for i, metric := range judged {
		own, runs := metric.Alone(s, e.Runs)
		alone := e
		alone.Runs, alone.Among, alone.judged = runs, max(1, e.Among)*float64(len(judged)), len(judged)
		decisions[i] = decideMetric(own, alone, metric.Name)
	}
	found := slices.ContainsFunc(decisions, func(d Decision) bool { return d.State == Found })
	urgency := func(d Decision) int {
		return slices.Index([]bool{
			d.State == Running && (!found || d.PRegression > 1-sure),
			d.State == Found,
			// A metric that an end lacks does not keep the others from clearing the range.
			d.State == Inconclusive && d.Why != Untestable,
			d.State == NoRegression,
			true,
		}, true)
	}
	d := slices.MinFunc(decisions, func(a, b Decision) int {
		return cmp.Or(urgency(a)-urgency(b), cmp.Compare(b.PRegression, a.PRegression), cmp.Compare(b.RuledOut, a.RuledOut))
	})
	if len(judged) == 1 || d.State != Found && d.State != NoRegression {
		return d
	}
	var culprits []Change
	for _, other := range decisions {
		d.RuledOut, d.CouldMiss = max(d.RuledOut, other.RuledOut), max(d.CouldMiss, other.CouldMiss)
		for _, c := range other.Culprits {
			if i := slices.IndexFunc(culprits, func(known Change) bool { return known.Span == c.Span }); i >= 0 {
				culprits[i].Metrics = append(culprits[i].Metrics, c.Metrics...)
				culprits[i].Probability = max(culprits[i].Probability, c.Probability)
			} else {
				culprits = append(culprits, c)
			}
		}
	}
	if d.State == NoRegression {
		d.Reason = clearReason(e, d.RuledOut)
		return d
	}
	d.RuledOut, d.Culprits = 0, largestFirst(culprits)
	d.markCulprits()
	return d
}
