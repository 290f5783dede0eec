package bayes

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// What is believed before any run. Each model's weight is relative to the others'.

// noisePriors weigh the kinds of a metric's noise. Those that can pass for a clean
// step weigh more than their frequency, so that the confidence holds for each.
var noisePriors = struct{ normal, calm, irregular, stalling, twoModes, intermittent, luck, warmUp, creep, widening float64 }{
	normal: 0.35, calm: 0.2, irregular: 0.37, stalling: 0.15, twoModes: 1.8, intermittent: 1.1, luck: 0.02, warmUp: 0.03, creep: 0.01, widening: 0.02,
}

// machinePriors are those of a steady trend or a lasting shift before any one run, of a shift
// between the reused runs and the fresh ones, and of members that differ.
var machinePriors = struct{ shift, reused, members float64 }{shift: 0.004, reused: 0.2, members: 0.5}

// shiftVariances allow a machine to change by a few scales of noise, or by dozens.
var shiftVariances = []float64{16, 900}

// lucks are a build's shares of the variance, and their odds against other models with luck.
// A slight share is far the commoner, and even that outweighs the noise of ten repeats.
var lucks = []struct{ share, odds float64 }{{someLuck, 0.4}, {someLuck * someLuck, 2}}

// widenings are the factors by which a commit may widen the noise. A lesser one misleads no model.
var widenings = []float64{3, 9}

// slowShares are the shares of slow runs that intermittent models consider.
var slowShares = []float64{flukeRate, 0.1, 0.22, 0.35, 0.5, 0.65, 0.8, 0.92}

// stepShares weighs the sizes of stepPrior: most steps are a few times the smallest that matters, and a few
// are many times the value itself. The first takes away from the second, since people leave a margin below what they saw.
var stepShares = terms{-0.45, 1.2, 0.17, 0.08}

// ratePriors say how tests fail. Few always do before their regression. Most regressions
// break a test that never failed outright; one that flaked before just flakes more.
var ratePriors = struct{ always, breaks, flakyBreaks, faultyMember float64 }{
	always: 0.02, breaks: 0.82, flakyBreaks: 0.12, faultyMember: 0.1,
}

// furtherOdds are those of each further change. They are high, so that the confidence holds where there are
// several culprits too. A failure rate has little room to change twice, and secondRiseOdds.
const furtherOdds, secondRiseOdds = 0.8, 0.05

// scalePrior is that of the log of the noise's scale: a few percent is typical,
// but counts can be exact and a loaded machine wild.
var scalePrior = distuv.StudentsT{Mu: math.Log(0.025), Sigma: 1.2, Nu: 3}

const (
	// culpritShare of all changes are a worsening that matters: someone is looking for one.
	culpritShare = 0.88
	// flukeRate is how often a run goes against its level for no reason. A test that "never" fails does
	// so at neverRate: where failures are rare, each of them has to count for more.
	flukeRate, neverRate = 0.002, 0.0005
	// slowBefore is the prior of a slow mode that came up before its culprit too.
	// Without it, one slow run would prove a commit bad.
	slowBefore = 0.3
	// slowEffect is the distance, in smallest effects, below which a slowdown of some runs soon becomes
	// too slight to be what the user saw: two runs in five then make twice the smallest effect.
	slowEffect = 5
	// Apart is the distance, in scales, that noise alone hardly ever gives. Two modes are then not one wide bell.
	Apart = 4
	// strayKnee is the distance, in scales, beyond which stray runs thin out.
	strayKnee = 6
	// strayFreedom is that of the noise in a fit that strays must not sway, and the least that such a fit needs.
	strayFreedom = 3
	// someLuck is a build's share of the variance, where code layout adds to the noise.
	someLuck = 0.3
	// shortestCreep is the fewest commits that make a slope and not a row of steps.
	shortestCreep = 8
)

// The smallest culprit, where the user names none.
const (
	// UnsaidEffect is in scales of noise. Half as much would cost four times the runs to rule out.
	UnsaidEffect = 0.8
	// Beside a large rise from end to end, a step must reach the share ofRise, or besideRise
	// scales if that is less. Where values are exact, it must reach a trifle of the value.
	ofRise, besideRise, trifle = 0.28, 2.5, 0.01
	// For a failure rate it is unsaidRate, plus unsaidRateNoise standard deviations of a run.
	unsaidRate, unsaidRateNoise = 0.04, 0.3
)

// Ties show that values are exact or rounded. The scale is then at least a share
// of the smallest difference, or each tie would count without bound.
const (
	exactScale, roundedScale = 0.08, 0.4
	// unvaryingScale stands in while all values are the same.
	unvaryingScale = 1e-4
)

// How the next run is chosen.
const (
	// drawCount is enough to rank the next runs; more saved no runs in simulation.
	drawCount = 160
	// outcomeBins tells apart both flanks of several modes.
	outcomeBins = 10
	// modalWhether is the worth of learning whether there is a culprit, once the runs plainly
	// have modes. A search that follows such noise builds itself a step out of luck.
	modalWhether = 40
	// leastReliability keeps a planned run from settling nothing, or everything.
	leastReliability = 0.1
)

// What bounds the work and the error of arithmetic.
const (
	// gridSpacing is in standard errors. A sum over such a grid is within a tenth of the integral.
	gridSpacing = 2.4
	// maxLevels bounds the work at a scale that is far too small for the values.
	maxLevels = 400
	// rateSteps divides the rates evenly by their arcsine, on which a hundred runs place one to a step.
	rateSteps = 20
	// proposals is how many of its best guesses a model tries, where it reads one from the runs.
	proposals = 3
	// fewValues are enough to stand for many: as a level's sample, or as the steps to try.
	fewValues = 16
	// A shape is tabulated to shapeReach scales each way, and twice as many times a scale.
	shapeReach = 16
	// rescaleEvery so many runs, a product of densities cannot underflow.
	rescaleEvery = 6
	// leastLikelihood keeps evidence that no level fits from underflowing to zero.
	leastLikelihood = 1e-100
)
