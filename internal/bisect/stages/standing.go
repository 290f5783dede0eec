package stages

import (
	"cmp"
	"fmt"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// show adds a search to the stages, and its commits to those tested.
func (h *hunter) show(kind StageKind, title string, s *search) {
	h.decision.Stages = append(h.decision.Stages, h.stage(kind, title, s))
	h.addTested(s)
	h.noteConflicts(s)
}

func (h *hunter) stage(kind StageKind, title string, s *search) Stage {
	stage := Stage{
		Kind: kind, Title: title, Outcome: s.outcome(), State: s.State, Merge: s.mergeCommit(), Reverts: s.reverts(),
		Span: bisect.Span{First: s.first, Last: s.last}, Range: s.positions(s.Range), Reverted: s.windows(),
	}
	for _, gap := range s.Gaps {
		stage.Gaps = append(stage.Gaps, bisect.Gap{Span: s.positions(gap.Span), Probability: gap.Probability})
	}
	for _, span := range s.evidence.Untestable {
		stage.Untestable = append(stage.Untestable, s.positions(span))
	}
	for _, v := range s.visits {
		if len(v.runs) > 0 || v.inFlight > 0 {
			fitted := h.fitted(s, v)
			stage.Points = append(stage.Points, h.point(v, fitted.Verdict, fitted.Level))
		}
	}
	return stage
}

func (h *hunter) point(v visit, verdict bisect.Verdict, level float64) Point {
	return Point{At: v.at, Candidate: v.candidate, Verdict: verdict, Level: level, Runs: h.ids(v.runs), InFlight: v.inFlight}
}

// fitted is what a search makes of a candidate, in the user's terms.
func (h *hunter) fitted(s *search, v visit) bisect.Tested {
	index := s.index(v.at)
	fitted := bisect.Tested{Verdict: bisect.Undecided, Level: h.ownLevel(v.record)}
	if i, found := slices.BinarySearchFunc(s.Commits, index, func(t bisect.Tested, at int) int { return cmp.Compare(t.At, at) }); found {
		fitted = s.Commits[i]
		fitted.Verdict, fitted.Level = h.lens.verdict(fitted.Verdict), h.lens.level(fitted.Level)
	} else {
		fitted.PBad = s.probability(bisect.Span{Last: index})
	}
	if h.FindFix {
		fitted.PBad = 1 - fitted.PBad
	}
	if fresh, reused := h.count(v.record); fresh+reused == 0 && (h.untestable(v.candidate, v.record) || h.skips(v.record)) {
		fitted.Verdict = bisect.Skipped
	}
	return fitted
}

// placed is a tested commit with its place in history.
type placed struct {
	Tested
	place place
}

func (h *hunter) addTested(s *search) {
	listed := map[string]bool{}
	for _, t := range h.tested {
		listed[t.Commit] = true
	}
	for _, v := range s.visits {
		if listed[v.candidate.Commit] || len(v.runs) == 0 && v.conflict == "" {
			continue
		}
		tested, fitted := h.tally(v.record), h.fitted(s, v)
		tested.Commit, tested.Verdict, tested.PBad = v.candidate.Commit, fitted.Verdict, fitted.PBad
		tested.Reverts = v.candidate.Reverts
		for _, f := range s.undone {
			if past := slices.Contains(tested.Reverts, f.Suspects[0]); past && h.FindFix {
				tested.PBad = min(tested.PBad, 1-f.Probability)
			} else if past {
				tested.PBad = max(tested.PBad, f.Probability)
			}
		}
		h.tested = append(h.tested, placed{tested, s.placeOf(v.at)})
	}
}

// tally counts a candidate's runs. A silent one is a run, but no failure.
func (h *hunter) tally(r *record) Tested {
	tested := Tested{Runs: len(r.runs)}
	for _, i := range r.runs {
		run := h.runs[i]
		tested.Retries += run.Retries
		if !run.speaks() {
			continue
		}
		if run.Failed || run.TimedOut {
			tested.Failures++
		}
		if !h.lens.passFail && !run.TimedOut {
			tested.Values = append(tested.Values, run.Value)
		}
	}
	return tested
}

func (h *hunter) noteConflicts(s *search) {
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
	h.note("A conflict keeps %s from being tested%s (%s).", list(commits), how, why)
}

// locateCulprit says where an unfinished search has its culprit.
func (h *hunter) locateCulprit(s *search) {
	h.decision.Range, h.decision.Leader = s.rangeLeft(), nil
	best := 0.0
	for _, gap := range s.Gaps {
		// Within a gap every commit is as likely, so only a gap of one has a leader.
		each := gap.Probability / float64(gap.Last-gap.First+1)
		if each > best {
			best, h.decision.Leader = each, nil
			if gap.First == gap.Last {
				h.decision.Leader = &Suspect{Commit: s.commit(s.position(gap.First)), Probability: each}
			}
		}
	}
}

func (s *search) rangeLeft() *Range {
	if s.Range.First < 1 || s.Range.Last < s.Range.First {
		return nil
	}
	span := s.positions(s.Range)
	return &Range{First: s.commit(span.First), Last: s.commit(span.Last), Commits: s.Range.Last - s.Range.First + 1}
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

// conclude ends a hunt that has been through all of its stages.
func (h *hunter) conclude() {
	d := &h.decision
	// A leader is left where a culprit was let go, and a range where a search did not finish.
	if !slices.ContainsFunc(h.findings, (*finding).live) && (d.Leader != nil || d.Range != nil || len(h.findings) == 0) {
		d.State = bisect.Inconclusive
		d.Reason = "No commit that explains the newer end could be named at the asked confidence."
		for _, f := range h.findings {
			h.note("Things changed at %s, but %s has reverted it.", f.where(), plain.Short(f.RevertedBy))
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
		return []float64{reverted, -h.lens.rise(f.measured().change.Effect)}
	}
	slices.SortStableFunc(h.findings, func(a, b *finding) int { return slices.Compare(rank(a), rank(b)) })
	for _, f := range h.findings {
		f.Verification = h.verification(f)
		d.Culprits = append(d.Culprits, f.Culprit)
		// What lay before it may have been another failure, which hid it.
		if h.lens.passFail && !h.FindFix && slices.ContainsFunc(f.Behind, h.isCulprit) {
			h.note("The failure at %s shows only with %s reverted. It may be a fault of its own, or that code may need what was reverted; the log of its bad run tells which.", f.where(), list(f.Behind))
		}
	}
	h.clearOthers()
	d.State, d.Range, d.Leader = bisect.Found, nil, nil
	d.Reason = h.answer(d.Culprits)
}

// account lists the tested commits, and the reused runs that lay on a line.
func (h *hunter) account() {
	d := &h.decision
	slices.SortStableFunc(h.tested, func(a, b placed) int { return a.place.compare(b.place) })
	d.Commits = make([]Tested, len(h.tested))
	for i, t := range h.tested {
		d.Commits[i] = t.Tested
	}
	for i, run := range h.runs {
		switch r := h.recordOf[i]; {
		case !run.Reused || !r.claimed:
		case len(r.aside) > 0:
			d.SetAside = append(d.SetAside, run.ID)
		default:
			d.Reused = append(d.Reused, run.ID)
		}
	}
}

func (h *hunter) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(h.decision.Notes, note) {
		h.decision.Notes = append(h.decision.Notes, note)
	}
}
