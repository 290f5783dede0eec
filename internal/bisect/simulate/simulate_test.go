package simulate_test

import (
	"math"
	"slices"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/simulate"
)

// The most that a sample of the scenarios may cost. A search is chaotic: any
// change to it, or another processor's rounding, deals new luck. So each limit
// leaves 10 to 50% above the measured cost, more where searches vary more.
var limits = map[string]float64{
	"exact":             16.5,
	"5-sigma":           17,
	"3-sigma":           27,
	"two-steps":         31,
	"creep":             36,
	"creep-modes":       55,
	"creep-cold":        50,
	"creep-drift":       55,
	"spread-drift":      80,
	"two-in-drift":      40,
	"two-in-pool":       36,
	"spikes-in-drift":   48,
	"spikes-in-pool":    35,
	"luck-and-modes":    42,
	"drifting-pool":     39,
	"step-in-creep":     27,
	"spread-mode":       80,
	"none-spread-modes": 65,
	"spread":            72,
	"much-noisier":      28,
	"none-noisier":      30,
	"spikes":            30,
	"two-modes":         28,
	"three-modes":       42,
	"cold-starts":       33,
	"cold-switches":     29,
	"none-cold":         32,
	"shift":             32,
	"slow-member":       29,
	"breaks":            15,
	"flakes":            110,
	"moments":           62,
	"right-hint":        9,
	"broken-builds":     29,
	"4-slots":           14,
	"none-member":       23,
}

const trials = 10

func TestTheSearchStaysRightAndCheap(t *testing.T) {
	var right, named, effects, forecasts, plain simulate.Tally
	played := 0
	for _, scenario := range simulate.Scenarios() {
		limit, ok := limits[scenario.Name]
		if !ok {
			continue
		}
		played++
		s := scenario.Score(2, trials, bisect.DefaultConfidence)
		t.Logf("%s: %.1f runs, %.0f%% right", scenario.Name, s.Cost, 100*s.Share(simulate.Right))
		// At 95%, four wrong of ten come once in a thousand times.
		if s.Cost > limit || s.Grades[simulate.Right] < trials-3 {
			t.Errorf("%s costs %.1f, where %v is the limit, and its grades are %v", scenario.Name, s.Cost, limit, s.Grades)
		}
		right.Add(simulate.Tally{Held: s.Grades[simulate.Right], Of: trials})
		named.Add(s.Named)
		effects.Add(s.Effects)
		forecasts.Add(s.Forecasts)
		plain.Add(s.Plain)
	}
	if played != len(limits) {
		t.Errorf("%d limits name no scenario", len(limits)-played)
	}
	atLeast(t, "searches that end right", right, bisect.DefaultConfidence)
	atLeast(t, "named culprits that are right", named, bisect.DefaultConfidence)
	atLeast(t, "intervals that hold the effect", effects, bisect.DefaultConfidence)
	atLeast(t, "forecasts that hold", forecasts, 0.8)
	if plain.Share() > 0.6 {
		t.Errorf("plain bisection is right in %.0f%% of these worlds, so they test little", 100*plain.Share())
	}
}

// atLeast allows two standard errors.
func atLeast(t *testing.T, what string, tally simulate.Tally, claim float64) {
	t.Helper()
	if tally.Share() < claim-2*math.Sqrt(claim*(1-claim)/float64(tally.Of)) {
		t.Errorf("%s: %d of %d, where %v is claimed", what, tally.Held, tally.Of, claim)
	}
}

func TestModesAskForMoreCertainty(t *testing.T) {
	scenarios := simulate.Scenarios()
	modal := scenarios[slices.IndexFunc(scenarios, func(s simulate.Scenario) bool { return s.Name == "more-often-slow" })]
	var probabilities []float64
	for trial := range trials {
		for _, culprit := range simulate.Play(modal.World(2, trial)).Last.Culprits {
			probabilities = append(probabilities, culprit.Probability)
		}
	}
	// Without modes, a long search may stop at 0.975.
	if len(probabilities) < trials/2 || slices.Min(probabilities) < 0.985 {
		t.Errorf("commits were named at %.3f", probabilities)
	}
}

func TestAWrongAnswerIsGradedWrong(t *testing.T) {
	for grade, claimed := range map[simulate.Grade][]int{simulate.Right: {7}, simulate.Blamed: {8}, simulate.Missed: {7, 9}} {
		w := simulate.World{
			Settings: bisect.Settings{Deterministic: true}, Evidence: bisect.Evidence{Last: 20}, Culprits: claimed,
			Run: func(at, _ int) bisect.Run { return bisect.Run{At: at, Sample: bisect.Sample{Failed: at >= 7}} },
		}
		if got := simulate.Play(w).Grade; got != grade {
			t.Errorf("with culprits %v the grade is %v, want %v", claimed, got, grade)
		}
	}
}
