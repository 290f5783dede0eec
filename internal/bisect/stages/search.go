package stages

import (
	"cmp"
	"maps"
	"slices"

	"bisectd/internal/bisect"
)

// search is one line with its evidence, and what package bisect makes of it.
type search struct {
	*line
	// visits holds the positions of which something is known, in order.
	visits   []visit
	evidence bisect.Evidence
	// origins holds, for each run of the evidence, its index in Evidence.Runs.
	origins []int
	// errorRate is 1 less the confidence that was asked of this search.
	errorRate float64
	// cuts is nil where no run is cut short. waitingOut says that the next runs are the whole ones that culprits are owed.
	cuts       *bisect.Cuts
	waitingOut bool
	// Decision is the search's answer, and latest what it makes of all runs by now; see staysFound.
	bisect.Decision
	latest bisect.Decision
}

// visit is a position with what is known of its candidate.
type visit struct {
	at        int
	candidate Candidate
	*record
}

// gather collects the evidence of a line. The runs in pooled, by their index in
// Evidence.Runs, are of other candidates, and count for the given index.
func (p *planner) gather(l *line, pooled map[int]int) *search {
	s := &search{line: l, evidence: bisect.Evidence{Last: l.index(l.last), Metrics: p.suite.metrics}}
	located := p.locateOn(l)
	indexOf, own := map[int]int{}, map[int]bool{}
	maps.Copy(indexOf, pooled)
	for _, at := range l.known(located) {
		candidate := l.candidate(at)
		v := visit{at: at, candidate: candidate, record: p.record(candidate)}
		if p.untestable(candidate, v.record) || p.skipped[l.commit(at)] {
			s.evidence.Untestable = joinSpan(s.evidence.Untestable, l.index(at))
		}
		if p.prebuilt[candidate.Key()] {
			s.evidence.Prebuilt = append(s.evidence.Prebuilt, l.index(at))
		}
		if p.records[candidate.Key()] == nil {
			continue
		}
		v.claimed = true
		s.visits = append(s.visits, v)
		for _, run := range v.runs {
			indexOf[run], own[run] = l.index(at), true
		}
		for range v.inFlight {
			s.evidence.InFlight = append(s.evidence.InFlight, l.index(at))
		}
	}
	for _, i := range slices.Sorted(maps.Keys(indexOf)) {
		run := p.runs[i]
		// A search strides away from what it has tried in vain.
		if run.Skip = run.Skip || run.Silent && p.recordOf[i].mute; run.Skip || !run.Silent {
			run.Borrowed = !own[i]
			s.evidence.Runs = append(s.evidence.Runs, bisect.Run{At: indexOf[i], Skip: run.Skip, Sample: p.suite.sample(run)})
			s.origins = append(s.origins, i)
		}
	}
	p.standInForCuts(s)
	s.addWindows()
	s.leadToSettings()
	for _, hint := range p.hints {
		if indexes := s.indexesOf(hint, located); len(indexes) > 0 {
			s.evidence.Hints = append(s.evidence.Hints, indexes)
		}
	}
	s.evidence.Nominees = s.indexesOf(p.nominees, located)
	return s
}

// locateOn finds the commits that the evidence mentions on a line's source.
func (p *planner) locateOn(l *line) map[string]int {
	if p.located[l.source] == nil {
		p.located[l.source] = p.locate(l.source)
	}
	return p.located[l.source]
}

