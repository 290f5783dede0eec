package bisect

import (
	"encoding/json"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"bisectd/internal/measure"
)

var comparisons = flag.Int("comparisons", 20, "how often to play each comparison; with -v, this gives the figures in docs/hunts.md")

var byValue, byRate = Settings{Kind: Metric}, Settings{Kind: PassFail}

// sideSampler gives the n-th run of a comparison, on side 0 or 1.
type sideSampler func(rng *rand.Rand, side, n int) Sample

// sideStep has 3% noise, and B higher by a factor.
func sideStep(factor float64) sideSampler {
	return func(rng *rand.Rand, side, _ int) Sample {
		return Sample{Value: 2.5 * math.Exp(0.03*rng.NormFloat64()) * math.Pow(factor, float64(side))}
	}
}

func sideRates(a, b float64) sideSampler {
	return func(rng *rand.Rand, side, _ int) Sample { return Sample{Failed: rng.Float64() < []float64{a, b}[side]} }
}

func (sample sideSampler) with(change func(rng *rand.Rand, side, n int, s *Sample)) sideSampler {
	return func(rng *rand.Rand, side, n int) Sample {
		s := sample(rng, side, n)
		change(rng, side, n, &s)
		return s
	}
}

// sometimes multiplies a share of the values.
func (sample sideSampler) sometimes(share, factor float64) sideSampler {
	return sample.with(func(rng *rand.Rand, _, _ int, s *Sample) {
		if rng.Float64() < share {
			s.Value *= factor
		}
	})
}

// playSides runs a comparison to its end. Of the runs in flight, failures finish first.
func playSides(t testing.TB, s Settings, sample sideSampler, seed int) Comparison {
	t.Helper()
	rng := rand.New(rand.NewPCG(uint64(seed), 2))
	var sides Sides
	var flying []Run
	for {
		c := Compare(s, sides)
		if _, err := json.Marshal(c); err != nil || c.Reason == "" || len(c.Next)+len(flying) > max(s.Slots, 1) {
			t.Fatalf("seed %d: %+v, %v", seed, c, err)
		}
		if (c.State == CompareRunning) != (len(c.Next)+len(flying) > 0) {
			t.Fatalf("seed %d: %s with %d to run and %d in flight", seed, c.State, len(c.Next), len(flying))
		}
		if i := c.Effect.SizeInterval; i != nil && (c.State == CompareWorse || c.State == CompareBetter) && i.Low < 0 && i.High > 0 && !strings.Contains(c.Reason, "some runs") {
			t.Fatalf("seed %d: %s, but the interval is %v", seed, c.State, *i)
		}
		if c.State != CompareRunning {
			return c
		}
		for _, side := range c.Next {
			flying = append(flying, Run{At: side, Sample: sample(rng, side, len(sides.Runs)+len(flying))})
			sides.InFlight = append(sides.InFlight, side)
		}
		first := max(slices.IndexFunc(flying, func(r Run) bool { return r.Failed }), 0)
		sides.Runs = append(sides.Runs, flying[first])
		flying, sides.InFlight = slices.Delete(flying, first, first+1), slices.Delete(sides.InFlight, first, first+1)
	}
}

// playManySides returns the share of each answer, and the mean number of runs.
func playManySides(t testing.TB, s Settings, sample sideSampler) (shares map[CompareState]float64, runs float64) {
	shares, s.MaxRuns = map[CompareState]float64{}, 600
	for seed := range *comparisons {
		c := playSides(t, s, sample, seed)
		shares[c.State] += 1 / float64(*comparisons)
		runs += float64(c.A.Runs + c.B.Runs)
	}
	return shares, runs / float64(*comparisons)
}

