package stats

import (
	"math"
	"slices"
	"sort"
)

// The tests that compare two sides give e-values: the wealth of a gambler who
// starts with 1 and bets against a claim. If the claim is true, the wealth ever
// reaches 1/α with probability at most α (Ville's inequality), so it may be
// looked at after every run.

// rankBets spread the stake over how strongly B outranks A. Odds of 3 mean that
// a run of B is the higher of a pair three times as often as a run of A. The
// largest share is on a clean separation, which is what a plain regression shows.
var rankBets = []struct{ odds, share float64 }{
	{1.3, 0.06}, {1.8, 0.12}, {3, 0.16}, {6, 0.16}, {16, 0.15}, {1000, 0.35},
}

// RankBlock holds the values of two sides that can be ranked against each
// other, each in rising order. A value may be infinite.
type RankBlock struct {
	A, B []float64
}

// RankEvidence is the e-value against the claim that B, less shift, is no
// higher than A. It is the likelihood ratio of the ranks within each block
// under Lehmann's alternatives, so it assumes no shape of the noise, and a
// spike weighs no more than any other high value.
func RankEvidence(blocks []RankBlock, shift float64) float64 {
	fromTop, fromBottom := make([]float64, len(rankBets)), make([]float64, len(rankBets))
	for _, block := range blocks {
		ties := rankTies(block, shift)
		addRankLikelihood(fromBottom, ties, len(block.A), len(block.B))
		slices.Reverse(ties)
		for i, tie := range ties {
			ties[i] = rankTie{favoured: tie.other, other: tie.favoured}
		}
		addRankLikelihood(fromTop, ties, len(block.B), len(block.A))
	}
	wealth := 0.0
	for i, bet := range rankBets {
		wealth += bet.share * (math.Exp(fromTop[i]) + math.Exp(fromBottom[i])) / 2
	}
	return wealth
}

// rankTie counts the runs that share one value: those of the side that the bet
// expects to come first, and the others.
type rankTie struct{ favoured, other int }

// rankTies merges the two sides from the bottom, where A is favoured.
func rankTies(block RankBlock, shift float64) []rankTie {
	a, b := block.A, block.B
	ties := make([]rankTie, 0, len(a)+len(b))
	for len(a)+len(b) > 0 {
		lowest := math.Inf(1)
		if len(a) > 0 {
			lowest = a[0]
		}
		if len(b) > 0 {
			lowest = min(lowest, b[0]-shift)
		}
		var tie rankTie // What is no number ties with everything, so each round takes a value.
		for ; len(a) > 0 && !(a[0] > lowest); a = a[1:] {
			tie.favoured++
		}
		for ; len(b) > 0 && !(b[0]-shift > lowest); b = b[1:] {
			tie.other++
		}
		ties = append(ties, tie)
	}
	return ties
}

// addRankLikelihood adds, for each bet, the log likelihood ratio of drawing the
// runs in this order. Ties leave by Efron's rule, which errs toward no evidence.
func addRankLikelihood(sums []float64, ties []rankTie, favoured, other int) {
	for i, bet := range rankBets {
		f, o, product := float64(favoured), float64(other), 1.0
		for _, tie := range ties {
			size := tie.favoured + tie.other
			share := float64(tie.favoured) / float64(size)
			for drawn := range size {
				product *= (f + o) / (bet.odds*f + o)
				if drawn < tie.favoured {
					product *= bet.odds
				}
				f, o = f-share, o-(1-share)
				if product < 1e-200 || product > 1e200 {
					sums[i], product = sums[i]+math.Log(product), 1
				}
			}
		}
		sums[i] += math.Log(product)
	}
}

// tailShares are the shares of runs that TailEvidence bets on.
var tailShares = []float64{0.1, 0.25, 0.5}

// TailEvidence is the e-value against the same claim, for a difference that shows
// in some runs only. It bets that a share of B's runs lie above all others, or a
// share of A's below.
func TailEvidence(blocks []RankBlock) float64 {
	wealth := 0.0
	for _, share := range tailShares {
		top, bottom := 1.0, 1.0
		for _, block := range blocks {
			if a, b := len(block.A), len(block.B); a > 0 && b > 0 {
				notAbove := sort.Search(b, func(i int) bool { return block.B[i] > block.A[a-1] })
				top *= tailLikelihood(share, b-notAbove, b, a)
				bottom *= tailLikelihood(share, sort.SearchFloat64s(block.A, block.B[0]), a, b)
			}
		}
		wealth += (top + bottom) / 2 / float64(len(tailShares))
	}
	return wealth
}

// tailLikelihood is the likelihood ratio of an order that starts with leading
// runs of the favoured side, summed over how many of them are of the tail.
func tailLikelihood(share float64, leading, favoured, other int) float64 {
	sum, term := 0.0, float64(favoured)*math.Log1p(-share)
	for inTail := 0; inTail <= leading; inTail++ {
		sum += math.Exp(term)
		term += math.Log(share / (1 - share) * float64(favoured+other-inTail) / float64(inTail+1))
	}
	return min(sum, 1e100) // so that a product of blocks stays a number
}

// SwapRankBlocks exchanges the sides.
func SwapRankBlocks(blocks []RankBlock) []RankBlock {
	swapped := make([]RankBlock, len(blocks))
	for i, block := range blocks {
		swapped[i] = RankBlock{A: block.B, B: block.A}
	}
	return swapped
}

// EvidenceBound returns the largest x from low to high at which evidence, which
// must fall as x rises, still reaches 1/alpha. It reports false if none does.
func EvidenceBound(evidence func(x float64) float64, low, high, alpha float64) (float64, bool) {
	if evidence(low) < 1/alpha {
		return low, false
	}
	for range 16 { // A printed bound has fewer digits.
		if middle := (low + high) / 2; evidence(middle) >= 1/alpha {
			low = middle
		} else {
			high = middle
		}
	}
	return low, true
}
