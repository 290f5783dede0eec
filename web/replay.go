package web

import (
	"net/http"
	"slices"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// namesAtOnce is how many commits the chart is told of in one answer.
const namesAtOnce = 100

// step is one decision of a replay.
type step struct {
	Reason  string    `json:"reason"`
	At      time.Time `json:"at"`
	Runs    int       `json:"runs"`
	Picture picture   `json:"picture"`
}

// replay answers with the picture as one decision saw it.
func (s *site) replay(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	id, err := pathID(r, "id")
	if err != nil {
		return err
	}
	wanted, err := pathID(r, "decision")
	if err != nil {
		return err
	}
	runs, err := s.allRuns(ctx, id)
	if err != nil {
		return err
	}
	m, err := s.present(ctx, id, runs)
	if err != nil {
		return err
	}
	decisions, err := s.view.Store.Decisions(ctx, id, wanted-1, 1, true)
	if err != nil {
		return err
	}
	if len(decisions) == 0 || decisions[0].ID != wanted {
		return refusal.NotFound("bisection %d has no decision %d", id, wanted)
	}
	decision := decisions[0]
	m.standing, m.at = decision.Standing, decision.DecidedAt
	acts, err := s.view.Acts(ctx, id)
	if err != nil {
		return err
	}
	rewind(m.runs, acts, m.at)
	answer := step{Reason: decision.Reason, At: m.at, Runs: m.standing.Runs}
	stages := m.stages()
	if len(stages) == 0 {
		return refusal.NotFound("decision %d was taken before the search began", wanted)
	}
	if answer.Picture, err = m.draw(ctx, s.view, stages[m.defaultStage()]); err != nil {
		return err
	}
	return sendJSON(w, r, answer)
}

// rewind counts again the runs that were left out only after a time.
func rewind(runs []api.Run, acts []api.Act, at time.Time) {
	for _, act := range acts {
		if !act.At.After(at) || !record.Verb(act.Verb).Voids() {
			continue
		}
		for i, run := range runs {
			runs[i].Voided = run.Voided && !slices.Contains(act.Runs, run.ID)
		}
	}
}

// commits answers with the names of a line's commits, from a position on.
func (s *site) commits(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID(r, "id")
	if err != nil {
		return err
	}
	m, err := s.present(r.Context(), id, nil)
	if err != nil {
		return err
	}
	first := queryInt(r, "first", 0)
	wanted := lineOf(m.history, r.FormValue("merge")).within(bisect.Span{First: first, Last: first + namesAtOnce - 1})
	names, err := describe(r.Context(), s.view, m.inquiry, wanted)
	if err != nil {
		return err
	}
	return sendJSON(w, r, names)
}
