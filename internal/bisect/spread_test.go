package bisect_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/simulate"
	"bisectd/internal/measure"
)

// scattering has a level of 100, and a standard deviation for each commit.
func scattering(s bisect.Settings, deviation func(at int) float64, culprits ...int) simulate.World {
	rng := seeded(1)
	return measuring(s, 30, stepAt(0, 1, 1), culprits...).Then(func(r *bisect.Run, _ int) { r.Value = 100 + deviation(r.At)*rng.NormFloat64() })
}

func TestSpreadFindsWhereTheScatterChanges(t *testing.T) {
	for worse, levels := range map[measure.Direction][2]float64{measure.Higher: {0.5, 5}, measure.Lower: {5, 0.5}} {
		s := bisect.Settings{Kind: bisect.Spread, Worse: worse, MinEffect: 1, Confidence: 0.99}
		e := playRight(t, scattering(s, stepAt(12, levels[0], levels[1]), 12)).Last.Culprits[0].Effect
		places := func(i bisect.Interval, level float64) bool {
			return i.Low < level && level < i.High && i.High < 10*i.Low
		}
		if !places(e.BeforeInterval, levels[0]) || !places(e.AfterInterval, levels[1]) {
			t.Errorf("%v is reported as %+v", levels, e)
		}
	}
}

func TestSpreadClearsAStepInTheLevel(t *testing.T) {
	s := bisect.Settings{Kind: bisect.Spread, MinEffect: 1}
	for name, w := range map[string]simulate.World{
		"noisy": measuring(s, 30, stepAt(12, 100, 300)),
		"exact": breaking(s, 30, 0).Then(func(r *bisect.Run, _ int) { r.Value = stepAt(12, 100, 300)(r.At) }),
	} {
		if d := simulate.Play(w).Last; !cleared(d) || d.RuledOut > 1 {
			t.Errorf("%s: %s", name, d.Reason)
		}
	}
}

func TestWiderNoiseIsNoStep(t *testing.T) {
	noisier := func(rng *rand.Rand) simulate.World {
		return simulate.Scattering(rng, 60, simulate.Normal(rng, 0.02), 8).With(func(s *bisect.Settings) { s.Kind, s.MinEffect = bisect.Metric, 0 })
	}
	if n := count(50, noisier, func(d bisect.Decision) bool { return d.State == bisect.Found }); n > 1 {
		t.Errorf("%d of 50 searches named a commit for a step that it did not make", n)
	}
}

func TestAnImprovementsIntervalLiesOnTheBetterSide(t *testing.T) {
	told := 0
	for seed := range 60 {
		rng := seeded(uint64(seed))
		for _, c := range simulate.Play(simulate.Steps(rng, 60, simulate.Normal(rng, 0.03), 0.18, -0.1)).Last.Improvements {
			if told++; c.Effect.SizeInterval.High > 0 {
				t.Errorf("seed %d: an improvement of %+v", seed, *c.Effect.SizeInterval)
			}
		}
	}
	if told < 10 {
		t.Errorf("only %d improvements were told", told)
	}
}

func TestANoisierEndIsNotClearedWithoutAWord(t *testing.T) {
	s := bisect.Settings{Kind: bisect.Metric, MinEffect: 0.2}
	for factor, least := range map[float64]int{10: 58, 4: 46} {
		noisier := func(rng *rand.Rand) simulate.World {
			return measuring(s, 30, stepAt(0, 1, 1)).Then(func(r *bisect.Run, _ int) { r.Value = 100 + 0.3*stepAt(12, 1, factor)(r.At)*rng.NormFloat64() })
		}
		if n := count(60, noisier, func(d bisect.Decision) bool {
			return cleared(d) && d.Scatter != nil && d.Scatter.After > 2*d.Scatter.Before
		}); n < least {
			t.Errorf("%v times the noise was noted in %d of 60 searches", factor, n)
		}
	}
	modal := func(rng *rand.Rand) simulate.World {
		return simulate.Steps(rng, 30, simulate.Normal(rng, 0.003)).Caring(0.2).Then(func(r *bisect.Run, _ int) {
			r.Value *= 1 + stepAt(12, 0, 0.1)(r.At)*float64(rng.IntN(2))
		})
	}
	if n := count(20, modal, func(d bisect.Decision) bool { return d.Scatter != nil && d.Scatter.SecondMode }); n < 13 {
		t.Errorf("%d of 20 second modes were noted", n)
	}
	steady := func(rng *rand.Rand) simulate.World {
		return simulate.Steps(rng, 30, simulate.Normal(rng, 0.01)).Caring(0.1)
	}
	if n := count(20, steady, func(d bisect.Decision) bool { return d.Scatter != nil }); n > 1 {
		t.Errorf("%d of 20 steady ranges were called noisier", n)
	}
}

