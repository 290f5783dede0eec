// Package attempt holds what passes between bisectd and the place where an attempt
// runs: the Order that goes there, and the log and Result that come back. These
// are facts, with no word of good and bad; package outcome judges them.
package attempt

import (
	"context"
	"time"
)

// Order says what one attempt does. It travels as JSON to remote runners.
type Order struct {
	Run    int64  `json:"run"`
	Seed   int64  `json:"seed"`
	Commit string `json:"commit"`
	Tree   string `json:"tree"`

	Command  []string `json:"command"`
	Build    string   `json:"build,omitempty"`
	Setup    string   `json:"setup,omitempty"`
	Teardown string   `json:"teardown,omitempty"`
	// Timeouts holds each phase's deadline; a phase without one may take any time.
	Timeouts map[Phase]time.Duration `json:"timeouts,omitempty"`
	// Builder is a digest of all that a build depends on besides its commit and tree.
	Builder string `json:"builder,omitempty"`
	// Fresh, if set, asks for no build that an order with another Fresh has made. A later inquiry has a higher one.
	Fresh int64 `json:"fresh,omitempty"`
	// Keep holds the globs of the untracked files that may pass from another tree's build.
	// Without any, the build is a clean one.
	Keep []string `json:"keep,omitempty"`
	// CutAfter, if set, is how long the command may take before its result is plain enough to end it.
	CutAfter time.Duration `json:"cut_after,omitempty"`
	// OwnCache asks for a BISECTD_CACHE that no other tree has used, and for a build on that.
	OwnCache bool `json:"own_cache,omitempty"`
	// Watch, if set, is answered in the result.
	Watch *Watch `json:"watch,omitempty"`
	// Isolation, if set, is answered in the result.
	Isolation *Isolation `json:"isolation,omitempty"`

	// Env holds NAME=VALUE for every phase.
	Env []string `json:"env,omitempty"`
	// Dependency, if set, is the folder of the checkout that BISECTD_DEPENDENCY names.
	Dependency string `json:"dependency,omitempty"`
	// Unset names variables that the phases do not inherit.
	Unset []string `json:"unset,omitempty"`
	// Secrets names variables that are taken from the environment of the
	// process that runs the attempt, and masked in all that it reports.
	Secrets []string `json:"secrets,omitempty"`
	// Mask holds further text to mask, such as the password in a URL.
	Mask []string `json:"mask,omitempty"`

	// Results and Artifacts are globs below the root of the checkout.
	Results   []string `json:"results,omitempty"`
	Artifacts []string `json:"artifacts,omitempty"`
	// MetricPatterns holds NAME=RE.
	MetricPatterns []string `json:"metric_patterns,omitempty"`
	// Patterns are looked for in the whole masked output, whatever the log keeps of it.
	Patterns []string `json:"patterns,omitempty"`
}

// Phase is a part of an attempt.
type Phase string

// The phases, in order.
const (
	Waiting  Phase = "waiting"
	Checkout Phase = "checkout"
	Build    Phase = "build"
	Setup    Phase = "setup"
	Command  Phase = "command"
	Teardown Phase = "teardown"
)

// Stream tells standard output from standard error, and both from bisectd's own lines.
type Stream string

// The streams of a log.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
	System Stream = "system"
)

// Chunk is a piece of an attempt's log, already masked. Seq counts from 0, so
// a chunk that is sent twice is kept once.
type Chunk struct {
	Seq    int    `json:"seq"`
	Phase  Phase  `json:"phase"`
	Stream Stream `json:"stream"`
	Text   []byte `json:"text"`
}

// Reporter receives what an attempt gives while it runs. Every call is safe to
// repeat. A Reporter waits out its own outages; an error ends the attempt.
type Reporter interface {
	// Enter says that a phase began. A short phase may go unreported.
	Enter(ctx context.Context, phase Phase) error
	Log(ctx context.Context, chunks []Chunk) error
	Artifact(ctx context.Context, path string, content []byte) error
	// Measured hands over the result before a teardown, so that one that hangs
	// or takes its machine with it loses nothing.
	Measured(ctx context.Context, result Result) error
	// Finish hands over the final result, with the end of the log.
	Finish(ctx context.Context, result Result, tail []Chunk) error
}
