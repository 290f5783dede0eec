package stages

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"

	"bisectd/internal/bisect"
	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

// levels holds what a finding's search saw on its two sides, moved to where they should
// lie on the tree that a check runs. Heights rise with the change that is sought.
type levels struct {
	metric        string
	without, with []float64
	// heights holds that of every run, by its index in Evidence.Runs, or no number.
	heights []float64
	// parent and culprit give further runs on the two levels.
	parent, culprit Candidate
	patience        int
	// acquits says that Good would let a culprit go, and so takes more evidence.
	acquits bool
}

// baseline is what a round's checks measure against.
type baseline struct {
	// reverted holds the round's findings that are taken out of the newer end. Without any, a check runs on a finding's own level.
	reverted []*finding
	// began is the index in Evidence.Runs of the first check, and drift how much worse the machine has got since.
	began int
	drift float64
}

func (p *planner) levels(f *finding, base baseline) levels {
	p = p.in(f.metric())
	s := f.measured()
	l := levels{metric: f.metric(), heights: p.profileOf(s).heights, patience: max(checkPatience, sort.SearchInts(s.origins, cmp.Or(base.began, len(p.runs))))}
	l.parent, l.culprit = s.candidate(s.position(s.change.First-1)), s.candidate(s.position(s.change.Last))
	shift := base.drift
	if len(base.reverted) > 0 {
		without := p.heightWithout(f, base.reverted)
		if p.orientation.passFail {
			without = max(without, 0)
		}
		shift += without - p.orientation.height(s.change.Effect.Before)
	}
	before, after := s.sides(s.change.Span)
	if s.Creep != nil {
		// No other commits lie on the same levels.
		before = slices.DeleteFunc(before, func(i int) bool { return s.evidence.Runs[i].At != s.change.First-1 })
		after = slices.DeleteFunc(after, func(i int) bool { return s.evidence.Runs[i].At != s.change.Last })
	}
	l.without, l.with = p.moved(l.side(s, before, base.began), shift), p.moved(l.side(s, after, base.began), shift)
	return l
}

// standsOut says that a change moved its metric against the rest of the suite.
func (s step) standsOut() bool { return len(s.change.Metrics) > 0 && s.change.Metrics[0].StandsOut }

// A profile holds the height of every run. Steadied says that the machine's part was taken off.
type profile struct {
	heights  []float64
	steadied bool
}

// profileKey is all that a profile depends on within one decision.
type profileKey struct {
	search    *search
	metric    string
	standsOut bool
}

// profileOf works a profile out once, since every check of a finding asks for it.
func (p *planner) profileOf(s step) profile {
	key := profileKey{s.search, s.metric(), s.standsOut()}
	if _, known := p.profiles[key]; !known {
		p.profiles[key] = p.in(s.metric()).newProfile(s)
	}
	return p.profiles[key]
}

// newProfile is the one in which a change is plainest: without the noise
// that its metric shares with the suite, if it moved against the suite.
func (p *planner) newProfile(s step) profile {
	runs := make([]bisect.Run, len(p.runs))
	for i, run := range p.runs {
		runs[i].Sample = p.orientation.sample(run)
	}
	if s.standsOut() {
		candidates := stats.Labels[*record]{}
		for i, run := range p.runs {
			runs[i] = bisect.Run{At: candidates.Number(p.recordOf[i]), Skip: !run.speaks(), Sample: p.suite.sample(run)}
		}
		metric := slices.IndexFunc(p.suite.metrics, func(m bisect.SuiteMetric) bool { return m.Name == s.metric() })
		runs = bisect.WithoutSharedNoise(p.suite.metrics[metric], p.suite.metrics, runs)
	}
	heights := make([]float64, len(runs))
	for i, run := range runs {
		switch {
		case !p.runs[i].speaks():
			heights[i] = math.NaN()
		case p.Kind == bisect.Spread && !run.TimedOut:
			heights[i] = run.Value // The test takes their scatter.
		default:
			heights[i] = p.orientation.heightOf(run.Sample)
		}
	}
	for i, origin := range s.origins {
		if p.runs[origin].cut() {
			heights[origin] = p.orientation.heightOf(s.evidence.Runs[i].Sample)
		}
	}
	return profile{heights, p.Kind == bisect.Metric && !p.Deterministic && p.steady(heights)}
}

