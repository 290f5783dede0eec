package record

import (
	"cmp"
	"time"

	"bisectd/internal/detect/regression"
	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
)

// Point is a result's value in one series.
type Point struct {
	Result
	Value float64
}

// Series names one metric, or one test's failures, of a job.
type Series struct {
	ID    int64
	Kind  regression.Kind
	Name  string
	Unit  string
	Worse measure.Direction
	// Variant is empty unless the job has a matrix.
	Variant string
}

// WorseFor returns the direction in which a job that watches the series takes it to get worse.
func (s Series) WorseFor(spec job.Spec) measure.Direction {
	if s.Kind != regression.Metric {
		return s.Worse
	}
	return cmp.Or(spec.Worse, s.Worse)
}

// IsTimeouts says that it is the TimeoutSeries of some variant.
func (s Series) IsTimeouts() bool {
	return s.Kind == TimeoutSeries.Kind && s.Name == TimeoutSeries.Name
}

// Source says how a result came.
type Source string

// The sources.
const (
	FromPush     Source = "pushed"
	FromImport   Source = "imported"
	FromSchedule Source = "scheduled"
)

// Result is what one run gave a job's series.
type Result struct {
	ID     int64
	Commit string
	Run    string
	// Variant is the one that it came with, and SeriesVariant that of its series.
	Variant, SeriesVariant string
	Source                 Source
	// RunID is that of the run which a tick made, or 0.
	RunID int64
	// Voided says that this run was.
	Voided  bool
	Outcome outcome.Kind
	Points  int
	Notes   []string
	Machine attempt.Machine
	// Position is nil for a commit that is not on the branch; a Rewritten one was.
	Position   *int
	Rewritten  bool
	MeasuredAt time.Time
	ReceivedAt time.Time
}

// Task is a piece of unattended work, with its inquiry once it has started.
type Task struct {
	ID         int64
	Regression int64
	Purpose    regression.Purpose
	// Key is the idempotency key of its inquiry.
	Key       string
	Good, Bad string
	Overrides job.Overrides
	Lasting   bool
	MaxRuns   int

	Tries   int
	Due     bool
	Settled bool
	// Unwanted says that its regression has been accepted or dismissed.
	Unwanted bool
	// Inquiry is 0, and State empty, until it has started.
	Inquiry int64
	State   State
	// Problem says why it cannot start, waits or has failed.
	Problem string

	CreatedBy string
	CreatedAt time.Time
}

// Watch is a job with what servers know of it, as read at one time.
type Watch struct {
	Job
	// Now is the database's time.
	Now time.Time
	// Edited says that the job was saved since it was last taken in.
	Edited bool

	Version, Revision int64
	ReviewDue         bool
	ReviewProblem     string

	// Schedule is the line that NextTick belongs to.
	Schedule string
	NextTick *time.Time

	Branch, Head, Forge string
	FetchDue            bool
	FetchedAt           *time.Time
	FetchProblem        string

	// Matrix says that its results have named several variants. Until then SoleVariant is the one, if any.
	Matrix      bool
	SoleVariant string
}

var (
	// OutcomeSeries is that of a run's own passes and failures.
	OutcomeSeries = Series{Kind: regression.Outcome, Name: "outcome", Worse: measure.Higher}
	// TimeoutSeries is added with a job's first timeout. Its points are derived from the results' outcomes.
	TimeoutSeries = Series{Kind: regression.Outcome, Name: regression.Timeouts, Worse: measure.Higher}
	// LossSeries is added with the first tick that loses an attempt.
	LossSeries = Series{Kind: regression.Outcome, Name: regression.Losses, Worse: measure.Higher}
)
