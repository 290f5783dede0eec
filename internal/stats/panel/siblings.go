package panel

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// SharedWithSiblings returns the part of each run's value that some one of the other series
// foretells, once all are less their common level. Benchmarks that run back to back, or stress
// one resource, share noise that the rest do not. Each series counts by its probability of being
// the closest, from even odds that none is. Siblings also tend to change together, and to take
// one off would then hide the step, so each counts only as far as it has none.
func (s *Series) SharedWithSiblings(others []*Series) []float64 {
	slopes, logOdds := make([]float64, len(others)), make([]float64, len(others)+1)
	for j, other := range others {
		var evidence float64
		slopes[j], evidence = s.follows(other)
		logOdds[j] = evidence - math.Log(float64(len(others)))
	}
	total, part := floats.LogSumExp(logOdds), make([]float64, len(s.values))
	for j, other := range others {
		weight := math.Exp(logOdds[j] - total)
		if weight < 1/float64(len(part)*len(part)) {
			continue // It would change nothing that so few runs can show.
		}
		weight *= slopes[j] * other.steady()
		centre := s.design.Middle(other.values)
		for i, value := range other.values {
			if !math.IsNaN(value) {
				part[i] += weight * (value - centre)
			}
		}
	}
	return part
}

// Follows says that the series more likely than not shares noise with another. An exact one has none.
func (s *Series) Follows(other *Series) bool {
	_, evidence := s.follows(other)
	return other.Noise > 0 && evidence > 0
}

// follows regresses the differences between neighbouring runs on those of another series. The
// evidence is the log Bayes factor of a slope, by Schwarz's criterion. Only a rising one counts.
func (s *Series) follows(other *Series) (slope, evidence float64) {
	var xx, xy, yy, pairs float64
	s.design.neighbours(s.values, func(a, b int) {
		if x, y := other.values[b]-other.values[a], s.values[b]-s.values[a]; !math.IsNaN(x) {
			xx, xy, yy, pairs = xx+x*x, xy+x*y, yy+y*y, pairs+1
		}
	})
	// Pairs overlap, so each counts as two thirds of one.
	n := 2*pairs/3 - priorRuns
	if n < 1 || !(xy > 0) {
		return 0, math.Inf(-1)
	}
	explained := xy * xy / (xx * yy) * n / (n + 1)
	return xy / xx * n / (n + 1), -n/2*math.Log1p(-explained) - math.Log(n+1)/2
}

// steady is the probability, from even odds, that the series has no step.
func (s *Series) steady() float64 {
	steps, odds := s.Steps(nil), 0.0
	for _, step := range steps {
		odds += math.Exp(s.eitherWay(step)) / float64(len(steps))
	}
	return 1 / (1 + odds)
}
