package panel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"bisectd/internal/stats"
)

// line has two runs at each of some sites, on one machine.
func line(sites int) *Design {
	runs := make([]Run, 2*sites)
	for i := range runs {
		runs[i].Site = i % sites
	}
	return NewDesign(runs)
}

func fill(d *Design, value func(run, site int) float64) []float64 {
	column := make([]float64, len(d.runs))
	for i, r := range d.runs {
		column[i] = value(i, r.Site)
	}
	return column
}

func from(site, first int, step float64) float64 {
	if site >= first {
		return step
	}
	return 0
}

func TestMiddleIsTheMedian(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for n := 1; n < 60; n++ {
		values := make([]float64, n)
		for i := range values {
			values[i] = float64(rng.IntN(n))
		}
		if want, got := stats.Median(values), middle(slices.Clone(values)); got != want {
			t.Errorf("the middle of %v is %v, want %v", values, got, want)
		}
	}
}

func TestSharesAreLearnedDespiteStepsSpikesAndGaps(t *testing.T) {
	rng, d := rand.New(rand.NewPCG(2, 1)), line(60)
	machine := fill(d, func(int, int) float64 { return rng.NormFloat64() })
	feeling := func(share float64, more func(run, site int) float64) []float64 {
		return fill(d, func(run, site int) float64 { return share*machine[run] + 0.2*rng.NormFloat64() + more(run, site) })
	}
	nothing := func(int, int) float64 { return 0 }
	columns := [][]float64{
		feeling(2, nothing), feeling(0.5, nothing), feeling(-1, nothing), feeling(1, nothing), feeling(1, nothing),
		feeling(1, func(_, site int) float64 { return from(site, 30, 8) }),
		feeling(1, func(run, _ int) float64 { return from(run%7, 6, 50) }),
		feeling(1, func(_, site int) float64 { return from(site, 40, math.NaN()) }),
		feeling(0, nothing), fill(d, nothing), nil,
	}
	shared := d.SharedNoise(columns, func(int) bool { return true })
	for j := range 5 {
		if shared[j] == nil {
			t.Fatalf("column %d shares nothing", j)
		}
		rest := fill(d, func(run, _ int) float64 { return columns[j][run] - shared[j][run] })
		if left := stat.StdDev(rest, nil); left > 0.4 {
			t.Errorf("column %d keeps a noise of %.2f, where its own is 0.2", j, left)
		}
	}
	for j := 8; j < len(columns); j++ {
		if shared[j] != nil {
			t.Errorf("column %d does not feel the machine, and has a shared part", j)
		}
	}
}

func TestAStepIsMeasuredBesideAnotherAndBetweenMachines(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 1))
	runs := make([]Run, 120)
	for i := range runs {
		// The slow machine ran mostly the later sites.
		runs[i] = Run{Site: i % 12, Group: min(1, rng.IntN(2+i%12))}
	}
	d := NewDesign(runs)
	s := d.Series(fill(d, func(run, site int) float64 {
		return from(site, 4, 2) + from(site, 9, -10) + 30*float64(runs[run].Group) + 0.5*rng.NormFloat64()
	}))
	if step := s.StepAt(3, nil); math.Abs(step.Size-2) > 0.4 || !step.Rises(4) || step.Stretch != (Stretch{0, 8}) {
		t.Errorf("the step of 2 is %+v", step)
	}
	if step := s.StepAt(6, nil); step.Rises(2) {
		t.Errorf("where nothing steps there is %+v", step)
	}
}

func TestSpikesAtOneSiteAreNoRise(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 1))
	runs := slices.Concat(slices.Repeat([]Run{{Site: 0}}, 5), slices.Repeat([]Run{{Site: 1}}, 15))
	d := NewDesign(runs)
	s := d.Series(fill(d, func(run, _ int) float64 { return from(2, run, -100) + rng.NormFloat64() }))
	if step := s.StepAt(0, nil); step.Rises(3) {
		t.Errorf("three low runs of five pass for a step: %+v", step)
	}
}

func TestARiseLeavesOutStraysButNeverAWholeSite(t *testing.T) {
	d := NewDesign(slices.Concat(slices.Repeat([]Run{{Site: 0}}, 4), slices.Repeat([]Run{{Site: 1}}, 6)))
	if rise, noise := d.Series([]float64{0, 1, -1, 0, 0, 1, -1, 700, 1, -1}).Rise(0, 1); math.Abs(rise.Size) > 0.01 || noise > 1.3 {
		t.Errorf("with one stray the rise is %+v, and the noise %v", rise, noise)
	}
	if rise, _ := d.Series([]float64{-90, -90.1, -70, -70.1, 0, 0.1, 0, 0.1, 0, 0.1}).Rise(0, 1); math.Abs(rise.Size-80) > 1 {
		t.Errorf("from a site whose runs all lie far from their median, the rise is %+v", rise)
	}
}

