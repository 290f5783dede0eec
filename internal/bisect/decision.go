package bisect

// Decision is what a search should do next, and what it knows so far.
type Decision struct {
	State State
	// Next holds the commits to run now. While runs are in flight it may be empty.
	Next []int
	// Reason explains the decision in plain words, naming no commit by number.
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
	// OrderDependent is set with Inconclusive: results depend on which commit ran before.
	OrderDependent bool
	// Ends holds the oldest and the newest commit with a sample, once there are two.
	Ends *[2]End
	// Gaps cover the commits 1 to Last in order, without overlap.
	Gaps []Gap
	// Commits holds each tested commit, in order.
	Commits []Tested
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