// steady takes off the heights what the machine added, if anything. A check is set against runs that were made long before it.
func (p *planner) steady(heights []float64) (changed bool) {
	var runs []bayes.Run
	var origins []int
	candidates, members := stats.Labels[*record]{}, stats.Labels[string]{}
	for i, run := range p.runs {
		if !math.IsNaN(heights[i]) && !run.TimedOut && !run.cut() {
			runs = append(runs, bayes.Run{Site: candidates.Number(p.recordOf[i]), Value: heights[i], Member: members.Number(run.Member), Reused: run.Reused})
			origins = append(origins, i)
		}
	}
	for n, run := range bayes.Steadied(runs, len(candidates)) {
		heights[origins[n]], changed = run.Value, changed || run != runs[n]
	}
	return changed
}

// of returns the heights of some runs.
func (l levels) of(runs []int) (heights []float64) {
	for _, i := range runs {
		if !math.IsNaN(l.heights[i]) {
			heights = append(heights, l.heights[i])
		}
	}
	return heights
}

// side returns the heights on one side of a change: those from before the checks began, and later ones beside it.
func (l levels) side(s step, side []int, began int) []float64 {
	var runs []int
	for _, i := range side {
		if at := s.evidence.Runs[i].At; s.origins[side[0]] >= began || s.origins[i] < began || at == s.change.First-1 || at == s.change.Last {
			runs = append(runs, s.origins[i])
		}
	}
	return l.of(runs)
}

// moved returns what a level's runs would have given so much higher up.
func (p *planner) moved(heights []float64, by float64) []float64 {
	switch {
	case p.Kind == bisect.Metric:
		heights = heights[max(len(heights)-checkMemory, 0):]
		for i := range heights {
			heights[i] += by
		}
	case p.Kind == bisect.PassFail && by != 0:
		// So many failures, spread evenly.
		rate := min(max(p.middle(heights)+by, 0), 1)
		for i := range heights {
			heights[i] = math.Round(rate*float64(i+1)) - math.Round(rate*float64(i))
		}
	}
	return heights
}

// besideControl moves the levels to a control that lacks the change, if a candidate that has it lies over
// half a step above that. A later speed-up that the search overlooked has then put them too high.
func (p *planner) besideControl(l levels, candidate, control Candidate) levels {
	own, lacking := l.of(p.record(candidate).runs), l.of(p.record(control).runs)
	if len(own) == 0 || len(lacking) == 0 {
		return l
	}
	low, without := p.middle(lacking), p.middle(l.without)
	if p.middle(own)-low > (p.middle(l.with)-without)/2 {
		l.without, l.with = p.moved(l.without, low-without), p.moved(l.with, low-without)
	}
	return l
}

// middle is the failure rate of some heights, or else their median.
func (p *planner) middle(heights []float64) float64 {
	if p.orientation.passFail {
		return stat.Mean(heights, nil)
	}
	return stats.Median(heights)
}

// heightWithout is where the newer end should lie in a finding's metric, with a round's findings reverted.
func (p *planner) heightWithout(f *finding, reverted []*finding) float64 {
	// The round's own search knows best. One of an earlier round has seen less, but may be alone in its metric.
	if !slices.Contains(reverted, f) {
		i := slices.IndexFunc(reverted, func(other *finding) bool { return other.metric() == f.metric() })
		if i >= 0 {
			return p.heightWithout(reverted[i], reverted)
		}
	}
	height := p.orientation.height(f.measured().change.Effect.Before) + p.riseAfter(f, nil)
	for _, other := range reverted {
		if other != f && slices.Contains(reverted, f) {
			height -= p.riseAt(other.measured().change)
		}
	}
	return height
}

// riseAfter is how far the level rises from a finding to a later place, or else to the newer end.
func (p *planner) riseAfter(f *finding, to place) (rise float64) {
	for _, s := range f.trail {
		beyond := func(index int) bool { return to != nil && s.placeOf(s.position(index)).compare(to) > 0 }
		if s.Creep != nil && p.in(s.Metric).orientation.metric == p.orientation.metric {
			if here := slices.IndexFunc(s.Creep.Levels, func(l bisect.Point) bool { return l.At >= s.change.Last }); here >= 0 {
				there := len(s.Creep.Levels) - 1
				for there > here && beyond(s.Creep.Levels[there].At) {
					there--
				}
				rise += p.orientation.rise(bisect.Effect{Before: s.Creep.Levels[here].Level, After: s.Creep.Levels[there].Level})
				continue
			}
		}
		for _, change := range slices.Concat(s.Culprits, s.Improvements) {
			if change.First > s.change.Last && !beyond(change.Last) {
				rise += p.riseAt(change)
			}
		}
	}
	return rise
}

// riseAt is the height of a change in the planner's metric.
func (p *planner) riseAt(change bisect.Change) float64 {
	if len(change.Metrics) == 0 {
		return p.orientation.rise(change.Effect)
	}
	for _, m := range change.Metrics {
		if m.Name == p.orientation.metric {
			return p.orientation.rise(m.Effect)
		}
	}
	return 0
}
