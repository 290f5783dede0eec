package stats

import "testing"

func TestPairEvidenceBeyondIsAFairBet(t *testing.T) {
	const pairs = 5
	// mean averages the evidence over all that the pairs still to come may give.
	var mean func(p PairCounts, a, b, difference float64) float64
	mean = func(p PairCounts, a, b, difference float64) (sum float64) {
		if p.Neither+p.OnlyA+p.OnlyB+p.Both == pairs {
			return PairEvidenceBeyond(p, difference)
		}
		next := [4]PairCounts{p, p, p, p}
		next[0].Neither++
		next[1].OnlyA++
		next[2].OnlyB++
		next[3].Both++
		for i, chance := range [4]float64{(1 - a) * (1 - b), a * (1 - b), (1 - a) * b, a * b} {
			sum += chance * mean(next[i], a, b, difference)
		}
		return sum
	}
	for _, difference := range []float64{0.05, 0.6} {
		for _, a := range []float64{0, 0.2, 1 - difference} {
			if got := mean(PairCounts{}, a, a+difference, difference); got > 1+1e-6 {
				t.Errorf("at rates %g and %g, the evidence against their true difference averages %g", a, a+difference, got)
			}
		}
	}
}
