package bisect

// Decision is what a search should do next, and what it knows so far.
type Decision struct {
	State State
	// Metric names the judged metric of a suite that Ends and the levels of Commits are in.
	Metric string
	// Next holds the commits to run now. While runs are in flight it may be empty.
	Next []int
	// Why is what the search is doing, or what ended it. Reason says so in plain
	// words, naming no commit by number; it is for people, and no rule reads it.
	Why      Why
	Reason   string
	Forecast Forecast
	// Culprits is set when the state is Found, the largest first.
	Culprits []Change
	// Improvements holds the changes for the better that the runs made certain.
	Improvements []Change
	// Range is the shortest stretch that holds a culprit at the asked
	// confidence, given that there is one.
	Range Span
	// PRegression is the probability of at least one change for the worse.
	PRegression float64
	// RuledOut is set with NoRegression: the smallest effect that the ends' own
	// runs exclude. Where results are trusted, it is 0.
	RuledOut float64
	// Gradual is set with Inconclusive: the ends differ, but no single commit does it.
	Gradual bool
	// Creep is set with Gradual, and with Found if the level also rises between the culprits.
	Creep *Creep
	// Unplaced lists, where a suite creeps or has a change that cannot be placed, the further judged metrics
	// that get worse from end to end apart from the culprits. The largest is first, and that of Creep is not among them.
	Unplaced []MetricChange
	// CouldMiss is set with Found: the largest further step for the worse that the
	// runs leave room for, in the terms of MinEffect. It is 0 if there is room for none.
	CouldMiss float64
	// Scatter is set with NoRegression if the bad commit's runs plainly scatter more.
	Scatter *Scatter
	// OrderDependent is set with Inconclusive: results depend on which commit ran before.
	OrderDependent bool
	// Reuse is set if fresh runs disagree with the reused ones.
	Reuse Reuse
	// Ends holds the oldest and the newest commit with a sample, once there are two.
	Ends *[2]End
	// Gaps cover the commits 1 to Last in order, without overlap.
	Gaps []Gap
	// Commits holds each tested commit, in order.
	Commits []Tested
}

// Why is the ground of a decision.
type Why string

// What a running search is doing.
const (
	TestingEnds   Why = "testing_ends"
	Narrowing     Why = "narrowing"
	Confirming    Why = "confirming"
	CheckingReuse Why = "checking_reuse"
	CheckingOrder Why = "checking_order"
	Repeating     Why = "repeating"
	Waiting       Why = "waiting"
)

// What ended a search.
const (
	Placed        Why = "placed"
	EndsAlike     Why = "ends_alike"
	BudgetSpent   Why = "budget_spent"
	Untestable    Why = "untestable"
	Unplaceable   Why = "unplaceable"
	Creeping      Why = "creeping"
	OrderMattered Why = "order_mattered"
)

// Creep is a worsening that is spread over many commits.
type Creep struct {
	// Span holds the commits over which the level rises.
	Span
	// Effect is the total, without the steps of any culprits.
	Effect Effect `json:"effect"`
	// Levels holds the fitted level at each tested commit, in order.
	Levels []Point `json:"levels"`
}

// Point is the level at a commit.
type Point struct {
	At    int     `json:"at"`
	Level float64 `json:"level"`
}

// Scatter says how the bad commit's runs vary more than the good one's.
type Scatter struct {
	// Before and After are the two ends' standard deviations, in the metric's unit.
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// SecondMode says that the bad commit's runs fall in two groups.
	SecondMode bool `json:"second_mode,omitempty"`
}

// End is what a commit's own runs gave.
type End struct {
	At int
	// For a metric, the failures are the timeouts.
	Runs, Failures int
	// Level is the share that failed, or the median value. It is nil if that is a timeout.
	Level *float64
}

// Change is a step between two levels. It spans several commits only where
// untestable ones hide it.
type Change struct {
	Span
	Probability float64
	Effect      Effect
	// Metrics lists, for a suite, the judged metrics that moved this way here, the
	// largest change first. Effect is that of the first.
	Metrics []MetricChange
}

// Gap is a stretch of commits that the runs cannot yet tell apart.
type Gap struct {
	Span
	// Probability is that of a change for the worse somewhere in the stretch.
	Probability float64 `json:"probability"`
}

// Tested is what is known of a commit that was run.
type Tested struct {
	At      int
	Verdict Verdict
	// PBad is the probability that the commit lies at or after a culprit.
	PBad float64
	// Level is the fitted value or failure rate, within what the runs on its level gave.
	Level float64
}
