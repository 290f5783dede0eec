package store

// Unjudged tells of the metrics that runs reported while only their exit code was judged.
type Unjudged struct {
	// Metrics counts those that the command gave at both commits.
	Metrics int `json:"metrics"`
	// Moved holds those that differ between the two, the worst first.
	Moved []Moved `json:"moved,omitempty"`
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
