package bisect

import (
	"cmp"
	"fmt"
	"slices"

	"bisectd/internal/measure"
	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

// Decide returns what a search should do next. It does no I/O, and the same
// evidence always gives the same Decision. While the state is Running and
// nothing is in flight, Next holds at least one commit.
func Decide(s Settings, e Evidence) Decision {
	if len(e.Nominees) > 0 {
		if d, stands := testNominees(s, e); stands {
			return d
		}
		e.Nominees = nil
	}
	if s = s.WithDefaults(); slices.ContainsFunc(e.Runs, isReused) {
		return decideWithReused(s, e)
	}
	return decideVetted(s, e)
}

// decideVetted counts every run that it is given.
func decideVetted(s Settings, e Evidence) Decision {
	if len(e.Metrics) > 0 {
		return decideSuite(s, e)
	}
	v := newSurvey(s.WithDefaults(), e)
	switch {
	case len(v.sites) < 2:
		return v.open()
	case v.Deterministic:
		return v.trust()
	}
	return v.believe(stopHintShare).decide()
}

// WithDefaults fills in what is unsaid, and replaces what is out of range.
func (s Settings) WithDefaults() Settings {
	s.Kind = cmp.Or(s.Kind, PassFail)
	s.Worse = cmp.Or(s.Worse, measure.Higher)
	s.Deterministic = s.Deterministic && s.Kind != Spread // One run shows no scatter.
	if !(s.MinEffect > 0) {
		s.MinEffect = 0
	}
	s.MinEffect = min(s.MinEffect, 1/stats.Tiny)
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
	s.BuildCost = min(s.BuildCost, 1/stats.Tiny)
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
	b.Posterior = v.infer(b.line())
	b.upTo = b.CulpritUpTo()
	return b
}

// line returns the evidence and the prior as the model takes them.
func (b *belief) line() *bayes.Line {
	line := b.newLine(b.runs, changeOdds/max(1, b.Among))
	line.Shares = make([]float64, len(b.sites)-1)
	whole := b.prior.mass(Span{b.sites[0].at + 1, b.sites[len(line.Shares)].at})
	for gap := range line.Shares {
		line.Shares[gap] = b.prior.mass(b.gap(gap))/whole + b.revertBoost(gap)
	}
	for _, s := range b.sites {
		line.Places = append(line.Places, s.at)
	}
	return line
}

// newLine has two sites. Models that weigh under a fifth of the risk are sampled, and not all solved.
func (v *survey) newLine(runs []bayes.Run, odds float64) *bayes.Line {
	negligible := min(v.allowedRisk(), riskShare*(1-DefaultConfidence)) / 5
	return &bayes.Line{Shares: []float64{1}, Odds: odds, Runs: runs, MinEffect: v.axis.minEffect, Negligible: negligible}
}

func (v *survey) infer(line *bayes.Line) *bayes.Posterior {
	switch v.Kind {
	case PassFail:
		return bayes.InferRates(line)
	case Spread:
		return bayes.InferSpread(line, v.axis.worse)
	}
	return bayes.InferLevels(line)
}

func (b *belief) decide() Decision {
	d := b.describe()
	if b.dependsOnOrder() {
		b.distrust(&d, "The two ends were run in every order, and their results changed with the commit that ran before.")
		return d
	}
	if len(b.runs) >= len(trialOrder) && !b.proceed(&d, b.checkOfOrder(plainScore)) {
		return d
	}
	stuck := b.stuckAt()
	gaps, risk := b.answer(stuck)
	switch settled := risk <= b.affordableRisk(len(gaps) > 0); {
	case settled && len(gaps) > 0:
		b.name(&d, gaps, stuck >= 0)
	case settled:
		b.judgeEnds(&d)
	case stuck >= 0:
		b.giveUp(&d, stuck)
	case b.hasBudget(&d):
		d.Next = b.plan()
		d.Why, d.Reason = b.planReason(&d)
	}
	return d
}

// name ends a search with the culprits in some gaps, once nothing more is owed.
func (b *belief) name(d *Decision, gaps []int, stuck bool) {
	if !b.proceed(d, firstOwed(b.checksOfCulprits(gaps), b.checkOfOrder(stats.Outlier))) {
		return
	}
	d.State, d.Why, d.Forecast = Found, Placed, Forecast{}
	d.Culprits, d.CouldMiss = b.changes(gaps, true), b.couldMiss(gaps)
	d.Reason = foundReason(d.Culprits)
	if stuck {
		d.Reason += " There seems to be a further change, which no run can place at one commit."
	}
	if b.Creep >= sure {
		d.Creep = b.describeCreep(d)
		d.Reason += " The other commits together make it worse too, each by a little."
	}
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
