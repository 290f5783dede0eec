package inquiries

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// MendFolder has the run that waits for a person checked out again if its folder is gone.
func (e *Coordinator) MendFolder(ctx context.Context, inquiry record.Inquiry) error {
	run, err := e.Store.Awaited(ctx, inquiry)
	if err != nil || run == nil {
		return err
	}
	if _, err := os.Stat(run.Folder); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return e.Store.CheckOutAgain(ctx, run.ID)
}

// dropSkipped gives up a person's run of what an act skips, since nothing else would end it.
func (a *act) dropSkipped(ctx context.Context) error {
	if a.inquiry.Spec.Runner != job.ByHand || a.change.Verb != record.Skip {
		return nil
	}
	runs, err := a.coordinator.Store.RunsInFlight(ctx, a.inquiry.ID)
	for _, run := range runs {
		if slices.Contains(a.change.Commits, run.Candidate.Suspect()) {
			a.change.Dropped = append(a.change.Dropped, run.ID)
		}
	}
	return err
}

// RunPatch returns the patch that makes a run's tree from its commit.
func (e *Coordinator) RunPatch(ctx context.Context, id int64) ([]byte, error) {
	run, err := e.Store.Run(ctx, id)
	if err != nil {
		return nil, err
	}
	if run.InquiryID == 0 {
		return nil, refusal.NotFound("run %d was pushed by CI, so bisectd did not make its tree; check out its commit", id)
	}
	inquiry, err := e.Store.Inquiry(ctx, run.InquiryID)
	if err != nil {
		return nil, err
	}
	// Another server may have made the tree, in its own mirror.
	run.Candidate.Tree = ""
	candidate, err := e.withTree(ctx, &snapshot{Inquiry: inquiry}, run.Candidate)
	if err != nil {
		return nil, err
	}
	mirror, err := e.Mirror(ctx, inquiry.Spec)
	if err != nil {
		return nil, err
	}
	return mirror.Diff(ctx, candidate.Commit, candidate.Tree)
}
