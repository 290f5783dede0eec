package record

import (
	"slices"
	"time"

	"bisectd/internal/bisect/stages"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
)

// Ending says how an attempt ended.
type Ending string

// The endings. An interrupted attempt was ended by bisectd, and costs no retry.
const (
	WithResult  Ending = "result"
	WithFault   Ending = "infrastructure"
	Interrupted Ending = "interrupted"
)

// Attempt is one try at a run.
type Attempt struct {
	ID     int64
	Number int
	Host   string
	Member string
	Phase  attempt.Phase
	// Ending is empty while the attempt is under way.
	Ending     Ending
	Detail     string
	Result     attempt.Result
	StartedAt  time.Time
	FinishedAt *time.Time
}

// CandidateTree is what a run tests: a commit, how it is changed, and the tree
// that this gives or else the conflict that prevents one.
type CandidateTree struct {
	ID int64
	stages.Candidate
	// Patch is the side of a comparison that was given as a patch.
	Patch     []byte
	Tree      string
	Unapplied []string
	Conflict  string
}

// Recipe returns how the candidate's tree is made under a job with its files.
func (c CandidateTree) Recipe(spec job.Spec) git.Recipe {
	recipe := git.Recipe{
		Commit: c.Commit, Onto: c.Onto, Reverts: slices.Concat(c.Reverts, spec.Revert),
		Patches:  job.WithRole(spec.Files, job.Patch),
		Overlays: job.WithRole(spec.Files, job.Overlay),
		Scripts:  job.WithRole(spec.Files, job.Script),
	}
	if c.Only != nil {
		recipe.Only = new(InGit(*c.Only))
	}
	for _, spared := range c.Spared {
		recipe.Spared = append(recipe.Spared, InGit(spared))
	}
	if c.Forced {
		recipe.Forced = c.Reverts
	}
	if c.Patch != nil {
		recipe.Patches = append(recipe.Patches, git.File{Path: ComparedPatch, Content: c.Patch})
	}
	return recipe
}

// InGit returns a selection as package git takes it.
func InGit(s stages.Selection) git.Selection {
	selection := git.Selection{First: s.First, Last: s.Last}
	for _, span := range s.Hunks {
		for number := span.First; number <= span.Last; number++ {
			selection.Hunks = append(selection.Hunks, number)
		}
	}
	return selection
}

// Artifact is a kept file, without its content.
type Artifact struct {
	// Attempt is the attempt's number within its run.
	Attempt int
	Path    string
	Bytes   int64
}

// Loss is what a run shows in the attempts that were lost by the way their
// command ended. Only the other runs tell whether those were failures.
type Loss struct {
	Attempts int `json:"attempts"`
	// First is the number of the first such attempt, which the rest describes.
	First    int      `json:"first"`
	Detail   string   `json:"detail"`
	Value    *float64 `json:"value,omitempty"`
	Messages []string `json:"messages,omitempty"`
}

// Counted returns the reading as it counts: that of the lost attempt, if that is taken for a failure.
func (r Reading) Counted() Reading {
	if r.LossCounts {
		r.Outcome, r.Flaw, r.Detail, r.Value, r.Messages = outcome.Failure, "", r.Loss.Detail, r.Loss.Value, r.Loss.Messages
	}
	return r
}

// RunState is how far a run has come.
type RunState string

// The states of a run. A dropped run was no longer wanted before it ended.
const (
	RunQueued  RunState = "queued"
	RunRunning RunState = "running"
	RunDone    RunState = "done"
	RunDropped RunState = "dropped"
)

// Origin says who made a run.
type Origin string

// The origins.
const (
	Planned Origin = "planned"
	Manual  Origin = "manual"
	Pushed  Origin = "pushed"
)

// Run is a run as one inquiry sees it, with its last attempt.
type Run struct {
	ID        int64
	InquiryID int64
	Candidate CandidateTree
	Origin    Origin
	Seed      int64
	State     RunState
	Attempts  int
	Faults    int
	Waiting   string
	Voided    bool
	Reused    bool
	// OwnCache says that it gets a cache which no other tree has used.
	OwnCache bool
	// Watched says that it was asked which files it opens.
	Watched bool
	// Isolation is nil for an ordinary run.
	Isolation *attempt.Isolation
	// Reading is nil until a decision has read the finished run.
	Reading *Reading

	Host       string
	Member     string
	Phase      attempt.Phase
	CreatedAt  time.Time
	StartedAt  *time.Time
	FinishedAt *time.Time
}

// InFlight says that the run is still to give its result.
func (r Run) InFlight() bool { return r.State == RunQueued || r.State == RunRunning }

// Reading is what an inquiry's settings make of a run. It is stored as JSON.
type Reading struct {
	Outcome outcome.Kind `json:"outcome"`
	Detail  string       `json:"detail,omitempty"`
	Flaw    outcome.Flaw `json:"flaw,omitempty"`
	Value   *float64     `json:"value,omitempty"`
	// AtLeast is the seconds after which it was cut short, if it was.
	AtLeast float64 `json:"at_least,omitempty"`
	// Where several metrics are judged, Metrics counts those that the run gave, Value is
	// that of the one that leads, and Values holds those of Standing.Charted.
	Metrics int                `json:"metrics,omitempty"`
	Values  map[string]float64 `json:"values,omitempty"`
	// Uncompiled marks a failure whose output shows code that does not build.
	Uncompiled bool `json:"uncompiled,omitempty"`
	// Messages are the lines that tell a failure from others.
	Messages []string `json:"messages,omitempty"`
	// LossCounts says that the last decision took the Loss for a failure; see Counted.
	Loss       *Loss `json:"loss,omitempty"`
	LossCounts bool  `json:"loss_counts,omitempty"`
	// Teardown says how the teardown failed, if it did.
	Teardown string               `json:"teardown,omitempty"`
	WorkTree *attempt.WorkTreeUse `json:"work_tree,omitempty"`
	// InheritedCache says that it kept files in its cache which another tree's run had made.
	InheritedCache bool `json:"inherited_cache,omitempty"`
	// Incremental says that its build may hold files of another tree's, and Unkept is that of its result.
	Incremental bool     `json:"incremental,omitempty"`
	Unkept      []string `json:"unkept,omitempty"`
	// StaleCopy is where it kept a copy of another tree's file.
	StaleCopy string            `json:"stale_copy,omitempty"`
	MadeOnce  *MadeOnce         `json:"made_once,omitempty"`
	Watched   *attempt.Watched  `json:"watched,omitempty"`
	Isolated  *attempt.Isolated `json:"isolated,omitempty"`
	// Seconds is the time of all phases but the build.
	Seconds      float64 `json:"seconds,omitempty"`
	BuildSeconds float64 `json:"build_seconds,omitempty"`
}

// MadeOnce is a path that a run found made already, and one of its sources that differs between the ends.
type MadeOnce struct {
	Path   string `json:"path"`
	Source string `json:"source"`
}

// ComparedPatch names a candidate's own patch in its recipe.
const ComparedPatch = "the compared patch"

// IsCheck says that the run only checks an answer for files that runs keep, and is no evidence.
func (r Run) IsCheck() bool { return r.Isolation != nil && !r.Isolation.Counts }
