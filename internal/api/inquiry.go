// Package api holds what bisectd shows of its work, as JSON on the wire and on
// standard output. These types are released: a field may be added, but never
// renamed, removed or given another type.
package api

import (
	"time"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/job"
	"bisectd/internal/measure"
)

// Inquiry is what bisections and comparisons have in common.
type Inquiry struct {
	ID    int64   `json:"id"`
	Kind  string  `json:"kind" enum:"bisection,comparison,measurement"`
	State string  `json:"state" enum:"queued,running,paused,failed,canceled,found,no_regression,inconclusive,worse,better,same"`
	Job   *string `json:"job"`
	Repo  string  `json:"repo"`
	Forge string  `json:"forge,omitempty" doc:"The repository's web page"`
	// Served is false for one that a command runs, and no server.
	Served  bool  `json:"served"`
	ProxyOf int64 `json:"proxy_of,omitempty" doc:"Where this is the search of a proxy, the bisection that it is for"`

	Answer       string   `json:"answer" doc:"Where it stands, in a sentence"`
	Reason       string   `json:"reason" doc:"Why the last decision was taken"`
	Waiting      string   `json:"waiting,omitempty" doc:"Why it cannot go on for now"`
	AwaitsResume bool     `json:"awaits_resume,omitempty" doc:"It is inconclusive because its runs were voided in another bisection or comparison, or a side could not be tested; resume makes new runs"`
	Error        string   `json:"error,omitempty" doc:"Why it failed"`
	Notes        []string `json:"notes"`

	Qualifier Qualifier `json:"qualifier,omitempty" enum:"gradual,order_dependent,always_fails,not_reproduced,exit_code_only,noisier" doc:"What the state alone would hide"`
	Unjudged  *Unjudged `json:"unjudged,omitempty" doc:"With the qualifier exit_code_only, the metrics and tests that were read and not judged"`
	Rerun     *Rerun    `json:"rerun,omitempty" doc:"A commit that gives other results than it did"`

	Metric            *Metric   `json:"metric" doc:"Null for passes and failures; of several, the one that leads, which levels and values are in"`
	JudgedMetrics     int       `json:"judged_metrics,omitempty" doc:"How many metrics are judged, where the job names several or a glob"`
	UncomparedMetrics int       `json:"uncompared_metrics,omitempty" doc:"How many of those an end or a side does not report"`
	Runs              int       `json:"runs" doc:"The finished runs that were made for it"`
	InFlight          []Run     `json:"in_flight"`
	Next              *NextRun  `json:"next,omitempty" doc:"With the manual runner, the run that waits for a person"`
	Forecast          *Forecast `json:"forecast" doc:"Null once it has ended"`
	Spec              job.Spec  `json:"spec" doc:"Its own copy of the job's keys, with secrets masked"`

	LostAttempts int `json:"lost_attempts" doc:"The attempts that ended as infrastructure errors; a note says whether they count as failures"`

	Post *Post `json:"post,omitempty" doc:"With post_token, what became of its answer on the forge"`

	CreatedBy     string     `json:"created_by"`
	CreatedAt     time.Time  `json:"created_at"`
	FinishedAt    *time.Time `json:"finished_at"`
	ActiveSeconds float64    `json:"active_seconds" doc:"The time spent running"`
}

// Ended says that no run is in flight or to come.
func (i Inquiry) Ended() bool { return i.FinishedAt != nil }

// ComparedMetrics counts the judged metrics that both ends, or both sides, report.
func (i Inquiry) ComparedMetrics() int { return i.JudgedMetrics - i.UncomparedMetrics }

// Metric is the number that is judged.
type Metric struct {
	Name   string            `json:"name"`
	Unit   string            `json:"unit"`
	Worse  measure.Direction `json:"worse"`
	Spread bool              `json:"spread,omitempty" doc:"Its scatter is judged, so its levels are standard deviations"`
}

// Forecast estimates what is left. The runs lie from low to high four times in five.
type Forecast struct {
	bisect.Forecast
	Seconds *float64 `json:"seconds" doc:"Null until a run has been timed"`
}

