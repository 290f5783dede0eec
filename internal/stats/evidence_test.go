package stats

import (
	"math"
	"math/bits"
	"testing"
)

// An e-value must average at most 1 where its claim holds. These tests sum over
// every outcome, so they are exact.

func TestRankEvidenceIsAFairBet(t *testing.T) {
	for name, test := range map[string]struct {
		values []float64
		least  float64
	}{
		"distinct": {[]float64{1, 2, 3, 4, 5, 6, 7, 8, math.Inf(1)}, 1},
		"tied":     {[]float64{0, 0, 0, 1, 1, 2, 2, math.Inf(1), math.Inf(1)}, 0.3},
	} {
		ranks, tails, splits := 0.0, 0.0, 0.0
		for inB := range uint(1) << len(test.values) {
			if bits.OnesCount(inB) != 4 {
				continue
			}
			var block RankBlock
			for i, value := range test.values {
				if inB>>i&1 == 1 {
					block.B = append(block.B, value)
				} else {
					block.A = append(block.A, value)
				}
			}
			ranks, tails, splits = ranks+RankEvidence([]RankBlock{block}, 0), tails+TailEvidence([]RankBlock{block}), splits+1
		}
		if ranks, tails = ranks/splits, tails/splits; max(ranks, tails) > 1+1e-9 || min(ranks, tails) < test.least-1e-9 {
			t.Errorf("%s: the means are %v and %v", name, ranks, tails)
		}
	}
}

func TestPairedBetsAreFair(t *testing.T) {
	mean := func(a, b float64, evidence func(PairCounts) float64) float64 {
		const pairs = 5
		chances, sum := []float64{(1 - a) * (1 - b), a * (1 - b), (1 - a) * b, a * b}, 0.0
		for outcomes := range 1 << (2 * pairs) {
			counts, chance := [4]int{}, 1.0
			for pair := range pairs {
				outcome := outcomes >> (2 * pair) & 3
				counts[outcome]++
				chance *= chances[outcome]
			}
			sum += chance * evidence(PairCounts{counts[0], counts[1], counts[2], counts[3]})
		}
		return sum
	}
	for _, rate := range []float64{0, 0.02, 0.3, 0.5, 0.8} {
		if got := mean(rate, rate, PairEvidence); got > 1+1e-9 {
			t.Errorf("equal rates of %v: the mean is %v", rate, got)
		}
		if got := mean(rate, rate+0.2, func(p PairCounts) float64 { return DifferenceEvidence(p, 0.2) }); math.Abs(got-1) > 1e-9 {
			t.Errorf("rates of %v and 0.2 more: the mean is %v", rate, got)
		}
	}
}
