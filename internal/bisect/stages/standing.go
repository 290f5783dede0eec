package stages

import (
	"cmp"
	"fmt"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// show adds a search to the stages, and its commits to those tested.
func (p *planner) show(kind StageKind, title string, s *search) {
	p.decision.Stages = append(p.decision.Stages, p.stage(kind, title, s))
	p.addTested(s)
	p.noteConflicts(s)
}

func (p *planner) stage(kind StageKind, title string, s *search) Stage {
	stage := Stage{
		Kind: kind, Title: title, Outcome: s.outcome(), State: s.State, Merge: s.mergeCommit(), Reverts: s.reverts(),
		Span: bisect.Span{First: s.first, Last: s.last}, Range: s.positions(s.Range), Reverted: s.windows(), Metric: s.latest.Metric, Noun: s.noun,
	}
	if s.Creep != nil {
		stage.Creep = new(s.positions(s.Creep.Span))
	}
	for _, gap := range s.Gaps {
		stage.Gaps = append(stage.Gaps, bisect.Gap{Span: s.positions(gap.Span), Probability: gap.Probability})
	}
	for _, span := range s.evidence.Untestable {
		stage.Untestable = append(stage.Untestable, s.positions(span))
	}
	for _, v := range s.visits {
		if len(v.runs) > 0 || v.inFlight > 0 {
			fitted := p.in(s.latest.Metric).fitted(s, v)
			stage.Points = append(stage.Points, p.point(v, fitted.Verdict, fitted.Level))
		}
	}
	return stage
}

func (p *planner) point(v visit, verdict bisect.Verdict, level float64) Point {
	return Point{At: v.at, Candidate: v.candidate, Verdict: verdict, Level: level, Runs: p.ids(v.runs), InFlight: v.inFlight}
}

// fitted is what a search makes of a candidate, in the user's terms.
func (p *planner) fitted(s *search, v visit) bisect.Tested {
	index := s.index(v.at)
	fitted := bisect.Tested{Verdict: bisect.Undecided, Level: p.ownLevel(v.record)}
	if i, found := slices.BinarySearchFunc(s.latest.Commits, index, func(t bisect.Tested, at int) int { return cmp.Compare(t.At, at) }); found {
		fitted = s.latest.Commits[i]
		fitted.Verdict, fitted.Level = p.orientation.verdict(fitted.Verdict), p.orientation.level(fitted.Level)
	} else {
		fitted.PBad = s.probability(bisect.Span{Last: index})
	}
	if p.FindFix {
		fitted.PBad = 1 - fitted.PBad
	}
	if fresh, reused := p.count(v.record); fresh+reused == 0 && (p.untestable(v.candidate, v.record) || p.skips(v.record)) {
		fitted.Verdict = bisect.Skipped
	}
	return fitted
}

// placed is a tested commit with its place in history.
type placed struct {
	Tested
	place  place
	record *record
}

func (p *planner) addTested(s *search) {
	listed := map[string]bool{}
	for _, t := range p.tested {
		listed[cmp.Or(t.Setting, t.Commit)] = true
	}
	for _, v := range s.visits {
		if listed[v.candidate.Suspect()] || len(v.runs) == 0 && v.conflict == "" {
			continue
		}
		tested, fitted := p.tally(v.record), p.fitted(s, v)
		tested.Commit, tested.Verdict, tested.PBad = v.candidate.Commit, fitted.Verdict, fitted.PBad
		if tested.Reverts = s.undoneAt(v.at); len(v.candidate.Settings) > 0 {
			tested.Setting = v.candidate.Suspect()
		}
		for _, f := range s.undone {
			if past := slices.Contains(tested.Reverts, f.Suspects[0]); past && p.FindFix {
				tested.PBad = min(tested.PBad, 1-f.Probability)
			} else if past {
				tested.PBad = max(tested.PBad, f.Probability)
			}
		}
		p.tested = append(p.tested, placed{tested, s.placeOf(v.at), v.record})
	}
}

// tally counts a candidate's runs. A silent one is a run, but no failure.
func (p *planner) tally(r *record) Tested {
	tested := Tested{Runs: len(r.runs)}
	for _, i := range r.runs {
		run := p.runs[i]
		tested.Retries, tested.AtLeast = tested.Retries+run.Retries, max(tested.AtLeast, run.AtLeast)
		if !run.speaks() {
			continue
		}
		if run.Failed || run.TimedOut {
			tested.Failures++
		}
		if value, reported := p.orientation.value(run); reported {
			tested.Values = append(tested.Values, value)
		}
	}
	return tested
}

func (p *planner) noteConflicts(s *search) {
	var commits []string
	why := ""
	for _, v := range s.visits {
		if v.conflict != "" {
			commits, why = append(commits, v.candidate.Commit), cmp.Or(why, v.conflict)
		}
	}
	how := ""
	switch {
	case len(commits) == 0:
		return
	case s.outer != nil:
		how = " as merged by " + plain.Short(s.mergeCommit())
	case len(s.undone) > 0:
		how = " with " + list(s.reverts()) + " reverted"
	}
	p.note("A conflict keeps %s from being tested%s (%s).", list(commits), how, why)
}

// locateCulprit says where an unfinished search has its culprit.
func (p *planner) locateCulprit(s *search) {
	p.decision.Range, p.decision.Leader = s.rangeLeft(), nil
	best := 0.0
	for _, gap := range s.Gaps {
		// Within a gap every commit is as likely, so only a gap of one has a leader.
		each := gap.Probability / float64(gap.Last-gap.First+1)
		if each > best {
			best, p.decision.Leader = each, nil
			if gap.First == gap.Last {
				p.decision.Leader = &Suspect{Commit: s.commit(s.position(gap.First)), Probability: each}
			}
		}
	}
}

func (s *search) rangeLeft() *Range {
	if s.Range.First < 1 || s.Range.Last < s.Range.First {
		return nil
	}
	return new(s.rangeOf(s.Range))
}

func (l *line) rangeOf(indexes bisect.Span) Range {
	span := l.positions(indexes)
	return Range{First: l.commit(span.First), Last: l.commit(span.Last), Commits: indexes.Last - indexes.First + 1}
}

func (c Culprit) leader() *Suspect {
	if len(c.Suspects) > 1 {
		return nil
	}
	return &Suspect{Commit: c.Suspects[0], Probability: c.Probability}
}

func (c Culprit) span() *Range {
	return &Range{First: c.Suspects[0], Last: c.Suspects[len(c.Suspects)-1], Commits: len(c.Suspects)}
}

// conclude ends a bisection that has been through all of its stages.
func (p *planner) conclude() {
	d := &p.decision
	// A leader is left where a culprit was let go, and a range where a search did not finish.
	if !slices.ContainsFunc(p.findings, (*finding).live) && (d.Leader != nil || d.Range != nil || len(p.findings) == 0) {
		d.State = bisect.Inconclusive
		d.Reason = "No commit that explains the " + p.orientation.newer() + " could be named at the asked confidence."
		for _, f := range p.findings {
			p.note("Things changed at %s, but %s has reverted it.", f.where(), plain.Short(f.RevertedBy))
		}
		return
	}
	rank := func(f *finding) []float64 {
		reverted := 0.0
		if !f.live() {
			reverted = 1
		}
		if f.Effect.AtLeast {
			return []float64{reverted, -timeoutHeight}
		}
		return []float64{reverted, -p.in(f.metric()).orientation.rise(f.measured().change.Effect)}
	}
	slices.SortStableFunc(p.findings, func(a, b *finding) int { return slices.Compare(rank(a), rank(b)) })
	for _, f := range p.findings {
		if f.Verification = p.in(f.metric()).verification(f); f.Verified != nil {
			f.VerifiedAt = f.checked.unchanged.Commit
		}
		d.Culprits = append(d.Culprits, f.Culprit)
		// What lay before it may have been another failure, which hid it.
		if p.orientation.passFail && !p.FindFix && slices.ContainsFunc(f.HiddenBy, p.isCulprit) {
			p.note("The failure at %s was found with %s reverted, which hid it.", f.where(), list(f.HiddenBy))
		}
	}
	p.clearOthers()
	d.State, d.Range, d.Leader = bisect.Found, nil, nil
	d.Reason = p.answer(d.Culprits)
}

// listTested lists the tested commits, and the reused runs that lay on a line.
func (p *planner) listTested() {
	d := &p.decision
	slices.SortStableFunc(p.tested, func(a, b placed) int { return a.place.compare(b.place) })
	d.Commits = make([]Tested, len(p.tested))
	for i, t := range p.tested {
		t.ByMetric = p.byMetric(t.record)
		d.Commits[i] = t.Tested
	}
	for i, run := range p.runs {
		switch r := p.recordOf[i]; {
		case !run.Reused || !r.claimed:
		case len(r.aside) > 0:
			d.SetAside = append(d.SetAside, run.ID)
		default:
			d.Reused = append(d.Reused, run.ID)
		}
	}
}

func (p *planner) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.decision.Notes, note) {
		p.decision.Notes = append(p.decision.Notes, note)
	}
}
