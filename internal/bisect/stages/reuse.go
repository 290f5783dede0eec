package stages

import (
	"cmp"
	"math"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/stats"
)

// vetReused sets all reused runs aside if fresh runs contradict them, since the
// machine or the environment must have changed, and marks the candidates where
// one more run would tell.
func (p *planner) vetReused() {
	var both []*record
	for i, r := range p.recordOf {
		if r.runs[0] != i {
			continue
		}
		if fresh, reused := p.heights(r); len(fresh) > 0 && len(reused) > 0 {
			both = append(both, r)
		}
	}
	if len(both) == 0 {
		return
	}
	contradicted := p.valuesContradict
	if p.orientation.passFail {
		contradicted = p.outcomesContradict
	}
	if !contradicted(both) {
		return
	}
	for _, r := range p.records {
		r.suspicious = false
		all := r.runs
		r.runs = nil
		for _, i := range all {
			if p.runs[i].Reused {
				r.aside = append(r.aside, i)
			} else {
				r.runs = append(r.runs, i)
			}
		}
	}
	p.note("Fresh runs disagreed with the earlier ones, so those are no longer counted. The machine or the environment may have changed.")
}

// heights returns a candidate's fresh and reused runs, in the order of time.
func (p *planner) heights(r *record) (fresh, reused []float64) {
	for _, i := range r.runs {
		switch height, known := p.height(p.runs[i]); {
		case known && p.runs[i].Reused:
			reused = append(reused, height)
		case known:
			fresh = append(fresh, height)
		}
	}
	return fresh, reused
}

// surprised reports whether surprises ever were the most of a candidate's fresh
// runs, and as many as needed. Later runs cannot undo that, so the bisection never
// goes back to runs that it has set aside.
func (p *planner) surprised(r *record, fresh []float64, needed int, surprise func(float64) bool) bool {
	if p.Deterministic {
		needed = 1
	}
	count := 0
	for i, height := range fresh {
		if surprise(height) {
			count++
		}
		if count >= needed && 3*count > 2*(i+1) {
			return true
		}
	}
	r.suspicious = needed == 2 && count == len(fresh)
	return false
}

func (p *planner) outcomesContradict(both []*record) bool {
	flaky := false
	for _, r := range p.records {
		_, reused := p.heights(r)
		flaky = flaky || slices.Contains(reused, 0) && slices.Contains(reused, 1)
	}
	return slices.ContainsFunc(both, func(r *record) bool {
		fresh, reused := p.heights(r)
		needed := 2
		if flaky {
			// The chance that all of one outcome fall to the fresh runs.
			needed = 0
			for chance := 1.0; chance > flakyCoincidence || needed < 3; {
				needed++
				chance *= float64(needed) / float64(len(reused)+needed)
			}
		}
		return p.surprised(r, fresh, needed, func(outcome float64) bool { return !slices.Contains(reused, outcome) })
	})
}

func (p *planner) valuesContradict(both []*record) bool {
	noise, shift := p.reusedNoise(), 0.0
	for _, r := range both {
		fresh, reused := p.heights(r)
		level := stats.Median(reused)
		sigmas := func(height float64, runs int) float64 {
			return (height - level) / (noise * math.Sqrt(1/float64(runs)+1/float64(len(reused))))
		}
		// A value among the reused ones is no surprise, however they are spread.
		low, high := slices.Min(reused), slices.Max(reused)
		surprise := func(height float64) bool {
			return math.Abs(sigmas(height, 1)) > surpriseSigmas && (height < low-noise || height > high+noise)
		}
		if p.surprised(r, fresh, 2, surprise) {
			return true
		}
		shift += min(max(sigmas(stats.Median(fresh), len(fresh)), -surpriseSigmas), surpriseSigmas)
	}
	return len(both) > 2 && math.Abs(shift) > shiftSigmas*math.Sqrt(float64(len(both)))
}

// reusedNoise estimates the noise of the reused runs from the differences of
// neighbours on the main line, less the few large ones, which are steps or spikes.
func (p *planner) reusedNoise() float64 {
	const fewest, large, exact = 4, 6, 1e-9
	located := p.locateOn(p.mainLine(0, nil))
	commits := make([]string, 0, len(located))
	for commit := range located {
		commits = append(commits, commit)
	}
	slices.SortFunc(commits, func(a, b string) int { return cmp.Compare(located[a], located[b]) })
	var heights, differences []float64
	for _, commit := range commits {
		_, reused := p.heights(p.record(p.settings.candidate(commit)))
		heights = append(heights, reused...)
	}
	for i := 1; i < len(heights); i++ {
		differences = append(differences, math.Abs(heights[i]-heights[i-1]))
	}
	scale := 1.0
	if !p.orientation.logarithmic && len(heights) > 0 {
		scale = cmp.Or(math.Abs(stats.Median(heights)), 1)
	}
	if len(differences) < fewest {
		return guessedNoise * scale
	}
	limit := large * stats.Median(differences)
	differences = slices.DeleteFunc(differences, func(d float64) bool { return d > limit })
	squares := 0.0
	for _, d := range differences {
		squares += d * d / 2
	}
	return max(math.Sqrt(squares/float64(len(differences))), exact*scale)
}

// checkReused has the outermost reused commits run afresh before a search builds
// on them, and any commit run again whose fresh run was a surprise. A search that
// has its answer checks the commits on either side of it by itself.
func (p *planner) checkReused(s *search) {
	var old, due []visit
	for _, v := range s.visits {
		if _, reused := p.count(v.record); reused > 0 && !p.untestable(v.candidate, v.record) && !p.skips(v.record) {
			old = append(old, v)
		}
	}
	open := s.kind() == MainStage && s.State == bisect.Running && s.Range.First < s.Range.Last
	for i, v := range old {
		outermost := open && (i == 0 || i == len(old)-1)
		if fresh, _ := p.count(v.record); v.suspicious || outermost && fresh == 0 {
			due = append(due, v)
		}
	}
	switch {
	case len(due) == 0 || s.State == bisect.Inconclusive:
		return
	case p.spent():
		p.note("A fresh run disagreed with the earlier ones, and the budget ended before it could be repeated.")
		return
	}
	s.State, s.Next, s.checking = bisect.Running, nil, true
	s.Forecast = bisect.Forecast{Runs: s.Forecast.Runs + len(due), Low: s.Forecast.Low + len(due), High: s.Forecast.High + 2*len(due)}
	for _, v := range due {
		if v.inFlight == 0 {
			s.Next = append(s.Next, s.index(v.at))
		}
	}
}
