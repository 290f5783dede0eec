package stages

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// searchLine searches a line inside the culprit, and returns the changes that are like the culprit's, the largest
// first. Its ends are not taken on trust. The position sound, unless it is negative, must be testable for any to be.
func (b *bumped) searchLine(inner innerLine, source *Line, sound int) (s *search, changes []bisect.Change, ok bool) {
	for first := 0; ; {
		if s, ok = b.searchFrom(inner, source, first, sound, nil); !ok {
			return s, nil, false
		}
		changes = slices.DeleteFunc(slices.Clone(s.Culprits), func(c bisect.Change) bool {
			return len(c.Metrics) > 0 && !slices.ContainsFunc(c.Metrics, func(m bisect.MetricChange) bool { return b.finding.moves(m.Name) })
		})
		from := first
		for i := range changes {
			changes[i].Span = s.positions(changes[i].Span)
		}
		// What a later commit undoes cannot explain the newer version.
		changes = slices.DeleteFunc(changes, func(c bisect.Change) bool {
			_, by := s.undoer(c.Last, "")
			if by != nil && c.First == c.Last {
				first = max(first, by[0])
			}
			return by != nil && c.First == c.Last
		})
		if len(changes) > 0 {
			return b.pastOtherFailure(inner, s, changes)
		}
		if first == from || first == s.last {
			return s, nil, true
		}
		inner.title += ", from " + plain.Short(source.Commits[first])
	}
}

// pastOtherFailure goes on where the first failure on a line reads otherwise than the one at its end.
func (b *bumped) pastOtherFailure(inner innerLine, s *search, changes []bisect.Change) (*search, []bisect.Change, bool) {
	found, end := s.candidate(changes[0].Last), s.candidate(s.last)
	if b.FindFix || !b.failuresAt(found).differ(b.failuresAt(end)) {
		return s, changes, true
	}
	if enough, ok := b.sampleFailures(found, end); !enough {
		b.decision.Leader, b.decision.Range = b.finding.leader(), b.finding.span()
		return s, changes, ok
	}
	inner.title += ", for the same failure"
	again, ok := b.searchFrom(inner, s.source, changes[0].Last, -1, b.failuresAt(end).marksAgainst(b.failuresAt(found)))
	if !ok || again.State != bisect.Found {
		return again, nil, ok
	}
	change := again.Culprits[0]
	// The other failure may hide where this one begins.
	change.Span = again.positions(change.Span)
	start := changes[0].First
	for _, v := range again.visits {
		if fresh, reused := b.count(v.record); v.at < change.First && fresh+reused > 0 && b.tally(v.record).Failures == 0 {
			start = v.at + 1
		}
	}
	change.First = start
	return again, []bisect.Change{change}, true
}

// searchFrom searches a line from a position on. If sought is set, only such failures count.
func (b *bumped) searchFrom(inner innerLine, source *Line, first, sound int, sought marks) (*search, bool) {
	l := &line{source: source, first: first, last: len(source.Commits) - 1, vary: inner.candidate, noun: inner.noun}
	probe := b.trim(l)
	s := b.gather(l, b.sharedEnds(l))
	for i, origin := range s.origins {
		if sought != nil {
			s.evidence.Runs[i].Failed = sought.shownBy(b.runs[origin])
		}
	}
	// Ends that differ by much less than the culprit's do not explain it, and are then soon cleared.
	asked := b.MinEffect
	b.MinEffect = max(asked, b.halfEffect())
	s = b.decided(*s, b.errorRate)
	b.MinEffect = asked
	switch {
	case b.spent():
	case probe >= 0:
		s.Decision = bisect.Decision{
			State: bisect.Running, Next: []int{s.index(probe)}[min(b.record(s.candidate(probe)).inFlight, 1):], Commits: s.Commits, Gaps: s.Gaps, Forecast: s.Forecast,
			Reason: "An end cannot be tested, so the nearest " + cmp.Or(inner.noun, "commit") + " that can is sought.",
		}
	case s.State == bisect.Running && !b.settleByEnds(s):
		b.guard(s, sound)
	}
	return s, b.showInside(b.finding, inner, s)
}

