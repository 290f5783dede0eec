package api

import "time"

// SeriesChange is the change that a series is listed by: its open regression, or else the largest recent one that is still in effect.
type SeriesChange struct {
	Shape     string   `json:"shape" enum:"step,creep,stopped" doc:"A creep is a slow change; a series that has stopped gets no more values"`
	Direction string   `json:"direction,omitempty" enum:"regression,improvement" doc:"Absent for a series that has stopped"`
	Status    string   `json:"status" enum:"suspect,confirmed,refuted,accepted,dismissed,recovered" doc:"That of its regression, or else suspect or confirmed as the series alone says"`
	Before    float64  `json:"before"`
	After     float64  `json:"after"`
	Effect    *float64 `json:"effect" doc:"after / before - 1 for a metric, null if before is 0; after - before for a failure rate"`

	From         Commit    `json:"from" doc:"The last commit that is known to come before the change"`
	To           Commit    `json:"to" doc:"The first that is known to have it"`
	RangeCommits int       `json:"range_commits" doc:"The first-parent commits after from, up to to"`
	Since        time.Time `json:"since" doc:"When from was measured"`
	At           time.Time `json:"at" doc:"When a step was first measured, or a creep or a stopped series last"`
	Regression   *int64    `json:"regression"`
	Bisection    *int64    `json:"bisection" doc:"The newest that names this metric or test and searches these commits, unless it was canceled or failed"`
}

// Worse says that it is a change for the worse.
func (c SeriesChange) Worse() bool { return c.Direction == "regression" }

// Bounds are a good and a bad commit.
type Bounds struct {
	Good string `json:"good"`
	Bad  string `json:"bad"`
}

// Lead is a series among those that have changed most, without its recent values.
type Lead struct {
	Series
	// Others counts the series that changed alike at the same commit, and that it stands for.
	Others int
}

// Health sums up a job's series.
type Health struct {
	State   string `json:"state" enum:"stuck,overdue,regressed,changed,healthy,empty" doc:"The first of these that holds"`
	Summary string `json:"summary" doc:"What the state rests on, in words"`

	OpenRegressions int `json:"open_regressions"`
	Worse           int `json:"worse" doc:"The series that got worse, less those whose regression is closed"`
	Stopped         int `json:"stopped" doc:"The series that get no more values"`
	Flaky           int `json:"flaky" doc:"The tests that have lately failed and passed by turns"`

	LastResultAt *time.Time `json:"last_result_at"`
	Overdue      bool       `json:"overdue" doc:"No result has come for three days, and for twice as long as any lately took"`
	Surveying    bool       `json:"surveying" doc:"The counts and the series' changes do not yet include the newest results"`
}

// The states of a job's health.
const (
	JobStuck     = "stuck"
	JobOverdue   = "overdue"
	JobRegressed = "regressed"
	JobChanged   = "changed"
	JobHealthy   = "healthy"
	JobEmpty     = "empty"
)

// NeedsPerson says that the job is not being watched as it should.
func (h Health) NeedsPerson() bool { return h.State == JobStuck || h.State == JobOverdue }

// JobHealth is the health of a named job.
type JobHealth struct {
	Job string
	Health
}
