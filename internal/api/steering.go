package api

import (
	"strings"
	"time"

	"bisectd/internal/job"
)

// Steering is what an act needs to know. Each act reads only its own fields.
type Steering struct {
	Reason  string        `json:"reason,omitempty" doc:"Why; void, note and reopen need it"`
	Run     int64         `json:"run,omitempty" doc:"For void and unvoid; for add-run, the run that waits for a person"`
	Commit  string        `json:"commit,omitempty" doc:"For skip, unskip, hint and add-run, which also takes a setting, or A or B of a comparison"`
	Through string        `json:"through,omitempty" doc:"For skip and unskip: the other end of a stretch"`
	Path    []string      `json:"path,omitempty" doc:"For hint: globs of files"`
	Outcome string        `json:"outcome,omitempty" doc:"For add-run: pass, failure, timeout or skip"`
	Value   Quantity      `json:"value,omitempty" doc:"For add-run: a number, or text with a unit such as 2.63 s"`
	MaxRuns int           `json:"max_runs,omitempty" doc:"For budget"`
	MaxTime *job.Duration `json:"max_time,omitempty" doc:"For budget; 0s takes the limit away"`
	Slots   int           `json:"slots,omitempty" doc:"For budget"`
	Commits int           `json:"commits,omitempty" doc:"For widen: how much further back to look"`
}

// SetMaxTime reads a limit in time, or "none".
func (s *Steering) SetMaxTime(text string) error {
	s.MaxTime = new(job.Duration)
	if strings.EqualFold(text, "none") {
		return nil
	}
	return s.MaxTime.Set(text)
}

// Quantity is a number, with its unit if it is given as text.
type Quantity string

// UnmarshalJSON reads a number or a string.
func (q *Quantity) UnmarshalJSON(data []byte) error {
	if text := string(data); text != "null" {
		*q = Quantity(strings.Trim(text, `"`))
	}
	return nil
}

// Act is something that a person did to a bisection or a comparison.
type Act struct {
	ID      int64     `json:"id"`
	Verb    string    `json:"verb"`
	By      string    `json:"by"`
	Summary string    `json:"summary"`
	Reason  string    `json:"reason"`
	Runs    []int64   `json:"runs"`
	At      time.Time `json:"at"`
}

// Decision is a step of the search, or a conclusion that it reached.
type Decision struct {
	ID     int64   `json:"id"`
	State  string  `json:"state"`
	Reason string  `json:"reason"`
	Runs   []int64 `json:"runs" doc:"The runs that it planned"`
	Answer string  `json:"answer,omitempty" doc:"What a conclusion said, in a sentence"`
	// Culprits holds the suspects of each culprit that a conclusion named.
	Culprits [][]string `json:"culprits,omitempty"`
	At       time.Time  `json:"at"`
}
