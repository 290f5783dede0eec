package bayes

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// normalize scales weights to sum to 1, and returns the sum that they had.
func normalize(weights []float64) float64 {
	sum := floats.Sum(weights)
	if sum > 0 {
		floats.Scale(1/sum, weights)
	}
	return sum
}

// normalizeLogs turns log weights into probabilities, and returns the log of their sum.
func normalizeLogs(weights []float64) float64 {
	top := floats.Max(weights)
	for i, w := range weights {
		weights[i] = math.Exp(w - top)
	}
	return top + math.Log(normalize(weights))
}

// pick draws an index in proportion to its weight.
func pick(weights []float64, rng *rand.Rand) int {
	ahead, last := rng.Float64()*floats.Sum(weights), 0
	for i, w := range weights {
		if w > 0 {
			if ahead -= w; ahead <= 0 {
				return i
			}
			last = i
		}
	}
	return last
}

// table returns a zeroed matrix in one allocation.
func table(rows, columns int) [][]float64 { return tableOf[float64](rows, columns) }

func tableOf[T any](rows, columns int) [][]T {
	cells, t := make([]T, rows*columns), make([][]T, rows)
	for i := range t {
		t[i] = cells[i*columns : (i+1)*columns : (i+1)*columns]
	}
	return t
}

// moments summarize some values.
type moments struct {
	n, mean float64
	// squares is the sum of squared distances from the mean.
	squares float64
}

func (m *moments) add(value float64) {
	m.n++
	step := value - m.mean
	m.mean += step / m.n
	m.squares += step * (value - m.mean)
}

// and returns the moments of two samples together.
func (m *moments) and(more moments) moments {
	n, apart := m.n+more.n, more.mean-m.mean
	return moments{n: n, mean: m.mean + apart*more.n/n, squares: m.squares + more.squares + apart*apart*m.n*more.n/n}
}
