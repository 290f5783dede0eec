package stages

// The numbers that the stages go by. Those of the search on one line are in package bisect.
const (
	// maxRounds bounds how often a bisection goes on with its culprits reverted. Each round
	// carries one more revert, and few trees still make sense with more.
	maxRounds = 8
	// mostReverts is how many suspects of a hidden culprit are reverted together; more nearly always conflict.
	mostReverts = 32
	// revertStrides is at how many places git is asked whether a revert applies, before it halves the last stretch.
	revertStrides = 32

	// longestSplit is how many files or hunks one line takes singly.
	longestSplit = 128
	// mostGuesses is how many builds may go into one kind of guess at what builds together, once no prefix and no single part does.
	mostGuesses = 32

	// Each widening multiplies the range by widenFactor, and adds at least widenLeast
	// commits. A step in vain costs more than the three halvings that so long a range adds.
	widenFactor = 8
	widenLeast  = 64
	// The bisection widens once levelRuns runs leave a culprit less likely than levelEnough.
	// The wider search covers the first range too, so a mistake only costs runs.
	levelRuns   = 4
	levelEnough = 0.25

	// The error rate that a merge leaves over goes to the search of its branch, in whole parts of errorParts,
	// so that a wobble outside does not change the question inside. The branch gets at least branchParts.
	errorParts  = 8
	branchParts = 2

	// A bisection searches at most mostBumpsTried of a commit's dependencies, and mostNested inside each other.
	// Its answer lists mostBumpsShown.
	mostBumpsTried = 8
	mostNested     = 4
	mostBumpsShown = 50
	// Inside a culprit, a search gives up after as many skips as it takes to cross its line so many times.
	crossings = 4

	// revertOdds are the odds, before any run, that reverting a culprit takes its effect away.
	// leastOdds is the evidence that a check needs at any confidence.
	revertOdds = 4
	leastOdds  = 9
	// checkPatience is the runs after which a check gives up, or as many as the search took if that is more: a rare failure needs them.
	checkPatience = 24
	// checkMemory is how many of a level's last runs a check goes by; older ones saw another machine.
	checkMemory = 24
	// contradictedShare is the part of the usual error rate that is left to a culprit whose revert did not help.
	// A wrong culprit always fails that way and a right one about once in ten times.
	contradictedShare = 0.1
	// contradictedRuns at its parent show a fault of every other run 98 times in 100.
	contradictedRuns = 6

	// A limit is taken to be crossed once reverts have moved a step so often. Slowdowns that are independent
	// add up, so one that only takes another's place tells at once; failures hide each other.
	movesOfMetric  = 1
	movesOfFailure = 2

	// telling is how many failures at each of two commits it takes to call them different, since text varies.
	telling = 3
	// silenceByChance is how unlikely a row of silent runs must be before its
	// candidate is skipped. It is small because a skipped culprit cannot be named.
	silenceByChance = 0.0005
)