// known lists in order the positions that may have runs: the ends and the located suspects, or all of a line inside a culprit.
func (l *line) known(located map[string]int) []int {
	positions := []int{l.first, l.position(l.index(l.last))}
	if l.vary != nil {
		for at := l.first; at < l.last; at++ {
			positions = append(positions, at)
		}
	}
	for _, i := range located {
		if at := i + l.offset(); at > l.first && !slices.Contains(l.holes, at) {
			positions = append(positions, at)
		}
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

// joinSpan adds a number that is higher than any in the spans.
func joinSpan(spans []bisect.Span, n int) []bisect.Span {
	if last := len(spans) - 1; last >= 0 && spans[last].Last == n-1 {
		spans[last].Last = n
		return spans
	}
	return append(spans, bisect.Span{First: n, Last: n})
}

func (s *search) addWindows() {
	for _, window := range s.windows() {
		if span := s.indexes(window); span.First <= span.Last {
			s.evidence.Reverted = append(s.evidence.Reverted, span)
		}
	}
	if !s.plain {
		return
	}
	for _, f := range s.undone {
		if span := s.indexes(bisect.Span{First: f.place[0], Last: f.until[0] - 1}); span.First <= span.Last {
			s.evidence.Untestable = append(s.evidence.Untestable, span)
		}
	}
	slices.SortFunc(s.evidence.Untestable, func(a, b bisect.Span) int { return cmp.Compare(a.First, b.First) })
}

// indexesOf lists in order those of some commits that are suspects of the search.
func (s *search) indexesOf(commits []string, located map[string]int) (indexes []int) {
	for _, commit := range commits {
		i, found := located[commit]
		if at := i + s.offset(); found && at > s.first && !slices.Contains(s.holes, at) {
			indexes = append(indexes, s.index(at))
		}
	}
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

// decided returns the search with a decision at the given error rate.
//
// It is decided by the finished runs alone: those in flight may belong to a later
// stage, and must not hold this one open. They only steer the next runs, and the
// bisection as a whole waits for them before it ends.
func (p *planner) decided(s search, errorRate float64) *search {
	s.errorRate = errorRate
	settings := p.Settings.Settings
	settings.Worse, settings.Confidence = p.orientation.worse, 1-errorRate
	// The ledger keeps the budget. The search only must not run out before it.
	settings.MaxRuns += settings.Slots

	finished := s.evidence
	finished.InFlight = nil
	s.Decision = p.memo.search(settings, finished)
	s.latest = s.Decision
	if s.State == bisect.Running && (s.Reuse == bisect.Doubted || !p.staysFound(&s, settings)) {
		switch {
		case p.spent():
			finished.Spent = true
			s.Decision = p.memo.search(settings, finished)
		case len(s.evidence.InFlight) > 0:
			s.Next = nil
			if p.room > 0 {
				settings.Slots = len(s.evidence.InFlight) + p.room
				s.Next = p.memo.search(settings, s.evidence).Next
			}
		}
	}
	p.heedReuse(&s)
	p.waitOut(&s)
	return &s
}

// staysFound keeps the answer that a search had when the bisection moved on from it,
// for as long as that answer still meets the confidence. A search stops with some
// to spare, so the runs of later stages do not reopen it at every wobble.
func (p *planner) staysFound(s *search, settings bisect.Settings) bool {
	movedOn := -1
	for i, r := range p.recordOf {
		if candidate := p.runs[i].Candidate; !r.claimed && !p.runs[i].Reused && (len(candidate.Onto)+len(candidate.Reverts) > 0 || candidate.Varies()) {
			movedOn = i
			break
		}
	}
	before, _ := slices.BinarySearch(s.origins, movedOn)
	if before == 0 || before == len(s.origins) {
		return false
	}
	then := s.evidence
	then.Runs, then.InFlight = then.Runs[:before], nil
	earlier := p.memo.search(settings, then)
	if earlier.State != bisect.Found {
		return false
	}
	errorRate := 0.0
	for _, culprit := range earlier.Culprits {
		errorRate += 1 - s.probability(culprit.Span)
	}
	if errorRate > s.errorRate {
		return false
	}
	s.Decision = earlier
	return true
}

// probability is that of a culprit in the gaps that lie within a span.
func (s *search) probability(span bisect.Span) float64 {
	sum := 0.0
	for _, gap := range s.latest.Gaps {
		if gap.First >= span.First && gap.Last <= span.Last {
			sum += gap.Probability
		}
	}
	return min(sum, 1)
}

// sides returns the runs on the level before a change and on that after it, by
// their index in the search's evidence.
func (s *search) sides(change bisect.Span) (before, after []int) {
	from, to := 0, s.evidence.Last
	for _, other := range slices.Concat(s.Culprits, s.Improvements) {
		switch {
		case other.Last < change.First:
			from = max(from, other.Last)
		case other.First > change.Last:
			to = min(to, other.First-1)
		}
	}
	// What a reverted commit did is over where its window ends, seen or not.
	for _, window := range s.evidence.Reverted {
		if window.First == change.Last {
			to = min(to, window.Last)
		}
	}
	for i, run := range s.evidence.Runs {
		switch {
		case run.Skip:
		case run.At >= from && run.At < change.First:
			before = append(before, i)
		case run.At >= change.Last && run.At <= to:
			after = append(after, i)
		}
	}
	return before, after
}

// newestLevel is the fitted level of the newest commit that has one.
func (s *search) newestLevel() float64 {
	for _, tested := range slices.Backward(s.Commits) {
		if tested.Verdict != bisect.Skipped {
			return tested.Level
		}
	}
	return 0
}
