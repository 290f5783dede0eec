package inquiries

import "time"

// The numbers that a decision goes by, beside those of packages bisect and stages.
const (
	// outagePause is how long a server waits before it tries again what could not be run. Few outages are shorter.
	outagePause = time.Minute
	// lossesPlausible is the probability from which lost attempts must be looked
	// into before the answer may be that nothing changed.
	lossesPlausible = 0.1

	// So many runs without a single sample show that a job gives none. mostBarren allows for ends that cannot be
	// tested, and some commits near them; mostWithoutValue, at each end, for a benchmark that gives none at times.
	mostBarren       = 12
	mostWithoutValue = 3
	// dearRun is too long to repeat on the chance that it reports something next time.
	dearRun = time.Minute

	// A fault that is seeded from the clock hides from all runs of one second. A quick command would rule it out
	// within two, so while nothing has failed, its runs after the first quietAfter are spread over quietSpan.
	quietSpan  = 10 * time.Second
	quietStep  = 400 * time.Millisecond
	quietAfter = 3
	// lookHardFor is how long a search may take to rule out rare failures: what a person waits without asking why.
	lookHardFor = time.Minute

	// mostMeasured runs of a candidate are read for metrics that were not judged; more would sharpen no median much.
	mostMeasured = 32
	// Such a metric is named once it has moved by leastMove. Those that bisectd takes of any
	// command vary more, and must worsen by leastOwnMove, and a time by leastOwnSeconds too.
	leastMove, leastOwnMove, leastOwnSeconds = 0.05, 0.25, 0.25

	// An answer explains mostExplained culprits, each with mostListed files, metrics and artifacts, and mostGrown functions of mostProfiles.
	mostExplained, mostListed, mostProfiles, mostGrown = 10, 50, 4, 20
	// mostReverts of a range's reverts are shown, since every decision stores them.
	mostReverts = 20
	// mostCharted metrics have their values in each run's reading, which every decision and page loads.
	mostCharted = 16
)
