// Package panel is the mathematics of many series that the same runs measure.
// It finds the noise that they share, and screens each of them for steps in
// time that is linear in the runs, so that thousands of series stay cheap.
//
// A series is a column with one value for each run, on a scale where noise and
// steps add, such as a logarithm. NaN stands for a value that is absent.
package panel

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"bisectd/internal/stats"
)

// Run says where a run was made.
type Run struct {
	// Site numbers the place on a line, from 0. Gap i lies between sites i and i+1.
	Site int
	// Group numbers the machine, from 0. Groups may differ by an offset, so only
	// runs of one group are compared.
	Group int
}

// Design is the runs that all columns share. It is for one goroutine at a time.
type Design struct {
	// runs are in the order of time.
	runs []Run
	// bySite lists the runs of each site, and byGroup those of each group in the order of their sites.
	bySite, byGroup [][]int
	// machines are the groups; spells divide them further by time.
	machines, spells strata
	scratch          []float64
}

// strata give each run a number below count.
type strata struct {
	of    []int
	count int
}

// NewDesign takes the runs in the order of time. Every site must have one.
// Groups that are too small to compare within count as one.
func NewDesign(runs []Run) *Design {
	d := &Design{runs: slices.Clone(runs)}
	sites, groups := 0, 1
	for _, r := range runs {
		sites, groups = max(sites, r.Site+1), max(groups, r.Group+1)
	}
	if len(runs) < groups*groupRuns {
		groups = 1
	}
	d.bySite, d.byGroup = make([][]int, sites), make([][]int, groups)
	d.machines, d.spells = strata{make([]int, len(runs)), groups}, strata{of: make([]int, len(runs))}
	spell := make([]int, groups)
	for i, r := range runs {
		group := r.Group % groups
		if len(d.byGroup[group])%groupRuns == 0 {
			spell[group] = d.spells.count
			d.spells.count++
		}
		d.machines.of[i], d.spells.of[i] = group, spell[group]
		d.bySite[r.Site], d.byGroup[group] = append(d.bySite[r.Site], i), append(d.byGroup[group], i)
	}
	for _, group := range d.byGroup {
		slices.SortStableFunc(group, func(a, b int) int { return cmp.Compare(runs[a].Site, runs[b].Site) })
	}
	return d
}

// Sites counts the places on the line.
func (d *Design) Sites() int { return len(d.bySite) }

// RunsAt lists the runs of a site.
func (d *Design) RunsAt(site int) []int { return d.bySite[site] }

// neighbours visits the pairs of runs that follow each other along the line in
// one group, and have a value. Few pairs have a step between them, so their
// differences show the noise wherever the steps are.
func (d *Design) neighbours(column []float64, visit func(a, b int)) {
	for _, group := range d.byGroup {
		previous := -1
		for _, i := range group {
			if math.IsNaN(column[i]) {
				continue
			}
			if previous >= 0 {
				visit(previous, i)
			}
			previous = i
		}
	}
}

// noise estimates a column's standard deviation. It is 0 if most neighbours tie.
func (d *Design) noise(column []float64) float64 {
	sizes := d.scratch[:0]
	d.neighbours(column, func(a, b int) { sizes = append(sizes, math.Abs(column[b]-column[a])) })
	d.scratch = sizes
	median := middle(sizes)
	// Where spikes are common, most pairs hold one. The smaller half still shows the bell,
	// whose median is about twice its quartile. No pair in it differs by two outliers.
	if quartile := middle(sizes[:len(sizes)/2]); len(sizes) > 2*priorRuns && quartile > 0 {
		if near := partition(sizes, 2*stats.Outlier*math.Sqrt2*deviationOf(2*quartile)); near < len(sizes) {
			median = middle(sizes[:near])
		}
	}
	return deviationOf(median)
}

// deviationOf is the standard deviation of normal noise whose pairs of runs differ by a median.
func deviationOf(median float64) float64 { return median / math.Sqrt2 / stats.MedianDeviation }

// plainStep is the log odds from which a step that nobody asked about is allowed
// for: what Schwarz's criterion charges for its place and size.
func (d *Design) plainStep() float64 { return math.Log(float64(len(d.runs))) }

// mostSteps bounds the work of looking for such steps, which grows as the logarithm of the runs.
func (d *Design) mostSteps() int { return bits.Len(uint(len(d.runs))) }

// middle returns the median, or 0 of no values, in linear time. It moves the smaller half to the front.
func middle(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	k := (len(values) - 1) / 2
	for low, high := 0, len(values); high-low > 1; {
		pivot := middleOfThree(values[low], values[(low+high)/2], values[high-1])
		below := low + partition(values[low:high], pivot)
		if below == low {
			// The pivot is the least value, and its ties go first.
			if below += partition(values[low:high], math.Nextafter(pivot, math.Inf(1))); k < below || below == low {
				break
			}
		}
		if k < below {
			high = below
		} else {
			low = below
		}
	}
	if len(values)%2 == 1 {
		return values[k]
	}
	return (values[k] + slices.Min(values[k+1:])) / 2
}

// partition moves the values below a bound to the front, and counts them. It
// swaps every value, since a branch on noise is mispredicted half of the time.
func partition(values []float64, bound float64) (below int) {
	for i, value := range values {
		values[i], values[below] = values[below], value
		var one int
		if value < bound {
			one = 1
		}
		below += one
	}
	return below
}

// Middle returns the median of the values that a column has, or 0 if it has none.
func (d *Design) Middle(column []float64) float64 {
	d.scratch = append(d.scratch[:0], column...)
	return middle(d.scratch[:partition(d.scratch, math.Inf(1))])
}