// Bisection is one search between a good and a bad commit, at any stage.
type Bisection struct {
	Inquiry
	Good          string `json:"good"`
	Bad           string `json:"bad"`
	RangeCommits  int    `json:"range_commits" doc:"The first-parent commits after the older of the ends"`
	RangeSettings int    `json:"range_settings,omitempty" doc:"The settings or values that are suspects too"`
	ReusedRuns    int    `json:"reused_runs"`

	Gradual   bool       `json:"gradual" doc:"With inconclusive: the ends differ, but no single commit does it"`
	Creep     *Creep     `json:"creep,omitempty" doc:"A change that is spread over many commits: with gradual, or beside the culprits"`
	Unplaced  []Unplaced `json:"unplaced,omitempty" doc:"Further judged metrics that change from end to end, gradually or otherwise at no commit that is named"`
	Scatter   *Scatter   `json:"scatter,omitempty" doc:"With no_regression: the bad commit's runs plainly vary more"`
	CouldMiss *float64   `json:"could_miss,omitempty" doc:"With found: the largest further step that the runs leave room for"`
	Ends      *Ends      `json:"ends,omitempty" doc:"What the outermost tested commits gave"`
	Widened   *Widened   `json:"widened,omitempty" doc:"How far it looked back in vain"`

	Culprits      []Culprit      `json:"culprits"`
	OtherFailures []Culprit      `json:"other_failures" doc:"Commits that brought another failure than that of the bad commit"`
	Message       string         `json:"message,omitempty" doc:"With other_failures, a line that sets the bad commit's failure apart"`
	Improvements  []Culprit      `json:"improvements"`
	Range         *Range         `json:"range" doc:"Holds a culprit at the asked confidence, while none is named"`
	Leader        *Leader        `json:"leader" doc:"The likeliest suspect, while the bisection goes on"`
	RuledOut      *float64       `json:"ruled_out" doc:"With no_regression, the smallest effect that the runs of the two ends exclude; null with deterministic"`
	Reverts       []Revert       `json:"reverts" doc:"Commits that were undone within the range; the first 20"`
	Commits       []TestedCommit `json:"commits"`
	Stages        []Stage        `json:"stages"`

	Proxy *Proxy `json:"proxy,omitempty" doc:"The cheaper job that searches first"`
}

// Commit is a commit as people know it.
type Commit struct {
	Commit string `json:"commit"`
	About
}

// About is what is shown of a commit beside its hash.
type About struct {
	Subject        string     `json:"subject"`
	Author         string     `json:"author"`
	CommittedAt    *time.Time `json:"committed_at"`
	URL            string     `json:"url,omitempty"`
	PullRequest    *int       `json:"pull_request"`
	PullRequestURL string     `json:"pull_request_url,omitempty"`
}

// Culprit is a commit at which things changed.
type Culprit struct {
	Commit *string `json:"commit" doc:"Null where it is a setting, or where untestable commits hide it among the suspects"`
	About
	Setting     *Setting `json:"setting,omitempty" doc:"The variable whose change is the culprit"`
	Suspects    []string `json:"suspects"`
	Merge       *string  `json:"merge" doc:"The first-parent commit that brought it in from a branch"`
	Probability float64  `json:"probability"`
	Effect
	Metrics      []MetricChange `json:"metrics" doc:"The judged metrics that moved here, the largest change first, which is the effect"`
	MovesTo      []string       `json:"moves_to,omitempty" doc:"It crosses a limit: reverting it, and then each of these commits, only moved the change to the next of them"`
	BeforeRuns   *Counts        `json:"before_runs,omitempty" doc:"The runs on the level before it"`
	AfterRuns    *Counts        `json:"after_runs,omitempty" doc:"The runs on the level from it on"`
	Message      string         `json:"message,omitempty" doc:"What its bad run says went wrong; for another failure, a line that sets it apart"`
	Verification *Verification  `json:"verification,omitempty" doc:"The runs that verified rests on"`
	RevertedBy   *string        `json:"reverted_by"`
	Verified     *bool          `json:"verified" doc:"Whether reverting it took away more than half of its effect; null if not tried"`
	VerifiedAt   *string        `json:"verified_at" doc:"The commit on which it was reverted: the newer of the ends, or else the newest one where that works"`
	Parts        []Part         `json:"parts,omitempty" doc:"After split, the fewest of its files that show the change on its parent"`
	Split        *Split         `json:"split,omitempty" doc:"What the parts were chosen from"`
	Bumps        []Bump         `json:"bumps,omitempty" doc:"The submodules and pinned packages that it moves, a known cause first; at most 50"`
	BumpCount    int            `json:"bump_count,omitempty"`
	Dependency   *Dependency    `json:"dependency,omitempty" doc:"The culprit inside one of them"`
	GoOn         string         `json:"go_on,omitempty" doc:"The command that goes on into a package, once REPO in it is filled in"`
	GoodRun      *int64         `json:"good_run" doc:"A typical run on its good side"`
	BadRun       *int64         `json:"bad_run" doc:"A typical run on its bad side"`
	Explanation
}

// Setting is a variable with its values on the two sides of a change.
type Setting struct {
	Name string  `json:"name"`
	Good *string `json:"good" doc:"Null where it is unset"`
	Bad  *string `json:"bad"`
}

