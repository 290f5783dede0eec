package simulate

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat/distuv"

	"bisectd/internal/bisect"
	"bisectd/internal/measure"
	"bisectd/internal/stats"
)

// Unless a scenario says otherwise, it has this many commits and this much noise.
const (
	commits = 200
	sigma   = 0.03
)

// Scenarios returns every kind of search that is simulated.
func Scenarios() []Scenario {
	return slices.Concat(sizes, creeps, spreads, noises, machines, mixtures, failures, circumstances, nothing)
}

func step(rng *rand.Rand, sigmas ...float64) World {
	return noisy(rng, Normal(rng, sigma), sigmas...)
}

func noisy(rng *rand.Rand, noise Noise, sigmas ...float64) World {
	steps := make([]float64, len(sigmas))
	for i := range steps {
		steps[i] = sigmas[i] * sigma
	}
	return Steps(rng, commits, noise, steps...)
}

var sizes = []Scenario{
	{"exact", "An exact count rises by 0.5%", func(r *rand.Rand) World { return Steps(r, commits, Normal(r, 0), 0.005).Caring(0).Vague() }},
	{"tenfold", "Ten times slower, no `min_effect`", func(r *rand.Rand) World { return Steps(r, commits, Normal(r, 0.1), math.Ln10).Caring(0) }},
	{"5-sigma", "A step of 5σ", func(r *rand.Rand) World { return step(r, 5) }},
	{"3-sigma", "A step of 3σ", func(r *rand.Rand) World { return step(r, 3) }},
	{"2-sigma", "A step of 2σ", func(r *rand.Rand) World { return step(r, 2) }},
	{"2-sigma-unsaid", "The same, no `min_effect`", func(r *rand.Rand) World { return step(r, 2).Caring(0) }},
	{"2-sigma-just", "The same, and just as large as `min_effect`", func(r *rand.Rand) World { return step(r, 2).Caring(0.06) }},
	{"3-sigma-fine", "A step of 3σ, six times as large as `min_effect`", func(r *rand.Rand) World { return step(r, 3).Caring(sigma / 2) }},
	{"1-sigma", "A step of 1σ", func(r *rand.Rand) World { return step(r, 1) }},
	{"wild", "A step of 3σ, where σ is 25%", func(r *rand.Rand) World { return Steps(r, commits, Normal(r, 0.25), 0.75).Caring(0) }},
	{"short", "3σ in 8 commits", func(r *rand.Rand) World { return Steps(r, 8, Normal(r, sigma), 3*sigma) }},
	{"long", "3σ in a million commits", func(r *rand.Rand) World { return Steps(r, 1_000_000, Normal(r, sigma), 3*sigma) }},
	{"two-steps", "Steps of 8σ and 4σ", func(r *rand.Rand) World { return step(r, 8, 4) }},
	{"small-second", "Steps of 5σ and 2.5σ; `min_effect` is 1.7σ", func(r *rand.Rand) World { return step(r, 5, 2.5).Caring(1.7 * sigma) }},
	{"up-down-up", "Steps of 6σ, −4σ and 15σ", func(r *rand.Rand) World { return step(r, 6, -4, 15) }},
	{"three-factors", "2, 1.3 and 1,000 times slower", func(r *rand.Rand) World {
		return Steps(r, commits, Normal(r, sigma), math.Ln2, math.Log(1.3), math.Log(1000)).Caring(0)
	}},
}

func straight(share float64) float64 { return share }

// ramp rises over a part of the range, at a random place.
func ramp(r *rand.Rand, part float64) func(float64) float64 {
	from := r.Float64() * (1 - part)
	return func(share float64) float64 { return max(0, min(1, (share-from)/part)) }
}

