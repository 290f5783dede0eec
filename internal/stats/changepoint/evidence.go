package changepoint

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"

	"bisectd/internal/stats"
)

const (
	// maxStrength caps a strength, which is infinite where there is no noise.
	maxStrength = 37
	// maxCompared is the most values on each side that a step is tested on.
	maxCompared = 500
	// farStep is the size of a step, in spreads, that no noise explains.
	farStep = 4
)

// summary describes some values in ways that a few spikes do not move.
type summary struct {
	median float64
	// spread estimates the standard deviation from the median absolute deviation.
	spread float64
}

func summarize(values []float64) summary {
	median, deviations := stats.Median(values), make([]float64, len(values))
	for i, v := range values {
		deviations[i] = math.Abs(v - median)
	}
	return summary{median, 1.4826 * stats.Median(deviations)}
}

// ranksOf returns each value's rank less the mean rank. Ties share theirs.
func ranksOf(values []float64) []float64 {
	type placed struct {
		value float64
		at    int
	}
	order := make([]placed, len(values))
	for i, v := range values {
		order[i] = placed{v, i}
	}
	slices.SortFunc(order, func(a, b placed) int { return cmp.Compare(a.value, b.value) })
	ranks := make([]float64, len(values))
	for first, end := 0, 0; first < len(order); first = end {
		for end < len(order) && order[end].value == order[first].value {
			end++
		}
		for _, p := range order[first:end] {
			ranks[p.at] = float64(first+end-len(values)) / 2
		}
	}
	return ranks
}

// bestSplit returns the split with the largest Mann-Whitney z score, or 0, 0.
func bestSplit(values []float64) (at int, z float64) {
	ranks, n := ranksOf(values), float64(len(values))
	var squares, sum float64
	for _, r := range ranks {
		squares += r * r
	}
	for i := 1; i <= len(values)-shortestLevel && squares > 0; i++ {
		sum += ranks[i-1]
		k := float64(i)
		if score := math.Abs(sum) / math.Sqrt(squares*k*(n-k)/(n*(n-1))); i >= shortestLevel && score > z {
			at, z = i, score
		}
	}
	return at, z
}

// strengthOf weighs the evidence that two neighbouring stretches lie on
// different levels. It is 0 where one is too short to be a level.
func strengthOf(before, after []float64) float64 {
	if min(len(before), len(after)) < shortestLevel {
		return 0
	}
	before, after = before[max(0, len(before)-maxCompared):], after[:min(len(after), maxCompared)]
	z := max(rankZ(before, after), countZ(before, after)) / math.Sqrt(wanderOf(before, after))
	return min(max(z, farZ(before, after)), maxStrength)
}

// rankZ is the Mann-Whitney z score. It takes no credit for ties, with which
// the normal tail would overstate a few rare values.
func rankZ(before, after []float64) float64 {
	ranks, at := ranksOf(slices.Concat(before, after)), len(before)
	var sum float64
	for _, r := range ranks[:at] {
		sum += r
	}
	k, n := float64(at), float64(len(ranks))
	return math.Abs(sum) / math.Sqrt(k*(n-k)*(n+1)/12)
}

// countZ is Fisher's exact test on the values above and below a threshold, at the
// best threshold and allowing for the choice. It sees rates, and short levels.
func countZ(before, after []float64) float64 {
	a, b := slices.Sorted(slices.Values(before)), slices.Sorted(slices.Values(after))
	var widest float64
	var lowA, lowB, thresholds int
	for i, j := 0, 0; i < len(a) && j < len(b); {
		threshold := min(a[i], b[j])
		for i < len(a) && a[i] == threshold {
			i++
		}
		for j < len(b) && b[j] == threshold {
			j++
		}
		if i == len(a) && j == len(b) {
			break
		}
		thresholds++
		if apart := math.Abs(float64(i)/float64(len(a)) - float64(j)/float64(len(b))); apart > widest {
			widest, lowA, lowB = apart, i, j
		}
	}
	if widest == 0 {
		return 0
	}
	if lowA*len(b) < lowB*len(a) {
		a, b, lowA, lowB = b, a, lowB, lowA
	}
	choose := func(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }
	var p float64
	for low := lowA + lowB; lowA <= len(a) && lowB >= 0; lowA, lowB = lowA+1, lowB-1 {
		p += math.Exp(choose(len(a), lowA) + choose(len(b), lowB) - choose(len(a)+len(b), low))
	}
	return zScore(p * math.Sqrt(float64(thresholds)))
}

// zScore returns the z score with this upper tail.
func zScore(p float64) float64 {
	return min(-distuv.UnitNormal.Quantile(min(p, 0.5)), maxStrength)
}

// wanderOf returns the factor by which drift inflates the variance of a level:
// neighbouring values that move together are worth fewer independent ones.
func wanderOf(before, after []float64) float64 {
	var lagged, squares float64
	for _, side := range [][]float64{before, after} {
		ranks, n := ranksOf(side), float64(len(side))
		for i, r := range ranks {
			squares += r * r / (n * n)
			if i > 0 {
				lagged += r * ranks[i-1] / (n * n)
			}
		}
	}
	if squares == 0 {
		return 1
	}
	// Only what exceeds the estimate's own error counts.
	rho := max(0, lagged/squares-1/math.Sqrt(float64(len(before)+len(after))))
	return (1 + rho) / (1 - rho)
}

// farZ weighs a step by its size, which ranks cannot see. It applies only
// where the step dwarfs the noise, and each value counts as one unlikely spike.
func farZ(before, after []float64) float64 {
	a, b := summarize(before), summarize(after)
	step := math.Abs(b.median - a.median)
	if step <= farStep*max(a.spread, b.spread) {
		return 0
	}
	strays := func(values []float64, own, other summary) (n float64) {
		for _, v := range values {
			if (v-own.median)/(other.median-own.median) > 0.5 {
				n++
			}
		}
		return n
	}
	long, short := float64(len(before)), float64(len(after))
	straysLong, straysShort := strays(before, a, b), strays(after, b, a)
	if long < short {
		long, short, straysLong, straysShort = short, long, straysShort, straysLong
	}
	if short-straysShort < shortestLevel {
		return 0
	}
	const spikeChance = 0.05
	chance := min(spikeChance+2*straysLong/long, 1)
	return zScore(mathext.RegIncBeta(short-straysShort, straysShort+1, chance))
}
