package panel

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Cuts are the gaps, in order, in which a series is free to step.
type Cuts []int

// With returns the cuts and one more.
func (c Cuts) With(gap int) Cuts {
	i, ok := slices.BinarySearch(c, gap)
	if ok {
		return c
	}
	return slices.Insert(slices.Clone(c), i, gap)
}

// Stretch is the sites from From to To, both included.
type Stretch struct{ From, To int }

// Stretches returns what the cuts leave of a line of sites.
func (c Cuts) Stretches(sites int) []Stretch {
	stretches, from := make([]Stretch, 0, len(c)+1), 0
	for _, gap := range c {
		stretches, from = append(stretches, Stretch{from, gap}), gap+1
	}
	return append(stretches, Stretch{from, sites - 1})
}

// Steps estimates, for each gap, the step that it holds if it is the only one besides the cuts.
func (s *Series) Steps(cuts Cuts) []Estimate { return s.steps(cuts, s.design.machines) }

func (s *Series) steps(cuts Cuts, by strata) []Estimate {
	d := s.design
	// Until the squares of all stretches are known, Error holds the precision.
	steps := make([]Estimate, d.Sites()-1)
	cells, passed := make([]moments, by.count), make([]float64, by.count)
	var squares, freedom float64
	for _, stretch := range cuts.Stretches(d.Sites()) {
		clear(cells)
		clear(passed)
		for _, runs := range d.bySite[stretch.From : stretch.To+1] {
			for _, i := range runs {
				if cell := &cells[by.of[i]]; !math.IsNaN(s.values[i]) {
					if cell.n > 0 {
						freedom++
					}
					squares += cell.add(s.values[i])
				}
			}
		}
		var sum, precision float64
		for gap := stretch.From; gap < stretch.To; gap++ {
			for _, i := range d.bySite[gap] {
				if k := by.of[i]; !math.IsNaN(s.values[i]) {
					sum += s.values[i] - cells[k].mean
					precision += 1 - (2*passed[k]+1)/cells[k].n
					passed[k]++
				}
			}
			if precision > 0.25 { // It is 0 but for rounding, or at least a half.
				steps[gap] = Estimate{Size: -sum / precision, Error: precision}
			}
		}
	}
	for gap, step := range steps {
		if precision := step.Error; precision > 0 {
			steps[gap] = s.estimate(step.Size, precision, squares-step.Size*step.Size*precision, freedom-1)
		}
	}
	return steps
}

// Plainest returns the gap whose step is largest beside its error, up or down.
func Plainest(steps []Estimate) (gap int) {
	best := 0.0
	for other, step := range steps {
		if score := math.Abs(step.Size) / step.Error; score > best {
			gap, best = other, score
		}
	}
	return gap
}

// eitherWay is the log Bayes factor of a step of any size above the noise.
func (s *Series) eitherWay(step Estimate) float64 {
	if !step.Known() {
		return 0
	}
	step.Size = max(finest*finest, math.Abs(step.Size))
	return step.LogFactor(s.Noise/2) - math.Ln2
}

// Step is the difference between the runs on the two sides of a gap.
type Step struct {
	Estimate
	// Stretch holds the sites that were compared.
	Stretch
	series *Series
	gap    int
}

// StepAt measures the step in one gap, between the cuts and any other plain
// steps of the series. Where the machine drifts, it compares runs that are near in time.
func (s *Series) StepAt(gap int, cuts Cuts) Step {
	cuts = cuts.With(gap)
	for range s.design.mostSteps() {
		steps := s.Steps(cuts)
		best := Plainest(steps)
		if s.eitherWay(steps[best]) < s.design.plainStep()+math.Log(float64(len(steps))) {
			break
		}
		cuts = cuts.With(best)
	}
	i := slices.Index(cuts, gap)
	cuts = slices.Delete(slices.Clone(cuts), i, i+1)
	step := Step{Estimate: s.Steps(cuts)[gap], Stretch: cuts.Stretches(s.design.Sites())[i], series: s, gap: gap}
	if near := s.steps(cuts, s.design.spells)[gap]; near.Known() && near.Error < worthwhile*step.Error {
		step.Estimate = near
	}
	return step
}

// Rises says that chance gives such a step as seldom as a normal variable
// exceeds a score. It allows each site an offset of its own, which repeats do not
// average away, and asks the ranks as well, which no shape of the noise misleads.
func (step Step) Rises(score float64) bool {
	if step.Size <= step.Margin(score) {
		return false
	}
	before, after := Stretch{step.From, step.gap}, Stretch{step.gap + 1, step.To}
	step.Error = math.Sqrt(step.Error*step.Error + step.series.lastingVariance(before, after))
	above, pairs, spike, variance := step.series.inOrder(before, after)
	return step.Size > step.Margin(score) && above > min(pairs-spike, pairs/2+score*math.Sqrt(variance))
}