// settleByEnds clears a line whose ends fail too nearly as often to explain the culprit, and runs them in
// turn while they show no difference at all. Its search would go on to rule out rare failures.
func (b *bumped) settleByEnds(s *search) (cleared bool) {
	if !b.orientation.passFail {
		return false
	}
	var ends []bisect.Run
	var started [2]int
	outcomes := map[bool]bool{}
	for _, run := range s.evidence.Runs {
		if run.Skip {
			continue
		}
		if outcomes[run.Failed || run.TimedOut] = true; run.At%s.evidence.Last == 0 {
			run.At = min(run.At, 1)
			ends = append(ends, run)
			started[run.At]++
		}
	}
	settings := bisect.Settings{Kind: bisect.PassFail, MinEffect: b.halfEffect(), Confidence: 1 - b.errorRate}
	if bisect.Contrast(settings, ends).Within {
		s.State, s.Next = bisect.NoRegression, nil
		return true
	}
	if len(outcomes) == 1 && min(started[0], started[1]) > 0 {
		s.Next = bisect.InTurn(settings, started, len(s.Next))
		for i := range s.Next {
			s.Next[i] *= s.evidence.Last
		}
	}
	return false
}

// trim moves an end that cannot be tested to the nearest position that can, as where the project's code fits only
// some of a dependency's commits. It halves its way there, and returns the position to run for that, or else -1.
func (b *bumped) trim(l *line) (probe int) {
	broken := func(at int) bool { return b.cannotTest(l.candidate(at)) || b.skipped[l.commit(at)] }
	end, from, to := &l.first, l.first, l.last
	if broken(l.last) {
		end, from, to = &l.last, l.last, l.first
	}
	if !broken(from) || broken(to) {
		return -1
	}
	other := to
	for at := to; at != from; at = from + (to-from)/2 {
		if fresh, reused := b.count(b.record(l.candidate(at))); broken(at) {
			from = at
		} else if to = at; fresh+reused == 0 {
			return at
		}
	}
	// A line needs two positions.
	if *end = to; to == other {
		*end = from
	}
	return -1
}

// sharedEnds gives an end that is the culprit or its parent the runs on that level.
func (b *bumped) sharedEnds(l *line) map[int]int {
	parent, culprit := b.sides()
	shared := map[int]bool{0: l.candidate(l.first).Key() == parent.Key(), l.index(l.last): l.candidate(l.last).Key() == culprit.Key()}
	pooled := b.finding.measured().pooled(l)
	for run, index := range pooled {
		if !shared[index] {
			delete(pooled, run)
		}
	}
	return pooled
}

// halfEffect is half of the culprit's, in the terms of MinEffect.
func (b *bumped) halfEffect() float64 {
	size := b.finding.measured().change.Effect.Size
	switch {
	case size == nil || *size <= -1:
		return 0
	case b.orientation.passFail:
		return math.Abs(*size) / 2
	}
	return math.Abs(math.Sqrt(1+*size) - 1)
}

// guard keeps a search from trying every suspect of a line on which next to nothing can be tested.
func (b *bumped) guard(s *search, sound int) {
	tested, untested := 0, 0
	for _, v := range s.visits {
		if fresh, reused := b.count(v.record); fresh+reused > 0 && (v.candidate.Held != nil || v.candidate.Dependencies != nil) {
			tested++
		} else if len(v.runs) > 0 && b.cannotTest(v.candidate) {
			untested++
		}
	}
	// The search doubles its distance at each skip, so this many cross the line.
	patience := 2 + bits.Len(uint(s.last-s.first))
	if tested >= 2 {
		patience *= crossings
	}
	hopeless := untested > patience
	if sound >= s.first && !b.skipped[s.commit(sound)] {
		c := s.candidate(sound)
		r := b.record(c)
		if fresh, reused := b.count(r); b.cannotTest(c) {
			hopeless = true
		} else if fresh+reused == 0 && !hopeless {
			s.Next = []int{s.index(sound)}[min(r.inFlight, 1):]
		}
	}
	if hopeless {
		s.State, s.Next = bisect.Inconclusive, nil
	}
}

func (p *planner) cannotTest(c Candidate) bool {
	r := p.record(c)
	return p.untestable(c, r) || p.skips(r)
}

// seeLog points to what shows why a candidate gave no result, or another failure.
func (p *planner) seeLog(c Candidate) string {
	r := p.record(c)
	if len(r.runs) == 0 {
		return cmp.Or(r.conflict, "it is skipped")
	}
	return fmt.Sprintf("see `bisectd logs %d`", p.runs[r.runs[len(r.runs)-1]].ID)
}
