package api

import (
	"fmt"
	"slices"
	"time"

	"bisectd/internal/measure"
	"bisectd/internal/runner/attempt"
)

// Series is one metric, or one test's failures, of one job along its branch.
type Series struct {
	ID      int64             `json:"id"`
	Job     string            `json:"job"`
	Kind    string            `json:"kind" enum:"metric,test,outcome" doc:"A test and the run's own outcome have the values 0 for a pass and 1 for a failure"`
	Name    string            `json:"name"`
	Unit    string            `json:"unit"`
	Worse   measure.Direction `json:"worse"`
	Variant string            `json:"variant,omitempty" doc:"The leg of the matrix, if the job has several"`

	Watched   bool      `json:"watched" doc:"A change for the worse opens a regression"`
	Regressed bool      `json:"regressed" doc:"It is part of a suspect or confirmed regression"`
	Recent    []float64 `json:"recent" doc:"The newest values, up to 30, the oldest first"`
	Runs      int       `json:"runs" doc:"How many recent runs failures and flips are counted over"`
	Failures  int       `json:"failures"`
	Flips     int       `json:"flips" doc:"How often a pass followed a failure, or a failure a pass"`

	TimesTest bool          `json:"times_test,omitempty" doc:"It is the duration of the test of the same name"`
	Change    *SeriesChange `json:"change" doc:"Null for a steady series"`
	ToBisect  *Bounds       `json:"to_bisect,omitempty" doc:"The range of a change for the worse, or else a flaky test's recent results up to its last failure"`
}

// SeriesDetail is a series with its points, in the order of ancestry.
type SeriesDetail struct {
	Series
	Points  []Point  `json:"points"`
	Earlier bool     `json:"earlier" doc:"There are older points than these"`
	Changes []Change `json:"changes"`
}

// Point is one run's value in a series.
type Point struct {
	Commit
	Position     int       `json:"position" doc:"The commit's place on the branch; several points may share one"`
	Value        float64   `json:"value"`
	Run          string    `json:"run" doc:"The id that CI gave the run"`
	ScheduledRun *int64    `json:"scheduled_run" doc:"The id of the run, if a tick made it"`
	Origin       string    `json:"origin" enum:"pushed,imported,scheduled"`
	MeasuredAt   time.Time `json:"measured_at"`
}

// IndexOf returns the first of some points that is at a commit, or -1.
func IndexOf(points []Point, commit string) int {
	return slices.IndexFunc(points, func(p Point) bool { return p.Commit.Commit == commit })
}

// Change is a step in a series.
type Change struct {
	Index      int     `json:"index" doc:"The first point on the new level"`
	Commit     string  `json:"commit"`
	Status     string  `json:"status" doc:"That of its regression, or else suspect or confirmed as the series alone says"`
	Direction  string  `json:"direction" enum:"regression,improvement"`
	Before     float64 `json:"before"`
	After      float64 `json:"after"`
	Regression *int64  `json:"regression"`
	Bisection  *int64  `json:"bisection"`
}

// RunResult is what one run, in CI or by the schedule, gave a job's series.
type RunResult struct {
	ID int64 `json:"id"`
	Commit
	Run          string          `json:"run" doc:"The id that CI gave the run"`
	Variant      string          `json:"variant,omitempty" doc:"The leg of the matrix that it named"`
	ScheduledRun *int64          `json:"scheduled_run" doc:"The id of the run, if a tick made it"`
	Origin       string          `json:"origin" enum:"pushed,imported,scheduled"`
	Outcome      string          `json:"outcome,omitempty" enum:"pass,failure,timeout,skip,unrelated,infrastructure"`
	Points       int             `json:"points"`
	LeftOut      string          `json:"left_out,omitempty" doc:"Why it is in no series, in a sentence"`
	Pending      bool            `json:"pending,omitempty" doc:"Its commit has yet to be looked for on the branch"`
	Notes        []string        `json:"notes" doc:"What of it was left out or assumed"`
	MeasuredAt   time.Time       `json:"measured_at"`
	Machine      attempt.Machine `json:"machine,omitzero"`
}

// Receipt says what became of a pushed file.
type Receipt struct {
	RunResult
	Format   string `json:"format,omitempty"`
	Metrics  int    `json:"metrics" doc:"How many the file holds"`
	Tests    int    `json:"tests" doc:"How many the file holds"`
	Repeated bool   `json:"repeated" doc:"The run had this file already, so nothing changed"`
	Warning  string `json:"warning,omitempty" doc:"Set if its values are mixed with what may be another leg's"`
}

// Imported says what became of a table of history.
type Imported struct {
	Results  int      `json:"results" doc:"The runs that were added"`
	Repeated int      `json:"repeated" doc:"The runs that were there already"`
	Points   int      `json:"points"`
	Gaps     int      `json:"gaps" doc:"Cells that were empty or no number"`
	LeftOut  int      `json:"left_out" doc:"Added runs whose commits are not on the branch"`
	Notes    []string `json:"notes"`
}