var creeps = []Scenario{
	{"creep", "10σ over half of the commits; `min_effect` is 3σ", func(r *rand.Rand) World { return step(r).Caring(3*sigma).Creeping(10*sigma, ramp(r, 0.5)) }},
	{"creep-unsaid", "0.3% at each of 100 commits, where σ is 1%; no `min_effect`", func(r *rand.Rand) World {
		return Steps(r, 100, Normal(r, 0.01)).Creeping(0.3, straight)
	}},
	{"creep-curved", "12σ, ever faster; `min_effect` is 3σ", func(r *rand.Rand) World {
		return step(r).Caring(3*sigma).Creeping(12*sigma, func(share float64) float64 { return share * share * share })
	}},
	{"creep-short", "10σ over 20 commits; `min_effect` is 3σ", func(r *rand.Rand) World { return step(r).Caring(3*sigma).Creeping(10*sigma, ramp(r, 0.1)) }},
	{"creep-spikes", "10σ, with spikes; `min_effect` is 3σ", func(r *rand.Rand) World { return noisy(r, spikes(r)).Caring(3*sigma).Creeping(10*sigma, straight) }},
	{"creep-modes", "10σ; four runs in ten are 10σ slower; `min_effect` is 3σ", func(r *rand.Rand) World {
		return noisy(r, modes(r, 0.4, 0)).Caring(3*sigma).Creeping(10*sigma, straight)
	}},
	{"creep-cold", "10σ; each commit's first run is 12σ slower; `min_effect` is 3σ", func(r *rand.Rand) World {
		return noisy(r, cold(r, 12, 12, false)).Caring(3*sigma).Creeping(10*sigma, straight)
	}},
	{"creep-luck", "10σ; each build is off by 0.7σ; `min_effect` is 3σ", func(r *rand.Rand) World {
		return noisy(r, luck(r, 0.7, 1)).Caring(3*sigma).Creeping(10*sigma, straight)
	}},
	{"creep-drift", "10σ; the machine slows by σ every 4 runs; `min_effect` is 3σ", func(r *rand.Rand) World {
		return noisy(r, drift(r)).Caring(3*sigma).Creeping(10*sigma, straight)
	}},
	{"creep-exact", "An exact count grows by 30%, unevenly; `min_effect` is 5%", func(r *rand.Rand) World {
		return Steps(r, commits, Normal(r, 0)).Caring(0.05).Creeping(0.26, func(share float64) float64 { return share + math.Sin(9*share)/10 })
	}},
	{"step-in-creep", "A step of 5σ in a creep of 10σ", func(r *rand.Rand) World { return step(r, 5).Creeping(10*sigma, straight) }},
}

var spreads = []Scenario{
	{"spread", "The noise grows fourfold; `min_effect` is twofold", func(r *rand.Rand) World { return Scattering(r, commits, Normal(r, sigma), 4) }},
	{"spread-spikes", "Tenfold, with spikes", func(r *rand.Rand) World { return Scattering(r, commits, spikes(r), 10).Vague() }},
	{"spread-drift", "Fourfold; the machine slows by σ every 4 runs", func(r *rand.Rand) World { return slowing(Scattering(r, commits, Normal(r, sigma), 4)) }},
	{"spread-mode", "From the culprit on, 40% of runs are 10σ slower", func(r *rand.Rand) World {
		return slowShare(r, 0, 0.4).With(func(s *bisect.Settings) { s.Kind, s.MinEffect = bisect.Spread, 1 })
	}},
	{"none-spread-modes", "The noise stays, and has two modes", func(r *rand.Rand) World { return Scattering(r, commits, modes(r, 0.3, 0), 1) }},
	{"none-spread", "The noise stays, and the level rises by 8σ", func(r *rand.Rand) World {
		w := step(r, 8).Vague()
		w.Settings, w.Culprits = bisect.Settings{Kind: bisect.Spread, MinEffect: 1}, nil
		return w
	}},
}