// Effect is the size of a change, with intervals at the asked confidence.
type Effect struct {
	Before         float64          `json:"before"`
	After          float64          `json:"after"`
	Size           *float64         `json:"effect" doc:"after / before - 1 for a metric, null if before is 0; after - before for a failure rate"`
	BeforeInterval bisect.Interval  `json:"before_interval"`
	AfterInterval  bisect.Interval  `json:"after_interval"`
	SizeInterval   *bisect.Interval `json:"effect_interval"`
	TimesOut       bool             `json:"times_out,omitempty" doc:"The runs after it timed out, so after is only a bound: the worst value seen, or for duration the timeout"`
	TimedOutBefore bool             `json:"timed_out_before,omitempty" doc:"The runs before it timed out, so before is only such a bound"`
}

// Range is a stretch of commits, both ends included.
type Range struct {
	First   Commit `json:"first"`
	Last    Commit `json:"last"`
	Commits int    `json:"commits"`
}

// Leader is a suspect with its probability of being a culprit.
type Leader struct {
	Commit
	Probability float64 `json:"probability"`
}

// Revert is a commit that a later one undid.
type Revert struct {
	Of Commit `json:"of"`
	By Commit `json:"by"`
}

// TestedCommit is what the runs say of one commit.
type TestedCommit struct {
	Commit
	Setting  string               `json:"setting,omitempty" doc:"The last of the settings that were changed on it, which the rest is then about"`
	Verdict  bisect.Verdict       `json:"verdict" enum:"good,bad,flaky,skipped,undecided"`
	PBad     float64              `json:"p_bad" doc:"The probability that it lies at or after a culprit"`
	Runs     int                  `json:"runs"`
	Failures int                  `json:"failures"`
	Retries  int                  `json:"retries"`
	Values   []float64            `json:"values"`
	ByMetric map[string][]float64 `json:"by_metric,omitempty" doc:"Of several judged metrics, its values in each that a culprit moved most"`
	AtLeast  float64              `json:"at_least,omitempty" doc:"The longest that a run of it went before it was cut short, in seconds"`
}

// Suspect returns its setting, or else its commit.
func (t TestedCommit) Suspect() Commit {
	if t.Setting != "" {
		return Commit{Commit: t.Setting}
	}
	return t.Commit
}

// Has says that a run tested just this, with nothing reverted.
func (t TestedCommit) Has(run Run) bool {
	tested := stages.Candidate{Commit: run.Commit, Reverts: run.Reverts, Variation: run.Variation}
	return run.Commit == t.Commit.Commit && tested.OnMainLine() && tested.Suspect() == t.Suspect().Commit
}

// Comparison asks whether B is worse than A, better or the same.
type Comparison struct {
	Inquiry
	A Side `json:"a"`
	B Side `json:"b"`
	// Effect is null until both sides have run.
	Effect     *Effect          `json:"change"`
	Excludes   string           `json:"excludes" doc:"What the runs exclude, in a sentence"`
	Metrics    []ComparedMetric `json:"metrics,omitempty" doc:"Of several, those that are not the same: the worse, the better, then the undecided"`
	InSomeRuns bool             `json:"in_some_runs,omitempty" doc:"The sides differ in a share of their runs, which the change of the typical run does not show"`
}

// Side is one side of a comparison.
type Side struct {
	Commit
	Merged    bool   `json:"merged" doc:"It is tested as merged onto A"`
	Patched   bool   `json:"patched" doc:"It is A with a patch"`
	PatchName string `json:"patch_name,omitempty" doc:"The name of that patch, which GET /comparisons/{id}/patch gives"`
	stages.Variation
	Runs     int       `json:"runs"`
	Failures int       `json:"failures"`
	Values   []float64 `json:"values"`
}

// Has says that a run is one of the side's.
func (s Side) Has(run Run) bool {
	return run.Commit == s.Commit.Commit && run.Patched == s.Patched && (len(run.Onto) > 0) == s.Merged &&
		run.Twin == s.Twin && len(run.Settings) == len(s.Settings)
}

// Patch makes a comparison's B from its A.
type Patch struct {
	Name    string
	Content []byte
}

// Result is a bisection or a comparison, for a reader who has only an id.
type Result struct {
	Bisection  *Bisection  `json:"bisection,omitempty"`
	Comparison *Comparison `json:"comparison,omitempty"`
}

// Inquiry returns what the result has whatever its kind.
func (r Result) Inquiry() Inquiry {
	if r.Bisection != nil {
		return r.Bisection.Inquiry
	}
	return r.Comparison.Inquiry
}

// Document returns the bisection or the comparison.
func (r Result) Document() any {
	if r.Bisection != nil {
		return r.Bisection
	}
	return r.Comparison
}

// Page is a part of a list.
type Page[T any] struct {
	Items []T     `json:"items"`
	Next  *string `json:"next" doc:"The cursor of the next page, or null"`
}
