// Package job says how to build, run and measure one repository. The fields of
// Spec are the one list from which flags, JSON and YAML keys, the OpenAPI
// document and the reference all come.
package job

import (
	"path"
	"slices"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/measure"
)

// Spec is a job's keys. A key's flag is its name with "-" for "_"; a key
// without a flag tag can be set only in a job.
type Spec struct {
	Work
	Search
	Causes
	Place
	Watch
	Audience
	Posting
}

// Work says what runs. Whoever sets it owns the machine that runs it.
type Work struct {
	Repo          string   `json:"repo" flag:"PATH|URL" doc:"The repository"`
	Command       []string `json:"command" doc:"The test or benchmark, run at the root of a checkout"`
	Build         string   `json:"build,omitempty" flag:"CMD" doc:"Shell command, once for each tree; a commit that fails it is skipped"`
	Keep          []string `json:"keep,omitempty" flag:"GLOB" doc:"Untracked files and folders that pass from one commit to the next, for incremental builds"`
	Sparse        []string `json:"sparse,omitempty" flag:"DIR" doc:"Check out only these folders, and the files beside those above them; by default what your clone has, and with . all"`
	Setup         string   `json:"setup,omitempty" flag:"CMD" doc:"Shell command before every run; its failure is an infrastructure error"`
	Teardown      string   `json:"teardown,omitempty" flag:"CMD" doc:"Shell command after every run, whatever happened"`
	Env           []string `json:"env,omitempty" flag:"NAME[=VALUE]" doc:"Variable for every phase"`
	Secret        []string `json:"secret,omitempty" flag:"NAME" doc:"Variable that is taken from the environment, masked and never stored"`
	Overlay       []string `json:"overlay,omitempty" flag:"PATH" doc:"File or folder to put on every candidate, from here or else from the newer of the good and the bad commit"`
	Patch         []string `json:"patch,omitempty" flag:"FILE" doc:"Patch to carry on every candidate to which it applies"`
	Revert        []string `json:"revert,omitempty" flag:"REV" doc:"Commit to undo on every candidate that contains it"`
	Results       []string `json:"results,omitempty" flag:"GLOB" doc:"Result files to read metrics and tests from"`
	Artifacts     []string `json:"artifacts,omitempty" flag:"GLOB" doc:"Files to keep from every run"`
	MetricPattern []string `json:"metric_pattern,omitempty" flag:"NAME=RE" doc:"Read a metric from output in no known format, by the expression's first group"`
	InfraPattern  string   `json:"infra_pattern,omitempty" flag:"RE" doc:"A failed attempt whose output matches is an infrastructure error"`
	Retries       int      `json:"retries" flag:"N" doc:"Further attempts after an infrastructure error"`

	Timeout         Duration `json:"timeout,omitempty" flag:"D" doc:"Time that the command may take, such as 30s"`
	BuildTimeout    Duration `json:"build_timeout,omitempty" flag:"D" doc:"Time that the build may take"`
	SetupTimeout    Duration `json:"setup_timeout,omitempty" flag:"D" doc:"Time that the setup may take"`
	TeardownTimeout Duration `json:"teardown_timeout" flag:"D" doc:"Time that the teardown may take"`

	RepoToken      string   `json:"repo_token,omitempty" doc:"Name of the variable that holds a token for a private repository; runs never see it"`
	DeployKey      string   `json:"deploy_key,omitempty" doc:"Path of an SSH key for a private repository, on the machine that runs bisectd"`
	Unconfined     bool     `json:"unconfined,omitempty" doc:"Let local runs on a server use sudo and the like, and so reach the server's environment, data folder and database"`
	Refs           []string `json:"refs,omitempty" doc:"Globs of the refs from which an operator's revisions must be reachable; by default branches and tags"`
	SparsePatterns string   `json:"sparse_patterns,omitempty" doc:"Without sparse, the lines of git's info/sparse-checkout; a bisection fills this in"`
	Files          []File   `json:"files,omitempty" doc:"The scripts, overlays and patches that the job names; the command line fills this in"`
}

