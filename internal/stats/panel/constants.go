package panel

const (
	// medianDifference is that of two draws from the standard normal distribution.
	medianDifference = 0.954
	// outlier is how many standard deviations from its neighbours make a run a spike.
	outlier = 3
	// farApart is the difference between two runs, in lower quartiles of all, that
	// holds a spike or a step. For normal noise it is five standard deviations.
	farApart = 16
	// priorRuns is what a rough estimate of the noise is worth beside a sum of
	// squares. It keeps a few runs that agree by chance from passing for exact.
	priorRuns = 2
	// finest is a difference that lies well above the error of floating point.
	finest = 1e-12

	// groupRuns is the mean size below which comparing within groups loses most of the runs.
	groupRuns = 4
	// spellRuns is the length of a stretch of time in which a machine is taken to
	// be steady. Comparing within such stretches loses one run in so many.
	spellRuns = 6

	// shareSpread is how much columns differ in how they feel the machine, as a
	// part of the typical share, until the runs say otherwise.
	shareSpread = 0.35
	// worthwhile is the part of a column's noise that may be left once the shared
	// part is off. More would save under a quarter of the runs, which chance can feign.
	worthwhile = 0.87

	// plainStep is the log odds from which a step that nobody asked about is
	// allowed for, and mostSteps bounds the work of looking for such steps.
	plainStep = 3
	mostSteps = 6
	// mostlyAbove is the share of pairs of runs, one from each side of a step, that
	// are in order when the sides are apart but for a spike or two.
	mostlyAbove = 0.875
	// manyMove is the part of the columns that a wide change moves. A narrow one moves one.
	manyMove = 0.3
)
