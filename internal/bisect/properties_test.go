package bisect_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/simulate"
	"bisectd/internal/measure"
)

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// anyQuestion mixes plausible evidence with the most awkward values.
func anyQuestion(rng *rand.Rand) (bisect.Settings, bisect.Evidence) {
	s := bisect.Settings{
		Kind: oneOf(rng, bisect.Metric, bisect.Metric, bisect.PassFail, bisect.Spread), Worse: oneOf(rng, measure.Higher, measure.Lower),
		MinEffect:  oneOf(rng, 0, 0, 1e-12, 0.01, 0.05, 0.5, 1, 1e9, math.Inf(1), math.NaN()),
		Confidence: oneOf(rng, 0, 0.01, 0.5, 0.8, 0.995, 1-1e-12),
		MaxRuns:    oneOf(rng, 0, 0, 0, 10), MinRuns: oneOf(rng, 0, 0, 2), Slots: oneOf(rng, 0, 1, 3, 40),
		BuildCost: oneOf(rng, 0, 10, math.Inf(1)), Deterministic: rng.IntN(6) == 0,
	}
	e := bisect.Evidence{Last: oneOf(rng, 1, 2, 5, 100, 10_000_000), Spent: rng.IntN(20) == 0}
	commit := func() int { return oneOf(rng, 0, e.Last, rng.IntN(e.Last+1), rng.IntN(e.Last+1)) }
	value := oneOf(rng,
		func() float64 { return 5 + rng.NormFloat64()/10 },
		func() float64 { return float64(rng.IntN(3)) },
		func() float64 { return 7 },
		func() float64 { return 1 + float64(rng.IntN(3))*1e-15 },
		func() float64 { return rng.NormFloat64() },
		func() float64 { return math.Exp(100 * rng.NormFloat64()) },
		func() float64 {
			return oneOf(rng, 0, 1, -1, math.MaxFloat64, -math.MaxFloat64, math.SmallestNonzeroFloat64, math.NaN(), math.Inf(1))
		})
	culprit, reused, rare := commit(), rng.IntN(10), oneOf(rng, 3, 1000, 1000)
	for i := range oneOf(rng, 0, 1, 2, 3, 5, 12, 30) {
		r := bisect.Run{At: commit(), Skip: rng.IntN(rare) == 0}
		r.Sample = bisect.Sample{
			Value: value(), Failed: r.At >= culprit != (rng.IntN(rare) == 0), TimedOut: rng.IntN(rare) == 0,
			Member: strconv.Itoa(i % rare % 3), Reused: i < reused-6,
		}
		if r.At >= culprit {
			r.Value *= 2
		}
		e.Runs = append(e.Runs, r)
	}
	for range rng.IntN(3) {
		first, last := commit(), commit()
		span := bisect.Span{First: min(first, last), Last: max(first, last)}
		switch rng.IntN(4) {
		case 0:
			e.InFlight = append(e.InFlight, first)
		case 1:
			e.Untestable = append(e.Untestable, span)
		case 2:
			e.Reverted = append(e.Reverted, span)
		default:
			e.Hints = append(e.Hints, []int{first, last})
		}
	}
	return s, e
}

// flaw returns a promise that a decision breaks.
func flaw(s bisect.Settings, e bisect.Evidence, d bisect.Decision) string {
	if _, err := json.Marshal(d); err != nil {
		return err.Error()
	}
	covered := 0
	for _, gap := range d.Gaps {
		if gap.First != covered+1 || gap.Last < gap.First || gap.Probability < 0 || gap.Probability > 1 {
			return fmt.Sprint("a bad gap: ", gap)
		}
		covered = gap.Last
	}
	unfit := func(at int) bool {
		return at < 0 || at > e.Last || slices.ContainsFunc(e.Untestable, func(s bisect.Span) bool { return s.First <= at && at <= s.Last })
	}
	switch running := d.State == bisect.Running; {
	case covered != e.Last:
		return "the gaps do not cover the line"
	case running && len(d.Next)+len(e.InFlight) == 0:
		return "it waits for nothing"
	case len(d.Next) > 0 && (!running || e.Spent || len(d.Next)+len(e.InFlight) > max(1, s.Slots)):
		return "it asks for too many runs"
	case slices.ContainsFunc(d.Next, unfit):
		return "it asks for a commit that cannot run"
	case (d.State == bisect.Found) != (len(d.Culprits) > 0):
		return "the state and the culprits disagree"
	case d.Range.First < 1 || d.Range.First > d.Range.Last || d.Range.Last > e.Last:
		return "the range is not within the line"
	case d.Forecast.Low > d.Forecast.Runs || d.Forecast.Runs > d.Forecast.High:
		return "the forecast is outside its range"
	case d.Reason == "":
		return "it gives no reason"
	}
	return ""
}

func FuzzAnyEvidenceGivesOneSoundDecision(f *testing.F) {
	for seed := range uint64(500) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		s, e := anyQuestion(seeded(seed))
		d := bisect.Decide(s, e)
		if flaw := flaw(s, e, d); flaw != "" {
			t.Fatalf("%s\n%+v\n%+v\n%+v", flaw, s, e, d)
		}
		if again := bisect.Decide(s, e); !reflect.DeepEqual(d, again) {
			t.Fatalf("the same evidence gave\n%+v\nand\n%+v", d, again)
		}
	})
}

func TestChangingTheUnitChangesNothing(t *testing.T) {
	commits := func(w simulate.World) (at []int) {
		for _, r := range simulate.Play(w).Runs {
			at = append(at, r.At)
		}
		return at
	}
	for _, scenario := range simulate.Scenarios() {
		if !slices.Contains([]string{"exact", "3-sigma", "two-modes", "counts", "negative", "timeouts", "none"}, scenario.Name) {
			continue
		}
		want := commits(scenario.World(1, 0))
		for _, unit := range []float64{1e-9, 60} {
			if got := commits(scenario.World(1, 0).Then(func(r *bisect.Run, _ int) { r.Value *= unit })); !slices.Equal(got, want) {
				t.Errorf("%s times %v ran\n%v, not\n%v", scenario.Name, unit, got, want)
			}
		}
	}
}

// BenchmarkDecide takes the runs that a search makes when the change is too
// small to find, so that every run bears on the decision.
func BenchmarkDecide(b *testing.B) {
	for _, kind := range []bisect.Kind{bisect.Metric, bisect.PassFail} {
		for _, last := range []int{256, 10_000_000} {
			for _, runs := range []int{20, 200, 2000} {
				rng := seeded(1)
				w := simulate.Steps(rng, last, simulate.Normal(rng, 0.04), 0.12/math.Sqrt(float64(runs)/4))
				if kind == bisect.PassFail {
					w = simulate.Rates(rng, last, 0.1, 0.1+1.5/math.Sqrt(float64(runs)))
					w.Settings.MinEffect = w.Effect / 2
				}
				b.Run(fmt.Sprintf("%s/commits=%d/runs=%d", kind, last, runs), func(b *testing.B) {
					s, e := w.Settings, w.Evidence
					s.MaxRuns, s.Slots, s.Confidence = runs, runs/20, 0.9999
					e.Runs = simulate.Play(w.With(func(own *bisect.Settings) { *own = s })).Runs
					for len(e.Runs) < runs {
						e.Runs = append(e.Runs, w.Run(e.Runs[rng.IntN(len(e.Runs))].At, len(e.Runs)))
					}
					s = w.Settings
					s.MaxRuns = 2 * runs
					for b.Loop() {
						bisect.Decide(s, e)
					}
				})
			}
		}
	}
}