func TestTwoRunsShowTheNoiseThatASuiteShares(t *testing.T) {
	d := NewDesign([]Run{{Site: 0}, {Site: 1}})
	var columns [][]float64
	for _, rise := range []float64{3, 0.9, 1, 1.1, 1, 0.95, 1.05} {
		columns = append(columns, []float64{-rise / 2, rise / 2})
	}
	if part := d.SharedNoise(columns, func(j int) bool { return j > 0 })[0]; part == nil || math.Abs(part[1]-part[0]-1) > 0.2 {
		t.Errorf("the others rise by 1, and foretell %v", part)
	}
}

func TestHowSeriesDifferSharpensAStepOnlyIfTheyFeelTheMachineUnequally(t *testing.T) {
	const trials, others = 100, 30
	for _, unequal := range []float64{0, 1} {
		rng, d := rand.New(rand.NewPCG(6, 1)), line(12)
		var squares, left float64
		for range trials {
			machine := fill(d, func(int, int) float64 { return rng.NormFloat64() })
			var series []*Series
			for range others {
				// All of them speed up where the one that is measured stays.
				share := 1 + unequal*(rng.Float64()-0.5)
				series = append(series, d.Series(fill(d, func(run, site int) float64 {
					return (share-1)*machine[run] + 0.3*rng.NormFloat64() + from(site, 6, -2)
				})))
			}
			step := d.Series(machine).StepAt(5, nil)
			beside := step.Beside(series)
			squares, left = squares+beside.Size*beside.Size/(beside.Error*beside.Error)/trials, left+beside.Error/step.Error/trials
		}
		if squares > 1.6 || left < 0.6 != (unequal > 0) {
			t.Errorf("with shares %v apart, %.2f of the error is left, and the mean squared score is %.2f", unequal, left, squares)
		}
	}
}

func TestManySeriesAreNoMoreChancesOfAStep(t *testing.T) {
	rng, d := rand.New(rand.NewPCG(5, 1)), line(10)
	shares := slices.Repeat([]float64{1.0 / 9}, 9)
	var all []*Series
	for range 1000 {
		all = append(all, d.Series(fill(d, func(int, int) float64 { return rng.NormFloat64() })))
	}
	if p := StepsTogether(all, shares); slices.Max(p) > 0 {
		t.Errorf("noise alone gives steps: %.2f", p)
	}
	exact := d.Series(fill(d, func(_, site int) float64 { return from(site, 3, 0.001) + from(site, 7, -0.002) }))
	for gap, p := range StepsTogether(append(all, exact), shares) {
		if p > 0.9 != (gap == 2 || gap == 6) {
			t.Errorf("an exact series steps in gaps 2 and 6, and gap %d has %.2f", gap, p)
		}
	}
}

func TestASeriesFollowsOnlyOneThatSharesItsNoise(t *testing.T) {
	d, rng := line(30), rand.New(rand.NewPCG(3, 1))
	noise := fill(d, func(int, int) float64 { return rng.NormFloat64() })
	s := d.Series(fill(d, func(run, site int) float64 { return noise[run] + from(site, 12, 9) }))
	for name, c := range map[string]struct {
		value   func(run, site int) float64
		follows bool
	}{
		"a sibling":                         {func(run, _ int) float64 { return noise[run] + rng.NormFloat64()/2 }, true},
		"noise of its own":                  {func(int, int) float64 { return rng.NormFloat64() }, false},
		"an exact count with the same step": {func(_, site int) float64 { return from(site, 12, 1) }, false},
	} {
		if got := s.Follows(d.Series(fill(d, c.value))); got != c.follows {
			t.Errorf("%s: follows is %v", name, got)
		}
	}
}

func TestASiblingTakesOffItsNoiseButNotAStepThatBothTake(t *testing.T) {
	rng, d := rand.New(rand.NewPCG(7, 1)), line(30)
	pair := fill(d, func(int, int) float64 { return rng.NormFloat64() })
	inPair := func(step float64) []float64 {
		return fill(d, func(run, site int) float64 { return pair[run] + 0.2*rng.NormFloat64() + from(site, 15, step) })
	}
	var strangers []*Series
	for range 10 {
		strangers = append(strangers, d.Series(fill(d, func(int, int) float64 { return rng.NormFloat64() })))
	}
	column := inPair(3)
	without := func(others ...*Series) *Series {
		part := d.Series(column).SharedWithSiblings(append(others, strangers...))
		return d.Series(fill(d, func(run, _ int) float64 { return column[run] - part[run] }))
	}
	if rest := without(d.Series(inPair(0))); rest.Noise > 0.5 || math.Abs(rest.StepAt(14, nil).Size-3) > 0.3 {
		t.Errorf("beside a steady sibling, the noise of 1 is %.2f and the step of 3 is %+v", rest.Noise, rest.StepAt(14, nil))
	}
	raw := d.Series(column).StepAt(14, nil).Size
	for name, rest := range map[string]*Series{"a sibling that steps too": without(d.Series(inPair(3))), "strangers": without()} {
		if step := rest.StepAt(14, nil).Size; math.Abs(step-raw) > 0.1 || rest.Noise < 0.7 {
			t.Errorf("beside %s, the step of %.2f is %.2f and the noise of 1 is %.2f", name, raw, step, rest.Noise)
		}
	}
}
