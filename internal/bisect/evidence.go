package bisect

import "bisectd/internal/measure"

// Settings are what the user asks of a search. A zero field means its default.
type Settings struct {
	Kind  Kind
	Worse measure.Direction
	// MinEffect is the smallest change that matters: relative for a metric,
	// absolute for a failure rate. At 0 it is scaled to the noise.
	MinEffect  float64
	Confidence float64
	// MaxRuns caps the runs that are not Reused, those in flight included.
	MaxRuns int
	// MinRuns is the least number of runs for each tested commit.
	MinRuns int
	// Slots caps the runs in flight.
	Slots int
	// BuildCost is what the first visit to a commit costs extra, in runs.
	BuildCost float64
	// Deterministic trusts every result, as git bisect does.
	Deterministic bool
}

// Sample is what one run showed.
type Sample struct {
	// Value is the run's one number, for a metric.
	Value float64
	// Values takes the place of Value where Evidence.Metrics is set. It holds the
	// metrics that the run reported, by name; any may be absent, zero or negative.
	Values map[string]float64
	// Failed is the run's outcome, for pass or fail.
	Failed bool
	// TimedOut, for a metric, says only that it is worse than any value seen.
	TimedOut bool
	// Seconds is how long the run took, without its build, or 0 if that is not known.
	Seconds float64
	// AtLeast, if set, takes the place of a duration's Value: the run was cut short
	// after so many seconds. A search must be shown what [Cuts] makes of such a run.
	AtLeast float64
	// Member names the pool member that ran it; members may differ in speed.
	Member string
	// Reused marks a run made before this search, perhaps on a machine that
	// has changed since. It is not counted against the budget.
	Reused bool
	// Borrowed marks a run of another commit on the same level. It is no repeat of this one's.
	Borrowed bool
}

// Run is one sample at one commit.
type Run struct {
	At int
	// Skip says that the commit cannot be tested; the sample is then empty.
	Skip bool
	Sample
}

// Lead is a stretch that is likelier than others to hold a culprit.
type Lead struct {
	Span
	// Weight is the lead's worth, where a person's hint has 1. It is spread evenly over the stretch.
	Weight float64
}

// Evidence is all that is known of a line whose commits are numbered from 0,
// the end claimed to be good, to Last, the end claimed to be bad.
type Evidence struct {
	Last int
	// Metrics lists what the runs report in Values, if they do. It then gives the
	// directions, in place of Settings.Worse.
	Metrics []SuiteMetric
	// Runs are in the order of time.
	Runs []Run
	// InFlight holds the commit of each run that has not finished.
	InFlight []int
	// Prebuilt lists, in order, the commits whose first visit costs no build.
	Prebuilt []int
	// Untestable commits are never run. They remain suspects.
	Untestable []Span
	// Hints each hold commits that a person suspects. They order the runs and
	// never convict or clear a commit.
	Hints [][]int
	// Leads are stretches in which other evidence shows a change. Like hints, they
	// order the runs and never convict or clear a commit.
	Leads []Lead
	// Nominees were each named as a culprit before any of the runs, by a cheaper job. They
	// are tested first, and only the runs can convict one.
	Nominees []int
	// Among is the number of series that were as likely to change as this one,
	// which was picked for its looks. It divides the prior odds of a change. Below 1 it is 1.
	Among float64
	// Reverted windows each run from a commit to the one before its revert.
	// Runs are better spent outside them, unless the evidence points inside.
	Reverted []Span
	// QuickRuns is how many runs in all take so little time that they are worth
	// making to look for a rare failure.
	QuickRuns int
	// Spent says that no further run may start, whatever MaxRuns allows.
	Spent bool
	// screened says that a cheaper job has searched the line, and named only the leads.
	screened bool
	// judged counts the metrics that are searched along with this one, itself included.
	judged int
}
