package bayes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"bisectd/internal/stats"
)

// repeats sorts the runs into groups that each have a level of their own, so that no
// step or creep can pass for the machine. How the runs of a group differ is the machine's doing.
type repeats struct {
	*metric
	// groupOf holds each run's, of so many.
	groupOf []int
	groups  int
}

// newRepeats makes each site a group. Where members take turns, a site may always get
// the same one, so neighbouring sites join until a group has seen each a few times.
func newRepeats(m *metric) *repeats {
	least := 1
	if members := m.members(); members > 1 {
		least = min(proposals*members, fewValues)
	}
	ofSite, group, held, left := make([]int, len(m.bySite)), 0, 0, len(m.Runs)
	for site, values := range m.bySite {
		if held >= least && left >= least {
			group, held = group+1, 0
		}
		ofSite[site], held, left = group, held+len(values), left-len(values)
	}
	r := &repeats{m, make([]int, len(m.Runs)), group + 1}
	for i, run := range m.Runs {
		r.groupOf[i] = ofSite[run.Site]
	}
	return r
}

// A term is one way in which the machine adds to runs: by its size, times each run's share.
type term struct {
	prior  float64
	shares []float64
	// movable marks a shift whose moment was read from the runs.
	movable bool
}

// A machineFit is a regression on some terms, with heavy-tailed noise.
type machineFit struct {
	terms []term
	// precisions are those of the sizes, each given the earlier ones, for a scale of 1.
	sizes, precisions []float64
	// residuals are from each run's level, and weights are low for strays.
	residuals, weights []float64
	scale              float64
	// logPrior is the prior mass of all sizes that fit as well.
	logPrior, logLikelihood float64
}

func (f *machineFit) logEvidence() float64 { return f.logPrior + f.logLikelihood }

// bestFit adds the best term for as long as one earns its place. It returns nil if the repeats are too few.
func (r *repeats) bestFit() *machineFit {
	best := r.fit(nil)
	for terms := 0; best != nil && len(best.terms) == terms && terms < fewValues/2; terms++ {
		before := best
		for _, t := range r.likelyTerms(before) {
			if next := r.fit(append(slices.Clip(before.terms), t)); next != nil && next.logEvidence() > best.logEvidence() {
				best = next
			}
		}
	}
	return best
}

// likelyTerms returns a trend, the shift after the reused runs, and the shifts and the member that a fit's residuals lean toward most.
func (r *repeats) likelyTerms(fit *machineFit) []term {
	n := len(r.Runs)
	terms := []term{{prior: machinePriors.shift, shares: floats.Span(make([]float64, n), 0, 1)}}
	if fresh := slices.IndexFunc(r.Runs, func(run Run) bool { return !run.Reused }); fresh > 0 {
		terms = append(terms, term{prior: machinePriors.reused, shares: shiftShares(n, fresh)})
	}
	// The few runs before an early shift are strays to a fit without it, so all runs are also counted alike.
	for _, weights := range [][]float64{fit.weights, slices.Repeat([]float64{1}, n)} {
		if at := r.likelyShift(fit.residuals, weights); at > 0 {
			terms = append(terms, term{machinePriors.shift, shiftShares(n, at), true})
		}
	}
	if r.members() > 1 {
		terms = append(terms, term{prior: machinePriors.members, shares: r.oddMemberShares(fit)})
	}
	return terms
}

func shiftShares(runs, at int) []float64 {
	return slices.Concat(make([]float64, at), slices.Repeat([]float64{1}, runs-at))
}

// likelyShift returns the run before which a shift explains most of the residuals.
func (r *repeats) likelyShift(residuals, weights []float64) (at int) {
	residuals = r.withinGroups(residuals, weights)
	whole, before := make([]float64, r.groups), make([]float64, r.groups)
	for i, g := range r.groupOf {
		whole[g] += weights[i]
	}
	var sum, precision, best float64
	for i, g := range r.groupOf {
		precision -= before[g] * (1 - before[g]/whole[g])
		before[g] += weights[i]
		precision += before[g] * (1 - before[g]/whole[g])
		if sum += weights[i] * residuals[i]; precision > stats.Tiny && sum*sum > best*precision {
			at, best = i+1, sum*sum/precision
		}
	}
	return at
}

