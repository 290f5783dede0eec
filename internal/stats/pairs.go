package stats

import "math"

// rateBetRates are the failure rates that PairEvidence bets on, with their
// shares. Most tests always pass or always fail, so the ends weigh most.
var rateBetRates = []struct{ rate, share float64 }{
	{0.001, 0.3}, {0.03, 0.04}, {0.1, 0.06}, {0.2, 0.06}, {0.35, 0.06}, {0.5, 0.06},
	{0.65, 0.06}, {0.8, 0.06}, {0.9, 0.05}, {0.97, 0.03}, {0.999, 0.22},
}

// Counts are those of one side's runs.
type Counts struct{ Runs, Failures int }

// Rate is the share that failed.
func (c Counts) Rate() float64 { return float64(c.Failures) / float64(c.Runs) }

func (c Counts) logLikelihood(rate float64) float64 {
	return float64(c.Failures)*math.Log(rate) + float64(c.Runs-c.Failures)*math.Log1p(-rate)
}

// Interval bounds the failure rate at any time, each bound with the error rate alpha.
func (c Counts) Interval(alpha float64) (low, high float64) {
	least := func(these, others int) float64 {
		evidence := func(rate float64) float64 { return RateEvidence(these, others, rate) }
		if bound, ok := EvidenceBound(evidence, Tiny, 1, alpha); ok {
			return bound
		}
		return 0
	}
	return least(c.Failures, c.Runs-c.Failures), 1 - least(c.Runs-c.Failures, c.Failures)
}

// PairCounts counts pairs of one run of each side, by which of them failed.
type PairCounts struct {
	Neither, OnlyA, OnlyB, Both int
}

// Swapped exchanges the sides.
func (p PairCounts) Swapped() PairCounts {
	p.OnlyA, p.OnlyB = p.OnlyB, p.OnlyA
	return p
}

// PairEvidence is the e-value against the claim that B fails no more often than
// A. Each bet is on two rates against their mean (Turner, Ly and Grünwald),
// which is fair whatever the common rate is, even if it moves between pairs.
func PairEvidence(p PairCounts) float64 { return PairEvidenceBeyond(p, 0) }

// PairEvidenceBeyond is PairEvidence against the claim that B's rate exceeds A's by at
// most difference, from 0 on. Each bet is against the nearest two rates that the claim allows.
func PairEvidenceBeyond(p PairCounts, difference float64) float64 {
	pairs := p.Neither + p.OnlyA + p.OnlyB + p.Both
	likelihood := func(a, b float64) float64 {
		return Counts{pairs, p.OnlyA + p.Both}.logLikelihood(a) + Counts{pairs, p.OnlyB + p.Both}.logLikelihood(b)
	}
	wealth, stake := 0.0, 0.0
	for i, a := range rateBetRates {
		for _, b := range rateBetRates[i+1:] {
			growth := 0.0 // Rates that the claim allows are no bet against it.
			if b.rate-a.rate > difference {
				nearest := nearestRate(a.rate, b.rate, difference)
				growth = likelihood(a.rate, b.rate) - likelihood(nearest, nearest+difference)
			}
			wealth += a.share * b.share * math.Exp(growth)
			stake += a.share * b.share
		}
	}
	return wealth / stake
}

// CountEvidence is PairEvidence for sides of any size, whose common rate does not move.
func CountEvidence(before, after Counts) float64 {
	wealth, stake := 0.0, 0.0
	for i, a := range rateBetRates {
		for _, b := range rateBetRates[i+1:] {
			common := a.rate + (b.rate-a.rate)*float64(after.Runs)/float64(before.Runs+after.Runs)
			growth := before.logLikelihood(a.rate) + after.logLikelihood(b.rate) - before.logLikelihood(common) - after.logLikelihood(common)
			wealth, stake = wealth+a.share*b.share*math.Exp(growth), stake+a.share*b.share
		}
	}
	return wealth / stake
}

// nearestRate returns the rate q for which q and q + difference diverge least from a and b, which lie further apart.
func nearestRate(a, b, difference float64) float64 {
	if difference == 0 {
		return (a + b) / 2
	}
	pull := func(rate, q float64) float64 { return (rate - q) / (q * (1 - q)) }
	low, high := a, b-difference
	for range 40 {
		if q := (low + high) / 2; pull(a, q)+pull(b, q+difference) > 0 {
			low = q
		} else {
			high = q
		}
	}
	return low
}

// meanBets are the parts of its wealth that a gambler risks on each run, with
// their shares. Risking all is best while no run has gone against the bet.
var meanBets = []struct{ risk, share float64 }{
	{1, 0.5}, {0.7, 0.15}, {0.4, 0.15}, {0.2, 0.1}, {0.07, 0.1},
}

// DifferenceEvidence is the e-value against the claim that B's failure rate
// exceeds A's by at most difference, which lies above -1.
func DifferenceEvidence(p PairCounts, difference float64) float64 {
	return meanBetWealth([]int{p.OnlyA, p.Neither + p.Both, p.OnlyB}, difference+1)
}

// RateEvidence is the e-value against the claim that a failure rate is at most
// rate, which lies above 0.
func RateEvidence(failed, passed int, rate float64) float64 {
	return meanBetWealth([]int{passed, failed}, rate)
}

// meanBetWealth bets that a quantity which took the value i counts[i] times has
// a mean above mean.
func meanBetWealth(counts []int, mean float64) float64 {
	wealth := 0.0
	for _, bet := range meanBets {
		growth := 0.0
		for value, count := range counts {
			if count > 0 {
				growth += float64(count) * math.Log1p(bet.risk*(float64(value)/mean-1))
			}
		}
		wealth += bet.share * math.Exp(growth)
	}
	return wealth
}