var noises = []Scenario{
	{"heavy-tails", "4σ, Student's t with 2 degrees of freedom", func(r *rand.Rand) World {
		t := distuv.StudentsT{Sigma: sigma, Nu: 2, Src: r}
		return noisy(r, func(int, int) float64 { return t.Rand() }, 4)
	}},
	{"skewed", "3σ, exponential noise", func(r *rand.Rand) World {
		return noisy(r, func(int, int) float64 { return sigma * (r.ExpFloat64() - 1) }, 3)
	}},
	{"spikes", "4σ; one run in six takes up to 5 times as long", func(r *rand.Rand) World { return noisy(r, spikes(r), 4) }},
	{"two-modes", "4σ; four runs in ten are 10σ slower", func(r *rand.Rand) World { return noisy(r, modes(r, 0.4, 0), 4) }},
	{"three-modes", "5σ; runs are 0, 8σ or 20σ slower", func(r *rand.Rand) World { return noisy(r, modes(r, 0.25, 0.2), 5) }},
	{"sometimes-slow", "After the culprit, 40% of runs are 10σ slower", func(r *rand.Rand) World { return slowShare(r, 0, 0.4) }},
	{"seldom-slow", "The same in 30% of runs", func(r *rand.Rand) World { return slowShare(r, 0, 0.3) }},
	{"more-often-slow", "The share of such runs goes from 15% to 75%", func(r *rand.Rand) World { return slowShare(r, 0.15, 0.75) }},
	{"noisier", "4σ, and the noise doubles too", func(r *rand.Rand) World { return widened(step(r, 4), 2, r) }},
	{"much-noisier", "15σ, and the noise grows tenfold", func(r *rand.Rand) World { return widened(step(r, 15), 10, r) }},
	{"build-luck", "4σ; each build is off by 0.7σ", func(r *rand.Rand) World { return noisy(r, luck(r, 0.7, 1), 4) }},
	{"only-luck", "8σ; builds differ by σ and repeats are exact", func(r *rand.Rand) World { return noisy(r, luck(r, 1, 0), 8).Caring(0) }},
	{"cold-starts", "Steps of 4σ and 4σ; each commit's first run is 12σ slower", func(r *rand.Rand) World { return noisy(r, cold(r, 12, 12, false), 4, 4) }},
	{"uneven-starts", "3σ; each commit's first run is up to 30σ slower", func(r *rand.Rand) World { return noisy(r, cold(r, 0, 30, false), 3) }},
	{"cold-switches", "3σ; a run after another commit's is 6σ slower", func(r *rand.Rand) World { return noisy(r, cold(r, 6, 6, true), 3) }},
	{"rounded", "3σ, rounded to steps of 2σ", func(r *rand.Rand) World {
		w := step(r, 3).Vague()
		unit := 2 * sigma * w.Threshold * (1 + r.Float64()/10)
		return w.Then(func(run *bisect.Run, _ int) { run.Value = math.Round(run.Value/unit) * unit })
	}},
	{"five-modes", "4σ; runs fall on five modes, 9σ apart", func(r *rand.Rand) World {
		return noisy(r, func(int, int) float64 { return sigma * (9*float64(r.IntN(5)) + r.NormFloat64()) }, 4)
	}},
	{"counts", "A Poisson count goes from 0.5 to 5", func(r *rand.Rand) World {
		w := step(r, 1).Caring(0).Vague()
		w.Threshold = 1.5
		return w.Then(func(run *bisect.Run, _ int) {
			run.Value = distuv.Poisson{Lambda: 0.5 + 4.5*after(w, run), Src: r}.Rand()
		})
	}},
	{"negative", "A score falls from 1 to −2, with noise of 1", func(r *rand.Rand) World {
		w := step(r, 1).Caring(0).Vague().With(func(s *bisect.Settings) { s.Worse = measure.Lower })
		w.Threshold = -0.5
		return w.Then(func(run *bisect.Run, _ int) { run.Value = 1 - 3*after(w, run) + r.NormFloat64() })
	}},
	{"timeouts", "4σ, with a timeout that cuts off most bad runs", func(r *rand.Rand) World {
		w := step(r, 4).Vague()
		return w.Then(func(run *bisect.Run, _ int) { run.TimedOut = run.Value > w.Threshold*(1+sigma) })
	}},
}

var machines = []Scenario{
	{"shift", "3σ; the machine becomes 5σ slower or faster on the way", func(r *rand.Rand) World { return noisy(r, shift(r), 3) }},
	{"drift", "3σ; the machine slows by σ every 4 runs", func(r *rand.Rand) World { return noisy(r, drift(r), 3) }},
	{"load", "3σ; neighbours in time correlate by 0.8", func(r *rand.Rand) World { return noisy(r, load(r), 3) }},
	{"slow-member", "3σ; one member in three is 10% slower", func(r *rand.Rand) World { return members(step(r, 3), 3, r) }},
	{"two-members", "3σ; one member in two is 10% slower", func(r *rand.Rand) World { return members(step(r, 3), 2, r) }},
	{"two-in-drift", "Steps of 6σ and 4σ; the machine slows by σ every 4 runs", func(r *rand.Rand) World { return noisy(r, drift(r), 6, 4) }},
	{"two-in-pool", "Steps of 6σ and 4σ; one member in three is 10% slower", func(r *rand.Rand) World { return members(step(r, 6, 4), 3, r) }},
	{"spikes-in-drift", "4σ, with spikes; the machine slows by σ every 4 runs", func(r *rand.Rand) World { return slowing(noisy(r, spikes(r), 4)) }},
	{"spikes-in-pool", "4σ, with spikes; one member in three is 10% slower", func(r *rand.Rand) World { return members(noisy(r, spikes(r), 4), 3, r) }},
	{"stale-runs", "3σ; 30 reused runs are from a machine 15% faster", func(r *rand.Rand) World { return reusing(step(r, 3), 1/1.15, r) }},
}

