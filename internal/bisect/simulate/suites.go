package simulate

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"bisectd/internal/bisect"
	"bisectd/internal/measure"
)

// Rows gives the errors in the logarithms of all metrics of the nth run, at a commit.
type Rows func(at, n int) []float64

// Moves says how much worse the logarithm of each metric gets at one commit.
type Moves map[int]float64

// AnyMetric judges every metric of a suite.
const AnyMetric = -1

// MetricName is the name of a suite's nth metric.
func MetricName(n int) string { return "m" + strconv.Itoa(n) }

// Suite is a line whose runs report several metrics, with each change at a random
// commit. The user is taken to care for half of a size.
func Suite(rng *rand.Rand, last int, rows Rows, judged int, size float64, changes ...Moves) World {
	places := rng.Perm(last)[:len(changes)]
	for i := range places {
		places[i]++
	}
	return suiteAt(rng, last, rows, judged, size, places, changes)
}

func suiteAt(rng *rand.Rand, last int, rows Rows, judged int, size float64, places []int, changes []Moves) World {
	w := World{Settings: bisect.Settings{Kind: bisect.Metric, MinEffect: -math.Expm1(-size / 2)}, Evidence: bisect.Evidence{Last: last}}
	var units, signs []float64
	for j := range rows(0, 0) {
		metric, sign := bisect.SuiteMetric{Name: MetricName(j), Worse: measure.Higher, Judged: judged == j || judged == AnyMetric}, 1.0
		if rng.IntN(4) == 0 {
			metric.Worse, sign = measure.Lower, -1
		}
		w.Evidence.Metrics, units, signs = append(w.Evidence.Metrics, metric), append(units, math.Pow(10, rng.Float64()*12-6)), append(signs, sign)
		for i, moves := range changes {
			if metric.Judged && moves[j] > 0 && !slices.Contains(w.Culprits, places[i]) {
				w.Culprits = append(w.Culprits, places[i])
			}
			if judged == j && moves[j] > 0 {
				w.Effect = math.Expm1(sign * moves[j])
			}
		}
	}
	if len(w.Culprits) != 1 {
		w.Effect = 0
	}
	w.Run = func(at, n int) bisect.Run {
		levels := rows(at, n)
		for i, moves := range changes {
			for j, move := range moves {
				if at >= places[i] {
					levels[j] += move
				}
			}
		}
		values := make(map[string]float64, len(levels))
		for j, level := range levels {
			values[w.Evidence.Metrics[j].Name] = units[j] * math.Exp(signs[j]*level)
		}
		return bisect.Run{At: at, Sample: bisect.Sample{Values: values}}
	}
	return w
}

// OnMachine gives metrics that feel a machine's noise unequally, and have some of their own.
func OnMachine(rng *rand.Rand, metrics int, machine, own Noise) Rows {
	shares := []float64{1}
	for len(shares) < metrics {
		shares = append(shares, 0.7+0.6*rng.Float64())
	}
	return func(at, n int) []float64 {
		row, shared := make([]float64, metrics), machine(at, n)
		for j, share := range shares {
			row[j] = share*shared + own(at, n)
		}
		return row
	}
}

// usualSuite has metrics whose noise is about sigma, with nine tenths of its variance shared.
func usualSuite(r *rand.Rand, metrics int) Rows {
	return OnMachine(r, metrics, Normal(r, 0.95*sigma), Normal(r, 0.3*sigma))
}

// inPairs judges the first of twelve metrics, of which each two also share noise that the rest do not.
func inPairs(r *rand.Rand, sigmas float64, changes ...Moves) World {
	rows := OnMachine(r, 12, Normal(r, 0.7*sigma), Normal(r, 0.25*sigma))
	return Suite(r, commits, func(at, n int) []float64 {
		row := rows(at, n)
		for pair := range slices.Chunk(row, 2) {
			floats.AddConst(0.7*sigma*r.NormFloat64(), pair)
		}
		return row
	}, 0, sigmas*sigma, changes...)
}

