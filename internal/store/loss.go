package store

import "bisectd/internal/outcome"

// Loss is what a run shows in the attempts that were lost by the way their
// command ended. Only the other runs tell whether those were failures.
type Loss struct {
	Attempts int `json:"attempts"`
	// First is the number of the first such attempt, which the rest describes.
	First    int      `json:"first"`
	Detail   string   `json:"detail"`
	Value    *float64 `json:"value,omitempty"`
	Messages []string `json:"messages,omitempty"`
}

// Counted returns the reading as it counts: that of the lost attempt, if that is taken for a failure.
func (r Reading) Counted() Reading {
	if r.LossCounts {
		r.Outcome, r.Flaw, r.Detail, r.Value, r.Messages = outcome.Failure, "", r.Loss.Detail, r.Loss.Value, r.Loss.Messages
	}
	return r
}