// A real machine has several kinds of noise at once.
var mixtures = []Scenario{
	{"luck-and-spikes", "4σ, with spikes; each build is off by 0.6σ", func(r *rand.Rand) World { return noisy(r, sum(spikes(r), luck(r, 0.6, 0)), 4) }},
	{"luck-and-modes", "4σ, with two modes; each build is off by 0.6σ", func(r *rand.Rand) World { return noisy(r, sum(modes(r, 0.3, 0), luck(r, 0.6, 0)), 4) }},
	{"luck-under-load", "3σ, with load of σ besides; each build is off by 0.3σ", func(r *rand.Rand) World { return noisy(r, sum(load(r), luck(r, 0.3, 1)), 3) }},
	{"cold-and-luck", "4σ; first runs are 8σ slower, and each build is off by 0.6σ", func(r *rand.Rand) World {
		return noisy(r, sum(cold(r, 8, 8, false), luck(r, 0.6, 0)), 4)
	}},
	{"cold-in-drift", "4σ; first runs are 8σ slower, and the machine slows", func(r *rand.Rand) World { return slowing(noisy(r, cold(r, 8, 8, false), 4)) }},
	{"drifting-pool", "4σ; one member in three is 10% slower, and all slow down", func(r *rand.Rand) World { return slowing(members(step(r, 4), 3, r)) }},
}

var failures = []Scenario{
	{"breaks", "Failures go from 0 to 100%", func(r *rand.Rand) World { return Rates(r, commits, 0, 1).Vague() }},
	{"flakes", "From 0 to 40%", func(r *rand.Rand) World { return Rates(r, commits, 0, 0.4) }},
	{"seldom", "From 0 to 15%", func(r *rand.Rand) World { return Rates(r, commits, 0, 0.15) }},
	{"flaky-breaks", "From 30 to 100%", func(r *rand.Rand) World { return Rates(r, commits, 0.3, 1) }},
	{"hardly-flaky", "From 2 to 50%", func(r *rand.Rand) World { return Rates(r, commits, 0.02, 0.5) }},
	{"flakier", "From 5 to 60%", func(r *rand.Rand) World { return Rates(r, commits, 0.05, 0.6) }},
	{"much-flakier", "From 20 to 70%", func(r *rand.Rand) World { return Rates(r, commits, 0.2, 0.7) }},
	{"moments", "Bad commits fail in every other stretch of 2 to 40 runs", func(r *rand.Rand) World {
		length := 2 * math.Pow(20, r.Float64())
		phase := 2 * r.Float64()
		return Rates(r, commits, 0, 1).Vague().Then(func(run *bisect.Run, n int) {
			run.Failed = run.Failed && int(phase+float64(n)/length)%2 == 0
		})
	}},
	{"outage", "From 0 to 100%, and every commit fails for 4 runs", func(r *rand.Rand) World {
		start := r.IntN(12)
		return Rates(r, commits, 0, 1).Vague().Then(func(run *bisect.Run, n int) { run.Failed = run.Failed || n >= start && n < start+4 })
	}},
}

var circumstances = []Scenario{
	{"right-hint", "From 0 to 100% in 400 commits, with a right hint", func(r *rand.Rand) World {
		w := Rates(r, 400, 0, 1).Vague()
		w.Evidence.Hints = [][]int{w.Culprits}
		return w
	}},
	{"wrong-hint", "From 0 to 50%, with a hint a few commits late", func(r *rand.Rand) World {
		w := Rates(r, commits, 0, 0.5)
		w.Evidence.Hints = [][]int{{min(commits, w.Culprits[0]+1+r.IntN(20))}}
		return w
	}},
	{"reverted", "4σ; another slowdown came and was reverted", func(r *rand.Rand) World {
		w := step(r, 4).Vague()
		window := bisect.Span{First: 1 + r.IntN(commits/2)}
		window.Last = window.First + r.IntN(commits/3)
		w.Evidence.Reverted = []bisect.Span{window}
		return w.Then(func(run *bisect.Run, _ int) {
			if window.First <= run.At && run.At <= window.Last {
				run.Value *= 1 + 3*sigma
			}
		})
	}},
	{"broken-builds", "4σ; 30 commits in a row, and one in ten elsewhere, are skipped", func(r *rand.Rand) World {
		start, salt := 1+r.IntN(commits-30), r.Uint64()
		return step(r, 4).Then(func(run *bisect.Run, _ int) {
			scattered := run.At%commits != 0 && own(salt, run.At).IntN(10) == 0
			run.Skip = scattered || run.At >= start && run.At < start+30
		})
	}},
	{"reused", "3σ, with 30 reused runs", func(r *rand.Rand) World { return reusing(step(r, 3), 1, r) }},
	{"4-slots", "2σ on 4 slots; the cost is rounds", func(r *rand.Rand) World { return step(r, 2).With(func(s *bisect.Settings) { s.Slots = 4 }) }},
	{"16-slots", "From 0 to 40% on 16 slots; the cost is rounds", func(r *rand.Rand) World {
		return Rates(r, commits, 0, 0.4).With(func(s *bisect.Settings) { s.Slots = 16 })
	}},
	{"dear-builds", "3σ; a build costs 5 runs", func(r *rand.Rand) World { return step(r, 3).With(func(s *bisect.Settings) { s.BuildCost = 5 }) }},
}

