package web

import (
	"net/http"
	"slices"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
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
	then, err := s.use(r).Moment(ctx, id, wanted)
	if err != nil {
		return err
	}
	first := slices.IndexFunc(then.Stages, func(stage api.Stage) bool { return stage.Kind != api.ProxyStage })
	if first < 0 {
		return refusal.NotFound("decision %d was taken before the search began", wanted)
	}
	m, answer := moment{then}, step{Reason: then.Reason, At: then.At, Runs: then.Made}
	if answer.Picture, err = m.draw(ctx, s.use(r), m.Stages[max(m.defaultStage(), first)], ""); err != nil {
		return err
	}
	return sendJSON(w, r, answer)
}

// commits answers with the names of a line's commits, from a position on.
func (s *site) commits(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID(r, "id")
	if err != nil {
		return err
	}
	line, err := s.use(r).Line(r.Context(), id, r.FormValue("line"))
	if err != nil {
		return err
	}
	first := queryInt(r, "first", 0)
	wanted := line.Within(bisect.Span{First: first, Last: first + namesAtOnce - 1})
	names, err := describe(r.Context(), s.use(r), id, line, wanted)
	if err != nil {
		return err
	}
	return sendJSON(w, r, names)
}
