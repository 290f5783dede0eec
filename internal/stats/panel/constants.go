package panel

const (
	// priorRuns is what a rough estimate is worth beside the runs that refine it.
	// It keeps a few runs that agree by chance from passing for exact.
	priorRuns = 2
	// groupRuns is the size of the smallest group worth comparing within, be it a
	// machine's runs or a spell of time. That loses one run in so many.
	groupRuns = 4
	// worthwhile is the part of the noise that may be left once a source of it is
	// allowed for. More would save under a quarter of the runs, which chance can feign.
	worthwhile = 0.87
	// finest is a difference that lies well above the error of floating point.
	finest = 1e-12
)
