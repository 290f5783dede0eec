package bayes

// A matrix is a kernel that lists the probability of each step, by [from][to].
type matrix [][]float64

func (m matrix) forward(to, from []pair) {
	for l, row := range m {
		for next, p := range row {
			to[next].first += p * from[l].first
			to[next].later += p * from[l].later
		}
	}
}

func (m matrix) backward(from, to []pair) {
	for l, row := range m {
		sum := from[l]
		for next, p := range row {
			sum.first += p * to[next].first
			sum.later += p * to[next].later
		}
		from[l] = sum
	}
}

func (m matrix) step(from, to int) float64 { return m[from][to] }
