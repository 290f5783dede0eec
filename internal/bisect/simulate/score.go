package simulate

import (
	"hash/fnv"
	"math/rand/v2"

	"bisectd/internal/bisect"
)

// Scenario builds worlds of one kind.
type Scenario struct {
	Name, About string
	Build       func(rng *rand.Rand) World
}

// Score sums up many searches.
type Score struct {
	Trials int
	// Grades counts the searches with each Grade.
	Grades [Open + 1]int
	// Cost is the mean of the outcomes' costs.
	Cost float64
	// Named is of the culprits that were named, those that are real. Effects is
	// of their intervals, those that hold the true size. Forecasts is of the
	// forecasts' ranges, those that hold the runs left.
	Named, Effects, Forecasts Tally
	// Cleared is of the searches with a real regression, those that said there is none.
	Cleared Tally
	// Plain is of plain bisections, those that are right; PlainRuns is their mean cost.
	Plain     Tally
	PlainRuns float64
}

// Tally counts how often a claim held.
type Tally struct{ Held, Of int }

// Add counts further claims.
func (t *Tally) Add(more Tally) { t.Held, t.Of = t.Held+more.Held, t.Of+more.Of }

func (t *Tally) count(held bool) {
	if t.Of++; held {
		t.Held++
	}
}

// Share is the part of the claims that held.
func (t Tally) Share() float64 { return float64(t.Held) / float64(max(1, t.Of)) }

// Share is the part of the searches that had a grade.
func (s *Score) Share(g Grade) float64 { return float64(s.Grades[g]) / float64(s.Trials) }

// World returns the scenario's world for a seed and a trial.
func (s Scenario) World(seed uint64, trial int) World {
	name := fnv.New64a()
	name.Write([]byte(s.Name))
	return s.Build(rand.New(rand.NewPCG(name.Sum64()+seed, uint64(trial)))) //nolint:gosec // Reproducible by design.
}

// Score plays a scenario some number of times at a confidence.
func (s Scenario) Score(seed uint64, trials int, confidence float64) Score {
	score := Score{Trials: trials}
	for trial := range trials {
		w := s.World(seed, trial)
		w.Settings.Confidence = confidence
		o := Play(w)
		score.Grades[o.Grade]++
		score.Cost += o.Cost / float64(trials)
		score.Forecasts.Add(Tally{o.Foreseen, o.Forecasts})
		for _, c := range o.Last.Culprits {
			score.Named.count(w.isGuilty(c.Span))
		}
		if len(w.Culprits) > 0 || w.Gradual {
			score.Cleared.count(o.Last.State == bisect.NoRegression)
		}
		if o.Grade == Right && w.Effect != 0 {
			interval := o.Last.Culprits[0].Effect.SizeInterval
			score.Effects.count(interval != nil && interval.Low <= w.Effect && w.Effect <= interval.High)
		}
		right, runs := PlainBisection(s.World(seed, trial))
		score.Plain.count(right)
		score.PlainRuns += float64(runs) / float64(trials)
	}
	return score
}