func TestCompareKeepsItsConfidenceOnEqualSides(t *testing.T) {
	equal := sideStep(1)
	for name, test := range map[string]struct {
		settings Settings
		sample   sideSampler
	}{
		"normal noise":    {byValue, equal},
		"spikes":          {byValue, equal.sometimes(0.1, 50)},
		"two modes":       {byValue, equal.sometimes(0.5, 1.3)},
		"drift":           {byValue, equal.with(func(_ *rand.Rand, _, n int, s *Sample) { s.Value *= 1 + 0.01*float64(n) })},
		"few digits":      {byValue, equal.with(func(_ *rand.Rand, _, _ int, s *Sample) { s.Value = math.Round(s.Value*5) - 12 })},
		"timeouts":        {byValue, equal.with(func(rng *rand.Rand, _, _ int, s *Sample) { s.TimedOut = rng.Float64() < 0.2 })},
		"10% flaky":       {Settings{Kind: PassFail, MinEffect: 0.2}, sideRates(0.1, 0.1)},
		"50% flaky":       {Settings{Kind: PassFail, MinEffect: 0.35}, sideRates(0.5, 0.5)},
		"flaky, in slots": {Settings{Kind: PassFail, Slots: 4, MinEffect: 0.35}, sideRates(0.3, 0.3)},
		"uneven machines": {byValue, equal.with(func(rng *rand.Rand, side, _ int, s *Sample) {
			if rng.Float64() < 0.2+0.6*float64(side) {
				s.Member, s.Value = "slow", 2*s.Value
			}
		})},
	} {
		t.Run(name, func(t *testing.T) {
			shares, runs := playManySides(t, test.settings, test.sample)
			wrong := shares[CompareWorse] + shares[CompareBetter]
			t.Logf("called different %.1f%%, the same %.1f%%, in %.0f runs", 100*wrong, 100*shares[CompareSame], runs)
			if wrong > 1-DefaultConfidence+1e-9 || shares[CompareSame] < 0.8 {
				t.Errorf("answers: %v", shares)
			}
		})
	}
}

// fixedSizeRuns is what a two-sided test at 5% needs, both sides together, to
// have the given power, if it is told the difference beforehand in standard
// deviations. It is the normal formula with Guenther's correction for Student's t.
func fixedSizeRuns(sigmas, power float64) int {
	z := distuv.UnitNormal.Quantile
	each := 2*math.Pow((z(0.975)+z(min(power, 0.999)))/sigmas, 2) + z(0.975)*z(0.975)/4
	return 2 * int(math.Ceil(each))
}

func TestCompareFindsDifferences(t *testing.T) {
	stepSigmas := func(factor float64) float64 { return math.Abs(math.Log(factor)) / 0.03 }
	slowAtTimes := func(share float64) sideSampler {
		return sideStep(1).with(func(rng *rand.Rand, side, _ int, s *Sample) {
			if side == 1 && rng.Float64() < share {
				s.Value *= 2
			}
		})
	}
	rateSigmas := func(a, b float64) float64 { return 2 * math.Abs(math.Asin(math.Sqrt(a))-math.Asin(math.Sqrt(b))) }
	for name, test := range map[string]struct {
		settings Settings
		sample   sideSampler
		want     CompareState
		sigmas   float64
		runs     float64
	}{
		"25% slower":             {byValue, sideStep(1.25), CompareWorse, stepSigmas(1.25), 10},
		"10% faster":             {byValue, sideStep(0.9), CompareBetter, stepSigmas(0.9), 11},
		"6% slower":              {byValue, sideStep(1.06), CompareWorse, stepSigmas(1.06), 20},
		"3% slower":              {byValue, sideStep(1.03), CompareWorse, stepSigmas(1.03), 60},
		"lower is worse":         {Settings{Kind: Metric, Worse: measure.Lower}, sideStep(0.8), CompareWorse, stepSigmas(0.8), 10},
		"25% among spikes":       {byValue, sideStep(1.25).sometimes(0.1, 50), CompareWorse, 0, 20},
		"slow in 30% of runs":    {byValue, slowAtTimes(0.3), CompareWorse, 0, 80},
		"slow in half, over 10%": {Settings{Kind: Metric, MinEffect: 0.1}, slowAtTimes(0.5), CompareWorse, 0, 45},
		"too small":              {Settings{Kind: Metric, MinEffect: 0.2}, sideStep(1.03), CompareSame, 0, 10},
		"equal within 5%":        {Settings{Kind: Metric, MinEffect: 0.05}, sideStep(1), CompareSame, 0, 30},
		"broken":                 {byRate, sideRates(0, 1), CompareWorse, rateSigmas(0, 1), 8},
		"50% flake fixed":        {byRate, sideRates(0.5, 0), CompareBetter, rateSigmas(0.5, 0), 36},
		"20% flake fixed":        {byRate, sideRates(0.2, 0), CompareBetter, rateSigmas(0.2, 0), 110},
		"10% to 50% flaky":       {byRate, sideRates(0.1, 0.5), CompareWorse, rateSigmas(0.1, 0.5), 80},
		"both always green":      {byRate, sideRates(0, 0), CompareSame, 0, 70},
	} {
		t.Run(name, func(t *testing.T) {
			shares, runs := playManySides(t, test.settings, test.sample)
			t.Logf("right %.1f%%, in %.1f runs", 100*shares[test.want], runs)
			if test.sigmas > 0 {
				t.Logf("a fixed-size test of that power takes %d, and one of 80%% power %d", fixedSizeRuns(test.sigmas, shares[test.want]), fixedSizeRuns(test.sigmas, 0.8))
			}
			if shares[test.want] < 0.9 || runs > test.runs {
				t.Errorf("answers %v in %.1f runs, want %s in at most %.0f", shares, runs, test.want, test.runs)
			}
		})
	}
}

