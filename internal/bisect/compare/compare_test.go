package compare

import (
	"encoding/json"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"bisectd/internal/bisect"
	"bisectd/internal/measure"
)

var comparisons = flag.Int("comparisons", 20, "how often to play each comparison; with -v, this gives the figures in docs/compare.md")

var byValue, byRate = bisect.Settings{Kind: bisect.Metric}, bisect.Settings{Kind: bisect.PassFail}

// sideSampler gives the n-th run of a comparison, on side 0 or 1.
type sideSampler func(rng *rand.Rand, side, n int) bisect.Sample

// sideStep has 3% noise, and B higher by a factor.
func sideStep(factor float64) sideSampler {
	return func(rng *rand.Rand, side, _ int) bisect.Sample {
		return bisect.Sample{Value: 2.5 * math.Exp(0.03*rng.NormFloat64()) * math.Pow(factor, float64(side))}
	}
}

func sideRates(a, b float64) sideSampler {
	return func(rng *rand.Rand, side, _ int) bisect.Sample {
		return bisect.Sample{Failed: rng.Float64() < []float64{a, b}[side]}
	}
}

func (sample sideSampler) with(change func(rng *rand.Rand, side, n int, s *bisect.Sample)) sideSampler {
	return func(rng *rand.Rand, side, n int) bisect.Sample {
		s := sample(rng, side, n)
		change(rng, side, n, &s)
		return s
	}
}

// sometimes multiplies a share of the values.
func (sample sideSampler) sometimes(share, factor float64) sideSampler {
	return sample.with(func(rng *rand.Rand, _, _ int, s *bisect.Sample) {
		if rng.Float64() < share {
			s.Value *= factor
		}
	})
}

// playSides runs a comparison to its end. Of the runs in flight, failures finish first.
func playSides(t testing.TB, s bisect.Settings, sample sideSampler, seed int) Decision {
	t.Helper()
	rng := rand.New(rand.NewPCG(uint64(seed), 2))
	var sides Evidence
	var flying []bisect.Run
	for {
		c := Decide(s, sides)
		if _, err := json.Marshal(c); err != nil || c.Reason == "" || len(c.Next)+len(flying) > max(s.Slots, 1) {
			t.Fatalf("seed %d: %+v, %v", seed, c, err)
		}
		if (c.State == Running) != (len(c.Next)+len(flying) > 0) {
			t.Fatalf("seed %d: %s with %d to run and %d in flight", seed, c.State, len(c.Next), len(flying))
		}
		if i := c.Effect.SizeInterval; i != nil && (c.State == Worse || c.State == Better) && i.Low <= 0 && i.High >= 0 && !strings.Contains(c.Reason, "some runs") {
			t.Fatalf("seed %d: %s, but the interval is %v", seed, c.State, *i)
		}
		if c.State != Running {
			return c
		}
		for _, side := range c.Next {
			flying = append(flying, bisect.Run{At: side, Sample: sample(rng, side, len(sides.Runs)+len(flying))})
			sides.InFlight = append(sides.InFlight, side)
		}
		first := max(slices.IndexFunc(flying, func(r bisect.Run) bool { return r.Failed }), 0)
		sides.Runs = append(sides.Runs, flying[first])
		flying, sides.InFlight = slices.Delete(flying, first, first+1), slices.Delete(sides.InFlight, first, first+1)
	}
}