// moving moves the metrics from one up to another by some sigmas.
func moving(from, to int, sigmas float64) Moves {
	moves := Moves{}
	for j := from; j < to; j++ {
		moves[j] = sigmas * sigma
	}
	return moves
}

// ofTwelve judges the first of twelve metrics.
func ofTwelve(r *rand.Rand, sigmas float64, changes ...Moves) World {
	return Suite(r, commits, usualSuite(r, 12), 0, sigmas*sigma, changes...)
}

// ofForty judges all of forty metrics.
func ofForty(r *rand.Rand, changes ...Moves) World {
	return Suite(r, commits, usualSuite(r, 40), AnyMetric, 2*sigma, changes...)
}

// withCounters is one noisy metric and two exact ones.
func withCounters(r *rand.Rand) Rows {
	return func(int, int) []float64 { return []float64{sigma * r.NormFloat64(), 0, 0} }
}

// Suites returns the scenarios whose runs report several metrics.
func Suites() []Scenario { return slices.Concat(oneJudged, allJudged) }

var oneJudged = []Scenario{
	{"shared", "1σ in one of 12 metrics", func(r *rand.Rand) World { return ofTwelve(r, 1, moving(0, 1, 1)) }},
	{"shared-unsaid", "The same, no `min_effect`", func(r *rand.Rand) World { return ofTwelve(r, 1, moving(0, 1, 1)).Caring(0) }},
	{"unshared", "2σ; the metrics share no noise", func(r *rand.Rand) World {
		return Suite(r, commits, OnMachine(r, 12, Normal(r, 0), Normal(r, sigma)), 0, 2*sigma, moving(0, 1, 2))
	}},
	{"others-step", "1σ; five other commits each move two other metrics", func(r *rand.Rand) World {
		changes := []Moves{moving(0, 1, 1)}
		for range 5 {
			changes = append(changes, Moves{1 + r.IntN(11): 4 * sigma * r.NormFloat64(), 1 + r.IntN(11): 4 * sigma * r.NormFloat64()})
		}
		return ofTwelve(r, 1, changes...)
	}},
	{"half-slow", "1σ in 7 of the 12", func(r *rand.Rand) World { return ofTwelve(r, 1, moving(0, 7, 1)) }},
	{"all-slow", "2σ in all 12", func(r *rand.Rand) World { return ofTwelve(r, 2, moving(0, 12, 2)) }},
	{"one-then-all", "2σ in the judged one, and 4σ in all at another commit", func(r *rand.Rand) World {
		return ofTwelve(r, 2, moving(0, 1, 2), moving(0, 12, 4))
	}},
	{"others-faster", "2σ; another commit speeds up the other 11 by 3σ", func(r *rand.Rand) World {
		return ofTwelve(r, 2, moving(0, 1, 2), moving(1, 12, -3))
	}},
	{"counter-tells", "1σ; an exact counter steps there, and counters step at two other commits", func(r *rand.Rand) World {
		return Suite(r, commits, withCounters(r), 0, sigma, Moves{0: sigma, 1: 0.1}, Moves{1: 0.05}, Moves{2: 0.2})
	}},
	{"counters-idle", "2σ; counters step only at two other commits", func(r *rand.Rand) World {
		return Suite(r, commits, withCounters(r), 0, 2*sigma, Moves{0: 2 * sigma}, Moves{1: 0.05}, Moves{2: 0.2})
	}},
	{"counter-beside", "2σ; a counter steps at the commit before or after", func(r *rand.Rand) World {
		at := 2 + r.IntN(commits-2)
		return suiteAt(r, commits, withCounters(r), 0, 2*sigma, []int{at, at - 1 + 2*r.IntN(2)}, []Moves{{0: 2 * sigma}, {1: 0.1}})
	}},
	{"shared-spikes", "1σ; one run in six takes up to 5 times as long, in all metrics", func(r *rand.Rand) World {
		return Suite(r, commits, OnMachine(r, 12, spikes(r), Normal(r, 0.3*sigma)), 0, sigma, moving(0, 1, 1))
	}},
	{"shared-shift", "2σ; the machine becomes 5σ slower or faster on the way", func(r *rand.Rand) World {
		return Suite(r, commits, OnMachine(r, 12, shift(r), Normal(r, 0.3*sigma)), 0, 2*sigma, moving(0, 1, 2))
	}},
	{"shared-members", "1σ; one member in three is 10% slower", func(r *rand.Rand) World {
		machine := func(_, n int) float64 { return sigma*r.NormFloat64() + 0.1*float64(n%3/2) }
		w := Suite(r, commits, OnMachine(r, 12, machine, Normal(r, 0.3*sigma)), 0, sigma, moving(0, 1, 1))
		return w.Then(func(run *bisect.Run, n int) { run.Member = strconv.Itoa(n % 3) })
	}},
	{"pairs", "1σ; half of the variance is shared with one other metric only", func(r *rand.Rand) World { return inPairs(r, 1, moving(0, 1, 1)) }},
	{"pair-slow", "The same, and 1σ in both", func(r *rand.Rand) World { return inPairs(r, 1, moving(0, 2, 1)) }},
	{"none-shared", "No change; `min_effect` is σ", func(r *rand.Rand) World { return ofTwelve(r, 2) }},
	{"none-others-faster", "The same, and the other 11 speed up by 3σ", func(r *rand.Rand) World { return ofTwelve(r, 2, moving(1, 12, -3)) }},
	{"none-others-a-little", "They speed up by 1σ; `min_effect` is half that", func(r *rand.Rand) World { return ofTwelve(r, 1, moving(1, 12, -1)) }},
	{"none-pair", "Only the metric that shares most with it speeds up, by 1σ; `min_effect` is σ", func(r *rand.Rand) World { return inPairs(r, 2, moving(1, 2, -1)) }},
}

