package api

import (
	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
)

// StageKind says what a stage asks.
type StageKind string

// The kinds of stage.
const (
	MainStage   StageKind = "main"
	WidenStage  StageKind = "widen"
	BranchStage StageKind = "branch"
	VerifyStage StageKind = "verify"
	// RevertedStage bisects again with the culprits found so far reverted.
	RevertedStage StageKind = "behind"
	// OlderStage runs the older of the ends, where it lies on another branch.
	OlderStage StageKind = "older"
	// SplitStage searches the files or the hunks of a culprit.
	SplitStage StageKind = "split"
	// BumpsStage finds which of a culprit's bumps it is, and DependencyStage searches a dependency's commits.
	BumpsStage      StageKind = "bumps"
	DependencyStage StageKind = "dependency"
)

// Stage is one step of a bisection. Its positions index the main line or, where
// Merge is set, that branch's commits from 1.
type Stage struct {
	Kind StageKind `json:"kind"`
	// Title says in a few words what the stage asks, and Outcome what it found.
	Title    string       `json:"title"`
	Outcome  string       `json:"outcome,omitempty"`
	State    bisect.State `json:"state"`
	Merge    string       `json:"merge,omitempty"`
	Reverts  []string     `json:"reverts,omitempty"`
	Line     string       `json:"line,omitempty" doc:"The name of the line inside a culprit that it searches"`
	Suspects []string     `json:"suspects,omitempty" doc:"What stands at each position, on a short line inside a culprit"`
	Noun     string       `json:"noun,omitempty" doc:"What its suspects are, unless they are commits"`
	Columns  []string     `json:"columns,omitempty" doc:"The names of the two points of a check that is no revert"`
	Metric   string       `json:"metric,omitempty" doc:"Where runs report several, the metric that its levels are in"`
	Creep    *bisect.Span `json:"creep,omitempty" doc:"The stretch over which the level changes gradually"`
	// Span is the stretch searched, ends included; Range is where its culprit lies.
	Span       bisect.Span   `json:"span"`
	Range      bisect.Span   `json:"range"`
	Gaps       []bisect.Gap  `json:"gaps,omitempty"`
	Points     []StagePoint  `json:"points,omitempty"`
	Untestable []bisect.Span `json:"untestable,omitempty"`
	Reverted   []bisect.Span `json:"reverted,omitempty"`
}

// StagePoint is a tested candidate on a stage's line. A verification has two: the
// commit as it is at 0, and the same with the reverts at 1.
type StagePoint struct {
	At        int            `json:"at"`
	Candidate Revision       `json:"candidate"`
	Verdict   bisect.Verdict `json:"verdict"`
	Level     float64        `json:"level"`
	Runs      []int64        `json:"runs,omitempty"`
	InFlight  int            `json:"in_flight,omitempty"`
}

// Revision is a commit, with those that it was merged onto and those that were reverted on it.
type Revision struct {
	Commit  string   `json:"commit"`
	Onto    []string `json:"onto,omitempty"`
	Reverts []string `json:"reverts,omitempty"`
	stages.Variation
}

// Key is equal for equal revisions.
func (r Revision) Key() string { return stages.Candidate(r).Key() }

// Counts are the runs that a claim rests on.
type Counts struct {
	Runs     int `json:"runs"`
	Failures int `json:"failures" doc:"For a metric, the runs that timed out"`
	// Median is nil for passes and failures, and where no run gave a value.
	Median    *float64 `json:"median,omitempty"`
	Deviation *float64 `json:"deviation,omitempty" doc:"Their standard deviation, where the spread is judged"`
}

// Verification is what the commit in verified_at gave with a culprit reverted, and with it in place.
type Verification struct {
	With      []string `json:"with,omitempty" doc:"Other commits that were reverted in all of these runs"`
	Reverted  Counts   `json:"reverted"`
	InPlace   Counts   `json:"in_place"`
	Earlier   bool     `json:"earlier,omitempty" doc:"That commit is not the newer of the ends, on which the revert does not work"`
	Documents []string `json:"documents,omitempty" doc:"Those that the revert left as they are, since it conflicts there"`
	Quiet     bool     `json:"quiet,omitempty" doc:"The runs were judged less the noise that the other metrics show; the medians include it"`
	Steadied  bool     `json:"steadied,omitempty" doc:"The runs were judged less the machine's drift, or its members' differences; the medians include those"`
}

// End is what one end's own runs gave.
type End struct {
	Commit   string   `json:"commit"`
	Runs     int      `json:"runs" doc:"The runs that gave a result"`
	Failures int      `json:"failures" doc:"For a metric, the timeouts"`
	Level    *float64 `json:"level" doc:"The share that failed, or the median value; null if that is a timeout"`
}

// StagesOf puts stages in their wire form. The list is never nil.
func StagesOf(all []stages.Stage) []Stage {
	wire := make([]Stage, len(all))
	for i, s := range all {
		wire[i] = Stage{
			Kind: StageKind(s.Kind), Title: s.Title, Outcome: s.Outcome, State: s.State, Merge: s.Merge, Reverts: s.Reverts,
			Span: s.Span, Range: s.Range, Gaps: s.Gaps, Untestable: s.Untestable, Reverted: s.Reverted, Metric: s.Metric, Creep: s.Creep,
			Line: s.Line, Suspects: s.Suspects, Noun: s.Noun, Columns: s.Columns,
		}
		for _, p := range s.Points {
			wire[i].Points = append(wire[i].Points, StagePoint{
				At: p.At, Candidate: Revision(p.Candidate), Verdict: p.Verdict, Level: p.Level, Runs: p.Runs, InFlight: p.InFlight,
			})
		}
	}
	return wire
}

// CountsOf puts counts, which may be nil, in their wire form.
func CountsOf(c *stages.Counts) *Counts { return (*Counts)(c) }

// VerificationOf puts a verification, which may be nil, in its wire form.
func VerificationOf(v *stages.Verification) *Verification {
	if v == nil {
		return nil
	}
	return &Verification{With: v.With, Reverted: Counts(v.Reverted), InPlace: Counts(v.InPlace), Earlier: v.Earlier, Documents: v.Documents, Quiet: v.Quiet, Steadied: v.Steadied}
}

// EndsOf puts the good and the bad commit's runs in their wire form.
func EndsOf(good, bad stages.End) *Ends { return &Ends{Good: End(good), Bad: End(bad)} }
