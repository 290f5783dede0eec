package bisect_test

import (
	"reflect"
	"slices"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/simulate"
)

func taking(w simulate.World, seconds func(at, n int) float64) simulate.World {
	return w.Then(func(r *bisect.Run, n int) { r.Seconds = seconds(r.At, n) })
}

func visited(o simulate.Outcome) (commits []int) {
	for _, r := range o.Runs {
		commits = append(commits, r.At)
	}
	return commits
}

func TestTheSearchLeansToTheCheapSide(t *testing.T) {
	for _, s := range []bisect.Settings{passFail, {Deterministic: true}} {
		for _, seconds := range [][2]float64{{1, 60}, {60, 1}} {
			var blind, told float64
			for _, culprit := range []int{37, 101, 170} {
				took, w := stepAt(culprit, seconds[0], seconds[1]), breaking(s, 200, culprit)
				for _, at := range visited(playRight(t, w)) {
					blind += took(at)
				}
				for _, at := range visited(playRight(t, taking(w, func(at, _ int) float64 { return took(at) }))) {
					told += took(at)
				}
			}
			if told > 0.85*blind {
				t.Errorf("%+v with runs of %v s: %.0f s by time, against %.0f s by runs", s, seconds, told, blind)
			}
		}
	}
}

func TestTimesThatSaveNothingChangeNoRun(t *testing.T) {
	w := breaking(passFail, 200, 77)
	want := visited(playRight(t, w))
	for name, seconds := range map[string]func(at, n int) float64{
		"a tenfold difference of milliseconds": func(at, _ int) float64 { return stepAt(77, 0.05, 0.5)(at) },
		"a small share of long runs":           func(at, _ int) float64 { return stepAt(77, 60, 70)(at) },
		"a first run that fills a cache":       func(_, n int) float64 { return stepAt(1, 40, 2)(n) },
	} {
		if got := visited(playRight(t, taking(w, seconds))); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: ran %v, want %v", name, got, want)
		}
	}
}

func TestCheapRunsBuyCertainty(t *testing.T) {
	doubt := func(buildCost float64) float64 {
		w := simulate.Rates(seeded(3), 60, 0, 0.6).With(func(s *bisect.Settings) { s.BuildCost = buildCost })
		return 1 - playRight(t, taking(w, func(int, int) float64 { return 0.06 })).Last.Culprits[0].Probability
	}
	if dear, free := doubt(50), doubt(0); dear > 0.005 || free < 0.005 {
		t.Errorf("the culprit is in doubt by %.4f with dear builds, and by %.4f without", dear, free)
	}
}

func TestADearBuildHalvesItsGap(t *testing.T) {
	for seed := range uint64(8) {
		rng, built := seeded(seed), []int{0, 256}
		w := simulate.Steps(rng, 256, simulate.Normal(rng, 0.04), 0.08).With(func(s *bisect.Settings) { s.BuildCost = 10 })
		for _, run := range simulate.Play(w).Runs {
			if i, known := slices.BinarySearch(built, run.At); !known {
				if middle := (built[i-1] + built[i]) / 2; run.At != middle {
					t.Errorf("seed %d: between %d and %d it built %d", seed, built[i-1], built[i], run.At)
				}
				built = slices.Insert(built, i, run.At)
			}
		}
	}
}
