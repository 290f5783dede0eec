package inquiries

import (
	"context"
	"errors"

	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/refusal"
	"bisectd/internal/store"
)

// Check says what would keep a request's job from running, as far as that can
// be known without a run: its keys, its repository, what it names there, and its runner.
func (e *Coordinator) Check(ctx context.Context, request Request) error {
	spec, err := e.specFor(ctx, request)
	if err != nil {
		return err
	}
	mirror, err := e.Mirror(ctx, spec)
	if err != nil {
		return err
	}
	if err := checkAtHead(ctx, mirror, spec); err != nil {
		return err
	}
	return e.checkPlace(ctx, spec)
}

// checkAtHead refuses a job that a search up to the head of its branch would refuse.
func checkAtHead(ctx context.Context, mirror *git.Mirror, spec job.Spec) error {
	p := &preparation{Submission: store.Submission{Spec: spec}, resolver: resolver{mirror: mirror}}
	head, err := p.head(ctx, "branch", spec)
	if _, refused := errors.AsType[*refusal.Error](err); refused && spec.Branch == "" {
		return nil // A repository need not have a default branch.
	}
	if err != nil || spec.ReceiveOnly {
		return err
	}
	return p.pinWork(ctx, head, head)
}