// oddMemberShares is 1 for the runs of the member whose residuals lie furthest from 0.
func (r *repeats) oddMemberShares(fit *machineFit) []float64 {
	scores, weights := make([]float64, r.members()), make([]float64, r.members())
	for i, run := range r.Runs {
		scores[run.Member] += fit.weights[i] * fit.residuals[i]
		weights[run.Member] += fit.weights[i]
	}
	for member, sum := range scores {
		scores[member] = sum * sum / max(stats.Tiny, weights[member])
	}
	odd, shares := floats.MaxIdx(scores), make([]float64, len(r.Runs))
	for i, run := range r.Runs {
		if run.Member == odd {
			shares[i] = 1
		}
	}
	return shares
}

// withinGroups takes each group's weighted mean off its runs' values.
func (r *repeats) withinGroups(values, weights []float64) []float64 {
	sums, whole := make([]float64, r.groups), make([]float64, r.groups)
	for i, g := range r.groupOf {
		sums[g] += weights[i] * values[i]
		whole[g] += weights[i]
	}
	within := make([]float64, len(values))
	for i, g := range r.groupOf {
		within[i] = values[i] - sums[g]/whole[g]
	}
	return within
}

// fit reweights least squares until they suit Student's noise. It returns nil if the repeats cannot tell the terms apart.
func (r *repeats) fit(terms []term) *machineFit {
	n := len(r.Runs)
	freedom := float64(n - r.groups - len(terms))
	if freedom < strayFreedom {
		return nil
	}
	f := &machineFit{terms: terms, sizes: make([]float64, len(terms)), precisions: make([]float64, len(terms)), weights: slices.Repeat([]float64{1}, n)}
	values := make([]float64, n)
	for i, run := range r.Runs {
		values[i] = run.Value
	}
	for range fewValues {
		if !r.solve(f, values) {
			return nil
		}
		f.scale = max(r.scales.floor, math.Sqrt(f.dot(f.residuals, f.residuals)/freedom))
		for i, residual := range f.residuals {
			f.weights[i] = (strayFreedom + 1) / (strayFreedom + residual*residual/(f.scale*f.scale))
		}
	}
	f.logLikelihood = -float64(n-r.groups) * math.Log(f.scale)
	for _, w := range f.weights {
		f.logLikelihood += (strayFreedom + 1) / 2.0 * math.Log(w)
	}
	for j, t := range terms {
		var density float64
		for _, variance := range shiftVariances {
			density += distuv.Normal{Sigma: math.Sqrt(variance + 1/f.precisions[j])}.Prob(f.sizes[j]/f.scale) / float64(len(shiftVariances))
		}
		f.logPrior += math.Log(t.prior * (density*math.Sqrt(2*math.Pi/f.precisions[j]) + leastLikelihood))
	}
	return f
}

// solve sets a fit's sizes and residuals at its present weights, by Gram and Schmidt's method.
func (r *repeats) solve(f *machineFit, values []float64) bool {
	f.residuals = r.withinGroups(values, f.weights)
	columns, overlaps := make([][]float64, len(f.terms)), table(len(f.terms), len(f.terms))
	for j, t := range f.terms {
		columns[j] = r.withinGroups(t.shares, f.weights)
		for k, earlier := range columns[:j] {
			overlaps[k][j] = f.dot(columns[j], earlier) / f.precisions[k]
			floats.AddScaled(columns[j], -overlaps[k][j], earlier)
		}
		if f.precisions[j] = f.dot(columns[j], columns[j]); f.precisions[j] < stats.Tiny {
			return false
		}
		f.sizes[j] = f.dot(columns[j], f.residuals) / f.precisions[j]
		floats.AddScaled(f.residuals, -f.sizes[j], columns[j])
	}
	for k := range slices.Backward(f.sizes) {
		f.sizes[k] -= floats.Dot(overlaps[k], f.sizes)
	}
	return true
}

func (f *machineFit) dot(a, b []float64) (sum float64) {
	for i, w := range f.weights {
		sum += w * a[i] * b[i]
	}
	return sum
}
