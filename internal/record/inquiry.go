package record

import (
	"time"

	"bisectd/internal/bisect/compare"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/job"
	"bisectd/internal/measure"
)

// Decision is a step that an inquiry took, or a conclusion that it reached.
type Decision struct {
	ID     int64
	State  State
	Reason string
	// Runs are those that it planned.
	Runs []int64
	// Standing holds only the present stage, unless this is a conclusion.
	Standing  Standing
	DecidedAt time.Time
}

// Present keeps what a replay of the search needs: its present stage, without
// the lists that grow with every run.
func (s Standing) Present() Standing {
	s.Notes, s.Reverts, s.Charted, s.Values = nil, nil, nil, [2][]float64{}
	if s.Bisection == nil || len(s.Bisection.Stages) == 0 {
		return s
	}
	standing := *s.Bisection
	stage := standing.Stages[len(standing.Stages)-1]
	stage.Points = append(stage.Points[:0:0], stage.Points...)
	for i := range stage.Points {
		stage.Points[i].Runs = nil
	}
	standing.Stages = append(standing.Stages[:0:0], stage)
	standing.Commits, standing.Reused, standing.SetAside, standing.Notes = nil, nil, nil, nil
	s.Bisection = &standing
	return s
}

// Kind says what an inquiry asks.
type Kind string

// The kinds of inquiry. A measurement only runs commits, for a series.
const (
	Bisection   Kind = "bisection"
	Comparison  Kind = "comparison"
	Measurement Kind = "measurement"
)

// State is where an inquiry stands: one of these, or its search's conclusion.
type State string

// The states that are no conclusion. Measured ends a measurement.
const (
	Queued   State = "queued"
	Running  State = "running"
	Paused   State = "paused"
	Failed   State = "failed"
	Canceled State = "canceled"
	Measured State = "measured"
)

// Active says that runs are planned and started.
func (s State) Active() bool { return s == Queued || s == Running }

// Open says that the inquiry has not ended.
func (s State) Open() bool { return s.Active() || s == Paused }

// Inquiry is a question put to a job: a bisection, a comparison or a measurement.
type Inquiry struct {
	ID   int64
	Kind Kind
	// Job is empty for an inquiry that was given by flags alone.
	Job          string
	ConditionsID int64
	// Spec is a copy with its revisions pinned, and without its files.
	Spec job.Spec
	// Good and Bad are A and B for a comparison, whose candidates are Sides.
	Good, Bad string
	Sides     []int64
	Proposal  Proposal
	Forge     string
	Served    bool
	// ProxyOf, if set, is the bisection for which this one searches with a cheaper job.
	ProxyOf int64
	// Abandoned marks one that is not served, and whose command is gone.
	Abandoned bool
	// Unasked marks one that had concluded, and decides again only because of an act on another. It plans no run.
	Unasked bool

	State           State
	Version         int64
	DecidedVersion  int64
	HistoryRevision int
	ForgivenThrough int64
	Standing        Standing
	Error           string
	Waiting         string
	// Active is the time spent running, up to now.
	Active time.Duration

	CreatedBy  string
	CreatedAt  time.Time
	FinishedAt *time.Time
}

// Resumable says that it stopped short by itself, and goes on if asked.
func (i Inquiry) Resumable() bool { return i.State == Failed || i.Standing.AwaitsResume }