func TestASecondModeIsNotedHoweverOftenTheGoodCommitRan(t *testing.T) {
	rng, e := seeded(1), bisect.Evidence{Last: 1}
	for n := range 80 {
		run := bisect.Run{At: n % 2, Sample: bisect.Sample{Value: 100 + rng.NormFloat64()}}
		if n%8 == 1 {
			run.Value -= 10
		}
		e.Runs = append(e.Runs, run)
	}
	if d := bisect.Decide(bisect.Settings{Kind: bisect.Metric, MinEffect: 0.05}, e); !cleared(d) || d.Scatter == nil || !d.Scatter.SecondMode {
		t.Errorf("a quarter of the bad commit's runs are far faster, and the answer is: %s", d.Reason)
	}
}

func TestTheBoundOnANoisierEndAllowsForItsNoise(t *testing.T) {
	noted := 0
	for seed := range uint64(12) {
		rng := seeded(seed)
		d := simulate.Play(measuring(bisect.Settings{Kind: bisect.Metric, MinEffect: 0.2}, 30, stepAt(0, 1, 1)).Then(func(r *bisect.Run, _ int) {
			r.Value = 100 + stepAt(12, 0.5, 8)(r.At)*rng.NormFloat64()
		})).Last
		if d.Scatter == nil {
			continue
		}
		noted++
		good, bad := d.Ends[0], d.Ends[1]
		if least := (*bad.Level - *good.Level + d.Scatter.After/math.Sqrt(float64(bad.Runs))) / 100; d.RuledOut < least {
			t.Errorf("seed %d: a rise of %.3f is ruled out, which is within one standard error, %.3f", seed, d.RuledOut, least)
		}
	}
	if noted == 0 {
		t.Error("no search noted the noise")
	}
}

func TestContrastJudgesEveryKindAndUnequalSides(t *testing.T) {
	for name, c := range map[string]struct {
		world simulate.World
		runs  [2]int
	}{
		"failures": {breaking(passFail, 1, 1), [2]int{3, 8}},
		"a level":  {measuring(metric, 1, stepAt(1, 100, 120)), [2]int{3, 8}},
		"scatter":  {scattering(bisect.Settings{Kind: bisect.Spread}, stepAt(1, 0.5, 5)), [2]int{20, 20}},
	} {
		var runs, swapped []bisect.Run
		for side, n := range c.runs {
			for range n {
				r := c.world.Run(side, 0)
				runs, swapped = append(runs, r), append(swapped, bisect.Run{At: 1 - side, Sample: r.Sample})
			}
		}
		if d, back := bisect.Contrast(c.world.Settings, runs), bisect.Contrast(c.world.Settings, swapped); !d.Worse || !back.Better {
			t.Errorf("%s: %+v, and the other way round %+v", name, d.Evidence, back.Evidence)
		}
	}
}

func TestADriftHidesNoScatterFromAComparison(t *testing.T) {
	s, rng := bisect.Settings{Kind: bisect.Spread, MinEffect: 1}, seeded(1)
	var runs []bisect.Run
	for n, side := range bisect.InTurn(s, [2]int{}, 100) {
		runs = append(runs, bisect.Run{At: side, Sample: bisect.Sample{Value: 100 + float64(n)/4 + float64(1+3*side)*rng.NormFloat64()}})
	}
	if d := bisect.Contrast(s, runs); !d.Worse {
		t.Errorf("four times the noise gave %+v", d)
	}
}
