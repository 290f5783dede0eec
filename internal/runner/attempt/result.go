package attempt

import (
	"time"

	"bisectd/internal/measure"
)

// Result is the facts of one attempt.
type Result struct {
	// Phases holds each phase that began, in order.
	Phases []PhaseResult `json:"phases"`
	// Reported is set, in place of a command's phase, for a run that bisectd did not watch:
	// one that CI pushed, or that a person added. The rest is then their word too.
	Reported Reported `json:"reported,omitempty"`
	// Folder is where the tree lies ready for a person, who is to make the run.
	Folder string `json:"folder,omitempty"`
	// Fault, if set, says why the attempt could not be carried out or observed.
	Fault string `json:"fault,omitempty"`
	// Host is the machine or pod that ran it.
	Host    string  `json:"host,omitempty"`
	Machine Machine `json:"machine,omitzero"`
	// Measurements includes the built-in metrics if the command passed.
	Measurements []measure.Measurement `json:"measurements,omitempty"`
	Tests        []measure.Test        `json:"tests,omitempty"`
	// Matched says, for each of the order's patterns, whether the output held it.
	Matched map[string]bool `json:"matched,omitempty"`
	// NothingTested, if set, says that the command evidently tested nothing.
	NothingTested NothingTested `json:"vacuous,omitempty"`
	// WorkTree, if set, says that it used the user's own work tree.
	WorkTree *WorkTreeUse `json:"work_tree,omitempty"`
	// InheritedCache says that BISECTD_CACHE held files of another tree's run, and that this one left them as they were;
	// or that it ran a build which was made in another pod or CI job. An order with OwnCache does neither.
	InheritedCache bool `json:"inherited_cache,omitempty"`
	// Incremental says that it tested a build which may hold files of another tree's.
	Incremental bool `json:"incremental,omitempty"`
	// Unkept, after a build that left nothing which the order keeps, holds globs for most of what it did leave.
	Unkept []string `json:"unkept,omitempty"`
	// StaleCopy, if set, is where the job names a copy of another tree's file, which this run left as it was.
	StaleCopy string `json:"stale_copy,omitempty"`
	// MadeOnce holds those that were there before the attempt, and that it left as they were.
	MadeOnce []MadeOnce `json:"made_once,omitempty"`
	// Watched is nil without a Watch, and where reads cannot be seen.
	Watched *Watched `json:"watched,omitempty"`
	// Isolated is nil without an Isolation.
	Isolated *Isolated `json:"isolated,omitempty"`
	// Warnings are sentences about what could not be read or kept.
	Warnings []string `json:"warnings,omitempty"`
}

// Reported is how a run is said to have ended.
type Reported string

// What can be said of a run.
const (
	ReportedPass    Reported = "pass"
	ReportedFailure Reported = "failure"
	ReportedTimeout Reported = "timeout"
	ReportedSkip    Reported = "skip"
)

// WorkTreeUse is what an attempt used of the user's own work tree, where its checkout differs from that.
type WorkTreeUse struct {
	Paths []string `json:"paths"`
	// Leads holds the variables, links and files that are known to lead there.
	Leads []string `json:"leads,omitempty"`
}

// PhaseResult says how one phase ended.
type PhaseResult struct {
	Phase   Phase     `json:"phase"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	// ExitCode is 128 plus the signal's number where one ended the phase, and
	// 126 or 127 where the command could not be started.
	ExitCode int `json:"exit_code"`
	// Signal is a name such as SIGSEGV, since numbers differ between systems.
	Signal      string `json:"signal,omitempty"`
	TimedOut    bool   `json:"timed_out,omitempty"`
	OutOfMemory bool   `json:"out_of_memory,omitempty"`
	// CutAfter is set where bisectd cut the command short: it would have taken at least so many seconds.
	CutAfter float64 `json:"cut_after,omitempty"`
}

// NothingTested is a way in which a command tests nothing.
type NothingTested string

// The ways that are recognised.
const (
	// Cached is Go's test cache answering for every package.
	Cached NothingTested = "cached"
	// NoTests is a test runner that found no test to run.
	NoTests NothingTested = "no_tests"
)

// Ended returns how a phase ended, and whether it began.
func (r Result) Ended(phase Phase) (PhaseResult, bool) {
	for _, p := range r.Phases {
		if p.Phase == phase {
			return p, true
		}
	}
	return PhaseResult{}, false
}

// OK says that the phase ended by itself with exit code 0.
func (p PhaseResult) OK() bool {
	return p.ExitCode == 0 && !p.TimedOut && !p.OutOfMemory && p.CutAfter == 0
}