// playManySides returns the share of each answer, and the mean number of runs.
func playManySides(t testing.TB, s bisect.Settings, sample sideSampler) (shares map[State]float64, runs float64) {
	shares, s.MaxRuns = map[State]float64{}, 600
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
		settings bisect.Settings
		sample   sideSampler
	}{
		"normal noise":    {byValue, equal},
		"spikes":          {byValue, equal.sometimes(0.1, 50)},
		"two modes":       {byValue, equal.sometimes(0.5, 1.3)},
		"drift":           {byValue, equal.with(func(_ *rand.Rand, _, n int, s *bisect.Sample) { s.Value *= 1 + 0.01*float64(n) })},
		"few digits":      {byValue, equal.with(func(_ *rand.Rand, _, _ int, s *bisect.Sample) { s.Value = math.Round(s.Value*5) - 12 })},
		"timeouts":        {byValue, equal.with(func(rng *rand.Rand, _, _ int, s *bisect.Sample) { s.TimedOut = rng.Float64() < 0.2 })},
		"10% flaky":       {bisect.Settings{Kind: bisect.PassFail, MinEffect: 0.2}, sideRates(0.1, 0.1)},
		"50% flaky":       {bisect.Settings{Kind: bisect.PassFail, MinEffect: 0.35}, sideRates(0.5, 0.5)},
		"flaky, in slots": {bisect.Settings{Kind: bisect.PassFail, Slots: 4, MinEffect: 0.35}, sideRates(0.3, 0.3)},
		"uneven machines": {byValue, equal.with(func(rng *rand.Rand, side, _ int, s *bisect.Sample) {
			if rng.Float64() < 0.2+0.6*float64(side) {
				s.Member, s.Value = "slow", 2*s.Value
			}
		})},
	} {
		t.Run(name, func(t *testing.T) {
			shares, runs := playManySides(t, test.settings, test.sample)
			wrong := shares[Worse] + shares[Better]
			t.Logf("called different %.1f%%, the same %.1f%%, in %.0f runs", 100*wrong, 100*shares[Same], runs)
			if wrong > 1-bisect.DefaultConfidence+1e-9 || shares[Same] < 0.8 {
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
		return sideStep(1).with(func(rng *rand.Rand, side, _ int, s *bisect.Sample) {
			if side == 1 && rng.Float64() < share {
				s.Value *= 2
			}
		})
	}
	rateSigmas := func(a, b float64) float64 { return 2 * math.Abs(math.Asin(math.Sqrt(a))-math.Asin(math.Sqrt(b))) }
	for name, test := range map[string]struct {
		settings bisect.Settings
		sample   sideSampler
		want     State
		sigmas   float64
		runs     float64
	}{
		"25% slower":             {byValue, sideStep(1.25), Worse, stepSigmas(1.25), 10},
		"10% faster":             {byValue, sideStep(0.9), Better, stepSigmas(0.9), 11},
		"6% slower":              {byValue, sideStep(1.06), Worse, stepSigmas(1.06), 20},
		"3% slower":              {byValue, sideStep(1.03), Worse, stepSigmas(1.03), 60},
		"lower is worse":         {bisect.Settings{Kind: bisect.Metric, Worse: measure.Lower}, sideStep(0.8), Worse, stepSigmas(0.8), 10},
		"25% among spikes":       {byValue, sideStep(1.25).sometimes(0.1, 50), Worse, 0, 20},
		"slow in 30% of runs":    {byValue, slowAtTimes(0.3), Worse, 0, 80},
		"slow in half, over 10%": {bisect.Settings{Kind: bisect.Metric, MinEffect: 0.1}, slowAtTimes(0.5), Worse, 0, 45},
		"too small":              {bisect.Settings{Kind: bisect.Metric, MinEffect: 0.2}, sideStep(1.03), Same, 0, 10},
		"equal within 5%":        {bisect.Settings{Kind: bisect.Metric, MinEffect: 0.05}, sideStep(1), Same, 0, 30},
		"broken":                 {byRate, sideRates(0, 1), Worse, rateSigmas(0, 1), 8},
		"50% flake fixed":        {byRate, sideRates(0.5, 0), Better, rateSigmas(0.5, 0), 36},
		"20% flake fixed":        {byRate, sideRates(0.2, 0), Better, rateSigmas(0.2, 0), 110},
		"10% to 50% flaky":       {byRate, sideRates(0.1, 0.5), Worse, rateSigmas(0.1, 0.5), 80},
		"both always green":      {byRate, sideRates(0, 0), Same, 0, 70},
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
		return func(_ *rand.Rand, side, _ int) bisect.Sample { return bisect.Sample{Value: []float64{a, b}[side]} }
	}
	hangs := func(sides ...int) sideSampler {
		return sideStep(1).with(func(_ *rand.Rand, side, _ int, s *bisect.Sample) { s.TimedOut = slices.Contains(sides, side) })
	}
	for name, test := range map[string]struct {
		settings bisect.Settings
		sample   sideSampler
		want     State
		runs     int
		says     string
	}{
		"equal counts":           {byValue, constant(7, 7), Same, 8, "B is the same as A. In 8 runs, the typical values do not differ at all."},
		"all zeros":              {bisect.Settings{Kind: bisect.Metric, MinEffect: 0.05}, constant(0, 0), Same, 8, ""},
		"from zero":              {bisect.Settings{Kind: bisect.Metric, MinEffect: 0.05}, constant(0, 1), Worse, 9, "B is worse than A."},
		"to zero":                {byValue, constant(4, 0), Better, 9, "by 100%"},
		"negative":               {byValue, constant(-10, -8), Worse, 9, "by 20%"},
		"B hangs":                {byValue, hangs(1), Worse, 9, "B is worse than A."},
		"A hangs":                {bisect.Settings{Kind: bisect.Metric, Worse: measure.Lower}, hangs(0), Better, 9, ""},
		"both hang":              {byValue, hangs(0, 1), Inconclusive, 20, "timed out"},
		"both hang, trusted":     {bisect.Settings{Kind: bisect.Metric, Deterministic: true}, hangs(0, 1), Inconclusive, 2, "timed out"},
		"one green run":          {bisect.Settings{Kind: bisect.PassFail, MaxRuns: 2}, sideRates(1, 0), Inconclusive, 2, "budget"},
		"what green rules out":   {byRate, sideRates(0, 0), Same, 68, "B failed in 0 of 34 runs: its failure rate is under 10%."},
		"least runs":             {bisect.Settings{Kind: bisect.Metric, MinRuns: 12}, sideStep(2), Worse, 24, ""},
		"deterministic fix":      {bisect.Settings{Kind: bisect.PassFail, Deterministic: true, Slots: 8}, sideRates(1, 0), Better, 2, ""},
		"deterministic, equal":   {bisect.Settings{Kind: bisect.PassFail, Deterministic: true}, sideRates(1, 1), Same, 2, ""},
		"deterministic count":    {bisect.Settings{Kind: bisect.Metric, Deterministic: true}, constant(100, 101), Worse, 2, "by 1%"},
		"deterministic, a speck": {bisect.Settings{Kind: bisect.Metric, Deterministic: true, MinEffect: 0.05}, constant(100, 101), Same, 2, ""},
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
	runs := func(side int, member string, values ...float64) (runs []bisect.Run) {
		for _, value := range values {
			runs = append(runs, bisect.Run{At: side, Sample: bisect.Sample{Member: member, Value: value, TimedOut: value == 0}})
		}
		return runs
	}
	for _, worse := range []measure.Direction{measure.Higher, measure.Lower} {
		for _, hangs := range [][2]bool{{true, false}, {false, true}, {true, true}} {
			values := map[bool][]float64{true: {0, 0, 2}, false: {2, 2, 2}}
			c := Decide(bisect.Settings{Kind: bisect.Metric, Worse: worse}, Evidence{Runs: slices.Concat(runs(0, "", values[hangs[0]]...), runs(1, "", values[hangs[1]]...))})
			if c.Effect.Size != nil || hangs != [2]bool{c.TimedOutBefore, c.Effect.AtLeast} {
				t.Errorf("%s is worse, and the sides hang %v: %+v", worse, hangs, c)
			}
		}
	}
	oneSlowMember := slices.Concat(runs(0, "slow", 0), runs(1, "slow", 0), runs(0, "fast", 2, 2), runs(1, "fast", 3, 3))
	if size := Decide(byValue, Evidence{Runs: oneSlowMember}).Effect.Size; size == nil || math.Abs(*size-0.5) > 1e-9 {
		t.Error("a member that times out hides what the other shows")
	}
}

func TestCompareAlternatesSoThatDriftCancels(t *testing.T) {
	if next := Decide(bisect.Settings{Kind: bisect.Metric, Slots: 8}, Evidence{}).Next; !slices.Equal(next, []int{0, 1, 1, 0, 1, 0, 0, 1}) {
		t.Errorf("order %v", next)
	}
}

func TestCompareStopsAtASideThatCannotBeTested(t *testing.T) {
	c := Decide(byValue, Evidence{Runs: []bisect.Run{{At: 0, Sample: bisect.Sample{Value: 1}}, {At: 1, Skip: true}}})
	if c.State != Inconclusive || c.Reason != "B cannot be tested." {
		t.Errorf("%s: %s", c.State, c.Reason)
	}
}

func TestCompareBoundsADifferenceAwayFromZero(t *testing.T) {
	for name, test := range map[string]struct {
		settings bisect.Settings
		sample   sideSampler
	}{
		"a fix":        {byRate, sideRates(1, 0)},
		"a flake":      {byRate, sideRates(0.5, 0)},
		"a little":     {byValue, sideStep(0.95)},
		"a great deal": {byValue, sideStep(0.5)},
	} {
		bounded := 0
		for seed := range *comparisons {
			if c := playSides(t, test.settings, test.sample, seed); c.State == Better && c.Effect.SizeInterval != nil && c.Effect.SizeInterval.High < 0 {
				bounded++
			}
		}
		if t.Logf("%s: %d of %d", name, bounded, *comparisons); 4*bounded < 3**comparisons {
			t.Errorf("%s: only %d of %d are better, with an interval below 0", name, bounded, *comparisons)
		}
	}
}

func TestCompareIntervalHoldsTheTruth(t *testing.T) {
	for name, test := range map[string]struct {
		settings bisect.Settings
		sample   sideSampler
		truth    float64
	}{
		"metric":       {bisect.Settings{Kind: bisect.Metric, MinRuns: 8}, sideStep(1.06), 0.06},
		"failure rate": {byRate, sideRates(0.1, 0.6), 0.5},
	} {
		missed := 0
		for seed := range *comparisons {
			if i := playSides(t, test.settings, test.sample, seed).Effect.SizeInterval; i == nil || i.Low > test.truth || i.High < test.truth {
				missed++
			}
		}
		if float64(missed) > (1-bisect.DefaultConfidence)*float64(*comparisons) {
			t.Errorf("%s: %d of %d intervals miss", name, missed, *comparisons)
		}
	}
}

func BenchmarkCompareAThousandRuns(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	var sides Evidence
	for n := range 1000 {
		sides.Runs = append(sides.Runs, bisect.Run{At: n % 2, Sample: sideStep(1)(rng, n%2, n)})
	}
	for b.Loop() {
		Decide(byValue, sides)
	}
}

func TestSameSaysWhatItLeavesOpenAboutRareRuns(t *testing.T) {
	var runs []bisect.Run
	for n := range 60 {
		runs = append(runs, bisect.Run{At: n % 2, Sample: bisect.Sample{Value: 100 + float64(n%7)/10}})
	}
	runs[31].Value = 900
	c := Decide(bisect.Settings{Kind: bisect.Metric, MinEffect: 0.1}, Evidence{Runs: runs})
	if want := "1 of B's 30 runs lay well beyond A's worst, which leaves room for that in up to 25% of runs."; c.State != Same || !strings.HasSuffix(c.RuledOut, want) {
		t.Errorf("got %s: %s", c.State, c.RuledOut)
	}
}

func TestADriftNeitherHidesADifferenceNorHoldsUpAnAnswer(t *testing.T) {
	for factor, want := range map[float64]State{1: Same, 1.09: Worse} {
		s, rng := bisect.Settings{Kind: bisect.Metric, MinEffect: 0.045, MaxRuns: 60}, rand.New(rand.NewPCG(1, 1))
		var e Evidence
		d := Decide(s, e)
		for ; d.State == Running; d = Decide(s, e) {
			value := math.Pow(factor, float64(d.Next[0])) * math.Exp(0.015*float64(len(e.Runs))+0.03*rng.NormFloat64())
			e.Runs = append(e.Runs, bisect.Run{At: d.Next[0], Sample: bisect.Sample{Value: value}})
		}
		if d.State != want {
			t.Errorf("a factor of %v is %s after %d runs", factor, d.State, len(e.Runs))
		}
	}
}
