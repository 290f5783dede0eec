package bisect

import (
	"cmp"
	"fmt"

	"bisectd/internal/measure"
	"bisectd/internal/stats/bayes"
)

// Decide returns what a search should do next. It does no I/O, and the same
// evidence always gives the same Decision. While the state is Running and
// nothing is in flight, Next holds at least one commit.
func Decide(s Settings, e Evidence) Decision {
	if len(e.Metrics) > 0 {
		return decideSuite(s.WithDefaults(), e)
	}
	v := newSurvey(s.WithDefaults(), e)
	switch {
	case len(v.sites) < 2:
		return v.open()
	case s.Deterministic:
		return v.trust()
	}
	return v.believe(stopHintShare).decide()
}

// unbounded stands in for an infinite setting.
const unbounded = 1e12

// WithDefaults fills in what is unsaid, and replaces what is out of range.
func (s Settings) WithDefaults() Settings {
	s.Kind = cmp.Or(s.Kind, PassFail)
	s.Worse = cmp.Or(s.Worse, measure.Higher)
	if !(s.MinEffect > 0) {
		s.MinEffect = 0
	}
	s.MinEffect = min(s.MinEffect, unbounded)
	if !(s.Confidence > 0 && s.Confidence < 1) {
		s.Confidence = DefaultConfidence
	}
	if s.MaxRuns <= 0 {
		s.MaxRuns = DefaultMaxRuns
	}
	s.MinRuns, s.Slots = max(1, s.MinRuns), max(1, s.Slots)
	if !(s.BuildCost > 0) {
		s.BuildCost = 0
	}
	s.BuildCost = min(s.BuildCost, unbounded)
	return s
}

// A belief is the posterior about a survey.
type belief struct {
	*survey
	*bayes.Posterior
	prior *prior
	// upTo holds each site's probability of lying at or after a culprit.
	upTo []float64
}

func (v *survey) believe(hintShare float64) *belief {
	b := &belief{survey: v, prior: v.newPrior(hintShare)}
	b.Posterior = v.infer(b.shares(), v.runs, v.axis.minEffect)
	b.upTo = b.CulpritUpTo()
	return b
}

// shares returns each gap's prior of holding a change.
func (b *belief) shares() []float64 {
	shares := make([]float64, len(b.sites)-1)
	whole := b.prior.mass(Span{b.sites[0].at + 1, b.sites[len(shares)].at})
	for gap := range shares {
		shares[gap] = (b.prior.mass(b.gap(gap))/whole + b.revertBoost(gap)) / max(1, b.Among)
	}
	return shares
}

// negligibleShare is the part of the error rate below which models of the
// runs are sampled and not all solved.
const negligibleShare = 0.05

func (v *survey) infer(shares []float64, runs []bayes.Run, minEffect float64) *bayes.Posterior {
	line := &bayes.Line{Shares: shares, Runs: runs, MinEffect: minEffect, Negligible: min(1-DefaultConfidence, v.errorRate()) * negligibleShare}
	if v.Kind == PassFail {
		return bayes.InferRates(line)
	}
	return bayes.InferLevels(line)
}

func (b *belief) decide() Decision {
	d, stuck := b.describe(), b.stuckAt()
	if b.dependsOnOrder() {
		b.distrust(&d, "The two ends were run in every order, and their results changed with the commit that ran before.")
		return d
	}
	if len(b.runs) >= len(trialOrder) && !b.proceed(&d, b.checkOfOrder(plainScore)) {
		return d
	}
	if gaps := b.culprits(stuck); len(gaps) > 0 {
		if b.proceed(&d, firstOwed(b.checksOfCulprits(gaps), b.checkOfOrder(namingScore))) {
			d.State, d.Culprits, d.Forecast = Found, b.changes(gaps, true), Forecast{}
			d.Why, d.Reason = Placed, foundReason(d.Culprits)
			if stuck >= 0 {
				d.Reason += " There is a further change, which no run can place at one commit."
			}
		}
		return d
	}
	if b.rulesOutRegression() {
		b.judgeEnds(&d)
		return d
	}
	if stuck >= 0 {
		b.giveUp(&d, stuck)
		return d
	}
	if b.hasBudget(&d) {
		d.Next = b.plan()
		d.Reason = b.planReason(&d)
	}
	return d
}

func foundReason(culprits []Change) string {
	top := culprits[0]
	switch {
	case len(culprits) > 1:
		return fmt.Sprintf("The runs place %d changes for the worse.", len(culprits))
	case top.First < top.Last:
		return fmt.Sprintf("The change lies among %d commits that untestable ones keep from being told apart.", top.size())
	}
	return fmt.Sprintf("The runs place the change at one commit, with a probability of %s.", percent(top.Probability))
}

// percent never rounds a probability to certainty.
func percent(p float64) string {
	switch {
	case p > 0.999:
		return "over 99.9%"
	case p > 0.99:
		return fmt.Sprintf("%.1f%%", 100*p)
	case p < 0.01:
		return "under 1%"
	}
	return fmt.Sprintf("%.0f%%", 100*p)
}
