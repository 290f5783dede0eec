package local

import (
	"testing"
	"time"
)

// TakeAllForLarge makes every tree of a test a large one, whose checkout takes longer than its build.
func TakeAllForLarge(t *testing.T) {
	files, seconds := largeTree, secondsPerCheckedOut
	largeTree, secondsPerCheckedOut = 1, 1000
	t.Cleanup(func() { largeTree, secondsPerCheckedOut = files, seconds })
}

// TakeAllForLargeWithLongBuilds is TakeAllForLarge where a checkout takes no time.
func TakeAllForLargeWithLongBuilds(t *testing.T) {
	TakeAllForLarge(t)
	secondsPerCheckedOut = 0
}

// BePatient waits for the build that runs ahead, however busy the machine is.
func BePatient(r *Runner) { r.ahead.current.usual = time.Hour }