func TestCompareEdges(t *testing.T) {
	constant := func(a, b float64) sideSampler {
		return func(_ *rand.Rand, side, _ int) Sample { return Sample{Value: []float64{a, b}[side]} }
	}
	hangs := func(sides ...int) sideSampler {
		return sideStep(1).with(func(_ *rand.Rand, side, _ int, s *Sample) { s.TimedOut = slices.Contains(sides, side) })
	}
	for name, test := range map[string]struct {
		settings Settings
		sample   sideSampler
		want     CompareState
		runs     int
		says     string
	}{
		"equal counts":           {byValue, constant(7, 7), CompareSame, 8, "B is the same as A. In 8 runs, the typical values do not differ at all."},
		"all zeros":              {Settings{Kind: Metric, MinEffect: 0.05}, constant(0, 0), CompareSame, 8, ""},
		"from zero":              {Settings{Kind: Metric, MinEffect: 0.05}, constant(0, 1), CompareWorse, 9, "B is worse than A."},
		"to zero":                {byValue, constant(4, 0), CompareBetter, 9, "by 100%"},
		"negative":               {byValue, constant(-10, -8), CompareWorse, 9, "by 20%"},
		"B hangs":                {byValue, hangs(1), CompareWorse, 9, "B is worse than A."},
		"A hangs":                {Settings{Kind: Metric, Worse: measure.Lower}, hangs(0), CompareBetter, 9, ""},
		"both hang":              {byValue, hangs(0, 1), CompareInconclusive, 20, "timed out"},
		"both hang, trusted":     {Settings{Kind: Metric, Deterministic: true}, hangs(0, 1), CompareInconclusive, 2, "timed out"},
		"one green run":          {Settings{Kind: PassFail, MaxRuns: 2}, sideRates(1, 0), CompareInconclusive, 2, "budget"},
		"what green rules out":   {byRate, sideRates(0, 0), CompareSame, 68, "B failed in 0 of 34 runs: its failure rate is under 10%."},
		"least runs":             {Settings{Kind: Metric, MinRuns: 12}, sideStep(2), CompareWorse, 24, ""},
		"deterministic fix":      {Settings{Kind: PassFail, Deterministic: true, Slots: 8}, sideRates(1, 0), CompareBetter, 2, ""},
		"deterministic, equal":   {Settings{Kind: PassFail, Deterministic: true}, sideRates(1, 1), CompareSame, 2, ""},
		"deterministic count":    {Settings{Kind: Metric, Deterministic: true}, constant(100, 101), CompareWorse, 2, "by 1%"},
		"deterministic, a speck": {Settings{Kind: Metric, Deterministic: true, MinEffect: 0.05}, constant(100, 101), CompareSame, 2, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := playSides(t, test.settings, test.sample, 1)
			if said := c.Reason + " " + c.RuledOut; c.State != test.want || c.A.Runs+c.B.Runs != test.runs || !strings.Contains(said, test.says) {
				t.Errorf("%s after %d runs: %s", c.State, c.A.Runs+c.B.Runs, said)
			}
		})
	}
}

