package stages

import (
	"math"
	"slices"

	"bisectd/internal/bisect"
)

// finding is a culprit, with where it lies and the searches that led to it.
type finding struct {
	Culprit
	// place is that of its last suspect, and until that of its revert, if any.
	place, until place
	// trail holds the change that each search found, from the main line inward.
	trail []step
	// contradicted says that a revert did not take its effect away.
	contradicted bool
	// checked is the check whose runs gave Verified.
	checked check
	// unchecked says that its revert does not work on the newer end, and has not yet been tried on an earlier commit.
	unchecked bool
	// reliedOnAt is the first commit that is known to need it.
	reliedOnAt place
	// rewordedAt is where its failure's text changes, if no run could tell whether another fault takes over there.
	rewordedAt string
	splitting  *splitting
	// other says that its failure is not the bad commit's.
	other bool
}

// step is a change that a search found.
type step struct {
	*search
	change bisect.Change
}

func (f *finding) live() bool {
	return f.RevertedBy == ""
}

func (f *finding) inEffectAt(at place) bool {
	return f.place.compare(at) <= 0 && (f.until == nil || at.compare(f.until) < 0)
}

// measured is the innermost step, which has the levels.
func (f *finding) measured() step {
	return f.trail[len(f.trail)-1]
}

// name turns the changes of a search of the main line into findings, going into
// merged branches. It returns those that are new.
func (p *planner) name(round *search) ([]*finding, bool) {
	found, ok := p.follow(round, nil, 1)
	found = slices.DeleteFunc(found, func(f *finding) bool {
		return slices.ContainsFunc(p.findings, func(known *finding) bool {
			return slices.Contains(known.Suspects, f.Suspects[0]) || slices.Contains(f.Suspects, known.Suspects[0])
		})
	})
	p.findings = append(p.findings, found...)
	return found, ok
}

// follow names the changes of a search that was reached by a trail, which is
// right with the given probability.
func (p *planner) follow(s *search, trail []step, probability float64) ([]*finding, bool) {
	var found []*finding
	for _, change := range s.Culprits {
		f := &finding{Culprit: p.describe(s, change), trail: append(slices.Clone(trail), step{s, change})}
		f.Probability *= probability
		at := s.position(change.Last)
		f.place = s.placeOf(at)
		if len(f.Suspects) > 1 {
			found = append(found, f)
			continue
		}
		inner, ok := p.descend(f, s.line, at)
		if !ok {
			return nil, false
		}
		found = append(found, inner...)
	}
	return found, true
}

// describe gives a change as the user sees it.
func (p *planner) describe(s *search, change bisect.Change) Culprit {
	p = p.in(step{s, change}.metric())
	change, before, after := p.withoutCuts(s, change)
	culprit := Culprit{Probability: change.Probability, Effect: p.orientation.effect(change.Effect), Metrics: change.Metrics}
	for index := change.First; index <= change.Last; index++ {
		culprit.Suspects = append(culprit.Suspects, s.commit(s.position(index)))
	}
	culprit.Merge, culprit.HiddenBy = s.mainMerge(), s.undoneAt(s.position(change.Last))
	culprit.Setting = s.settings.across(culprit.Suspects)
	culprit.BeforeRuns, culprit.AfterRuns = p.countedSide(s, before), p.countedSide(s, after)
	if p.orientation.passFail && !p.Deterministic && len(before) > 0 && len(after) > 0 {
		culprit.Effect = changeOfRate(*culprit.BeforeRuns, *culprit.AfterRuns, p.errorRate())
	}
	// A timeout has no value. The worst that was seen stands for it, and may be no worse than the other level.
	effect, worst := &culprit.Effect, bisect.Interval{Low: p.orientation.worst, High: p.orientation.worst}
	if p.FindFix && p.mostlyTimeOut(s, after) {
		effect.AtLeast, effect.After, effect.AfterInterval = true, p.orientation.worst, worst
	}
	if p.mostlyTimeOut(s, before) {
		culprit.TimedOutBefore, effect.Before, effect.BeforeInterval = true, p.orientation.worst, worst
	}
	if effect.AtLeast || culprit.TimedOutBefore {
		effect.Size, effect.SizeInterval = nil, nil
	}
	culprit.GoodRun = p.typicalRun(s, before, change.First-1, change.Effect.Before, 0)
	culprit.BadRun = p.typicalRun(s, after, change.Last, change.Effect.After, 1)
	if p.FindFix {
		culprit.GoodRun, culprit.BadRun = culprit.BadRun, culprit.GoodRun
	}
	return culprit
}

// mostlyTimeOut reports whether most runs on one side of a metric's change gave no value in time.
func (p *planner) mostlyTimeOut(s *search, side []int) bool {
	timeouts := 0
	for _, i := range side {
		if p.runs[s.origins[i]].TimedOut {
			timeouts++
		}
	}
	return !p.orientation.passFail && 2*timeouts > len(side)
}

// mainMerge is the commit of the main line that brought in this line, if any.
func (l *line) mainMerge() string {
	for l.outer != nil && l.outer.outer != nil {
		l = l.outer
	}
	return l.mergeCommit()
}

// typicalRun picks the run whose log best shows one side of a change. For pass
// or fail that is the nearest with the side's outcome, 0 or 1. For a metric it
// is the run of the nearest commit that lies closest to the side's level.
func (p *planner) typicalRun(s *search, side []int, nearest int, level, outcome float64) int64 {
	if len(side) == 0 {
		return 0
	}
	rank := func(i int) []float64 {
		run := s.evidence.Runs[i]
		height, known := p.height(p.runs[s.origins[i]])
		away := math.Abs(float64(run.At - nearest))
		if !known {
			return []float64{math.Inf(1)}
		}
		if p.orientation.passFail {
			return []float64{math.Abs(height - outcome), away}
		}
		return []float64{away, math.Abs(height - p.orientation.height(level))}
	}
	best := slices.MinFunc(side, func(a, b int) int { return slices.Compare(rank(a), rank(b)) })
	return p.runs[s.origins[best]].ID
}