// Search holds the search's settings: the keys that an operator may set.
type Search struct {
	Metric         Metrics           `json:"metric,omitempty" flag:"NAME" doc:"Judge this number, not the exit code, or with * every one that fits; duration, cpu_time and max_rss are built in"`
	Judge          Judge             `json:"judge,omitempty" flag:"level|spread" doc:"With spread, a metric is worse when its runs scatter more; by default its level is judged"`
	Worse          measure.Direction `json:"worse,omitempty" flag:"higher|lower" doc:"Which way the metric gets worse; by default what its format or unit implies"`
	MinEffect      Effect            `json:"min_effect,omitzero" flag:"SIZE" doc:"The smallest change that matters, such as 5% or 5ms; by default scaled to the noise"`
	Confidence     Share             `json:"confidence" flag:"P" doc:"A named culprit is right at least this often"`
	MaxRuns        int               `json:"max_runs" flag:"N" doc:"The budget in runs"`
	MaxTime        Duration          `json:"max_time,omitempty" flag:"D" doc:"The budget in time; a run still in flight then is ended"`
	MinRuns        int               `json:"min_runs" flag:"N" doc:"Run each tested commit at least this often"`
	Slots          int               `json:"slots" flag:"N" doc:"Runs at once"`
	OnTimeout      OnTimeout         `json:"on_timeout" flag:"bad|skip" doc:"What a run that times out counts as"`
	Deterministic  bool              `json:"deterministic,omitempty" flag:"" doc:"Trust every result, as git bisect does"`
	FailurePattern string            `json:"failure_pattern,omitempty" flag:"RE" doc:"Only a failure whose output matches counts"`
	Test           string            `json:"test,omitempty" flag:"NAME" doc:"Only this test counts; a commit without it is skipped"`
	Find           Find              `json:"find" flag:"regression|fix" only:"bisection" doc:"With fix, the bad commit is the older and the good one the newer"`
	FirstParent    bool              `json:"first_parent,omitempty" flag:"" only:"bisection" doc:"Stop at a merge, and do not search its branch"`
	Suspect        []string          `json:"suspect,omitempty" flag:"REV" only:"bisection" doc:"Hint: a commit to test early"`
	Path           []string          `json:"path,omitempty" flag:"GLOB" only:"bisection" doc:"Hint: test the commits that touch these files early"`
	Widen          int               `json:"widen,omitempty" flag:"N" only:"bisection" doc:"If the ends do not differ, look up to this many commits further back"`
	NoVerify       bool              `json:"no_verify,omitempty" flag:"" only:"bisection" doc:"Do not check the culprit by reverting it on the bad commit (with --find fix, the good one)"`
	NoCut          bool              `json:"no_cut,omitempty" flag:"" doc:"Where duration is judged, wait for every run, even one that is plainly slow"`
	Split          bool              `json:"split,omitempty" flag:"" only:"bisection" doc:"Go on to the fewest files and hunks of the culprit that show the change on its parent"`
	Fresh          bool              `json:"fresh,omitempty" flag:"" doc:"Start anew and use no earlier runs or builds"`
}

// OnTimeout says what a run that timed out counts as.
type OnTimeout string

// The choices.
const (
	TimeoutIsBad  OnTimeout = "bad"
	TimeoutIsSkip OnTimeout = "skip"
)

// Find says what a bisection looks for.
type Find string

// The choices.
const (
	Regression Find = "regression"
	Fix        Find = "fix"
)

// Default returns a job with every key at its default.
func Default() Spec {
	return Spec{
		Work: Work{Retries: 3, TeardownTimeout: Duration(time.Hour)},
		Search: Search{
			Confidence: 0.95,
			MaxRuns:    1000,
			MinRuns:    1,
			Slots:      1,
			OnTimeout:  TimeoutIsBad,
			Find:       Regression,
		},
		Place: defaultPlace(),
		Watch: defaultWatch(),
	}
}

// Patterns returns the expressions by which the job judges a failure's output.
func (s Spec) Patterns() []string {
	var patterns []string
	for _, pattern := range []string{s.InfraPattern, s.FailurePattern} {
		if pattern != "" {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// KeptGlobs returns those of Keep in their plain form, so that ./target/ is target.
func (w Work) KeptGlobs() (globs []string) {
	for _, glob := range w.Keep {
		globs = append(globs, path.Clean(glob))
	}
	return globs
}

// SparseFolders returns those of Sparse in their plain form, so that ./src/ is src.
func (w Work) SparseFolders() []string { return cleanPaths(slices.Clone(w.Sparse)) }

// ChangesTrees says that the job's runs test other trees than their commits' own.
func (w Work) ChangesTrees() bool { return len(w.Overlay)+len(w.Patch)+len(w.Revert) > 0 }

// JudgesByLog says that an earlier run can be judged for the job only while its log is kept.
func (s Spec) JudgesByLog() bool {
	return len(s.Patterns())+len(s.MetricPattern) > 0 || s.ChangesTrees()
}

// Source returns the job's repository with its credentials.
func (w Work) Source(getenv func(string) string) git.Source {
	return git.Source{Location: w.Repo, Token: getenv(w.RepoToken), DeployKey: w.DeployKey, Sparse: git.Sparse(w.SparsePatterns)}
}

// Ends orders a bisection's good and bad commit by age.
func (s Search) Ends(good, bad string) (older, newer string) {
	if s.Find == Fix {
		return bad, good
	}
	return good, bad
}
