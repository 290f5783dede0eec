package stages

import "bisectd/internal/bisect"

// Decision is what a bisection should do next, and where it stands.
type Decision struct {
	// Need, unless it is zero, is what the History lacks. Nothing else is then set: add it and ask again.
	Need Need
	// Next holds the candidates to run now. While runs are in flight it may be empty.
	Next []Candidate
	// CutAfter holds, by key, the seconds after which the runs of some of them are to be cut short.
	CutAfter map[string]float64
	Standing
}

// Need is a question that only git can answer. One field is set.
type Need struct {
	// Branch is a merge, for History.Branches.
	Branch string
	// Diff is for History.Diffs.
	Diff *Stretch
	// Undoing is for History.Undoings.
	Undoing *Candidate
	// Dependency says itself where its answer belongs.
	Dependency *Question
}

// Standing is what the evidence shows so far. It is stored as JSON, so a field
// may be added but never renamed.
type Standing struct {
	State bisect.State `json:"state"`
	// Reason explains the decision in plain words.
	Reason   string          `json:"reason"`
	Forecast bisect.Forecast `json:"forecast"`
	// Culprits still in effect come first, the largest first. It is empty
	// unless the state is Found.
	Culprits []Culprit `json:"culprits,omitempty"`
	// OtherFailures began in the range too, but are not that of the bad commit,
	// whose Message is then given.
	OtherFailures []Culprit `json:"other_failures,omitempty"`
	Message       string    `json:"message,omitempty"`
	// Improvements go the other way: in the bisection of a fix, they are for the worse.
	Improvements []Culprit `json:"improvements,omitempty"`
	// Range holds a culprit at the asked confidence, while none is named.
	Range *Range `json:"range,omitempty"`
	// Leader is the likeliest single suspect, while none is named.
	Leader *Suspect `json:"leader,omitempty"`
	// RuledOut is set with NoRegression: the smallest effect that the runs exclude.
	RuledOut float64 `json:"ruled_out,omitempty"`
	// CouldMiss is set with Found: the largest further step that the runs leave room for, or 0.
	CouldMiss float64 `json:"could_miss,omitempty"`
	// Metric names the metric of a suite that EndToEnd and Commits are in.
	Metric string `json:"metric,omitempty"`
	EndToEnd
	// Stages are in the order of work; the last is the present one.
	Stages []Stage `json:"stages"`
	// Commits holds each tested commit once, in the order of history.
	Commits []Tested `json:"commits"`
	// Reused holds the earlier runs that count, and SetAside those that fresh
	// runs contradicted.
	Reused   []int64 `json:"reused,omitempty"`
	SetAside []int64 `json:"set_aside,omitempty"`
	// Repos holds those of the dependencies whose commits are mentioned.
	Repos []Repository `json:"repos,omitempty"`
	// Notes are sentences that the reader should see, such as a conflict.
	Notes []string `json:"notes,omitempty"`
}

// Culprit is a commit at which things changed.
type Culprit struct {
	// Suspects holds the commit alone or, where untestable commits hide it,
	// them and the first bad commit after them.
	Suspects []string `json:"suspects"`
	// Setting is set where the suspects are values of one variable, and no commits.
	Setting *Setting `json:"setting,omitempty"`
	// Merge is the commit of the main line that brought it in from a branch.
	Merge       string        `json:"merge,omitempty"`
	Probability float64       `json:"probability"`
	Effect      bisect.Effect `json:"effect"`
	// Metrics lists the judged metrics of a suite that moved here, the largest change first, which is Effect.
	Metrics []bisect.MetricChange `json:"metrics,omitempty"`
	// MovesTo is set where a limit was crossed: the commits to which one revert after another moved the step.
	MovesTo []string `json:"moves_to,omitempty"`
	// BeforeRuns and AfterRuns are those on its two sides.
	BeforeRuns *Counts `json:"before_runs,omitempty"`
	AfterRuns  *Counts `json:"after_runs,omitempty"`
	// Message is what sets another failure apart.
	Message string `json:"message,omitempty"`
	// TimedOutBefore says of the older side what Effect.AtLeast says of the newer.
	TimedOutBefore bool   `json:"timed_out_before,omitempty"`
	RevertedBy     string `json:"reverted_by,omitempty"`
	// HiddenBy holds the culprits that had to be reverted for this one to show.
	HiddenBy []string `json:"behind,omitempty"`
	// Verified is nil if no revert could be tried. VerifiedAt is the commit on which it was.
	Verified     *bool         `json:"verified,omitempty"`
	VerifiedAt   string        `json:"verified_at,omitempty"`
	Verification *Verification `json:"verification,omitempty"`
	Split        *Split        `json:"split,omitempty"`
	// Bumps holds the first few of the BumpCount dependencies that it moves, a known cause first.
	Bumps      []Bump      `json:"bumps,omitempty"`
	BumpCount  int         `json:"bump_count,omitempty"`
	Dependency *Dependency `json:"dependency,omitempty"`
	// GoodRun and BadRun are typical runs on either side, or 0.
	GoodRun int64 `json:"good_run,omitempty"`
	BadRun  int64 `json:"bad_run,omitempty"`
}

