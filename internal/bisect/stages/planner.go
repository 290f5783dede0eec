package stages

import (
	"fmt"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// Decide returns what a bisection should do next. The same evidence always gives the
// same Decision. While nothing is in flight, a Running decision has a Next.
func Decide(s Settings, history History, e Evidence) Decision {
	return new(Memo).Decide(s, history, e)
}

// planner walks through the stages from the first, up to one that needs runs. A
// method that reports false has stopped there, and has filled in the decision.
type planner struct {
	Settings
	*ledger
	// history has the settings on its main line.
	history  History
	settings settingLine
	hints    [][]string
	nominees []string
	// orientation is that of the one metric, or else of the one that leads the main line's search.
	orientation orientation
	suite       *suite
	memo        *Memo
	// located holds the commits that the evidence mentions, for each line.
	located  map[*Line]map[string]int
	profiles map[profileKey]profile

	findings []*finding
	// others holds those that were set apart as other failures.
	others []*finding
	tested []placed
	// spared is what the reverts of the findings leave in place: documents in which they conflict.
	spared []Selection
	// documentsMatter and ignoresCheckout are what the control of a revert may show.
	documentsMatter, ignoresCheckout bool

	decision Decision
}

func newPlanner(s Settings, history History, e Evidence, memo *Memo) *planner {
	s = s.fill()
	if slices.ContainsFunc(e.Runs, Run.cut) {
		e.Metrics = nil // Such a run reports no other metric.
	}
	p := &planner{
		Settings: s, ledger: newLedger(s, e), history: history, hints: e.Hints, nominees: e.Nominees,
		suite: newSuite(s, e), memo: memo, located: map[*Line]map[string]int{}, profiles: map[profileKey]profile{},
	}
	p.settings, p.history.Main.Commits = history.settingLine(), history.Suspects()
	p.orientation = p.suite.orientation(p.suite.first())
	return p
}

func (p *planner) decide() Decision {
	if p.overlookOldFailure() {
		if main, found := p.searchMain(); found && !p.stale && p.pursue(main) && p.clearReliant() && p.setOthersApart() && p.reconsider() && p.lookInside() {
			p.conclude()
		}
	}
	if need := p.decision.Need; need != (Need{}) {
		return Decision{Need: need}
	}
	p.waitForFlights()
	p.listTested()
	return p.decision
}

// errorRate is the share of wrong answers that the user accepts.
func (p *planner) errorRate() float64 {
	return 1 - p.Confidence
}

// pursue names the culprits of a search and, for as long as they do not explain
// the newer end, searches the main line again with them undone.
func (p *planner) pursue(round *search) bool {
	for range maxRounds {
		named, ok := p.name(round)
		if !ok {
			return false
		}
		p.decision.CouldMiss = round.CouldMiss
		if p.stepMoved(named, nextCommitOnly) {
			return true
		}
		p.revertWithMender(named)
		notes := len(p.decision.Notes)
		unexplained, ok := p.verify(round, named)
		if ok && !unexplained {
			if unexplained, ok = p.lookPastOther(round, named); unexplained {
				p.decision.Notes = p.decision.Notes[:notes] // That they went unchecked no longer matters.
			}
		}
		if ok && !unexplained {
			unexplained, ok = p.checkEarlier(named)
		}
		if !ok || !unexplained || p.stepMoved(named, anyCommit) {
			return ok
		}
		further := p.gather(p.mainLine(round.first, p.undoable()), nil)
		further.leadPast(named)
		further = p.decided(*further, p.errorRate())
		p.show(RevertedStage, "Bisect again with "+list(further.reverts())+" reverted", further)
		switch further.State {
		case bisect.Running:
			return p.await(further)
		case bisect.NoRegression:
			p.nothingFurther(round, further)
			return true
		case bisect.Inconclusive:
			p.noteUnfinished(further)
			return true
		case bisect.Found:
			round = further
		}
	}
	p.note("The bisection stopped after %d rounds of reverts; these culprits may hide more.", maxRounds)
	return true
}

// revertible says that a finding is one suspect, which can be undone alone.
func (p *planner) revertible(f *finding) bool {
	return len(f.Suspects) == 1 && !p.settings.replaced(f.Suspects[0])
}

// undoable lists the culprits that a revert can take out.
func (p *planner) undoable() []*finding {
	return slices.DeleteFunc(slices.Clone(p.findings), func(f *finding) bool {
		return !p.revertible(f) || p.PlainOnly && f.until == nil
	})
}

// noteUnfinished tells where the search with the culprits reverted had got to.
func (p *planner) noteUnfinished(further *search) {
	if further.Gradual {
		p.note("With %s reverted, the ends still differ, but gradually: the runs show no further commit that does it.", list(further.reverts()))
		return
	}
	cause := "could not finish"
	if p.spent() {
		cause = "ran out of budget"
	}
	p.note("The bisection with %s reverted %s. %s", list(further.reverts()), cause, p.whereLeft(further))
	if !slices.ContainsFunc(p.findings, func(f *finding) bool { return f.live() && !p.looksOther(f) }) {
		p.locateCulprit(further)
	}
}

func (p *planner) whereLeft(s *search) string {
	r := s.rangeLeft()
	if r == nil {
		return "It has no range to give."
	}
	return fmt.Sprintf("If it has a %s, that lies from %s to %s.", p.orientation.say("culprit", "fix"), plain.Short(r.First), plain.Short(r.Last))
}

// await stops the bisection at a search that needs more runs.
func (p *planner) await(s *search) bool {
	forecast := s.Forecast
	if !p.NoVerify && !p.PlainOnly {
		runs := p.leastChecks()
		forecast = bisect.Forecast{Runs: forecast.Runs + runs, Low: forecast.Low + runs, High: forecast.High + runs}
	}
	p.locateCulprit(s)
	p.limit(s, s.Next...)
	return p.ask(s.nextCandidates(), p.reason(s), forecast)
}

func (s *search) nextCandidates() (next []Candidate) {
	for _, index := range s.Next {
		next = append(next, s.candidate(s.position(index)))
	}
	return next
}

// ask stops the bisection to run as many of the candidates as there is room for.
func (p *planner) ask(next []Candidate, reason string, forecast bisect.Forecast) bool {
	most := p.left + p.inFlight
	p.decision.State, p.decision.Reason = bisect.Running, reason
	p.decision.Next = next[:min(len(next), p.room)]
	p.decision.Forecast = bisect.Forecast{Runs: min(forecast.Runs, most), Low: min(forecast.Low, most), High: min(forecast.High, most)}
	return false
}

// waitForFlights holds back a conclusion while runs are in flight: failures
// often finish first, so the finished runs are no fair sample.
func (p *planner) waitForFlights() {
	d := &p.decision
	if d.State == bisect.Running || p.inFlight == 0 {
		return
	}
	if len(d.Culprits) > 0 {
		d.Leader, d.Range = d.Culprits[0].leader(), d.Culprits[0].span()
	}
	d.Culprits, d.RuledOut = nil, 0
	p.ask(nil, "Waiting for the runs in flight, which could still change the answer.", bisect.Forecast{Runs: p.inFlight, Low: p.inFlight, High: p.inFlight})
}
