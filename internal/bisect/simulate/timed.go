package simulate

import (
	"math/rand/v2"
	"slices"

	"bisectd/internal/bisect"
)

// Timed is a scenario with one culprit, whose runs and builds take time.
type Timed struct {
	Scenario
	// Good and Bad are the seconds of a run before the culprit and from it on, and Build those of a build.
	Good, Bad, Build float64
}

// TimedScenarios returns those in which it pays to choose by time.
func TimedScenarios() []Timed {
	rates := func(before, after float64) func(*rand.Rand) World {
		return func(r *rand.Rand) World { return Rates(r, commits, before, after) }
	}
	trusted := func(r *rand.Rand) World {
		return rates(0, 1)(r).With(func(s *bisect.Settings) { s.Deterministic = true })
	}
	slower := func(r *rand.Rand) World { return step(r, 3) }
	spiky := func(r *rand.Rand) World { return noisy(r, spikes(r), 4) }
	// A run of 2 ms, with bisectd's own time.
	const quick = 0.06
	return []Timed{
		{Scenario{"hangs", "Good runs take 1 s, and bad ones time out at 60 s", rates(0, 1)}, 1, 60, 0},
		{Scenario{"hangs-trusted", "The same, with `--deterministic`", trusted}, 1, 60, 0},
		{Scenario{"fails-early", "Good runs take 60 s, and bad ones fail after 5 s", rates(0, 1)}, 60, 5, 0},
		{Scenario{"dear-step", "A step of 3σ, and bad runs take ten times as long", slower}, 2, 20, 0},
		{Scenario{"cheap-break", "A run of 2 ms and a build of 3 s; failures go from 0 to 100%", rates(0, 1)}, quick, quick, 3},
		{Scenario{"cheap-flakes", "The same, from 0 to 40%", rates(0, 0.4)}, quick, quick, 3},
		{Scenario{"cheap-flakier", "The same, from 5 to 60%", rates(0.05, 0.6)}, quick, quick, 3},
		{Scenario{"cheap-spikes", "The same, for a step of 4σ with spikes", spiky}, quick, quick, 3},
	}
}

// TimedScore sums up searches by their time.
type TimedScore struct {
	// Seconds and Runs are means.
	Seconds, Runs float64
	Right         Tally
}

// Score plays the scenario, and tells the search how long each run took or keeps that from it.
func (t Timed) Score(seed uint64, trials int, told bool) (score TimedScore) {
	for trial := range trials {
		w := t.World(seed, trial)
		w.Settings.BuildCost = 2 * t.Build / (t.Good + t.Bad)
		seconds, built := 0.0, []int{}
		o := Play(w.Then(func(r *bisect.Run, _ int) {
			took := t.Good
			if r.At >= w.Culprits[0] {
				took = t.Bad
			}
			if seconds += took; !slices.Contains(built, r.At) {
				seconds, built = seconds+t.Build, append(built, r.At)
			}
			if told {
				r.Seconds = took
			}
		}))
		score.Right.count(o.Grade == Right)
		score.Seconds += seconds / float64(trials)
		score.Runs += float64(len(o.Runs)) / float64(trials)
	}
	return score
}
