package bayes

import "math"

// A tail is a kernel whose steps go one way and thin out as a sum of
// exponentials. Applying it then takes one sweep over the levels, not one for each.
type tail struct {
	// cells are the levels, as rising whole numbers.
	cells []float64
	// A step goes at least least cells in the direction of sign.
	sign, least float64
	// decay is each exponential's, per cell; first is its probability of the least step.
	decay, first terms
	// near holds the probabilities of the shortest steps.
	near           [48]float64
	along, against []move
}

// A move is one step of a sweep, which carries fading sums of the levels behind it.
type move struct {
	// take is a level to add to the sums, and pay one to pay from them; either may be -1.
	take, pay int
	// fade is applied to the sums before taking; gain weighs them for paying.
	fade, gain terms
}

func newTail(cells []float64, sign, least float64, decay terms, share float64) *tail {
	t := &tail{cells: cells, sign: sign, least: least, decay: decay}
	for k := range decay {
		t.first[k] = -share * stepShares[k] * math.Expm1(-decay[k])
	}
	fade, term := t.faded(terms{1, 1, 1, 1}, 1), t.first
	for i := range t.near {
		for k := range term {
			t.near[i] += term[k]
			term[k] *= fade[k]
		}
	}
	t.along = t.plan(sign)
	return t
}

func (t *tail) faded(sums terms, distance float64) terms {
	if distance != 0 {
		for k := range sums {
			sums[k] *= math.Exp(-t.decay[k] * distance)
		}
	}
	return sums
}

// plan lists the moves of a sweep in one direction.
func (t *tail) plan(sign float64) []move {
	n := len(t.cells)
	level := func(i int) int {
		if sign < 0 {
			return n - 1 - i
		}
		return i
	}
	whole := terms{1, 1, 1, 1}
	oneCell := t.faded(whole, 1)
	moves, taken, at := make([]move, 0, n), 0, sign*t.cells[level(0)]
	for i := range n {
		reach := sign*t.cells[level(i)] - t.least
		for ; taken < n && sign*t.cells[level(taken)] <= reach; taken++ {
			cell, fade := sign*t.cells[level(taken)], oneCell
			if cell-at != 1 {
				fade = t.faded(whole, cell-at)
			}
			moves, at = append(moves, move{take: level(taken), pay: -1, fade: fade}), cell
		}
		if taken == 0 {
			continue
		}
		if moves[len(moves)-1].pay >= 0 {
			moves = append(moves, move{take: -1})
		}
		last := &moves[len(moves)-1]
		last.pay, last.gain = level(i), t.faded(t.first, reach-at)
	}
	return moves
}

func (t *tail) forward(to, from []pair) { sweep(t.along, to, from) }

func (t *tail) backward(from, to []pair) {
	if t.against == nil {
		t.against = t.plan(-t.sign)
	}
	sweep(t.against, from, to)
}

func (t *tail) step(from, to int) float64 {
	switch excess := t.sign*(t.cells[to]-t.cells[from]) - t.least; {
	case excess < 0:
		return 0
	case excess < float64(len(t.near)):
		return t.near[int(excess)]
	default:
		p := t.faded(t.first, excess)
		return p[0] + p[1] + p[2] + p[3]
	}
}

// sweep is the search's innermost loop, and spelled out to stay in registers.
func sweep(moves []move, out, in []pair) {
	var a0, a1, a2, a3, b0, b1, b2, b3 float64
	for i := range moves {
		m := &moves[i]
		if f := &m.fade; m.take >= 0 {
			a, b := in[m.take].first, in[m.take].later
			a0, a1, a2, a3 = a0*f[0]+a, a1*f[1]+a, a2*f[2]+a, a3*f[3]+a
			b0, b1, b2, b3 = b0*f[0]+b, b1*f[1]+b, b2*f[2]+b, b3*f[3]+b
		}
		if g := &m.gain; m.pay >= 0 {
			out[m.pay].first += a0*g[0] + a1*g[1] + a2*g[2] + a3*g[3]
			out[m.pay].later += b0*g[0] + b1*g[1] + b2*g[2] + b3*g[3]
		}
	}
}
