package bisect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bisectd/internal/stats/panel"
)

// leads are the gaps in which metrics that are not judged step. Together they are worth one hint.
func (q *suite) leads() []Lead {
	series := make([]*panel.Series, len(q.others))
	for j, c := range q.others {
		if series[j] = c.quiet; c.quiet == nil {
			series[j] = q.Series(c.positions)
		}
	}
	// One that has the judged metric's own noise would only repeat what that has shown by chance.
	series = slices.DeleteFunc(series, func(s *panel.Series) bool { return q.main.quiet != nil && q.main.quiet.Follows(s) })
	probabilities := panel.StepsTogether(series, q.shares)
	var leads []Lead
	total, open := max(1, floats.Sum(probabilities)), q.openGaps(probabilities)
	for gap, p := range probabilities {
		if p > q.errorRate() && open[gap] {
			leads = append(leads, Lead{q.gap(gap), p / total})
		}
	}
	return leads
}

// openGaps says where a lead may still hold the one judged metric's step. Where the
// runs have excluded that, it would only raise the suspicion of a second culprit.
func (q *suite) openGaps(leads []float64) []bool {
	open := slices.Repeat([]bool{len(q.judged) > 1}, len(leads))
	for _, v := range []view{{column: q.main}, {column: q.main, quiet: true}} {
		if v.series() == nil {
			continue
		}
		odds, least := make([]float64, len(leads)), q.leastStep(v)
		for gap, step := range v.series().Steps(nil) {
			odds[gap] = step.LogFactor(least) + math.Log(q.shares[gap]+leads[gap])
		}
		total := floats.LogSumExp(odds)
		for gap := range open {
			open[gap] = open[gap] || !q.acquits(odds[gap]-total)
		}
	}
	return open
}
