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
	// changeOdds are those of a change in the range: whoever starts a search has usually seen one.
	changeOdds = 4
	// overlooked is how many further culprits may be expected at the end. One that
	// is missed blames nobody, and reverting the others reveals it.
	overlooked = 0.09
	// fewRuns is the least that shows a pattern: fewer equal values may be a
	// coincidence of rounding, and fewer skips in a row one of the machine.
	fewRuns = 3
	// manyRuns at one commit place its level to an eighth of the noise.
	manyRuns = 64
	// rareFailures is the failure rate that quick runs rule out.
	rareFailures = 0.02
	// likely is the probability from which a suspicion is followed up, and sure
	// that from which something that blames nobody is reported.
	likely, sure = 0.7, 0.9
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
	// buildWeight is the part of a build that is charged to the runs that place
	// its commit. The rest is left to later runs, which may return there.
	buildWeight = 0.85
	// backToBack is the worth of repeating the last run's commit at once.
	// Neighbours in time may agree for no reason of the commit's.
	backToBack = 0.95
	// candidateQuantiles is the number of places that are weighed for one run; more saved none.
	candidateQuantiles = 9
	// Builds break for a stretch. A commit beside a skipped one is skipped at
	// riskBesideSkip, and a stretch goes on for about usualStretch unseen commits.
	riskBesideSkip, usualStretch = 0.85, 6
)

// What the order of runs must score, in standard errors, to call for a trial before a commit is
// named, and to end a search. Clearing takes a little less, since a leak more often hides a change.
const namingScore, plainScore = 3, 5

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

// What keeps arithmetic finite.
const (
	// tiny is what rounding alone leaves. Its inverse stands in for an infinite setting.
	tiny = 1e-9
	// farthest keeps a ratio of 1e100 and more from overflowing.
	farthest = 230
)
