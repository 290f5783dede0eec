package inquiries

import (
	"context"
	"fmt"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/store"
)

// stepBisection asks the planner what to do, and gets from git what it needs to say.
func (e *Coordinator) stepBisection(ctx context.Context, s *snapshot) (store.Step, error) {
	kept := &s.kept
	if kept.revision != s.HistoryRevision {
		history, err := e.Store.History(ctx, s.ID)
		if err != nil {
			return store.Step{}, err
		}
		kept.history, kept.revision = history, s.HistoryRevision
	}
	history := kept.history
	s.good.Candidate, s.bad.Candidate = history.Ends()
	if s.Spec.Find == job.Fix {
		s.good, s.bad = s.bad, s.good
	}

	return e.decideWithLosses(ctx, s, s.lossesOnLine(history.Suspects()), func() (store.Step, error) { return e.plan(ctx, s, &kept.memo, &history) })
}

// plan makes one decision, and adds to the history what it needs.
func (e *Coordinator) plan(ctx context.Context, s *snapshot, memo *stages.Memo, history *record.History) (store.Step, error) {
	evidence, shown := s.evidence(history.Hints)
	var err error
	if evidence.Conflicts, err = e.Store.Conflicts(ctx, s.ConditionsID); err != nil {
		return store.Step{}, err
	}
	settings := stageSettings(s.Spec, s.settings(shown))
	settings.QuickRuns = s.quickRuns()
	for unsaved := false; ; {
		decision := memo.Decide(settings, history.History, evidence)
		if decision.Need != (stages.Need{}) {
			if *history, err = e.supply(ctx, s, *history, decision.Need); err != nil {
				return store.Step{}, err
			}
			unsaved = true
			continue
		}
		if unsaved {
			if err := e.Store.SaveHistory(ctx, s.Inquiry, *history); err != nil {
				return store.Step{}, err
			}
			s.HistoryRevision, unsaved = s.HistoryRevision+1, false
		}
		next, err := e.candidates(ctx, s, decision.Next, evidence.Conflicts)
		if err != nil {
			return store.Step{}, err
		}
		if len(next) < len(decision.Next) {
			continue // The planner chooses again, knowing of the conflict.
		}
		for _, end := range []*record.CandidateTree{&s.good, &s.bad} {
			end.Conflict = evidence.Conflicts[end.Key()]
		}
		s.setAside = decision.SetAside
		standing := s.standing()
		standing.Bisection, standing.Reused = &decision.Standing, len(decision.Reused)
		standing.Start, standing.Commits = history.Start, len(history.Main.Commits)-1-history.Start
		standing.Reverts = firstReverts(history.History)
		standing.Notes = append(standing.Notes, s.advice(decision)...)
		s.describeMetrics(&standing)
		return store.Step{State: record.State(decision.State), Reason: decision.Reason, Standing: standing, Next: next, CutAfter: cutLimits(decision.CutAfter)}, nil
	}
}

func firstReverts(history stages.History) []record.Revert {
	var reverts []record.Revert
	for _, revert := range history.Main.Reverts {
		if revert.Of > history.Start && len(reverts) < mostReverts {
			reverts = append(reverts, record.Revert{Of: history.Main.Commits[revert.Of], By: history.Main.Commits[revert.By]})
		}
	}
	return reverts
}

func stageSettings(spec job.Spec, search bisect.Settings) stages.Settings {
	return stages.Settings{Settings: search, FindFix: spec.Find == job.Fix, FirstParent: spec.FirstParent, NoVerify: spec.NoVerify, Split: spec.Split, PlainOnly: spec.PlainOnly(), MayCut: mayCut(spec)}
}

// firstForecast is what a bisection expects before any run.
func firstForecast(spec job.Spec, history record.History) bisect.Forecast {
	return stages.Decide(stageSettings(spec, searchSettings(spec)), history.History, stages.Evidence{Hints: history.Hints}).Forecast
}

// candidates gives each wanted candidate its tree. One that conflicts is
// stored, added to conflicts and left out.
func (e *Coordinator) candidates(ctx context.Context, s *snapshot, wanted []stages.Candidate, conflicts map[string]string) ([]record.CandidateTree, error) {
	var made []record.CandidateTree
	for _, want := range wanted {
		if reason, known := conflicts[want.Key()]; known {
			return nil, fmt.Errorf("the search chose a candidate that cannot be made: %s", reason)
		}
	}
	for _, want := range wanted {
		candidate, err := e.withTree(ctx, s, record.CandidateTree{Candidate: want})
		if err != nil {
			return nil, err
		}
		if candidate.Conflict == "" {
			made = append(made, candidate)
			continue
		}
		if err := e.Store.SaveConflict(ctx, s.ConditionsID, candidate); err != nil {
			return nil, err
		}
		conflicts[candidate.Key()] = candidate.Conflict
	}
	return made, nil
}

// withTree returns the candidate as an earlier run had it, or else assembles it.
func (e *Coordinator) withTree(ctx context.Context, s *snapshot, candidate record.CandidateTree) (record.CandidateTree, error) {
	if candidate.Tree != "" {
		return candidate, nil
	}
	// A reused run may belong to other conditions.
	at := slices.IndexFunc(s.runs, func(run record.Run) bool { return !run.Reused && sameCandidate(run.Candidate, candidate) })
	if at >= 0 {
		return s.runs[at].Candidate, nil
	}
	mirror, err := e.Mirror(ctx, s.Spec)
	if err != nil {
		return candidate, err
	}
	spec := s.Spec
	if spec.Files, err = e.Store.Files(ctx, s.ConditionsID); err != nil {
		return candidate, err
	}
	return assemble(ctx, mirror, spec, candidate)
}