// Watch is what a server does for a job unattended.
type Watch struct {
	Job       string      `json:"job"`
	Branch    string      `json:"branch" doc:"Empty until the repository's own has been looked up"`
	Head      *Commit     `json:"head" doc:"The branch's head when it was last read"`
	Schedule  string      `json:"schedule"`
	NextTicks []time.Time `json:"next_ticks"`
	Ticks     []Task      `json:"ticks" doc:"The last 10, the newest first"`
	Problem   string      `json:"problem,omitempty" doc:"What keeps the job from being watched"`
	Health    Health      `json:"health"`

	Series      int        `json:"series"`
	Results     int        `json:"results"`
	LeftOut     int        `json:"left_out" doc:"The results that are in no series"`
	Regressions int        `json:"regressions" doc:"Open and closed"`
	Since       *time.Time `json:"since" doc:"When the oldest result was measured"`
	Budget      Budget     `json:"budget"`
}

// Budget is what rechecks and automatic bisections may spend.
type Budget struct {
	Runs  int `json:"runs" doc:"The runs allowed in any seven days"`
	Spent int `json:"spent" doc:"With all that work under way may yet take"`
}

// Task is a piece of unattended work.
type Task struct {
	Purpose   string    `json:"purpose" enum:"tick,recheck,bisection"`
	Inquiry   *int64    `json:"inquiry" doc:"The measurement, comparison or bisection; null until it has started"`
	State     string    `json:"state" doc:"That of the inquiry; queued before there is one, and failed if there will be none"`
	Commit    string    `json:"commit" doc:"The commit that is measured, or the bad one"`
	Problem   string    `json:"problem,omitempty" doc:"Why it waits or failed"`
	CreatedBy string    `json:"created_by"`
	CreatedAt time.Time `json:"created_at"`
}

// Regression is a change for the worse, in one series or in several at once.
type Regression struct {
	ID     int64  `json:"id"`
	Job    string `json:"job"`
	Status string `json:"status" enum:"suspect,confirmed,refuted,accepted,dismissed,recovered"`
	Reason string `json:"reason" doc:"Why it has this status"`
	// Shift is that of the series that leads the recheck and the bisection.
	Shift
	SeriesCount int     `json:"series_count" doc:"How many series moved together"`
	Others      []Shift `json:"others" doc:"The other series, the clearest first; a list shows the first 5"`

	Good         string `json:"good"`
	Bad          string `json:"bad"`
	GoodAbout    About  `json:"good_about"`
	BadAbout     About  `json:"bad_about"`
	RangeCommits int    `json:"range_commits" doc:"The first-parent commits after good; 0 if they have left the branch"`

	MachineChanges []attempt.Difference `json:"machine_changes,omitempty" doc:"How the machine of the first bad result differs from that of the last good one"`

	Recheck   *int64              `json:"recheck" doc:"The last comparison of good with bad"`
	Bisection *int64              `json:"bisection"`
	Culprits  []RegressionCulprit `json:"culprits" doc:"Those that the bisection named"`
	Tasks     []Task              `json:"tasks" doc:"The oldest first"`
	Waiting   string              `json:"waiting,omitempty" doc:"Why the next recheck or the bisection has not started"`

	ReceiveOnly bool `json:"receive_only,omitempty" doc:"Its job runs nothing, so it cannot be bisected"`

	Acts      []Act     `json:"acts" doc:"Who accepted, dismissed or reopened it and why, the oldest first"`
	DecidedBy string    `json:"decided_by,omitempty" doc:"Who accepted or dismissed it"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// RegressionCulprit is a commit that a regression's bisection named.
type RegressionCulprit struct {
	Commit string `json:"commit"`
	About
	Metrics []MetricChange `json:"metrics" doc:"The metrics that got worse there, the largest change first"`
}

// RegressionLink returns the page of a regression.
func RegressionLink(publicURL string, id int64) string {
	return fmt.Sprintf("%s/regressions/%d", publicURL, id)
}

// Shift is how far one series moved.
type Shift struct {
	Series  int64    `json:"series"`
	Metric  string   `json:"metric" doc:"The series' name"`
	Variant string   `json:"variant,omitempty" doc:"The leg of the matrix, if the job has several"`
	Kind    string   `json:"kind" enum:"metric,test,outcome"`
	Unit    string   `json:"unit"`
	Before  float64  `json:"before"`
	After   float64  `json:"after"`
	Effect  *float64 `json:"effect" doc:"after / before - 1 for a metric, null if before is 0; after - before for a failure rate"`
}

// Triage is a person's word on a regression.
type Triage struct {
	Reason string `json:"reason,omitempty" maxLength:"2000"`
}

// ListedShifts is how many series of each regression a list shows.
const ListedShifts = 6