var nothing = []Scenario{
	{"none", "No change; `min_effect` is 1.5σ", func(r *rand.Rand) World { return step(r).Caring(1.5 * sigma) }},
	{"none-unsaid", "No change, no `min_effect`", func(r *rand.Rand) World { return step(r) }},
	{"none-better", "An improvement of 4σ", func(r *rand.Rand) World { return step(r, -4) }},
	{"none-spikes", "No change, with spikes", func(r *rand.Rand) World { return noisy(r, spikes(r)).Caring(2 * sigma) }},
	{"none-three-modes", "No change, with three modes", func(r *rand.Rand) World { return noisy(r, modes(r, 0.25, 0.2)).Caring(2 * sigma) }},
	{"none-noisier", "No step, but the noise grows fivefold; no `min_effect`", func(r *rand.Rand) World {
		w := widened(step(r, stats.Tiny), 5, r).Caring(0).Vague()
		w.Culprits = nil
		return w
	}},
	{"none-luck", "No change; builds differ by σ", func(r *rand.Rand) World { return noisy(r, luck(r, 1, 1)).Caring(4 * sigma) }},
	{"none-luck-modes", "No change, with two modes; each build is off by 0.6σ", func(r *rand.Rand) World {
		return noisy(r, sum(modes(r, 0.3, 0), luck(r, 0.6, 0))).Caring(2 * sigma)
	}},
	{"none-cold", "No change; each commit's first run is 4σ slower", func(r *rand.Rand) World { return noisy(r, cold(r, 4, 4, false)).Caring(1.5 * sigma) }},
	{"none-drift", "No change; the machine slows steadily", func(r *rand.Rand) World { return noisy(r, drift(r)).Caring(2 * sigma) }},
	{"none-load", "No change; load comes and goes", func(r *rand.Rand) World { return noisy(r, load(r)).Caring(2 * sigma) }},
	{"none-member", "No change; one member in three is 10% slower", func(r *rand.Rand) World { return members(step(r), 3, r).Caring(0.05) }},
	{"none-passes", "Nothing fails, no `min_effect`", func(r *rand.Rand) World { return Rates(r, commits, 0, 0) }},
	{"none-flaky", "20% fail throughout; `min_effect` is 25%", func(r *rand.Rand) World { return Rates(r, commits, 0.2, 0.2).Caring(0.25) }},
}

// after is 1 for a run at or after the first culprit, else 0.
func after(w World, run *bisect.Run) float64 {
	if run.At >= w.Culprits[0] {
		return 1
	}
	return 0
}

func slowShare(r *rand.Rand, from, to float64) World {
	w := step(r, 10).Caring(2 * sigma).Vague()
	fast := w.Threshold * math.Exp(-5*sigma)
	return w.Then(func(run *bisect.Run, _ int) {
		run.Value = fast * math.Exp(sigma*r.NormFloat64())
		if r.Float64() < from+(to-from)*after(w, run) {
			run.Value *= math.Exp(10 * sigma)
		}
	})
}

// widened multiplies a world's normal noise by a factor, from its culprit on.
func widened(w World, factor float64, r *rand.Rand) World {
	return w.Then(func(run *bisect.Run, _ int) {
		if run.At >= w.Culprits[0] {
			run.Value *= math.Exp(math.Sqrt(factor*factor-1) * sigma * r.NormFloat64())
		}
	})
}

// members has the runs take turns on a pool, one of whose members is slower.
func members(w World, count int, r *rand.Rand) World {
	slow := r.IntN(count)
	return w.Then(func(run *bisect.Run, n int) {
		if run.Member = strconv.Itoa(n % count); n%count == slow {
			run.Value *= 1.1
		}
	})
}

// reusing gives a world earlier runs at random commits, from a machine of another speed.
func reusing(w World, factor float64, r *rand.Rand) World {
	for range 30 {
		run := w.Run(r.IntN(commits+1), 0)
		run.Value, run.Reused = run.Value*factor, true
		w.Evidence.Runs = append(w.Evidence.Runs, run)
	}
	return w
}
