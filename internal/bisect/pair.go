package bisect

import "math/bits"

// What the ends of a bisection share with the sides of a comparison.

// With MinEffect unsaid, these are the smallest differences that matter.
const (
	// RateMargin is between two failure rates.
	RateMargin = 0.1
	// ValueMargin is in standard deviations of a run. Half of it would cost four times the runs.
	ValueMargin = 1.0
)

// InTurn returns the sides, 0 or 1, of the next runs, given those that each has
// started. It continues the order AB BA BA AB BA AB AB BA (Thue and Morse), in
// which a steady drift of the machine favours neither side.
func InTurn(s Settings, started [2]int, room int) []int {
	var next []int
	for range room {
		side := bits.OnesCount(uint(started[0])) % 2
		if started[0] != started[1] {
			side = 0
			if started[1] < started[0] {
				side = 1
			}
		}
		if s.Deterministic && started[side] >= s.MinRuns {
			break
		}
		next = append(next, side)
		started[side]++
	}
	return next
}

// Failures counts the samples that failed. For a metric, those are the timeouts.
func Failures(kind Kind, samples []Sample) (n int) {
	for _, sample := range samples {
		if sample.TimedOut || sample.Failed && kind == PassFail {
			n++
		}
	}
	return n
}
