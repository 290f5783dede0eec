package bayes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"bisectd/internal/stats"
)

// InferRates returns the posterior for runs that pass or fail.
func InferRates(line *Line) *Posterior {
	rates := rateGrid(line.MinEffect)
	steps := rateLadder(rates, line.MinEffect)
	models := []model{independent(line, rates, steps, 1, func(Run) bool { return false })}
	// Among many members, one that is faulty is just a low rate of failure.
	if members := line.members(); members > 1 && members <= fewValues/2 {
		for member := range members {
			models = append(models, independent(line, rates, steps, ratePriors.faultyMember/float64(members), func(r Run) bool { return r.Member == member }))
		}
	}
	bySite := line.valuesBySite()
	for i := range spells {
		models = append(models, spells[i].model(line, bySite))
	}
	return weigh(line, models)
}

// independent is the model in which each run fails at its site's rate. The
// faulty runs, if any, have a rate of their own, whatever their commit.
func independent(line *Line, rates []float64, steps *ladder, prior float64, faulty func(Run) bool) model {
	counts := make([][2]float64, line.sites())
	var own [2]float64
	for _, r := range line.Runs {
		if faulty(r) {
			own[int(r.Value)]++
		} else {
			counts[r.Site][int(r.Value)]++
		}
	}
	// Their rate is more likely high than low.
	logFactor := math.Log(prior) + mathext.Lbeta(own[0]+0.5, own[1]+2) - mathext.Lbeta(0.5, 2)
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
	c := line.chain(steps, likelihood, func(l int) Segment {
		return Segment{Level: rates[l], Next: failing(rates[l])}
	})
	return c.weighed(logFactor)
}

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
	rates[0], rates[rateSteps] = neverRate, 1-flukeRate
	if minEffect > 0 && minEffect < rates[2] {
		rates[0] = min(neverRate, max(minEffect, stats.Tiny)/20)
		rates = append(rates, rates[0]+minEffect, rates[0]+2*minEffect)
		slices.Sort(rates)
	}
	return rates
}

// rateLadder gives the prior over rising rates.
func rateLadder(rates []float64, minEffect float64) *ladder {
	top := len(rates) - 1
	// The rates lie unevenly, so each has the prior of the stretch around it.
	start, width := make([]float64, len(rates)), make([]float64, len(rates))
	for l := 1; l < top; l++ {
		// A flaky test fails in one run of five on average, and the low rates are the commonest.
		// They are also those that a row of passes hides, so they must not be made light of.
		width[l] = rates[l+1] - rates[l-1]
		start[l] = width[l] * (1 - rates[l]) * (1 - rates[l]) * (1 - rates[l])
	}
	start[0] = floats.Sum(start) // As many never fail as flake.
	floats.Scale((1-ratePriors.always)/floats.Sum(start), start)
	start[top] = ratePriors.always

	worse, better := matrix(table(len(rates), len(rates))), matrix(table(len(rates), len(rates)))
	for from, rate := range rates {
		least, outright := min(minEffect, rates[top]-rates[0]), ratePriors.flakyBreaks
		if least == 0 {
			least = UnsaidRise(rate)
		}
		if from == 0 {
			outright = ratePriors.breaks
			if minEffect > 0 {
				// Whoever asks after a small rise has seldom seen a clean break.
				outright *= max(ratePriors.flakyBreaks, min(1, 4*minEffect*minEffect))
			}
		}
		for to := 1; to < top; to++ {
			if rise := rates[to] - rate; rise >= least {
				worse[from][to] = width[to] * thinned(rise, minEffect)
			} else if to < from {
				better[from][to] = width[to]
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
	return &ladder{start, worse, better, secondRiseOdds}
}

// UnsaidRise is the smallest rise from a failure rate that makes a culprit, where the user names none.
func UnsaidRise(rate float64) float64 { return unsaidRate + unsaidRateNoise*math.Sqrt(rate*(1-rate)) }

// thinned weighs a rise. All are alike, up to about five times the smallest that the user asks after.
func thinned(rise, minEffect float64) float64 {
	if minEffect == 0 {
		return 1
	}
	far := rise / (5 * max(stats.Tiny, minEffect))
	return 1 / (1 + far*far)
}
