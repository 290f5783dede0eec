package stages

import (
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// cut reports whether a run was cut short. It then has no value, and only a search of its line goes by it.
func (r Run) cut() bool { return r.AtLeast > 0 }

// standInForCuts replaces the cut runs of a search's evidence by what they count for there.
func (p *planner) standInForCuts(s *search) {
	if !p.MayCut {
		return
	}
	runs := make([]bisect.Run, len(s.origins))
	for i, origin := range s.origins {
		runs[i] = s.evidence.Runs[i]
		runs[i].Sample = p.runs[origin].Sample
	}
	s.cuts = bisect.NewCuts(p.Settings.Settings, runs)
	var shown []bisect.Run
	var origins []int
	for i, origin := range s.origins {
		if run := p.runs[origin]; run.cut() {
			standIn, known := s.cuts.StandIn(runs[i])
			if !known {
				continue
			}
			run.Sample = s.cuts.Scattered(standIn, origin)
			s.evidence.Runs[i].Sample = p.suite.sample(run)
		}
		shown, origins = append(shown, s.evidence.Runs[i]), append(origins, origin)
	}
	s.evidence.Runs, s.origins = shown, origins
}

// limit lets the next runs at some of a search's indexes be cut short, where it has no use for more.
func (p *planner) limit(s *search, indexes ...int) {
	if s.cuts == nil || s.Why == bisect.CheckingReuse || s.waitingOut {
		return
	}
	p.decision.CutAfter = map[string]float64{}
	for _, index := range indexes {
		if seconds := s.cuts.Limit(index); seconds > 0 {
			p.decision.CutAfter[s.candidate(s.position(index)).Key()] = seconds
		}
	}
}

// limitBeside does so for a culprit or its parent, which a check runs for the sake of its level.
func (p *planner) limitBeside(candidate Candidate) {
	for _, f := range p.findings {
		s := f.measured()
		for _, index := range []int{s.change.First - 1, s.change.Last} {
			if s.candidate(s.position(index)).Key() == candidate.Key() {
				p.limit(s.search, index)
			}
		}
	}
}

// waitOut holds back an answer until the commits beside each change have had a whole run. That
// gives the level, and shows whether the slower runs after it hide a second change.
func (p *planner) waitOut(s *search) {
	if s.cuts == nil || s.State != bisect.Found {
		return
	}
	if slices.ContainsFunc(s.origins, func(i int) bool { return p.runs[i].cut() }) {
		s.CouldMiss = 0 // Stand-ins bound no step.
	}
	var due []visit
	for _, v := range s.visits {
		index := s.index(v.at)
		beside := slices.ContainsFunc(s.Culprits, func(c bisect.Change) bool { return index == c.First-1 || index == c.Last })
		if beside && !s.cuts.HasWhole(index) && slices.ContainsFunc(v.runs, func(i int) bool { return p.runs[i].cut() }) {
			due = append(due, v)
		}
	}
	switch {
	case len(due) == 0:
		return
	case p.spent():
		p.note("The budget ended before %s had a whole run. Its level is taken from other commits, and may hold a second change.", plain.Short(due[0].candidate.Commit))
		return
	}
	s.State, s.Next, s.waitingOut = bisect.Running, nil, true
	s.Forecast = bisect.Forecast{Runs: len(due), Low: len(due), High: 2 * len(due)}
	for _, v := range due {
		if v.inFlight == 0 {
			s.Next = append(s.Next, s.index(v.at))
		}
	}
}

// withoutCuts returns a change, and the runs on its two sides, by the whole runs alone.
func (p *planner) withoutCuts(s *search, change bisect.Change) (_ bisect.Change, before, after []int) {
	before, after = s.sides(change.Span)
	cut := func(run int) bool { return p.runs[s.origins[run]].cut() }
	if !slices.ContainsFunc(slices.Concat(before, after), cut) {
		return change, before, after
	}
	var values [2][]float64
	for i, side := range []*[]int{&before, &after} {
		*side = slices.DeleteFunc(*side, cut)
		for _, run := range *side {
			if value, reported := p.orientation.value(p.runs[s.origins[run]]); reported {
				values[i] = append(values[i], value)
			}
		}
	}
	if len(values[0]) > 0 && len(values[1]) > 0 && !change.Effect.AtLeast {
		change.Effect = s.cuts.Effect(values[0], values[1], p.Confidence)
	}
	return change, before, after
}
