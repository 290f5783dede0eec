// Package stats holds quantiles, tests and intervals. Like the packages below it,
// it knows nothing of commits, does no I/O, reads no clock and draws no unseeded
// random number.
package stats
