package stages

import (
	"fmt"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// searchMain searches the main line, further back each time that its ends do
// not differ. It reports whether it found a culprit.
func (p *planner) searchMain() (*search, bool) {
	first, reached := p.history.Start, p.oldestStarted()
	for kind, title := MainStage, "Bisect the range"; ; kind = WidenStage {
		s := p.gather(p.mainLine(first, nil), nil)
		s.evidence.QuickRuns = p.QuickRuns
		// Once the bisection has run an older commit, the wider search holds all of these runs.
		if reached >= first {
			if s = p.decided(*s, p.errorRate()); first == 0 || !s.looksLevel() || p.newerEndIsSound(s) {
				p.orientation, p.decision.Metric = p.in(s.Metric).orientation, s.Metric
				p.show(kind, title, s)
				return s, p.leaveMain(s)
			}
		}
		s.Decision = bisect.Decision{State: bisect.NoRegression}
		p.decision.Stages = append(p.decision.Stages, p.stage(kind, title, s))
		commits := s.last - first
		first = max(first-max(commits*(widenFactor-1), widenLeast), 0)
		title = fmt.Sprintf("Look %s further back", plural(p.history.Start-first, "commit"))
	}
}

// looksLevel reports that the ends probably do not differ. That is enough to
// widen: the wider search covers this range too, and a proof costs many runs.
func (s *search) looksLevel() bool {
	return s.State == bisect.NoRegression || s.State == bisect.Running && s.Why != bisect.CheckingReuse && s.PRegression < levelEnough && len(s.evidence.Runs) >= levelRuns
}

// oldestStarted is the oldest position of the main line that this bisection has run.
func (p *planner) oldestStarted() int {
	oldest := p.history.Start
	for commit, at := range p.locateOn(p.mainLine(0, nil)) {
		r := p.record(p.settings.candidate(commit))
		if r.inFlight > 0 || slices.ContainsFunc(r.runs, func(i int) bool { return !p.runs[i].Reused }) {
			oldest = min(oldest, at)
		}
	}
	return oldest
}

// newerEndIsSound reports that no run failed, so that no older commit can be better.
func (p *planner) newerEndIsSound(s *search) bool {
	return p.orientation.passFail && !slices.ContainsFunc(s.evidence.Runs, func(run bisect.Run) bool { return run.Failed || run.TimedOut })
}

// leaveMain ends the bisection, or stops it for runs, unless the search found a culprit.
func (p *planner) leaveMain(s *search) bool {
	d := &p.decision
	for _, change := range s.Improvements {
		d.Improvements = append(d.Improvements, p.describe(s, change))
	}
	d.EndToEnd = p.endToEnd(s)
	switch s.State {
	case bisect.Found:
		if older, base := p.history.Older, p.history.Main.Commits[p.history.Start]; older != "" && older != base {
			p.note("The %s %s is on another branch, so the bisection began at %s, which both ends descend from.", p.orientation.older(), plain.Short(older), plain.Short(base))
		}
		if s.first < p.history.Start && s.position(s.Culprits[0].Last) <= p.history.Start {
			p.note("The change is older than the range that was given: the bisection found it by looking further back.")
		}
		return true
	case bisect.Running:
		return p.await(s)
	case bisect.Inconclusive:
		d.State, d.Reason = s.State, p.reason(s)
		if s.OrderDependent {
			d.Reason = s.Reason // It is the same for a fix.
		} else if !s.Gradual {
			p.locateCulprit(s)
		}
	case bisect.NoRegression:
		d.State, d.Reason, d.RuledOut = s.State, p.reason(s), s.RuledOut
		if p.newerEndIsSound(s) {
			break
		}
		if older := p.history.Older; older != "" && older != p.history.Main.Commits[p.history.Start] {
			p.tryOlderEnd(s)
		}
	}
	return false
}

// tryOlderEnd runs an older end that lies on another branch. The search began at
// the merge base, which is no better than the newer end; the older end may be.
func (p *planner) tryOlderEnd(main *search) {
	older, base := p.history.Older, p.history.Main.Commits[p.history.Start]
	pooled := map[int]int{}
	beyond := main.evidence.Last + 1
	level, _ := main.sides(bisect.Span{First: beyond, Last: beyond})
	for _, i := range level {
		pooled[main.origins[i]] = 1
	}
	ends := &line{source: &Line{Commits: []string{older, main.commit(main.last)}}, last: 1, settings: p.settings}
	s := p.decided(*p.gather(ends, pooled), p.errorRate())
	stage := p.stage(OlderStage, "Run the "+p.orientation.older()+", which is on another branch", s)
	stage.Outcome, stage.Gaps = "", nil
	p.addTested(s)

	d := &p.decision
	switch s.State {
	case bisect.Running:
		d.RuledOut = 0
		p.await(s)
		d.Range, d.Leader = nil, nil
		d.Reason = fmt.Sprintf("Nothing changed since the merge base %s, so the %s itself is run.", plain.Short(base), p.orientation.older())
	case bisect.NoRegression:
		stage.Outcome, d.RuledOut = "it does not differ from the "+p.orientation.newer()+" either", max(d.RuledOut, s.RuledOut)
	case bisect.Inconclusive:
		stage.Outcome, d.State, d.RuledOut = "not settled", bisect.Inconclusive, 0
		d.Reason = fmt.Sprintf("Nothing changed since the merge base %s. Whether the %s %s, on another branch, differs from it was not settled.", plain.Short(base), p.orientation.older(), plain.Short(older))
	case bisect.Found:
		stage.Outcome = "it differs from the merge base"
		d.State, d.RuledOut = bisect.Inconclusive, 0
		d.Reason = fmt.Sprintf("The merge base %[1]s is already as %[3]s as the %[3]s commit, so no commit since then is the cause. "+
			"The %[5]s %[2]s differs because of a commit on its own branch, which the %[3]s commit lacks. To find that commit, use %[4]s.",
			plain.Short(base), plain.Short(older), p.orientation.say("bad", "good"),
			fmt.Sprintf(p.orientation.say("--find fix --bad %s --good %s", "--good %s --bad %s"), plain.Short(base), plain.Short(older)), p.orientation.older())
	}
	d.Stages = append(d.Stages, stage)
}
