package web

import (
	"fmt"
	"net/http"

	"bisectd/internal/runner/attempt"
)

// outcomeButton gives a run's result with one press.
type outcomeButton struct {
	Outcome attempt.Reported
	Label   string
}

// OutcomesByHand lists the results without a value that a person can give.
func (p inquiryPage) OutcomesByHand() []outcomeButton {
	skip := outcomeButton{attempt.ReportedSkip, "It cannot be tested"}
	if p.Spec.Measures() {
		return []outcomeButton{{attempt.ReportedTimeout, "It timed out"}, skip}
	}
	return []outcomeButton{{attempt.ReportedPass, "It passes"}, {attempt.ReportedFailure, "It fails"}, skip}
}

func (s *site) runPatch(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID(r, "id")
	if err != nil {
		return err
	}
	patch, err := s.use(r).RunPatch(r.Context(), id)
	if err == nil {
		download(w, r, fmt.Sprintf("run-%d.patch", id), "application/octet-stream", patch)
	}
	return err
}
