package regression

// Flips counts how a test has fared over some runs.
type Flips struct {
	Runs, Failures int
	// Count is how often a pass followed a failure, or a failure a pass.
	Count int
	// Flaky says that it failed and passed by turns, and was not just broken or mended.
	Flaky bool
}

// FlipsOf counts a series of 0 for a pass and 1 for a failure.
func FlipsOf(values []float64) Flips {
	f, lone := Flips{Runs: len(values)}, false
	for i, value := range values {
		if f.Failures += int(value); i > 0 && value != values[i-1] {
			f.Count++
			lone = lone || i+1 < len(values) && value != values[i+1]
		}
	}
	const twoBreakages = 4
	f.Flaky = lone || f.Count > twoBreakages
	return f
}
