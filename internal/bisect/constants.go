package bisect

// The defaults that every entry point shares.
const (
	DefaultConfidence = 0.95
	DefaultMaxRuns    = 1000
)

// When a search stops.
const (
	// riskShare is the part of the error rate that an answer's risk may reach. The
	// posterior is right on average over the kinds of noise; the rest is what lets
	// the confidence hold for each, though the search stops when it first looks good.
	riskShare = 0.4
	// For a named commit the share grows with the runs beyond plainRuns, which a plain change takes, up to
	// mostRiskShare. Most wrong names come of a short, lucky row of runs, and in a long search certainty is dearest.
	plainRuns, mostRiskShare = 12, 0.5
	// changeOdds are those of a change in the range: whoever starts a search has usually seen one.
	changeOdds = 4
	// fewRuns is the least that shows a pattern: fewer equal values may be a
	// coincidence of rounding, and fewer skips in a row one of the machine.
	fewRuns = 3
	// manyRuns at one commit place its level to an eighth of the noise.
	manyRuns = 64
	// likely is the probability from which a suspicion is followed up. sure is enough for a claim that
	// blames nobody, such as that there is no further culprit: reverting the others would reveal one.
	likely, sure = 0.7, 0.9
	// plainScore, in standard errors, is what the order of runs must score to end a search.
	plainScore = 5
)

// Which run is next.
const (
	// planHintShare is the part of the prior that hints and leads share when runs
	// are chosen: enough that the next run tests the hint.
	planHintShare = 0.6
	// stopHintShare is their part in all that is concluded. A wrong hint is then convicted at most
	// a quarter as often as the risk allows (Ville's inequality), and no other commit is cleared.
	stopHintShare = 0.2
	// revertShare is the further prior of a change at a reverted commit, and at its
	// revert, and the worth of a run between the two. People revert for a reason.
	revertShare = 0.3
	// backToBack is the worth of repeating the last run's commit at once.
	// Neighbours in time may agree for no reason of the commit's.
	backToBack = 0.95
	// candidateQuantiles is the number of places that are weighed for one run; more saved none.
	candidateQuantiles = 9
	// Builds break for a stretch. A commit beside a skipped one is skipped at
	// riskBesideSkip, and a stretch goes on for about usualStretch unseen commits.
	riskBesideSkip, usualStretch = 0.85, 6
)

// Where runs report several metrics.
const (
	// togetherAmong is how much rarer it is that the rest of a suite moves, with a
	// metric or without it, than that the metric alone does.
	togetherAmong = 4
	// furtherAmong is how much lower the odds of a change in one metric are once a culprit explains the search.
	furtherAmong = 10
	// usualStep is a culprit's, in smallest effects: people set the smallest to half of
	// what they saw. No judged metric may have room for one between the culprits.
	usualStep = 2
)

// Where runs say how long they took.
const (
	// leastSaving, in seconds, is the least that a run must save to be chosen or ended for the sake of its time.
	leastSaving = 1
	// cheapShare is the part of the builds' time below which the runs are cheap. The
	// search then takes cheapRisk of its usual risk, for about a quarter more runs.
	cheapShare, cheapRisk = 0.5, 0.1
	// cutMargin is the factor by which a run's limit lies above the quicker level, and below the slower one.
	cutMargin = 2
	// mostAlike is the widest distance between the logarithms of durations on one level, however noisy they are.
	mostAlike = 0.15
)

// How two sides are contrasted.
const (
	// With MinEffect unsaid, failure rates differ from rateMargin on, or from the smallest
	// culprit if that is more. A fixed margin would cost hundreds of runs at rates near one half.
	rateMargin = 0.1
	// tailStake is the part of the stake on a difference in some runs only.
	tailStake = 0.1
)

// What is reported.
const (
	// waste is how many runs the search takes for each that a perfect one would.
	waste = 1.2
	// effectDraws is enough for the ends of a 99% interval.
	effectDraws = 1000
)

// What bounds the error of arithmetic.
const (
	// grain rounds away the last bits of a position on the axis, which depend on the unit.
	grain = 1.0 / (1 << 36)
	// farthest keeps a ratio of 1e100 and more from overflowing.
	farthest = 230
)
