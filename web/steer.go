package web

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// steer does one act to a bisection or a comparison. Its page then changes by itself.
func (s *site) steer(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID(r, "id")
	if err != nil {
		return err
	}
	steering, err := readSteering(r)
	if err != nil {
		return err
	}
	if err := s.use(r).Steer(r.Context(), id, record.Verb(r.PathValue("verb")), steering); err != nil {
		return err
	}
	return done(w, r, InquiryPath(string(record.Bisection), id))
}

// done ends an act: a script stays on its page, and a browser goes on to this one.
func done(w http.ResponseWriter, r *http.Request, next string) error {
	if fromScript(r) {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	return moved(next)
}

func readSteering(r *http.Request) (steering api.Steering, err error) {
	steering = api.Steering{
		Reason: typed(r, "reason"), Commit: typed(r, "commit"), Through: typed(r, "through"), Path: lines(typed(r, "path")),
		Outcome: typed(r, "outcome"), Value: api.Quantity(typed(r, "value")),
	}
	var run int
	for field, number := range map[string]*int{"run": &run, "max_runs": &steering.MaxRuns, "slots": &steering.Slots, "commits": &steering.Commits} {
		if text := typed(r, field); text != "" {
			if *number, err = strconv.Atoi(strings.TrimPrefix(text, "#")); err != nil {
				return steering, refusal.Invalid(field, "%s cannot be %q; give a whole number", field, text)
			}
		}
	}
	steering.Run = int64(run)
	// The dialog shows the limit, so emptying its field takes the limit away.
	if text := cmp.Or(typed(r, "max_time"), "none"); r.Form.Has("max_time") {
		if err := steering.SetMaxTime(text); err != nil {
			return steering, refusal.Invalid("max_time", "max_time cannot be %q; %v", text, err)
		}
	}
	return steering, nil
}

// typed returns a form's field without the space around it, and with plain line ends.
func typed(r *http.Request, field string) string {
	return strings.TrimSpace(strings.ReplaceAll(r.FormValue(field), "\r\n", "\n"))
}

// lines returns the lines of a field that are not blank.
func lines(text string) []string {
	var filled []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			filled = append(filled, line)
		}
	}
	return filled
}
