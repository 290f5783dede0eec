package stages

import (
	"fmt"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// maxRounds bounds how often a hunt looks behind its culprits. Each round
// carries one more revert, and few trees still make sense with more.
const maxRounds = 8

// Decide returns what a hunt should do next. The same evidence always gives the
// same Decision. While nothing is in flight, a Running decision has a Next.
func Decide(s Settings, h History, e Evidence) Decision {
	return new(Memo).Decide(s, h, e)
}

// hunter walks through the stages from the first, up to one that needs runs. A
// method that reports false has stopped there, and has filled in the decision.
type hunter struct {
	Settings
	*ledger
	history History
	hints   [][]string
	lens    lens
	memo    *Memo
	// located holds the commits that the evidence mentions, for each line.
	located map[*Line]map[string]int

	findings []*finding
	// others holds those that were set apart as other failures.
	others   []*finding
	tested   []placed
	decision Decision
}

func newHunter(s Settings, history History, e Evidence, memo *Memo) *hunter {
	s = s.fill()
	return &hunter{
		Settings: s, ledger: newLedger(s, e), history: history, hints: e.Hints,
		lens: newLens(s, e.Runs), memo: memo, located: map[*Line]map[string]int{},
	}
}

func (h *hunter) decide() Decision {
	h.vetReused()
	if h.overlookOldFailure() {
		if main, found := h.searchMain(); found && h.pursue(main) && h.setOthersApart() && h.reconsider() {
			h.conclude()
		}
	}
	if merge := h.decision.NeedBranch; merge != "" {
		return Decision{NeedBranch: merge}
	}
	h.waitForFlights()
	h.account()
	return h.decision
}

// doubt is the share of wrong answers that the user accepts.
func (h *hunter) doubt() float64 {
	return 1 - h.Confidence
}

// pursue names the culprits of a search and, for as long as they do not explain
// the newer end, searches the main line again with them undone.
func (h *hunter) pursue(round *search) bool {
	for range maxRounds {
		named, ok := h.name(round)
		if !ok {
			return false
		}
		h.revertWithMender(named)
		notes := len(h.decision.Notes)
		unexplained, ok := h.verify(round, named)
		if ok && !unexplained {
			if unexplained, ok = h.lookPastOther(round, named); unexplained {
				h.decision.Notes = h.decision.Notes[:notes] // That they went unchecked no longer matters.
			}
		}
		if !ok || !unexplained {
			return ok
		}
		behind := h.decided(*h.gather(h.mainLine(round.first, h.undoable()), nil), h.doubt())
		h.show(BehindStage, "Search on with "+list(behind.reverts())+" reverted", behind)
		switch behind.State {
		case bisect.Running:
			return h.await(behind)
		case bisect.NoRegression:
			h.nothingBehind(round, behind)
			return true
		case bisect.Inconclusive:
			h.noteUnfinished(behind)
			return true
		case bisect.Found:
			round = behind
		}
	}
	h.note("The hunt stopped after %d rounds of reverts; more culprits may lie behind these.", maxRounds)
	return true
}

// undoable lists the culprits that a revert can take out.
func (h *hunter) undoable() []*finding {
	return slices.DeleteFunc(slices.Clone(h.findings), func(f *finding) bool {
		return len(f.Suspects) > 1 || h.PlainOnly && f.until == nil
	})
}

// noteUnfinished tells where the search behind the culprits had got to.
func (h *hunter) noteUnfinished(behind *search) {
	if behind.Gradual {
		h.note("With %s reverted, the ends still differ, but gradually: the runs show no further commit that does it.", list(behind.reverts()))
		return
	}
	cause := "could not finish"
	if h.spent() {
		cause = "ran out of budget"
	}
	h.note("The search with %s reverted %s. %s", list(behind.reverts()), cause, h.whereLeft(behind))
	if !slices.ContainsFunc(h.findings, func(f *finding) bool { return f.live() && !h.looksOther(f) }) {
		h.locateCulprit(behind)
	}
}

func (h *hunter) whereLeft(s *search) string {
	r := s.rangeLeft()
	if r == nil {
		return "It has no range to give."
	}
	return fmt.Sprintf("If it has a %s, that lies from %s to %s.", h.lens.say("culprit", "fix"), plain.Short(r.First), plain.Short(r.Last))
}

// await stops the hunt at a search that needs more runs.
func (h *hunter) await(s *search) bool {
	var next []Candidate
	for _, index := range s.Next {
		next = append(next, s.candidate(s.position(index)))
	}
	forecast := s.Forecast
	if !h.NoVerify && !h.PlainOnly {
		runs := h.leastChecks()
		forecast = bisect.Forecast{Runs: forecast.Runs + runs, Low: forecast.Low + runs, High: forecast.High + runs}
	}
	h.locateCulprit(s)
	return h.ask(next, h.reason(s), forecast)
}

// ask stops the hunt to run as many of the candidates as there is room for.
func (h *hunter) ask(next []Candidate, reason string, forecast bisect.Forecast) bool {
	most := h.left + h.inFlight
	h.decision.State, h.decision.Reason = bisect.Running, reason
	h.decision.Next = next[:min(len(next), h.room)]
	h.decision.Forecast = bisect.Forecast{Runs: min(forecast.Runs, most), Low: min(forecast.Low, most), High: min(forecast.High, most)}
	return false
}

// waitForFlights holds back a conclusion while runs are in flight: failures
// often finish first, so the finished runs are no fair sample.
func (h *hunter) waitForFlights() {
	d := &h.decision
	if d.State == bisect.Running || h.inFlight == 0 {
		return
	}
	if len(d.Culprits) > 0 {
		d.Leader, d.Range = d.Culprits[0].leader(), d.Culprits[0].span()
	}
	d.Culprits, d.RuledOut = nil, 0
	h.ask(nil, "Waiting for the runs in flight, which could still change the answer.", bisect.Forecast{Runs: h.inFlight, Low: h.inFlight, High: h.inFlight})
}
