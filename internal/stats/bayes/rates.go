package bayes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
)

// The prior of failure rates.
const (
	// Most tests never fail before their regression, and a few always do.
	startsNeverFailing  = 0.57
	startsAlwaysFailing = 0.04
	// The others flake, most often in about one run of five: their density is
	// rate * (1-rate)^flakyDecline.
	flakyDecline = 4.5
	// Nearly half of all regressions break a sound test outright. A test that
	// flaked before more often just flakes more.
	outrightShare      = 0.45
	flakyOutrightShare = 0.135
)

const (
	// rateSteps divides the rates evenly by their arcsine, on which a hundred
	// runs place a rate to within about one step.
	rateSteps = 20
	// flukeRate is how often "never" fails and "always" passes all the same.
	flukeRate = 0.002
	// Where the user names no smallest effect, it is this much from a rate of
	// zero, plus unsaidRateNoise standard deviations of one run.
	unsaidRateEffect = 0.04
	unsaidRateNoise  = 0.3
)

// InferRates returns the posterior for runs that pass or fail.
func InferRates(line *Line) *Posterior {
	rates := rateGrid(line.MinEffect)
	steps := rateLadder(rates, line.MinEffect)
	models := []model{independent(line, rates, steps, -1)}
	if members := line.members(); members > 1 && members <= maxMembersApart {
		for member := range members {
			models = append(models, independent(line, rates, steps, member))
		}
	}
	bySite := line.valuesBySite()
	for i := range spells {
		models = append(models, spells[i].model(line, bySite))
	}
	return weigh(line, models)
}

const (
	// faultyMemberPrior is that of one member failing runs whatever their commit.
	faultyMemberPrior = 0.1
	// Among more than maxMembersApart members, one that is faulty is just a low rate of failure.
	maxMembersApart = 8
)

// independent is the model in which each run fails at its site's rate. The
// runs of a faulty member, unless that is -1, have a rate of their own.
func independent(line *Line, rates []float64, steps *ladder, faulty int) model {
	counts := make([][2]float64, line.sites())
	var apart [2]float64
	for _, r := range line.Runs {
		if r.Member == faulty {
			apart[int(r.Value)]++
		} else {
			counts[r.Site][int(r.Value)]++
		}
	}
	logFactor := 0.0
	if faulty >= 0 {
		// Its rate is more likely high than low.
		logFactor = math.Log(faultyMemberPrior/float64(line.members())) + mathext.Lbeta(apart[0]+0.5, apart[1]+2) - mathext.Lbeta(0.5, 2)
	}
	logPass, logFail := make([]float64, len(rates)), make([]float64, len(rates))
	for l, rate := range rates {
		logPass[l], logFail[l] = math.Log1p(-rate), math.Log(rate)
	}
	likelihood := func(site int, row []float64) float64 {
		floats.ScaleTo(row, counts[site][0], logPass)
		floats.AddScaled(row, counts[site][1], logFail)
		logSum := normalizeLogs(row)
		floats.AddConst(leastLikelihood, row)
		return logSum
	}
	c := &chain{ladder: steps, shares: line.Shares, likelihood: likelihood, segment: func(l int) Segment {
		return Segment{Level: rates[l], Next: failing(rates[l])}
	}}
	return c.weighed(logFactor)
}

// leastLikelihood keeps evidence that no level fits from underflowing to zero.
const leastLikelihood = 1e-100

// failing is the outlook of a run that fails at a rate.
func failing(rate float64) Predictive { return Predictive{Share: rate, Distance: 1} }

// rateGrid returns rising rates from nearly 0 to nearly 1, fine enough at the
// low end to hold a step of minEffect.
func rateGrid(minEffect float64) []float64 {
	rates := make([]float64, rateSteps+1)
	for i := range rates {
		sine := math.Sin(float64(i) * math.Pi / 2 / rateSteps)
		rates[i] = sine * sine
	}
	rates[0], rates[rateSteps] = flukeRate, 1-flukeRate
	if minEffect > 0 && minEffect < rates[2] {
		rates[0] = min(flukeRate, max(minEffect, 1e-9)/20)
		rates = append(rates, rates[0]+minEffect, rates[0]+2*minEffect)
		slices.Sort(rates)
	}
	return rates
}

// rateLadder gives the prior over rising rates.
func rateLadder(rates []float64, minEffect float64) *ladder {
	top := len(rates) - 1
	start := make([]float64, len(rates))
	for l := 1; l < top; l++ {
		start[l] = rates[l] * math.Pow(1-rates[l], flakyDecline)
	}
	floats.Scale((1-startsNeverFailing-startsAlwaysFailing)/floats.Sum(start), start)
	start[0], start[top] = startsNeverFailing, startsAlwaysFailing

	worse, better := matrix(table(len(rates), len(rates))), matrix(table(len(rates), len(rates)))
	for from, rate := range rates {
		least, outright := min(minEffect, rates[top]-rates[0]), flakyOutrightShare
		if least == 0 {
			least = unsaidRateEffect + unsaidRateNoise*math.Sqrt(rate*(1-rate))
		}
		if from == 0 {
			outright = outrightShare
		}
		outright *= outrightGiven(minEffect, 1-rate)
		for to := 1; to < top; to++ {
			if width := rates[to+1] - rates[to-1]; rates[to]-rate >= least {
				worse[from][to] = width * riseGiven(minEffect, rates[to]-rate)
			} else if to < from {
				better[from][to] = width
			}
		}
		normalize(worse[from])
		normalize(better[from])
		floats.Scale(culpritShare*(1-outright), worse[from])
		floats.Scale((1-culpritShare)*(1-outright), better[from])
		if rates[top]-rate >= least {
			worse[from][top] = culpritShare * outright
		}
		if from > 0 {
			better[from][0] = (1 - culpritShare) * outright
		}
	}
	return &ladder{start, worse, better, &rateOdds}
}

// People set the smallest effect to about half of the rise that they saw, so it
// says which rises to expect. They are often wrong, so no rise is ruled out.
const (
	// riseSpread is the standard deviation of the log of the rise.
	riseSpread = 0.35
	// Any rise, and an outright break, keep at least these shares of their weight.
	leastRiseWeight, leastOutrightWeight = 0.1, 0.25
)

// riseGiven weighs a rise that is not outright. With no smallest effect, all weigh the same.
func riseGiven(minEffect, rise float64) float64 {
	if minEffect == 0 {
		return 1
	}
	z := math.Log(rise/(2*minEffect)) / riseSpread
	return math.Exp(-z*z/2) + leastRiseWeight
}

// outrightGiven scales the share of the regressions that break a test outright.
func outrightGiven(minEffect, rise float64) float64 {
	if minEffect == 0 {
		return 1
	}
	expected := min(1, 2*minEffect/rise)
	return max(leastOutrightWeight, expected*math.Sqrt(expected))
}
