// Package runner is the seam between bisectd and the places where attempts
// run. A runner launches, observes and removes; it knows nothing of good and
// bad, and results reach bisectd through an attempt.Reporter.
package runner

import (
	"context"

	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/confine"
)

// Runner runs attempts somewhere. Every method is safe to repeat, also from
// another process after a restart, and none waits for the attempt itself.
type Runner interface {
	// Start launches the attempt unless it was launched already. After an
	// error it is called again, with backoff, and the error is shown as the
	// reason for waiting.
	Start(ctx context.Context, launch Launch) error
	// Poll says what the runner sees of the attempt now.
	Poll(ctx context.Context, launch Launch) (Status, error)
	// Remove ends the attempt and takes away all that Start made. An attempt
	// that is unknown is no error.
	Remove(ctx context.Context, launch Launch) error
}

// Remote is a Runner whose attempts run elsewhere, and report through `bisectd exec`.
type Remote interface {
	Runner
	// Check refuses a job that is known not to run on one of these members. It starts
	// nothing. The public URL is empty where it is not known yet.
	Check(ctx context.Context, spec job.Spec, members []job.Member, publicURL string) error
	// Close lets go of what the runner holds. The attempts go on.
	Close()
}

// Imaged is a Remote whose attempts run in images.
type Imaged interface {
	// Image names the content of the image in which an attempt runs, whatever its tag.
	Image(ctx context.Context, launch Launch) (string, error)
}

// Launch is one attempt, as a runner needs it.
type Launch struct {
	// Name is unique across databases, and valid as a file or Kubernetes name.
	Name  string
	Order attempt.Order
	// Wake asks for a Poll at once. It never blocks.
	Wake func()

	// Conditions is equal for attempts that may share a build of one tree.
	Conditions string
	// Mirror and Recipe give the tree to a runner on this machine.
	Mirror *git.Mirror
	Recipe git.Recipe
	// Reporter takes the results of a runner on this machine.
	Reporter attempt.Reporter
	// Foresee, if set, returns the launches that are likely to follow, for such a runner to build meanwhile.
	Foresee func(context.Context) []Launch
	// Confinement, if set, is what a runner on this machine shuts the attempt out of.
	Confinement *confine.Policy

	// URL and Ticket let `bisectd exec` fetch the attempt from elsewhere.
	URL    string
	Ticket string
	// Place is the job's, with what Member changes of it.
	Place job.Place
	// Member is the zero value outside a pool.
	Member job.Member
}

// Status is what a runner sees of an attempt.
type Status struct {
	Stage Stage
	// Reason says why it waits or ended, in the words of the place that runs it.
	Reason string
	// OutOfMemory says that it is known to have been killed for memory.
	OutOfMemory bool
	// Stuck says that it waits because of an error, not for its turn.
	Stuck bool
}

// Stage is how far an attempt has come, seen from outside.
type Stage string

// The stages. An attempt that has Ended without reporting a result was lost.
const (
	// Unknown is an attempt of which the runner finds no trace.
	Unknown Stage = "unknown"
	// Unseen is every attempt of a runner that can only start them.
	Unseen  Stage = "unseen"
	Waiting Stage = "waiting"
	Running Stage = "running"
	Ended   Stage = "ended"
)
