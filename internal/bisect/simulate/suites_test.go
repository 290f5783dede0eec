package simulate_test

import (
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/simulate"
)

func TestTheSearchOfASuiteStaysRightAndCheap(t *testing.T) {
	const trials = 8
	// A step of 1σ takes over 100 runs where its metric is alone.
	limits := map[string]float64{
		"shared": 65, "pairs": 60, "half-slow": 85, "all-slow": 55, "others-faster": 36, "any-two": 40, "none-others-faster": 56, "none-of-40": 48,
	}
	var right simulate.Tally
	for _, scenario := range simulate.Suites() {
		limit, ok := limits[scenario.Name]
		if !ok {
			continue
		}
		delete(limits, scenario.Name)
		s := scenario.Score(2, trials, bisect.DefaultConfidence)
		if s.Cost > limit || s.Grades[simulate.Right] < trials-2 {
			t.Errorf("%s costs %.1f, where %v is the limit, and its grades are %v", scenario.Name, s.Cost, limit, s.Grades)
		}
		right.Add(simulate.Tally{Held: s.Grades[simulate.Right], Of: trials})
	}
	if len(limits) > 0 {
		t.Errorf("%v name no scenario", limits)
	}
	atLeast(t, "searches that end right", right, bisect.DefaultConfidence)
}
