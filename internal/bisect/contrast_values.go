package bisect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"bisectd/internal/measure"
	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

// scaled holds both sides' values on a scale where a change is a shift:
// logarithms if every value is positive. A timeout is infinitely bad.
type scaled struct {
	logarithmic bool
	// sorted holds each side's values, and blocks the same by pool member, since
	// members may differ in speed.
	sorted [2][]float64
	blocks []stats.RankBlock
}

func newScaled(worse measure.Direction, samples [2][]Sample) scaled {
	notPositive := func(s Sample) bool { return !s.TimedOut && s.Value <= 0 }
	v := scaled{logarithmic: !slices.ContainsFunc(samples[0], notPositive) && !slices.ContainsFunc(samples[1], notPositive)}
	members := stats.Labels[string]{}
	for side, list := range samples {
		for _, sample := range list {
			value := max(-math.Exp(farthest), min(math.Exp(farthest), sample.Value))
			switch {
			case sample.TimedOut && worse == measure.Lower:
				value = math.Inf(-1)
			case sample.TimedOut:
				value = math.Inf(1)
			case v.logarithmic:
				value = math.Log(value)
			}
			member := members.Number(sample.Member)
			if member == len(v.blocks) {
				v.blocks = append(v.blocks, stats.RankBlock{})
			}
			if block := &v.blocks[member]; side == 0 {
				block.A = append(block.A, value)
			} else {
				block.B = append(block.B, value)
			}
			v.sorted[side] = append(v.sorted[side], value)
		}
		slices.Sort(v.sorted[side])
	}
	for _, block := range v.blocks {
		slices.Sort(block.A)
		slices.Sort(block.B)
	}
	return v
}

// weighValues compares a metric by ranks.
func weighValues(s Settings, samples [2][]Sample, errorRate float64) Difference {
	v := newScaled(s.Worse, samples)
	rise := v.rise()
	w := Difference{Effect: v.effect(rise, errorRate), TimedOutBefore: math.IsInf(stats.Median(v.sorted[0]), 0)}
	margin := v.shift(s.MinEffect, w.Effect.Before)
	w.Matters = math.Abs(rise) >= margin
	if s.Deterministic {
		if s.Worse == measure.Lower {
			rise = -rise
		}
		w.Margin = s.MinEffect
		return w.trusted(rise)
	}
	noise := stats.BlockNoise(v.blocks)
	if margin == 0 {
		margin = noise // Half of it would cost four times the runs.
	}
	w.Margin, _ = v.size(margin, math.Abs(w.Effect.Before))

	swapped := stats.SwapRankBlocks(v.blocks)
	above := func(shift float64) float64 { return stats.RankEvidence(v.blocks, shift) }
	below := func(shift float64) float64 { return stats.RankEvidence(swapped, shift) }
	w.Evidence.Worse = (1-tailStake)*above(0) + tailStake*stats.TailEvidence(v.blocks)
	w.Evidence.Better = (1-tailStake)*below(0) + tailStake*stats.TailEvidence(swapped)
	if s.Worse == measure.Lower {
		w.Evidence.Worse, w.Evidence.Better = w.Evidence.Better, w.Evidence.Worse
	}
	margin = max(margin, stats.Tiny*max(1, math.Abs(v.finite(v.sorted[0][0]))))
	if far := max(bayes.Apart*noise, margin); v.lopsided(far) {
		w.Matters, w.InSomeRuns = true, math.Abs(rise) < far/2
	} else {
		w.Evidence.Within = min(above(-margin), below(-margin))
	}
	w.Effect.SizeInterval = v.sizeInterval(w.Effect, above, below, errorRate)
	return w
}

// rise is how far B's median lies above A's, averaged over the members that ran both.
func (v scaled) rise() float64 {
	var sum, weights float64
	for _, block := range v.blocks {
		a, b := float64(len(block.A)), float64(len(block.B))
		if a == 0 || b == 0 {
			continue
		}
		// A member on which both sides time out says nothing.
		if weight, rise := a*b/(a+b), stats.Median(block.B)-stats.Median(block.A); !math.IsNaN(rise) {
			sum, weights = sum+weight*rise, weights+weight
		}
	}
	if weights == 0 || math.IsNaN(sum) {
		sum, weights = stats.Median(v.sorted[1])-stats.Median(v.sorted[0]), 1
	}
	if math.IsNaN(sum) {
		return 0 // both time out
	}
	return sum / weights
}

