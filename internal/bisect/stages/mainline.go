package stages

import (
	"fmt"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

const (
	// Each widening multiplies the range by widenFactor, and adds at least
	// widenLeast commits. A step in vain costs more than the three halvings that
	// so long a range adds.
	widenFactor = 8
	widenLeast  = 64
	// The hunt widens once levelRuns runs leave a culprit less likely than levelEnough.
	levelRuns   = 4
	levelEnough = 0.25
)

// searchMain searches the main line, further back each time that its ends do
// not differ. It reports whether it found a culprit.
func (h *hunter) searchMain() (*search, bool) {
	first, reached := h.history.Start, h.oldestStarted()
	for kind, title := MainStage, "Search the range"; ; kind = WidenStage {
		s := h.gather(h.mainLine(first, nil), nil)
		s.evidence.QuickRuns = h.QuickRuns
		// Once the hunt has run an older commit, the wider search holds all of these runs.
		if reached >= first {
			if s = h.decided(*s, h.doubt()); first == 0 || !s.looksLevel() || h.newerEndIsSound(s) {
				h.show(kind, title, s)
				return s, h.leaveMain(s)
			}
		}
		s.Decision = bisect.Decision{State: bisect.NoRegression}
		h.decision.Stages = append(h.decision.Stages, h.stage(kind, title, s))
		commits := s.last - first
		first = max(first-max(commits*(widenFactor-1), widenLeast), 0)
		title = fmt.Sprintf("Look %s further back", plural(h.history.Start-first, "commit"))
	}
}

// looksLevel reports that the ends probably do not differ. That is enough to
// widen: the wider search covers this range too, and a proof costs many runs.
func (s *search) looksLevel() bool {
	return s.State == bisect.NoRegression || s.State == bisect.Running && !s.checking && s.PRegression < levelEnough && len(s.evidence.Runs) >= levelRuns
}

// oldestStarted is the oldest position of the main line that this hunt has run.
func (h *hunter) oldestStarted() int {
	oldest := h.history.Start
	for commit, at := range h.locateOn(h.mainLine(0, nil)) {
		r := h.record(Candidate{Commit: commit})
		if r.inFlight > 0 || slices.ContainsFunc(r.runs, func(i int) bool { return !h.runs[i].Reused }) {
			oldest = min(oldest, at)
		}
	}
	return oldest
}

// newerEndIsSound reports that no run failed, so that no older commit can be better.
func (h *hunter) newerEndIsSound(s *search) bool {
	return h.lens.passFail && !slices.ContainsFunc(s.evidence.Runs, func(run bisect.Run) bool { return run.Failed || run.TimedOut })
}

// leaveMain ends the hunt, or stops it for runs, unless the search found a culprit.
func (h *hunter) leaveMain(s *search) bool {
	d := &h.decision
	for _, change := range s.Improvements {
		d.Improvements = append(d.Improvements, h.describe(s, change))
	}
	d.EndToEnd = h.endToEnd(s)
	switch s.State {
	case bisect.Found:
		if older, base := h.history.Older, h.history.Main.Commits[h.history.Start]; older != "" && older != base {
			h.note("The older end %s is on another branch, so the search began at %s, which both ends descend from.", plain.Short(older), plain.Short(base))
		}
		if s.first < h.history.Start && s.position(s.Culprits[0].Last) <= h.history.Start {
			h.note("The change is older than the range that was given: the hunt found it by looking further back.")
		}
		return true
	case bisect.Running:
		return h.await(s)
	case bisect.Inconclusive:
		d.State, d.Reason = s.State, h.reason(s)
		if s.OrderDependent {
			d.Reason = s.Reason // It is the same for a fix.
		} else if !s.Gradual {
			h.locateCulprit(s)
		}
	case bisect.NoRegression:
		d.State, d.Reason, d.RuledOut = s.State, h.reason(s), s.RuledOut
		if h.newerEndIsSound(s) {
			break
		}
		if older := h.history.Older; older != "" && older != h.history.Main.Commits[h.history.Start] {
			h.tryOlderEnd(s)
		}
	}
	return false
}

// tryOlderEnd runs an older end that lies on another branch. The search began at
// the merge base, which is no better than the newer end; the older end may be.
func (h *hunter) tryOlderEnd(main *search) {
	older, base := h.history.Older, h.history.Main.Commits[h.history.Start]
	pooled := map[int]int{}
	beyond := main.evidence.Last + 1
	level, _ := main.sides(bisect.Span{First: beyond, Last: beyond})
	for _, i := range level {
		pooled[main.origins[i]] = 1
	}
	ends := &line{source: &Line{Commits: []string{older, main.commit(main.last)}}, last: 1}
	s := h.decided(*h.gather(ends, pooled), h.doubt())
	stage := h.stage(OlderStage, "Run the older end, which is on another branch", s)
	stage.Outcome, stage.Gaps = "", nil
	h.addTested(s)

	d := &h.decision
	switch s.State {
	case bisect.Running:
		d.RuledOut = 0
		h.await(s)
		d.Range, d.Leader = nil, nil
		d.Reason = fmt.Sprintf("Nothing changed since the merge base %s, so the older end itself is run.", plain.Short(base))
	case bisect.NoRegression:
		stage.Outcome, d.RuledOut = "it does not differ from the newer end either", max(d.RuledOut, s.RuledOut)
	case bisect.Inconclusive:
		stage.Outcome, d.State, d.RuledOut = "not settled", bisect.Inconclusive, 0
		d.Reason = fmt.Sprintf("Nothing changed since the merge base %s. Whether the older end %s, on another branch, differs from it was not settled.", plain.Short(base), plain.Short(older))
	case bisect.Found:
		stage.Outcome = "it differs from the merge base"
		d.State, d.RuledOut = bisect.Inconclusive, 0
		d.Reason = fmt.Sprintf("The merge base %[1]s is already as %[3]s as the newer end, so no commit since then is the cause. "+
			"The older end %[2]s differs because of a commit on its own branch, which the newer end lacks. To find that commit, use %[4]s.",
			plain.Short(base), plain.Short(older), h.lens.say("bad", "good"),
			fmt.Sprintf(h.lens.say("--find fix --bad %s --good %s", "--good %s --bad %s"), plain.Short(base), plain.Short(older)))
	}
	d.Stages = append(d.Stages, stage)
}