// Standing is what the last decision knew. It is stored as JSON.
type Standing struct {
	Bisection  *stages.Standing  `json:"hunt,omitempty"`
	Comparison *compare.Decision `json:"comparison,omitempty"`
	// Metric is the one that the job's word for it turned out to mean or, of several, the one that leads.
	Metric *Metric `json:"metric,omitempty"`
	// Where several metrics are judged, Judged counts them, and Named describes those that the decision names.
	Judged int               `json:"judged,omitempty"`
	Named  map[string]Metric `json:"named,omitempty"`
	// Uncompared counts the judged ones that an end or a side lacks.
	Uncompared int `json:"uncompared,omitempty"`
	// Charted lists those whose values the runs' readings hold, the one that was wanted last first.
	Charted []string `json:"charted,omitempty"`
	// Start is the position of the older end, and Commits the size of the range.
	Start   int `json:"start,omitempty"`
	Commits int `json:"commits,omitempty"`
	Runs    int `json:"runs"`
	Reused  int `json:"reused"`
	// LostAttempts counts those of the runs that count.
	LostAttempts int `json:"lost_attempts,omitempty"`
	// RunSeconds is how long a run takes on average, with its share of builds.
	RunSeconds float64  `json:"run_seconds,omitempty"`
	Notes      []string `json:"notes,omitempty"`
	// LongestRun is the most seconds that a run has taken, without its build.
	LongestRun float64 `json:"longest_run,omitempty"`
	// AwaitsResume marks one that ended for want of runs: it was unasked, or a side could not be tested.
	AwaitsResume bool `json:"awaits_resume,omitempty"`
	// Reverts holds the first few of a bisection's range.
	Reverts []Revert `json:"reverts,omitempty"`
	// Unjudged and Widened tell what an end without a difference leaves unexamined.
	Unjudged *Unjudged `json:"unjudged,omitempty"`
	Widened  *Widened  `json:"widened,omitempty"`
	Proxy    *Proxy    `json:"proxy,omitempty"`
	// Explanations holds those of the first culprits, in their order.
	Explanations []Explanation `json:"explanations,omitempty"`
	Rerun        *Rerun        `json:"rerun,omitempty"`
	// Builds tells of the check of incremental builds.
	Builds Builds `json:"builds,omitzero"`
	// Values holds those of a comparison's two sides.
	Values [2][]float64 `json:"values,omitzero"`
}

// Builds says how far a bisection trusts its builds on kept files.
type Builds struct {
	// Checking holds the keys of the candidates on which its answer rested, while they are run on clean builds.
	Checking []string `json:"checking,omitempty"`
	// Stale says that it has fallen back on clean builds.
	Stale bool `json:"stale,omitempty"`
}

// Revert says that one commit undid another.
type Revert struct {
	Of string `json:"of"`
	By string `json:"by"`
}

// Metric is a measurement without its values.
type Metric struct {
	Name  string            `json:"name"`
	Unit  string            `json:"unit"`
	Worse measure.Direction `json:"worse"`
	// Spread says that its scatter is judged, so that its levels are standard deviations.
	Spread bool `json:"spread,omitempty"`
}

// MetricNamed describes a metric that the decision names.
func (s Standing) MetricNamed(name string) Metric {
	if metric, ok := s.Named[name]; ok || s.Metric == nil {
		return metric
	}
	return *s.Metric
}

// History is what git says of a bisection's range, and the hints of its spec.
type History struct {
	stages.History
	Hints [][]string `json:"hints,omitempty"`
}

// Unjudged tells of the metrics and tests that runs reported while only their exit code was judged.
type Unjudged struct {
	// Metrics counts those that the command gave at both commits.
	Metrics int `json:"metrics"`
	// Moved holds those that differ between the two, the worst first.
	Moved []Moved `json:"moved,omitempty"`
	// Failed holds tests that failed only at the bad commit or B, though the command passed.
	Failed []string `json:"failed,omitempty"`
}

// Moved is a metric with its median at each of two commits.
type Moved struct {
	Metric
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// Widened says how far a bisection looked back in vain.
type Widened struct {
	Commits int       `json:"commits"`
	Commit  string    `json:"commit"`
	Stop    WidenStop `json:"stop"`
}

// WidenStop says why a bisection looked no further back.
type WidenStop string

// The reasons.
const (
	// StoppedAtLimit is the job's widen.
	StoppedAtLimit       WidenStop = "limit"
	StoppedAtFirstCommit WidenStop = "first_commit"
	StoppedAtShallowEdge WidenStop = "shallow_clone"
	// StoppedAsNeedless means that no older commit could differ as sought.
	StoppedAsNeedless WidenStop = "needless"
	// StoppedUnsettled means that the search so far was inconclusive.
	StoppedUnsettled WidenStop = "unsettled"
)
