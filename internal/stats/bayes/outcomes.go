package bayes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// outcomeBins is how finely a metric's outcomes are told apart.
const outcomeBins = 10

// outcomes holds what each story expects of the next run, in common bins.
type outcomes struct {
	stories []Story
	edges   []float64
	// expected holds each bin's probability, by story and segment.
	expected [][][]float64
	scratch  []float64
}

func newOutcomes(stories []Story) *outcomes {
	o := &outcomes{stories: stories, edges: outcomeEdges(stories), expected: make([][][]float64, len(stories))}
	rows := 0
	for i := range stories {
		rows += len(stories[i].Segments)
	}
	free := table(rows+1, o.bins())
	for i := range stories {
		segments := stories[i].Segments
		o.expected[i], free = free[:len(segments)], free[len(segments):]
		for j := range segments {
			segments[j].Next.fill(o.expected[i][j], o.edges)
		}
	}
	o.scratch = free[0]
	return o
}

func (o *outcomes) bins() int { return len(o.edges) + 1 }

// add adds a story's weighted expectation at a probe to one of two rows: to
// past as far as the story has a culprit in the gap at or before the probe.
func (o *outcomes) add(before, past []float64, i int, probe Probe) {
	story := &o.stories[i]
	j := story.SegmentAt(probe.Gap + 1)
	segment := &story.Segments[j]
	changes := segment.Site > probe.Gap
	if !changes || !segment.Culprit {
		past = before
	}
	switch site, isSite := probe.site(); {
	case isSite && story.luck != nil:
		story.luck.again(site, story.Segments[story.SegmentAt(site)].Next).fill(o.scratch, o.edges)
		if site == probe.Gap {
			past = before
		}
		floats.AddScaled(past, story.Weight, o.scratch)
	case changes:
		floats.AddScaled(before, story.Weight*(1-probe.Fraction), o.expected[i][j-1])
		floats.AddScaled(past, story.Weight*probe.Fraction, o.expected[i][j])
	default:
		floats.AddScaled(before, story.Weight, o.expected[i][j])
	}
}

// outcomeEdges cuts the outcomes that the stories expect into bins.
func outcomeEdges(stories []Story) []float64 {
	if stories[0].Segments[0].Next.passesOrFails() {
		return []float64{0.5}
	}
	var marks []float64
	for i := 0; i < len(stories); i += 2 {
		for _, segment := range stories[i].Segments {
			next := segment.Next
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

// plannedStrays is the share of a metric's runs that a plan expects anywhere.
const plannedStrays = 0.02

// fill gives the probability of each bin.
func (o Outlook) fill(bins, edges []float64) {
	if o.passesOrFails() {
		bins[0], bins[1] = 1-o.Share, o.Share
		return
	}
	below, stray := 0.0, plannedStrays/float64(len(bins))
	for i, edge := range edges {
		upTo := bellCDF((edge - o.Centre) / o.Scale)
		if o.Share > 0 {
			upTo += o.Share * (bellCDF((edge-o.Centre-o.Distance)/o.Scale) - upTo)
		}
		bins[i], below = (upTo-below)*(1-plannedStrays)+stray, upTo
	}
	bins[len(edges)] = (1-below)*(1-plannedStrays) + stray
}

// bellCDF is within 0.02 of the normal distribution function, and much cheaper.
func bellCDF(z float64) float64 {
	x := z * (0.8 + 0.16*z*z)
	return 0.5 + 0.5*x/math.Sqrt(1+x*x)
}

// Capacity returns the most that one run can tell, in nats, about which of two
// outlooks it came from.
func Capacity(a, b Outlook) float64 {
	edges := []float64{0.5}
	if !a.passesOrFails() {
		middle := (a.Centre + b.Centre + max(a.Distance, b.Distance)*math.Ceil(math.Abs(a.Share-b.Share))) / 2
		edges = []float64{middle - a.Scale, middle, middle + a.Scale}
	}
	var cells [3][4]float64
	first, second, both := cells[0][:len(edges)+1], cells[1][:len(edges)+1], cells[2][:len(edges)+1]
	a.fill(first, edges)
	b.fill(second, edges)
	floats.AddTo(both, first, second)
	return max(0, weightedEntropy(both)-weightedEntropy(first)-weightedEntropy(second)) / 2
}