// Range is a stretch of one line.
type Range struct {
	First   string `json:"first"`
	Last    string `json:"last"`
	Commits int    `json:"commits"`
}

// Suspect is a commit with its probability of being a culprit.
type Suspect struct {
	Commit      string  `json:"commit"`
	Probability float64 `json:"probability"`
}

// StageKind says what a stage asks.
type StageKind string

// The kinds of stage.
const (
	MainStage   StageKind = "main"
	WidenStage  StageKind = "widen"
	BranchStage StageKind = "branch"
	VerifyStage StageKind = "verify"
	// RevertedStage searches on with the culprits found so far reverted.
	RevertedStage StageKind = "behind"
	// OlderStage runs an older end that lies on another branch. Like a
	// verification it has two points: the older end at 0, and the newer at 1.
	OlderStage StageKind = "older"
	// SplitStage searches the files or the hunks of a culprit.
	SplitStage StageKind = "split"
	// BumpsStage finds which of a culprit's bumps it is, and DependencyStage searches a dependency's commits.
	BumpsStage      StageKind = "bumps"
	DependencyStage StageKind = "dependency"
)

// Stage is one step of a bisection. Its positions index History.Main or, where
// Merge is set, that branch's commits from 1, with the merge's first parent at
// 0 and the merge itself last if it is not clean.
type Stage struct {
	Kind StageKind `json:"kind"`
	// Title says in a few words what the stage asks, and Outcome what it found.
	Title   string       `json:"title"`
	Outcome string       `json:"outcome,omitempty"`
	State   bisect.State `json:"state"`
	Merge   string       `json:"merge,omitempty"`
	Reverts []string     `json:"reverts,omitempty"`
	// Inside a culprit, positions index the one of History.Lines that Line names, or else Suspects.
	Line     string   `json:"line,omitempty"`
	Suspects []string `json:"suspects,omitempty"`
	// Noun says what the suspects are, unless they are commits.
	Noun string `json:"noun,omitempty"`
	// Columns names the two points of a check that is no revert.
	Columns []string `json:"columns,omitempty"`
	// Metric names the metric of a suite that the levels of Points are in.
	Metric string `json:"metric,omitempty"`
	// Creep is the stretch over which the level rises gradually, if there is one.
	Creep *bisect.Span `json:"creep,omitempty"`
	// Span is the stretch searched, ends included; Range is where its culprit lies.
	Span  bisect.Span  `json:"span"`
	Range bisect.Span  `json:"range"`
	Gaps  []bisect.Gap `json:"gaps,omitempty"`
	// Points holds the candidates that this stage has runs of, in order.
	Points []Point `json:"points,omitempty"`
	// Untestable and Reverted mark stretches for the reader.
	Untestable []bisect.Span `json:"untestable,omitempty"`
	Reverted   []bisect.Span `json:"reverted,omitempty"`
}

// Point is a tested candidate on a stage's line. A verification has two: the
// commit as it is at 0, and the same with the reverts at 1.
type Point struct {
	At        int            `json:"at"`
	Candidate Candidate      `json:"candidate"`
	Verdict   bisect.Verdict `json:"verdict"`
	Level     float64        `json:"level"`
	Runs      []int64        `json:"runs,omitempty"`
	InFlight  int            `json:"in_flight,omitempty"`
}

// Tested is what is known of a commit, from the first stage that ran it.
type Tested struct {
	Commit string `json:"commit"`
	// Setting, if set, is the last of those that were changed on the commit.
	Setting string `json:"setting,omitempty"`
	// Reverts holds the culprits that were undone in its runs, which the verdict
	// is then about. PBad is about the commit's place in history.
	Reverts  []string       `json:"reverts,omitempty"`
	Verdict  bisect.Verdict `json:"verdict"`
	PBad     float64        `json:"p_bad"`
	Runs     int            `json:"runs"`
	Failures int            `json:"failures"`
	Retries  int            `json:"retries"`
	Values   []float64      `json:"values,omitempty"`
	// ByMetric holds, where several metrics are judged, the values of each that a culprit moved most.
	ByMetric map[string][]float64 `json:"by_metric,omitempty"`
	// AtLeast is the longest that a run of it went before it was cut short, in seconds.
	AtLeast float64 `json:"at_least,omitempty"`
}
