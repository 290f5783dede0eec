package bayes

import (
	"math"

	"bisectd/internal/stats"
)

// Overlap tracks how much of what each probe would tell is already promised by
// runs that have not finished. A probe's side of the culprits varies across the
// draws; a planned run explains part of that variance, at its own probe and
// at those that vary with it.
type Overlap struct {
	covariance [][]float64
	variance   []float64
	// reliability is the share of its probe's uncertainty that one run removes.
	reliability []float64
}

// Overlap prepares a batch among probes, each with the information of a run there.
func (p *Posterior) Overlap(probes []Probe, information []float64) *Overlap {
	n := len(probes)
	o := &Overlap{table(n, n), make([]float64, n), make([]float64, n)}
	mean, side, inside := make([]float64, n), make([]float64, n), make([]bool, n)
	for i := range p.Draws {
		draw := &p.Draws[i]
		// Counting from the middle makes the ends, too, vary with the number of culprits.
		middle := float64(draw.CulpritsUpTo(len(p.Culprit))) / 2
		for a, probe := range probes {
			before := draw.CulpritsUpTo(probe.Gap)
			inside[a] = draw.CulpritsUpTo(probe.Gap+1) > before
			if side[a] = float64(before) - middle; inside[a] {
				side[a] += probe.Fraction
			}
			mean[a] += draw.Weight * side[a]
			for b, other := range probes[:a+1] {
				product := side[a] * side[b]
				if inside[a] && other.Gap == probe.Gap {
					product += min(probe.Fraction, other.Fraction) - probe.Fraction*other.Fraction
				}
				o.covariance[a][b] += draw.Weight * product
			}
		}
	}
	for a := range n {
		for b := range a + 1 {
			o.covariance[a][b] -= mean[a] * mean[b]
			o.covariance[b][a] = o.covariance[a][b]
		}
		o.variance[a] = max(0, o.covariance[a][a])
		// The entropy of a coin with that variance.
		q := 0.5 - math.Sqrt(max(0, 0.25-o.variance[a]))
		entropy := weightedEntropy([]float64{q, 1 - q})
		o.reliability[a] = min(1-leastReliability, max(leastReliability, information[a]/(entropy+stats.Tiny)))
	}
	return o
}

// Plan notes a run at a probe.
func (o *Overlap) Plan(probe int) {
	with := append([]float64(nil), o.covariance[probe]...)
	if with[probe] < 1e-12 {
		// Nothing is left to learn here; make the next run go elsewhere.
		o.variance[probe] = o.variance[probe]*2 + stats.Tiny
		return
	}
	for a, row := range o.covariance {
		for b := range row {
			row[b] -= o.reliability[probe] * with[a] * with[b] / with[probe]
		}
	}
}

// Fresh returns the share of a probe's information that planned runs leave.
func (o *Overlap) Fresh(probe int) float64 {
	return (max(0, o.covariance[probe][probe]) + 1e-12) / (o.variance[probe] + 1e-12)
}