// sizeInterval holds the shifts that neither bet rules out.
func (v scaled) sizeInterval(effect Effect, above, below func(shift float64) float64, errorRate float64) *Interval {
	reach := (v.finite(math.Inf(1))-v.finite(math.Inf(-1)))*1.01 + stats.Tiny
	low, lowKnown := stats.EvidenceBound(above, -reach, reach, errorRate/2)
	high, highKnown := stats.EvidenceBound(below, -reach, reach, errorRate/2)
	if !lowKnown || !highKnown || effect.Size == nil {
		return nil
	}
	from, _ := v.size(low, effect.Before)
	to, _ := v.size(-high, effect.Before)
	return &Interval{Low: min(from, to, *effect.Size), High: max(from, to, *effect.Size)}
}

// lopsided reports that the runs far from the other side's median mostly lie one
// way. The sides are then not the same, even if their typical values are.
func (v scaled) lopsided(far float64) bool {
	var up, down float64 // the runs that make B look higher, and lower
	count := func(values, other []float64) (above, below float64) {
		median := stats.Median(other)
		for _, value := range values {
			if value-median > far {
				above++
			} else if median-value > far {
				below++
			}
		}
		return above, below
	}
	for _, block := range v.blocks {
		if len(block.A) > 0 && len(block.B) > 0 {
			aboveA, belowA := count(block.B, block.A)
			aboveB, belowB := count(block.A, block.B)
			up, down = up+aboveA+belowB, down+belowA+aboveB
		}
	}
	if len(v.sorted[0])+len(v.sorted[1]) < 24 { // A single run may be a large share.
		return up != down
	}
	return math.Abs(up-down) > 1.2*math.Sqrt(up+down) // by chance, one time in four
}

// shift turns a relative size into a distance on the scale.
func (v scaled) shift(size, before float64) float64 {
	if v.logarithmic {
		return math.Log1p(size)
	}
	return size * math.Abs(before)
}

// size is the inverse of shift. A change from 0 has none.
func (v scaled) size(shift, before float64) (float64, bool) {
	size := shift / before
	if v.logarithmic {
		size = math.Expm1(shift)
	}
	if before == 0 || math.IsInf(size, 0) || math.IsNaN(size) {
		return 0, false
	}
	return size, true
}

// finite replaces a timeout by the nearest value that was seen, or by 0.
func (v scaled) finite(value float64) float64 {
	if !math.IsInf(value, 0) {
		return value
	}
	seen := slices.DeleteFunc(slices.Concat(v.sorted[0], v.sorted[1]), func(x float64) bool { return math.IsInf(x, 0) })
	switch {
	case len(seen) == 0:
		return 0
	case value > 0:
		return slices.Max(seen)
	}
	return slices.Min(seen)
}

// effect gives each side's median. Where that is a timeout, it gives the worst
// value seen, and no size.
func (v scaled) effect(rise, errorRate float64) Effect {
	plain := func(value float64) float64 {
		if v.logarithmic {
			return math.Exp(v.finite(value))
		}
		return v.finite(value)
	}
	interval := func(sorted []float64) Interval {
		// The order statistics that hold the median, or all that was seen.
		coins, outside := distuv.Binomial{N: float64(len(sorted)), P: 0.5}, 0
		for coins.CDF(float64(outside+1)) <= errorRate/2 {
			outside++
		}
		return Interval{Low: plain(sorted[outside]), High: plain(sorted[len(sorted)-1-outside])}
	}
	a, b := stats.Median(v.sorted[0]), stats.Median(v.sorted[1])
	effect := Effect{Before: plain(a), After: plain(b), BeforeInterval: interval(v.sorted[0]), AfterInterval: interval(v.sorted[1]), AtLeast: math.IsInf(b, 0)}
	if size, ok := v.size(rise, effect.Before); ok && !math.IsInf(rise, 0) && !math.IsInf(a, 0) && !effect.AtLeast {
		effect.Size = &size
	}
	return effect
}