// inOrder is the statistic of Mann and Whitney within each group, with its
// largest value, the least that a spike takes from that, and its variance by chance.
func (s *Series) inOrder(before, after Stretch) (above, pairs, spike, variance float64) {
	for _, group := range s.design.byGroup {
		var a, b []float64
		for _, i := range group {
			switch site := s.design.runs[i].Site; {
			case math.IsNaN(s.column[i]) || site < before.From || site > after.To:
			case site <= before.To:
				a = append(a, s.column[i])
			default:
				b = append(b, s.column[i])
			}
		}
		slices.Sort(a)
		for _, value := range b {
			below, _ := slices.BinarySearch(a, value)
			upTo, _ := slices.BinarySearch(a, math.Nextafter(value, math.Inf(1)))
			above += float64(below+upTo) / 2
		}
		pairs, variance = pairs+float64(len(a)*len(b)), variance+float64(len(a)*len(b)*(len(a)+len(b)+1))/12
		spike += float64(min(len(a), len(b)))
	}
	return above, pairs, spike, variance
}

// lastingVariance is what the sites' own offsets add to the variance of the
// difference between two stretches, by an analysis of variance.
func (s *Series) lastingVariance(sides ...Stretch) float64 {
	within, freedom := s.withinSites()
	var excess, expected, exposure float64
	for _, side := range sides {
		runs := make([]float64, side.To-side.From+1)
		for _, group := range s.design.byGroup {
			var all moments
			own := make([]moments, len(runs))
			for _, i := range group {
				if site := s.design.runs[i].Site - side.From; site >= 0 && site < len(own) && !math.IsNaN(s.values[i]) {
					if own[site].n == 0 && all.n > 0 {
						excess -= within / max(1, freedom)
					}
					excess += all.add(s.values[i]) - own[site].add(s.values[i])
					runs[site]++
				}
			}
			for _, site := range own {
				expected += site.n * (1 - site.n/max(1, all.n))
			}
		}
		exposure += floats.Dot(runs, runs) / math.Pow(floats.Sum(runs), 2)
	}
	return max(0, excess) / max(1, expected) * exposure
}

// exactSteps returns the gaps in which an exact series steps, unless it does so
// too often for any one step to mean much.
func (s *Series) exactSteps() []int {
	var gaps []int
	s.design.neighbours(s.values, func(a, b int) {
		if s.values[a] == s.values[b] {
			return
		}
		for gap := s.design.runs[a].Site; gap < s.design.runs[b].Site; gap++ {
			gaps = append(gaps, gap)
		}
	})
	slices.Sort(gaps)
	if gaps = slices.Compact(gaps); len(gaps) > min(s.design.mostSteps(), s.design.Sites()/2) {
		return nil
	}
	return gaps
}

// StepsTogether returns, for each gap, the probability that some of the series
// step there. The prior is on the gap and on how many move, so that many series
// are no more chances of a step than one. shares is the gaps' prior.
func StepsTogether(all []*Series, shares []float64) []float64 {
	probabilities := make([]float64, len(shares))
	var noisy []*Series
	for _, s := range all {
		if s.Noise > 0 {
			noisy = append(noisy, s)
			continue
		}
		for _, gap := range s.exactSteps() {
			probabilities[gap] = 1
		}
	}
	if len(noisy) == 0 {
		return probabilities
	}
	var cuts Cuts
	d := noisy[0].design
	for range d.mostSteps() {
		odds := logOddsOfSteps(noisy, cuts, shares)
		total := floats.LogSumExp(odds)
		if !(total > d.plainStep()) {
			break
		}
		total = floats.LogSumExp([]float64{total, d.plainStep()})
		for gap := range odds {
			probabilities[gap] = max(probabilities[gap], math.Exp(odds[gap]-total))
		}
		cuts = cuts.With(floats.MaxIdx(odds))
	}
	return probabilities
}

// logOddsOfSteps weighs, for each gap, a narrow change, which moves one series,
// and a wide one, which is as likely to move each as not.
func logOddsOfSteps(all []*Series, cuts Cuts, shares []float64) []float64 {
	narrow, wide := make([]float64, len(shares)), make([]float64, len(shares))
	for _, s := range all {
		for gap, step := range s.Steps(cuts) {
			factor := min(math.Exp(s.eitherWay(step)), math.Sqrt(math.MaxFloat64))
			narrow[gap] += factor / float64(len(all))
			wide[gap] += math.Log((1 + factor) / 2)
		}
	}
	odds := make([]float64, len(shares))
	for gap, share := range shares {
		odds[gap] = math.Log(share/2) + floats.LogSumExp([]float64{math.Log(narrow[gap]), wide[gap]})
	}
	for _, gap := range cuts {
		odds[gap] = math.Inf(-1)
	}
	return odds
}
