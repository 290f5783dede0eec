// Package bisect decides, for one line of commits, what to run next and when to
// stop. It holds the policy; the mathematics is in stats/bayes. It does no
// I/O, reads no clock and draws no unseeded random number.
package bisect

// Kind says what a run yields.
type Kind string

// The kinds of run.
const (
	Metric   Kind = "metric"
	PassFail Kind = "pass_fail"
	// Spread is a metric that is worse when its runs scatter more. Its levels and
	// effects are standard deviations, so a MinEffect of 1 means twice as much.
	Spread Kind = "spread"
)

// Verdict says what a commit is.
type Verdict string

// The verdicts. Flaky means that a commit's own runs disagree.
const (
	Good      Verdict = "good"
	Bad       Verdict = "bad"
	Flaky     Verdict = "flaky"
	Skipped   Verdict = "skipped"
	Undecided Verdict = "undecided"
)

// State says where a search stands.
type State string

// The states that evidence alone can give.
const (
	Running      State = "running"
	Found        State = "found"
	NoRegression State = "no_regression"
	Inconclusive State = "inconclusive"
)

// Span is the commits from First to Last, both included.
type Span struct {
	First int `json:"first"`
	Last  int `json:"last"`
}

// Interval is a range that holds a quantity at the asked confidence.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// hold returns the point of the interval that is nearest to a value.
func (i Interval) hold(value float64) float64 { return max(i.Low, min(i.High, value)) }

// Effect is the size of a change, in the metric's unit or as failure rates.
type Effect struct {
	Before         float64  `json:"before"`
	After          float64  `json:"after"`
	BeforeInterval Interval `json:"before_interval"`
	AfterInterval  Interval `json:"after_interval"`
	// Size is After/Before-1 for a metric, and nil if Before is 0. For a
	// failure rate it is After-Before.
	Size         *float64  `json:"size"`
	SizeInterval *Interval `json:"size_interval"`
	// AtLeast says that the runs after the change timed out. After is then only
	// the worst value that was seen.
	AtLeast bool `json:"at_least,omitempty"`
}

// Forecast estimates the runs that are left. Low to High is an 80% range.
type Forecast struct {
	Runs int `json:"runs"`
	Low  int `json:"low"`
	High int `json:"high"`
}
