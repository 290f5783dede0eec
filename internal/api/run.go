package api

import (
	"time"

	"bisectd/internal/bisect/stages"
	"bisectd/internal/measure"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
)

// Run is one sample at one commit, as one inquiry reads it.
type Run struct {
	ID      int64  `json:"id"`
	Inquiry int64  `json:"inquiry,omitempty" doc:"The bisection or comparison that reads it"`
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
	// Onto, Reverts and Patched say how the commit was changed to give Tree.
	Onto    []string `json:"onto,omitempty"`
	Reverts []string `json:"reverts,omitempty"`
	Patched bool     `json:"patched,omitempty"`
	stages.Variation
	UnappliedPatches []string `json:"unapplied_patches,omitempty"`
	Tree             string   `json:"tree"`
	Seed             int64    `json:"seed"`

	State         string             `json:"state" enum:"queued,running,done,dropped"`
	Origin        string             `json:"origin" enum:"planned,manual,pushed"`
	Phase         attempt.Phase      `json:"phase"`
	Waiting       string             `json:"waiting,omitempty"`
	Outcome       outcome.Kind       `json:"outcome,omitempty" enum:"pass,failure,timeout,cut,skip,unrelated,infrastructure" doc:"Absent until it is done"`
	Detail        string             `json:"detail,omitempty"`
	Value         *float64           `json:"value"`
	AtLeast       float64            `json:"at_least,omitempty" doc:"With the outcome cut, the seconds after which it was ended; it would have taken longer"`
	Values        map[string]float64 `json:"values,omitempty" doc:"Of several judged metrics, those that the bisection charts; its attempt has all"`
	Seconds       float64            `json:"seconds"`
	BuildSeconds  float64            `json:"build_seconds,omitempty" doc:"The part of seconds that went into a build"`
	Incremental   bool               `json:"incremental,omitempty" doc:"Its build may hold files that keep passed on from another commit"`
	Retries       int                `json:"retries"`
	FailedAttempt int                `json:"failed_attempt,omitempty" doc:"The lost attempt that counts as its failure, if one does"`
	Reused        bool               `json:"reused"`
	Voided        bool               `json:"voided"`
	Check         bool               `json:"check,omitempty" doc:"It only checks an answer for files that runs keep outside the checkout, and is no evidence"`

	Host       string     `json:"host,omitempty"`
	Member     string     `json:"member,omitempty"`
	CreatedAt  time.Time  `json:"created_at"`
	StartedAt  *time.Time `json:"started_at"`
	FinishedAt *time.Time `json:"finished_at"`
}

// Revision returns what the run tests.
func (r Run) Revision() Revision {
	return Revision{Commit: r.Commit, Onto: r.Onto, Reverts: r.Reverts, Variation: r.Variation}
}

// Settled says that the run will not change, unless it is voided.
func (r Run) Settled() bool { return r.Outcome != "" || r.State == "dropped" }

// RunDetail is a run with all that its attempts recorded but their logs.
type RunDetail struct {
	Run
	Attempts []Attempt `json:"attempts"`
}

// Attempt is one try at a run.
type Attempt struct {
	Number       int                   `json:"number"`
	Host         string                `json:"host,omitempty"`
	Member       string                `json:"member,omitempty"`
	Machine      attempt.Machine       `json:"machine,omitzero"`
	Ending       string                `json:"ending,omitempty" enum:"result,infrastructure,interrupted" doc:"Absent while it is under way"`
	Detail       string                `json:"detail,omitempty"`
	Phases       []attempt.PhaseResult `json:"phases"`
	Measurements []measure.Measurement `json:"measurements"`
	Tests        []measure.Test        `json:"tests"`
	Warnings     []string              `json:"warnings"`
	Artifacts    []Artifact            `json:"artifacts"`
	StartedAt    time.Time             `json:"started_at"`
	FinishedAt   *time.Time            `json:"finished_at"`
}

// Artifact is a file that an attempt kept.
type Artifact struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// Log is an attempt's log, from some chunk on.
type Log struct {
	Attempt int        `json:"attempt"`
	Chunks  []LogChunk `json:"chunks"`
	Next    int        `json:"next" doc:"Where to read on from"`
	Ended   bool       `json:"ended" doc:"Nothing more will come"`
}

// LogChunk is a piece of a log.
type LogChunk struct {
	Phase  attempt.Phase  `json:"phase"`
	Stream attempt.Stream `json:"stream"`
	Text   string         `json:"text"`
}
