package bisect_test

import (
	"testing"

	"bisectd/internal/bisect"
)

// Two values that a person added differ a little, and must not stand for the range.
func TestTrustNamesNobodyBeforeBothEndsHaveRun(t *testing.T) {
	w := measuring(bisect.Settings{Kind: bisect.Metric, Deterministic: true}, 8, stepAt(5, 100, 300), 5)
	w.Evidence.Runs = []bisect.Run{{At: 2, Sample: bisect.Sample{Value: 100}}, {At: 3, Sample: bisect.Sample{Value: 101}}}
	playRight(t, w)
}
