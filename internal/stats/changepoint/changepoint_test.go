package changepoint

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// generate makes a series of n values, the same for the same seed.
func generate(seed uint64, n int, value func(i int, r *rand.Rand) float64) []float64 {
	r := rand.New(rand.NewPCG(seed, 7))
	values := make([]float64, n)
	for i := range values {
		values[i] = value(i, r)
	}
	return values
}

func indicator(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func confirmedIndexes(values []float64) (indexes []int) {
	for _, c := range Detect(values) {
		if c.Confirmed {
			indexes = append(indexes, c.Index)
		}
	}
	return indexes
}

func TestDetectFindsPlantedSteps(t *testing.T) {
	for name, c := range map[string]struct {
		want  []int
		slack int
		value func(i int, r *rand.Rand) float64
	}{
		"one step": {[]int{120}, 1, func(i int, r *rand.Rand) float64 { return 100 + 10*indicator(i >= 120) + 2*r.NormFloat64() }},
		"small after large": {[]int{60, 140}, 3, func(i int, r *rand.Rand) float64 {
			return 500 - 400*indicator(i >= 60) + 3*indicator(i >= 140) + r.NormFloat64()
		}},
		"six bad nights": {[]int{90, 96}, 0, func(i int, r *rand.Rand) float64 { return 100 + 30*indicator(i >= 90 && i < 96) + r.NormFloat64() }},
		"among spikes": {[]int{100}, 3, func(i int, r *rand.Rand) float64 {
			return 100 + 4*indicator(i >= 100) + r.NormFloat64() + 500*indicator(r.Float64() < 0.05)
		}},
		"below zero":   {[]int{50}, 0, func(i int, r *rand.Rand) float64 { return -10*indicator(i >= 50) + r.NormFloat64() }},
		"broken test":  {[]int{195}, 0, func(i int, _ *rand.Rand) float64 { return indicator(i >= 195) }},
		"flakier test": {[]int{100}, 12, func(i int, r *rand.Rand) float64 { return indicator(r.Float64() < 0.02+0.4*indicator(i >= 100)) }},
		"slow mode more often": {[]int{100}, 15, func(i int, r *rand.Rand) float64 {
			return 100 + r.NormFloat64() + 30*indicator(r.Float64() < 0.03+0.6*indicator(i >= 100))
		}},
	} {
		right := 0
		for seed := range uint64(20) {
			got := confirmedIndexes(generate(seed, 200, c.value))
			if slices.EqualFunc(got, c.want, func(a, b int) bool { return max(a-b, b-a) <= c.slack }) {
				right++
			}
		}
		if right < 18 {
			t.Errorf("%s: right in %d of 20 series", name, right)
		}
	}
}

// steadySeries holds kinds of noise with no change in them.
var steadySeries = map[string]func(i int, r *rand.Rand) float64{
	"normal":     func(_ int, r *rand.Rand) float64 { return 100 + 3*r.NormFloat64() },
	"skewed":     func(_ int, r *rand.Rand) float64 { return math.Exp(r.NormFloat64()) },
	"two modes":  func(_ int, r *rand.Rand) float64 { return 100 + r.NormFloat64() + 30*indicator(r.Float64() < 0.4) },
	"coarse":     func(_ int, r *rand.Rand) float64 { return math.Round(10 + 0.4*r.NormFloat64()) },
	"rare flake": func(_ int, r *rand.Rand) float64 { return indicator(r.Float64() < 0.02) },
	"coin":       func(_ int, r *rand.Rand) float64 { return indicator(r.Float64() < 0.5) },
	"burst":      func(i int, r *rand.Rand) float64 { return 100 + r.NormFloat64() + 50*indicator(i >= 80 && i < 83) },
	"trivial":    func(i int, _ *rand.Rand) float64 { return 1e6 + 8*indicator(i >= 80) },
}

func TestDetectIsQuietOnNoise(t *testing.T) {
	for name, value := range steadySeries {
		var confirmed, suspects int
		for seed := range uint64(50) {
			for _, c := range Detect(generate(seed, 200, value)) {
				if c.Confirmed {
					confirmed++
				} else {
					suspects++
				}
			}
		}
		if confirmed > 1 || suspects > 5 {
			t.Errorf("%s: %d changes and %d suspects in 50 series", name, confirmed, suspects)
		}
	}
}

func TestASuspectIsConfirmedOrFades(t *testing.T) {
	steady := []float64{2.61, 2.58, 2.66, 2.6, 2.55, 2.63, 2.59, 2.64, 2.57, 2.62}
	slow := []float64{3.64, 3.7, 3.59, 3.66, 3.61}
	for n := 1; n <= len(slow); n++ {
		got := Detect(slices.Concat(steady, slow[:n]))
		if len(got) != 1 || got[0].Index != 10 || got[0].Confirmed != (n == 5) || got[0].Strength < confirmZ || math.Abs(got[0].After/got[0].Before-1.4) > 0.02 {
			t.Errorf("%d slow values: %+v", n, got)
		}
	}
	if got := Detect(slices.Concat(steady, slow[:2], steady[:1])); len(got) != 0 {
		t.Errorf("a spike that is over: %+v", got)
	}
}

func TestDetectGivesRatesAndCountsGaps(t *testing.T) {
	values := slices.Concat(slices.Repeat([]float64{0}, 40), []float64{math.NaN(), math.Inf(1)}, slices.Repeat([]float64{1, 1, 1, 0}, 10))
	got := Detect(values)
	if len(got) != 1 || got[0].Index != 42 || got[0].Before != 0 || math.Abs(got[0].After-0.75) > 1e-9 {
		t.Errorf("got %+v", got)
	}
}

func TestDetectIgnoresScale(t *testing.T) {
	values := generate(1, 100, func(i int, r *rand.Rand) float64 { return 1 + 0.1*indicator(i >= 40) + 0.01*r.NormFloat64() })
	for _, factor := range []float64{1e-300, -1, 1e300} {
		scaled := slices.Clone(values)
		for i := range scaled {
			scaled[i] *= factor
		}
		if got := confirmedIndexes(scaled); !slices.Equal(got, []int{40}) {
			t.Errorf("times %g: %v", factor, got)
		}
	}
}

func FuzzDetect(f *testing.F) {
	f.Add([]byte{})
	f.Add([]byte{1, 1, 1, 1, 1, 1, 1, 1, 200, 200, 200, 201, 200, 255, 200, 3})
	special := []float64{0, 1, math.NaN(), math.Inf(1), math.MaxFloat64, -math.MaxFloat64, math.SmallestNonzeroFloat64}
	f.Fuzz(func(t *testing.T, data []byte) {
		values := make([]float64, len(data))
		for i, b := range data {
			if values[i] = float64(b); int(b) < len(special) {
				values[i] = special[b]
			}
		}
		previous := 0
		for _, c := range Detect(values) {
			if sum := c.Before/4 + c.After/4 + c.Strength + values[c.Index]/4; c.Index <= previous || math.IsNaN(sum) || math.IsInf(sum, 0) {
				t.Fatalf("%+v after %d", c, previous)
			}
			previous = c.Index
		}
	})
}

// BenchmarkDetect examines 1,000 series of 1,000 points, half of them with three steps.
func BenchmarkDetect(b *testing.B) {
	series := make([][]float64, 1000)
	for seed := range series {
		series[seed] = generate(uint64(seed), 1000, func(i int, r *rand.Rand) float64 {
			return 100 + float64(seed%2*(i/300)*5) + 2*r.NormFloat64()
		})
	}
	for b.Loop() {
		for _, values := range series {
			Detect(values)
		}
	}
}
