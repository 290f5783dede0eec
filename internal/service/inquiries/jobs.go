package inquiries

import (
	"cmp"
	"context"
	"errors"
	"os"

	"bisectd/internal/api"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/job/jobfile"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/store"
)

// SaveJob checks a job as far as can be done without running it, and saves it.
// Secrets that were shown masked, and files that were not sent again, are kept.
func (e *Coordinator) SaveJob(ctx context.Context, edit api.JobEdit, caller Caller) (record.Job, error) {
	if err := job.ValidateName("name", edit.Name); err != nil {
		return record.Job{}, err
	}
	for {
		next, err := e.Store.JobWithFiles(ctx, edit.Name)
		if _, none := errors.AsType[*refusal.Error](err); err != nil && !none {
			return record.Job{}, err
		}
		if err := checkBase(edit, next); err != nil {
			return record.Job{}, err
		}
		if next.Spec, err = e.editedSpec(ctx, edit.Keys, next.Spec); err != nil {
			return record.Job{}, jobfile.Locate(job.InKeys(err), edit.YAML)
		}
		if err := e.checkProxy(ctx, edit.Name, next.Spec); err != nil {
			return record.Job{}, jobfile.Locate(err, edit.YAML)
		}
		if next.YAML, err = jobfile.Rewrite(cmp.Or(edit.YAML, next.YAML), edit.Name, next.Spec); err != nil {
			return record.Job{}, err
		}
		next.Name, next.UpdatedBy = edit.Name, caller.Name
		if saved, err := e.Store.SaveJob(ctx, next); !errors.Is(err, store.ErrStale) {
			return saved, err
		}
	}
}

// checkBase refuses an edit of anything but the job as it is now, which has no ID if there is none.
func checkBase(edit api.JobEdit, now record.Job) error {
	switch {
	case edit.New && now.ID != 0:
		return refusal.Conflict("there is a job %q already; choose another name, or edit that one", edit.Name)
	case edit.Revision == "":
		return nil
	case now.ID == 0:
		return refusal.Conflict("job %q was deleted while you were editing it; to have it again, add it as a new job", edit.Name)
	case now.Revision() != edit.Revision:
		return refusal.Conflict("%s saved this job while you were editing it; make your changes to that version", now.UpdatedBy)
	}
	return nil
}

func (e *Coordinator) editedSpec(ctx context.Context, keys job.Overrides, earlier job.Spec) (job.Spec, error) {
	spec, err := job.Default().With(keys)
	if err != nil {
		return spec, err
	}
	if spec, err = spec.Unmasked(earlier); err != nil {
		return spec, err
	}
	if _, sent := keys["files"]; !sent {
		spec.Files = earlier.Files
	}
	if spec, err = settle(ctx, spec); err != nil {
		return spec, err
	}
	if err := e.checkPlace(ctx, spec); err != nil {
		return spec, err
	}
	if err := spec.CheckHooks(os.Getenv); err != nil && e.Served {
		return spec, err
	}
	mirror, err := e.Mirror(ctx, spec)
	if err != nil {
		return spec, err
	}
	if err := spec.CheckPosting(mirror.Forge(ctx), os.Getenv); err != nil && e.Served {
		return spec, err
	}
	// A job can still be edited while its remote is away.
	if err := checkAtHead(ctx, mirror, spec); !errors.Is(err, git.ErrUnreachable) {
		return spec, err
	}
	return spec, nil
}
