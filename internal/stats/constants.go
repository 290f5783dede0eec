package stats

const (
	// Outlier is how many standard deviations set a value apart from the others. Chance gives that once in 740 times.
	Outlier = 3
	// Tiny lies well above the error of floating point, and below all that matters. Its inverse stands in for infinity.
	Tiny = 1e-9
)