var allJudged = []Scenario{
	{"any", "2σ in any one of 40 metrics", func(r *rand.Rand) World { return ofForty(r, Moves{r.IntN(40): 2 * sigma}) }},
	{"any-two", "2σ and 3σ, in two metrics at two commits", func(r *rand.Rand) World {
		return ofForty(r, Moves{r.IntN(20): 2 * sigma}, Moves{20 + r.IntN(20): 3 * sigma})
	}},
	{"any-half", "2σ in 20 of the 40", func(r *rand.Rand) World { return ofForty(r, moving(0, 20, 2)) }},
	{"any-all", "2σ in all 40", func(r *rand.Rand) World { return ofForty(r, moving(0, 40, 2)) }},
	{"any-unshared", "3σ in any one of 40 that share no noise", func(r *rand.Rand) World {
		return Suite(r, commits, OnMachine(r, 40, Normal(r, 0), Normal(r, sigma)), AnyMetric, 3*sigma, Moves{r.IntN(40): 3 * sigma})
	}},
	{"any-spikes", "2σ in any one of 40, each with spikes of its own", func(r *rand.Rand) World {
		spike := spikes(r)
		rows := OnMachine(r, 40, Normal(r, sigma), func(at, n int) float64 { return 0.3 * spike(at, n) })
		return Suite(r, commits, rows, AnyMetric, 2*sigma, Moves{r.IntN(40): 2 * sigma})
	}},
	{"any-sometimes", "40% of runs are 10σ slower, in any one of 40", func(r *rand.Rand) World {
		at, metric, usual := 1+r.IntN(commits), r.IntN(40), usualSuite(r, 40)
		w := Suite(r, commits, func(commit, n int) []float64 {
			row := usual(commit, n)
			if commit >= at && r.Float64() < 0.4 {
				row[metric] += 10 * sigma
			}
			return row
		}, AnyMetric, 4*sigma)
		w.Culprits = []int{at}
		return w
	}},
	{"none-of-40", "No change; `min_effect` is σ", func(r *rand.Rand) World { return ofForty(r) }},
	{"none-most-faster", "The same, and 35 of them speed up by 3σ", func(r *rand.Rand) World { return ofForty(r, moving(0, 35, -3)) }},
}