func TestCompareGivesTimeoutsNoSize(t *testing.T) {
	runs := func(side int, member string, values ...float64) (runs []Run) {
		for _, value := range values {
			runs = append(runs, Run{At: side, Sample: Sample{Member: member, Value: value, TimedOut: value == 0}})
		}
		return runs
	}
	for _, worse := range []measure.Direction{measure.Higher, measure.Lower} {
		for _, hangs := range [][2]bool{{true, false}, {false, true}, {true, true}} {
			values := map[bool][]float64{true: {0, 0, 2}, false: {2, 2, 2}}
			c := Compare(Settings{Kind: Metric, Worse: worse}, Sides{Runs: slices.Concat(runs(0, "", values[hangs[0]]...), runs(1, "", values[hangs[1]]...))})
			if c.Effect.Size != nil || hangs != [2]bool{c.TimedOutBefore, c.Effect.AtLeast} {
				t.Errorf("%s is worse, and the sides hang %v: %+v", worse, hangs, c)
			}
		}
	}
	oneSlowMember := slices.Concat(runs(0, "slow", 0), runs(1, "slow", 0), runs(0, "fast", 2, 2), runs(1, "fast", 3, 3))
	if size := Compare(byValue, Sides{Runs: oneSlowMember}).Effect.Size; size == nil || math.Abs(*size-0.5) > 1e-9 {
		t.Error("a member that times out hides what the other shows")
	}
}

func TestCompareAlternatesSoThatDriftCancels(t *testing.T) {
	if next := Compare(Settings{Kind: Metric, Slots: 8}, Sides{}).Next; !slices.Equal(next, []int{0, 1, 1, 0, 1, 0, 0, 1}) {
		t.Errorf("order %v", next)
	}
}

func TestCompareStopsAtASideThatCannotBeTested(t *testing.T) {
	c := Compare(byValue, Sides{Runs: []Run{{At: 0, Sample: Sample{Value: 1}}, {At: 1, Skip: true}}})
	if c.State != CompareInconclusive || c.Reason != "B cannot be tested." {
		t.Errorf("%s: %s", c.State, c.Reason)
	}
}

func TestCompareIntervalHoldsTheTruth(t *testing.T) {
	for name, test := range map[string]struct {
		settings Settings
		sample   sideSampler
		truth    float64
	}{
		"metric":       {Settings{Kind: Metric, MinRuns: 8}, sideStep(1.06), 0.06},
		"failure rate": {byRate, sideRates(0.1, 0.6), 0.5},
	} {
		missed := 0
		for seed := range *comparisons {
			if i := playSides(t, test.settings, test.sample, seed).Effect.SizeInterval; i.Low > test.truth || i.High < test.truth {
				missed++
			}
		}
		if float64(missed) > (1-DefaultConfidence)*float64(*comparisons) {
			t.Errorf("%s: %d of %d intervals miss", name, missed, *comparisons)
		}
	}
}

func BenchmarkCompareAThousandRuns(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	var sides Sides
	for n := range 1000 {
		sides.Runs = append(sides.Runs, Run{At: n % 2, Sample: sideStep(1)(rng, n%2, n)})
	}
	for b.Loop() {
		Compare(byValue, sides)
	}
}
