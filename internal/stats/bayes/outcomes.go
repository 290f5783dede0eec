package bayes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// outcomes holds what each draw expects of the next run, in common bins.
type outcomes struct {
	draws []Draw
	edges []float64
	// expected holds each bin's probability, by draw and segment.
	expected [][][]float64
	scratch  []float64
}

func newOutcomes(draws []Draw) *outcomes {
	o := &outcomes{draws: draws, edges: outcomeEdges(draws), expected: make([][][]float64, len(draws))}
	rows := 0
	for i := range draws {
		rows += len(draws[i].Segments)
	}
	free := table(rows+1, o.bins())
	for i := range draws {
		segments := draws[i].Segments
		o.expected[i], free = free[:len(segments)], free[len(segments):]
		for j := range segments {
			segments[j].Next.fill(o.expected[i][j], o.edges)
		}
	}
	o.scratch = free[0]
	return o
}

func (o *outcomes) bins() int { return len(o.edges) + 1 }

// add adds a draw's weighted expectation at a probe to one of two rows: to
// past as far as the draw has a culprit in the gap at or before the probe.
func (o *outcomes) add(before, past []float64, i int, probe Probe) {
	draw := &o.draws[i]
	j := draw.SegmentAt(probe.Gap + 1)
	segment := &draw.Segments[j]
	changes := segment.Site > probe.Gap
	if !changes || !segment.Culprit {
		past = before
	}
	switch site, isSite := probe.site(); {
	case isSite && draw.again != nil:
		warm := draw.again(site, draw.Segments[draw.SegmentAt(site)].Next.shifted(draw.CreepAt(site)))
		warm.shifted(draw.offsetAt(probe)-draw.CreepAt(site)).fill(o.scratch, o.edges)
		if site == probe.Gap {
			past = before
		}
		floats.AddScaled(past, draw.Weight, o.scratch)
	case draw.Creep != nil || draw.warmUp != nil:
		offset, share := draw.offsetAt(probe), 1.0
		if changes {
			share = probe.Fraction
			draw.Segments[j-1].Next.shifted(offset).fill(o.scratch, o.edges)
			floats.AddScaled(before, draw.Weight*(1-share), o.scratch)
		}
		segment.Next.shifted(offset).fill(o.scratch, o.edges)
		floats.AddScaled(past, draw.Weight*share, o.scratch)
	case changes:
		floats.AddScaled(before, draw.Weight*(1-probe.Fraction), o.expected[i][j-1])
		floats.AddScaled(past, draw.Weight*probe.Fraction, o.expected[i][j])
	default:
		floats.AddScaled(before, draw.Weight, o.expected[i][j])
	}
}

// outcomeEdges cuts the outcomes that the draws expect into bins.
func outcomeEdges(draws []Draw) []float64 {
	if draws[0].Segments[0].Next.passesOrFails() {
		return []float64{0.5}
	}
	var marks []float64
	for i := 0; i < len(draws); i += 2 {
		for _, segment := range draws[i].Segments {
			next := segment.Next
			if offsets := next.Offsets; offsets != nil {
				next.Centre += offsets[i/8%len(offsets)]
			}
			if creep := draws[i].Creep; creep != nil {
				next.Centre += creep[i/2%len(creep)]
			}
			if w := draws[i].warmUp; w != nil {
				next.Centre += w.excess * float64(i/8%2)
			}
			// Alternate between the flanks of the bell, where neighbours part.
			flank := next.Scale * [...]float64{-1.5, 1.5, -0.5, 0.5}[i/2%4]
			marks = append(marks, next.Centre+flank)
			if next.Share > 0.1 {
				marks = append(marks, next.Centre+next.Distance+flank)
			}
		}
	}
	slices.Sort(marks)
	edges := make([]float64, outcomeBins-1)
	for i := range edges {
		edges[i] = marks[(2*i+1)*len(marks)/(2*len(edges))]
	}
	return edges
}

// fill gives the probability of each bin. A metric's run may stray into any.
func (o Predictive) fill(bins, edges []float64) {
	if o.passesOrFails() {
		bins[0], bins[1] = 1-o.Share, o.Share
		return
	}
	below, kept := 0.0, 1-flukeRate*float64(len(bins))
	for i, edge := range edges {
		upTo := o.below(edge)
		bins[i], below = (upTo-below)*kept+flukeRate, upTo
	}
	bins[len(edges)] = (1-below)*kept + flukeRate
}

// below is the probability of a metric's run below a value.
func (o *Predictive) below(value float64) (p float64) {
	value -= o.Centre
	if o.Offsets != nil {
		for _, offset := range o.Offsets {
			p += bellCDF((value - offset) / o.Scale)
		}
		return p / float64(len(o.Offsets))
	}
	if p = bellCDF(value / o.Scale); o.Share > 0 {
		p += o.Share * (bellCDF((value-o.Distance)/o.Scale) - p)
	}
	return p
}

// bellCDF is within 0.02 of the normal distribution function, and much cheaper.
func bellCDF(z float64) float64 {
	x := z * (0.8 + 0.16*z*z)
	return 0.5 + 0.5*x/math.Sqrt(1+x*x)
}

// Capacity returns the most that one run can tell, in nats, about which of two
// outlooks it came from.
func Capacity(a, b Predictive) float64 {
	edges := []float64{0.5}
	if !a.passesOrFails() {
		middle := (a.Centre + b.Centre + max(a.Distance, b.Distance)*math.Ceil(math.Abs(a.Share-b.Share))) / 2
		edges = []float64{middle - a.Scale, middle, middle + a.Scale}
		for _, offset := range a.Offsets {
			edges = append(edges, middle+offset)
		}
		slices.Sort(edges)
	}
	cells := table(3, len(edges)+1)
	first, second, both := cells[0], cells[1], cells[2]
	a.fill(first, edges)
	b.fill(second, edges)
	floats.AddTo(both, first, second)
	return max(0, weightedEntropy(both)-weightedEntropy(first)-weightedEntropy(second)) / 2
}
